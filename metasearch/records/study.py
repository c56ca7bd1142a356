"""What a study holds. These models are the stored format; docs/formats.md describes it."""

from typing import Any, Literal

from pydantic import Field

from metasearch.config import Config
from metasearch.engine.result import html_table
from metasearch.records.base import Record
from metasearch.records.selection import Estimate
from metasearch.records.settings import SettingSpace
from metasearch.support.errors import MetasearchError
from metasearch.support.spelling import spell_score

FORMAT_VERSION = 2
TUNED, DEFAULT, ALL_FEATURES = "tuned", "default", "all features"
OPTIMUM, BEST_KNOWN = "exhaustive", "best known"
Role = Literal["tuning", "held-out", "stand-in"]
PRESET_ROWS = {"textbook-ga": "textbook GA", "textbook-hill-climb": "textbook hill climb"}


def tuned_row(searcher: str) -> str:
    """The row of a searcher's winner. The row of its defaults has the searcher's own name."""
    return f"{TUNED} {searcher}"


class Best(Record):
    """A subset. Scores in a study include the penalty per feature, if there is one."""

    score: float
    features: list[str]
    proven: bool = False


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

    @property
    def sign(self) -> float:
        return 1.0 if self.direction == "minimize" else -1.0


class Usage(Record):
    """How the first problem was posed, so that a search of it can be repeated."""

    #: The table and flags for `select`; None if the study was run from Python.
    words: list[str] | None = None
    #: The constraints for `search`, as Python.
    keywords: list[str] = []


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


class Curve(Record):
    """The best score so far against calls: quartiles over runs, None before the first score."""

    calls: list[int]
    lower: list[float | None]
    median: list[float | None]
    upper: list[float | None]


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


class Row(Record):
    """One method's runs on fresh seeds."""

    name: str
    median: float | None
    #: How much worse than the baseline the median is.
    gap: float | None
    runs: int = 0
    hit_share: float | None = None
    #: The median calls to reach the baseline; None if under half of the runs did.
    calls_needed: int | None = None
    curve: Curve | None = Field(default=None, repr=False)


class Interval(Record):
    """A mean paired difference and its 95% interval. Positive is a gain."""

    mean: float
    low: float
    high: float


class Gain(Record):
    """One config against another, seed by seed."""

    pairs: int
    value: Interval
    #: In the objective's units; None for several problems.
    score: Interval | None
    #: Calls saved in reaching the baseline, a miss counting as the whole budget.
    calls: Interval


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


class Change(Record):
    """How much trial value the winning config loses if one setting is put back."""

    parameter: str
    before: Any
    after: Any
    gain: Interval


class Findings(Record):
    """The runs on one problem."""

    problem: str
    held_out: bool
    #: The optimum if proven, otherwise the best subset that the baseline or these runs saw.
    baseline: Best
    comparison: list[Row]
    gain: Gain | None
    #: Of the tuned runs: the best score by size, and each feature's share of their answers.
    by_size: dict[int, float]
    frequencies: list[float]
    #: Each feature's percentage of the population by generation, in one run of `shares_of`.
    shares: dict[int, list[int]]
    shares_of: str | None


class Cost(Record):
    trials: int
    raced_out: int
    runs: int
    calls: int
    #: Of the command that finished the study.
    seconds: float


class Outcome(Record):
    config: dict[str, Any]
    #: Only in format 1, which exported the default unless this was shown to beat it.
    best_trial: dict[str, Any] | None = None
    #: The best first; none in format 1.
    winners: list[Winner] = []
    #: Whether the winning config was shown to beat the shipped default, and the gain on it.
    improved: bool
    gain: Gain | None
    #: For several problems, medians are gaps as a share of each problem's spread.
    comparison: list[Row]
    findings: list[Findings]
    ablation: list[Change]
    cost: Cost
    #: A time or call limit ended some stage early.
    cut_short: bool
    notes: list[str]
    estimate: Estimate | None = None

    @property
    def importances(self) -> dict[str, float]:
        """Each change's share of the gains in the ablation that stand out from the seeds' noise."""
        gains = {c.parameter: c.gain.mean for c in self.ablation if c.gain.mean + c.gain.low > 0}
        return {name: gain / sum(gains.values()) for name, gain in gains.items()}

    @property
    def configs(self) -> dict[str, dict[str, Any]]:
        """By searcher, the exported one first."""
        others = [one.model_dump(include={"searcher", "parameters"}) for one in self.winners]
        found: dict[str, dict[str, Any]] = {}
        for config in self.config, self.best_trial or {}, *others:
            found.setdefault((self.config | config)["searcher"], self.config | config)
        return found


class Study(Record):
    """A tuning study, as `tune` and `load_study` return it."""

    name: str
    plan: Plan = Field(repr=False)
    references: list[Reference] = Field(repr=False)
    trials: list[Trial] = Field(repr=False)
    #: None until the finalists have been confirmed.
    outcome: Outcome | None = Field(repr=False)

    @property
    def config(self) -> Config:
        """The best settings of the best searcher."""
        return Config.from_dict(self._finished().config)

    @property
    def configs(self) -> dict[str, Config]:
        """The best settings of each searcher, by its name, from the best searcher down."""
        return {name: Config.from_dict(one) for name, one in self._finished().configs.items()}

    @property
    def best_trial_config(self) -> Config:
        """The same as `config`, unless a study of format 1 exported the shipped default."""
        return Config.from_dict(self._finished().best_trial or self._finished().config)

    @property
    def comparison(self) -> list[Row]:
        return self._finished().comparison

    @property
    def baseline(self) -> Best:
        """The first problem's optimum if `proven`, otherwise its best known subset."""
        return self._finished().findings[0].baseline

    def _repr_html_(self) -> str:
        title = f"{self.name}: {len(self.trials)} trials"
        if self.outcome is None:
            return html_table(f"{title}, and no confirmed config yet", [])
        rows = self.outcome.comparison
        hits = ["-" if row.hit_share is None else f"{row.hit_share:.0%}" for row in rows]
        cells = [
            (row.name, spell_score(row.median), spell_score(row.gap), hit, row.calls_needed or "-")
            for row, hit in zip(rows, hits, strict=True)
        ]
        head = "method", "median", "gap", "runs that hit", "calls needed"
        return html_table(title, [head, *cells]) + "".join(
            html_table(f"Best {name}", config["parameters"].items())
            for name, config in self.outcome.configs.items()
        )

    @property
    def _settled(self) -> bool:
        """Whether the outcome takes account of every trial."""
        return self.outcome is not None and self.outcome.cost.trials == len(self.trials)

    def _having(self, role: str) -> list[int]:
        """The positions of the problems with this role."""
        return [index for index, known in enumerate(self.references) if known.role == role]

    def _finished(self) -> Outcome:
        if self.outcome is None:
            raise MetasearchError(
                f"The study {self.name!r} has {len(self.trials)} trials and no confirmed config "
                "yet. "
                "Run the same tune command to finish it; --timeout ends it sooner."
            )
        return self.outcome
