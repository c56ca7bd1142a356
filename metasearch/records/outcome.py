"""What a study measured after its trials. These models are part of the stored format."""

import math
from typing import Any, Self

from pydantic import Field

from metasearch.records.base import Record
from metasearch.records.selection import Estimate

# The names of the comparison's rows, as they are stored.
TUNED, DEFAULT, ALL_FEATURES = "tuned", "default", "all features"
OPTIMUM, GIVEN_OPTIMUM, BEST_KNOWN = "exhaustive", "given optimum", "best known"
PRESET_ROWS = {"textbook-ga": "textbook GA", "textbook-hill-climb": "textbook hill climb"}
AFTER = " after "


def tuned_row(searcher: str, warm_start: str | None = None) -> str:
    """Return the row name of a searcher's winner. Its defaults' row has the searcher's own name."""
    return f"{TUNED} {searcher}{AFTER}{warm_start}" if warm_start else f"{TUNED} {searcher}"


class BestSubset(Record):
    """A problem's baseline: its optimum, or else the best subset known.

    Scores in a study include the penalty per feature, if there is one.
    """

    score: float
    features: list[str]
    proven: bool = False
    #: The user gave this score as the optimum. Its features are known once a run reaches it.
    given: bool = False

    @property
    def is_optimum(self) -> bool:
        return self.proven or self.given

    @property
    def title(self) -> str:
        """What a report calls this subset."""
        if self.given:
            return "Given optimum"
        return "Proven optimum" if self.proven else "Best known subset"


class Curve(Record):
    """The best score so far against calls: quartiles over runs, None before the first score."""

    calls: list[int]
    lower: list[float | None]
    median: list[float | None]
    upper: list[float | None]


class ComparisonRow(Record):
    """One row of a study's comparison: a summary of one method's runs on fresh seeds."""

    name: str
    median: float | None
    #: How much worse than the baseline the median is.
    gap: float | None
    runs: int = 0
    #: The share of the runs that reached the baseline.
    hit_share: float | None = None
    #: The median calls to reach the baseline; None if under half of the runs did.
    calls_needed: int | None = None
    curve: Curve | None = Field(default=None, repr=False)

    @property
    def sort_key(self) -> tuple[float, float, float]:
        """The key that orders rows by gap, then by hits, then by calls. Lower is better."""
        gap = math.inf if self.gap is None else self.gap
        return gap, -(self.hit_share or 0), self.calls_needed or math.inf


class Interval(Record):
    """A mean paired difference and its 95% interval. Positive is a gain."""

    mean: float
    low: float
    high: float

    def __neg__(self) -> Self:
        return type(self)(mean=-self.mean, low=-self.high, high=-self.low)


class Gain(Record):
    """How much better one config does than another, from runs that are paired by seed."""

    #: The number of seeds on which both ran.
    pairs: int
    #: In trial value.
    value: Interval
    #: In the objective's units; None for several problems.
    score: Interval | None
    #: Calls saved in reaching the baseline, a miss counting as the whole budget.
    calls: Interval

    def __neg__(self) -> Self:
        """Return the other config's gain on this one."""
        score = self.score and -self.score
        return type(self)(pairs=self.pairs, value=-self.value, score=score, calls=-self.calls)

    @property
    def is_clear(self) -> bool:
        """Whether it exceeds the seeds' noise. Fewer calls never make up for a worse score."""
        if self.score is None:
            return self.value.low > 0
        return self.score.mean >= 0 and max(self.value.low, self.score.low) > 0


class SettingChange(Record):
    """One tuned setting in an ablation, and the trial value that is lost at its default."""

    parameter: str
    #: The default, and the tuned value.
    before: Any
    after: Any
    gain: Interval

    @property
    def stands_out(self) -> bool:
        """Whether the gain exceeds the seeds' noise. Text, figures and dashboard all go by this."""
        return self.gain.low > 0


class Winner(Record):
    """One searcher's best settings. Medians are as in the comparison."""

    searcher: str
    parameters: dict[str, Any]
    #: The trial that they come from; None if the searcher had none.
    trial: int | None
    median: float | None
    untuned_median: float | None
    #: Against the searcher's own defaults.
    gain: Gain | None
    #: The largest gain first. None before format 3.
    ablation: list[SettingChange] | None = None


class Findings(Record):
    """What the comparison found on one problem."""

    problem: str
    held_out: bool
    #: The optimum if proven, otherwise the best subset that the baseline or these runs saw.
    baseline: BestSubset
    comparison: list[ComparisonRow]
    gain: Gain | None
    #: Of the exported config's runs: the best score by size, and how often each feature is chosen.
    by_size: dict[int, float]
    frequencies: list[float]
    #: Each feature's percentage of the population by generation, in one run of `shares_of`.
    shares: dict[int, list[int]]
    shares_of: str | None


class Cost(Record):
    """The work that a study took."""

    trials: int
    raced_out: int
    runs: int
    calls: int
    #: The total over all the commands that ran the study.
    seconds: float


class Outcome(Record):
    """The exported config, and the evidence for it."""

    config: dict[str, Any]
    #: The best settings that the trials found, if they are not the exported config.
    best_trial: dict[str, Any] | None = None
    #: The best first; none in format 1.
    winners: list[Winner] = []
    #: The comparison's row for `config`, which the row "tuned" repeats. Since format 3.
    exported_row: str | None = None
    #: The rows that clearly beat it, which the study was not free to export. Since format 3.
    better_rows: list[str] = []
    #: Whether the best tuned config was shown to beat the shipped default, and its gain on it.
    improved: bool
    gain: Gain | None
    #: For several problems, medians are gaps as a share of each problem's spread.
    comparison: list[ComparisonRow]
    findings: list[Findings]
    #: Of the best searcher. The change "searcher" puts the shipped default in its place.
    ablation: list[SettingChange]
    cost: Cost
    #: A time or call limit ended some stage early.
    cut_short: bool
    notes: list[str]
    estimate: Estimate | None = None

    @property
    def ablations(self) -> dict[str, list[SettingChange]]:
        """Each searcher's ablation. Before format 3, only the best one had any."""
        by_searcher = {
            winner.searcher: winner.ablation
            for winner in self.winners
            if winner.ablation is not None
        }
        best = (self.best_trial or self.config)["searcher"]
        return by_searcher or {
            best: [change for change in self.ablation if change.parameter != "searcher"]
        }

    @property
    def importances(self) -> dict[str, float]:
        """Each setting's share of the gains that stand out, under a name like `genetic.focus`."""
        gains = {
            f"{searcher}.{change.parameter}": change.gain.mean
            for searcher, changes in self.ablations.items()
            for change in changes
            if change.stands_out
        }
        return {name: gain / sum(gains.values()) for name, gain in gains.items()}

    @property
    def configs(self) -> dict[str, dict[str, Any]]:
        """Each searcher's own best settings, the best searcher first."""
        winners = [winner.model_dump(include={"searcher", "parameters"}) for winner in self.winners]
        by_searcher: dict[str, dict[str, Any]] = {}
        for config in winners or [self.config, self.best_trial or self.config]:
            by_searcher.setdefault(config["searcher"], self.config | config)
        return by_searcher


# The names under which a pickled `Study` may know these classes.
Best, Row, Change = BestSubset, ComparisonRow, SettingChange
