"""What a study holds. These models are the stored format; docs/formats.md describes it."""

from typing import Any, Literal

from pydantic import Field

from metasearch.config import Config
from metasearch.engine.result import html_table
from metasearch.records import answer
from metasearch.records.base import Record
from metasearch.records.outcome import BestSubset, ComparisonRow, Curve, Outcome
from metasearch.records.rows import labelled, was_tried
from metasearch.records.settings import SettingSpace
from metasearch.records.study_state import outcome_of
from metasearch.support.formatting import counted, spell_score

FORMAT_VERSION = 3
#: A "held-out" problem is only reported on; a "stand-in" is a cheaper one that the trials run on.
Role = Literal["tuning", "held-out", "stand-in"]


class Reference(Record):
    """One problem of a study, with its baseline and scales as measured before the first trial."""

    name: str
    role: Role
    objective: str
    direction: str
    feature_names: list[str] = Field(repr=False)
    baseline: BestSubset
    #: The score of the subset of all features; None if it has none.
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
        """The factor that turns a score into a loss, for which lower is better."""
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
    """A study's design: its searchers, seed and sizes. All but `usage` is fixed at the start."""

    #: A digest of the data, objectives and constraints.
    identity: str
    searchers: list[str]
    seed: int
    #: The calls that one search may make.
    budget: int
    #: The median number of bits of the problems that are tuned on.
    width: int
    #: The total that a resumed study runs to unless it is given another.
    trials: int
    #: Runs of a trial that is not raced out.
    cases: int
    #: How far the study is scaled down, from 0 (not at all) to 3: an index into `sizing.TIERS`.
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
    """One searcher's settings, and how they did on the seeds that all trials share."""

    number: int
    #: The name of the row that has the same settings, if one does.
    label: str | None
    searcher: str
    parameters: dict[str, Any]
    #: What tuning minimises; see `tuning.cases.run_value`.
    value: float
    #: The value of each of its runs.
    case_values: list[float]
    #: It was stopped early, as it was clearly behind its searcher's best trial.
    raced_out: bool
    calls: int
    #: On the first problem that trials run on.
    curve: Curve = Field(repr=False)
    #: What the searcher raised, if it did. The value is then that of runs which find nothing.
    error: str | None = None


class Study(Record):
    """A tuning study: its trials, the config to run, and the evidence for it.

    `tune` and `load_study` return one; it is not built by hand. Printing it says which config to
    run, and what tuning gained. While `outcome` is None, the five attributes from `config` to
    `baseline` raise `MetasearchError`.

    Attributes
    ----------
    config : Config
        The config to run: the best tuned one or, if tuning did not pay, the default.
    configs : dict of str to Config
        Each searcher's own best settings, from the best searcher down.
    best_trial_config : Config
        The best settings that the trials found, even if `config` is another.
    comparison : list of ComparisonRow
        How each method did on fresh seeds.
    baseline : BestSubset
        The first problem's optimum, or its best known subset.
    name : str
        The name under which the study is stored.
    plan : Plan
        Its `searchers`, their ranges in `spaces`, the `budget` and the `seed`.
    references : list of Reference
        Each problem's `name`, `role` and `baseline`, as measured before the trials.
    trials : list of Trial
        Each trial's `searcher`, `parameters` and `value`, for which lower is better, and its
        `error` if it failed.
    outcome : Outcome or None
        All that was measured after the trials; None until then.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_diabetes
    >>> objective = ms.OLS(*load_diabetes(return_X_y=True))
    >>> study = ms.tune(objective, searchers=["genetic"], budget=50, trials=3, storage="demo.db")
    >>> len(study.trials), list(study.configs), study.config.budget
    (3, ['genetic'], 50)
    >>> study.baseline.proven, study.comparison[0].name
    (True, 'tuned')
    """

    name: str
    plan: Plan = Field(repr=False)
    references: list[Reference] = Field(repr=False)
    trials: list[Trial] = Field(repr=False)
    outcome: Outcome | None = Field(repr=False)

    @property
    def config(self) -> Config:
        """The config to run: the best tuned one or, if tuning did not pay, the default.

        Returns
        -------
        Config
            Pass it to `search` or `SearchSelector`, or `save` it. If the study's searchers were
            named, it is always one of them.
        """
        return Config.from_dict(outcome_of(self).config)

    @property
    def configs(self) -> dict[str, Config]:
        """Each searcher's own best settings, whichever config is exported.

        Returns
        -------
        dict of str to Config
            By the searcher's name, from the best searcher down. One that had no trial has its
            defaults, and one that always failed is left out.
        """
        return {name: Config.from_dict(config) for name, config in outcome_of(self).configs.items()}

    @property
    def best_trial_config(self) -> Config:
        """The best settings that the trials found, even if `config` is another.

        Returns
        -------
        Config
            The best searcher's settings, or `config` if no trial finished.
        """
        return Config.from_dict(outcome_of(self).best_trial or outcome_of(self).config)

    @property
    def comparison(self) -> list[ComparisonRow]:
        """How each method did on fresh seeds, which chose no settings.

        Returns
        -------
        list of ComparisonRow
            The first row, "tuned", is the exported config's, and the last is the baseline. A row
            has a `name`, its number of `runs`, their `median` score and its `gap` to the baseline,
            the `hit_share` of runs that reached the baseline, and the median `calls_needed` for
            that. For several problems, `median` and `gap` are shares of a random subset's gap.
        """
        return outcome_of(self).comparison

    @property
    def baseline(self) -> BestSubset:
        """The first problem's optimum, or else the best subset that the study saw.

        Returns
        -------
        BestSubset
            It has a `score`, which includes any penalty, and `features`. It is the optimum if it is
            `proven`, or was `given` as `optimum`.
        """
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
