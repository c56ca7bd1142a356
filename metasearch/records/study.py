"""What a study holds. These models are the stored format; docs/formats.md describes it."""

from typing import Any, Literal

from pydantic import Field

from metasearch.config import Config
from metasearch.engine.result import html_table
from metasearch.records import answer
from metasearch.records.base import Record
from metasearch.records.outcome import Best, Curve, Outcome, Row
from metasearch.records.rows import labelled, was_tried
from metasearch.records.settings import SettingSpace
from metasearch.records.study_state import outcome_of
from metasearch.support.spelling import counted, spell_score

FORMAT_VERSION = 3
Role = Literal["tuning", "held-out", "stand-in"]


class Reference(Record):
    """One problem, and the yardsticks that were frozen before the first trial."""

    name: str
    role: Role
    objective: str
    direction: str
    feature_names: list[str] = Field(repr=False)
    baseline: Best
    all_features: float | None
    #: How much worse than the baseline a random subset typically is.
    spread: float
    #: Scores this close are equal.
    tie: float
    #: How far the default's runs end from a baseline that is not proven, at the study's budget.
    usual_gap: float = 0.0
    #: Warnings from measuring the baseline.
    notes: list[str] = []

    @property
    def sign(self) -> float:
        return 1.0 if self.direction == "minimize" else -1.0


class Usage(Record):
    """How the first problem was posed, so that a search of it can be repeated."""

    #: The table and flags for `select`; None if the study was run from Python.
    words: list[str] | None = None
    #: The constraints for `search`, as Python.
    keywords: list[str] = []

    @property
    def has_rows(self) -> bool:
        """Whether it was a table on the command line, of which rows can be set aside."""
        return bool(self.words) and "--function" not in (self.words or ())


class Plan(Record):
    """Fixed when the study starts, but for `usage`."""

    #: A digest of the data, objectives and constraints.
    identity: str
    searchers: list[str]
    seed: int
    budget: int
    width: int
    #: The total that a resumed study runs to unless it is given another.
    trials: int
    #: Runs of a trial that is not raced out.
    cases: int
    #: How thorough the stages after the trials may be, from 0 (fully) to 3.
    economy: int
    #: The most trials that run at a time.
    in_flight: int
    #: Calls spent before the first trial.
    baseline_calls: int = 0
    #: One for each searcher; none in format 1.
    spaces: list[SettingSpace] = []
    usage: Usage = Usage()

    def space(self, searcher: str) -> SettingSpace:
        return self.spaces[self.searchers.index(searcher)]


class Trial(Record):
    number: int
    #: The name of the row that has the same settings, if one does.
    label: str | None
    searcher: str
    parameters: dict[str, Any]
    value: float
    case_values: list[float]
    raced_out: bool
    calls: int
    #: On the first problem that trials run on.
    curve: Curve = Field(repr=False)
    #: What the searcher raised, if it did. The value is then that of runs which find nothing.
    error: str | None = None


class Study(Record):
    """A tuning study, as `tune` and `load_study` return it.

    Printing it says which config to run, and what tuning gained.

    Attributes
    ----------
    name : str
        The name under which it is stored.
    plan : Plan
        Its searchers, their ranges, the budget and the seed.
    references : list of Reference
        Each problem, with its baseline.
    trials : list of Trial
        Each trial's `searcher`, `parameters` and `value`, and its `error` if it failed.
    outcome : Outcome or None
        All that was measured after the trials; None until then.
    """

    name: str
    plan: Plan = Field(repr=False)
    references: list[Reference] = Field(repr=False)
    trials: list[Trial] = Field(repr=False)
    outcome: Outcome | None = Field(repr=False)

    @property
    def config(self) -> Config:
        """The config to run: the best tuned one or, if tuning did not pay, the default."""
        return Config.from_dict(outcome_of(self).config)

    @property
    def configs(self) -> dict[str, Config]:
        """The best settings of each searcher, by its name, from the best searcher down."""
        return {name: Config.from_dict(one) for name, one in outcome_of(self).configs.items()}

    @property
    def best_trial_config(self) -> Config:
        """The best settings that the trials found, even if `config` is another."""
        return Config.from_dict(outcome_of(self).best_trial or outcome_of(self).config)

    @property
    def comparison(self) -> list[Row]:
        return outcome_of(self).comparison

    @property
    def baseline(self) -> Best:
        """The first problem's optimum if `proven`, otherwise its best known subset."""
        return outcome_of(self).findings[0].baseline

    def __str__(self) -> str:
        return "\n".join(answer.sentences(self))

    def _repr_html_(self) -> str:
        opening = html_table(" ".join(answer.sentences(self)), [])
        title = f"{self.name}: {counted(len(self.trials), 'trial')}"
        if self.outcome is None:
            return opening + html_table(title, [])
        rows = labelled(self, self.outcome.comparison)
        hits = ["-" if row.hit_share is None else f"{row.hit_share:.0%}" for row in rows]
        cells = [
            (row.name, spell_score(row.median), spell_score(row.gap), hit, row.calls_needed or "-")
            for row, hit in zip(rows, hits, strict=True)
        ]
        head = "method", "median", "gap", "runs that hit", "calls needed"
        settings = (
            html_table(f"Best {name}", config["parameters"].items())
            for name, config in self.outcome.configs.items()
            if was_tried(self, name)
        )
        return "".join([opening, html_table(title, [head, *cells]), *settings])
