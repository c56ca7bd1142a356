"""The result of checking a config against the default."""

from typing import Literal

from metasearch.records.base import Record


class CheckResult(Record):
    """The result of `check`: whether a config still serves. Printing it gives the reason.

    Attributes
    ----------
    verdict : {"keep", "retune"}
        "retune" if the default does better than the config by more than noise.
    reason : str
        The verdict and its evidence, in sentences.
    median, default_median : float or None
        The median score of the config's runs and of the default's, with any penalty.
    wins, ties, losses : int
        On how many seeds the config did better than the default, as well, and worse.
    calls : int
        The calls of the objective that the check made.
    notes : list of str
        Warnings, as about a config that was tuned on a far narrower table.
    """

    verdict: Literal["keep", "retune"]
    reason: str
    median: float | None
    default_median: float | None
    wins: int
    ties: int
    losses: int
    calls: int
    notes: list[str]

    def __str__(self) -> str:
        return self.reason


# The name under which a pickled result may know the class.
Check = CheckResult
