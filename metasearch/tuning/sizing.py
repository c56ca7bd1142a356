"""How large a study can be in the time and calls that it has."""

import math
from collections.abc import Sequence
from typing import NamedTuple

#: The duration that a study aims at when the user leaves its size open.
TARGET_SECONDS = 180
CALLS_PER_BIT = 50
_LEAST_BUDGET, _MOST_BUDGET = 10, 10_000
#: The share of its cases that an average trial runs.
_RACED_SHARE = 0.6
#: Stochastic rows in every comparison and for each searcher, and settings in a searcher's ablation.
_ROWS, _ROWS_PER_SEARCHER, _SETTINGS = 4, 3, 6
#: The share of those settings that go on to all the comparison's seeds.
_PROMISING_SHARE = 0.4
#: Beyond the calls: to choose and store a trial, and to hand out, set up and sum up a run.
SECONDS_PER_TRIAL, SECONDS_PER_RUN = 0.01, 0.001
_LEAST_SEEDS_PER_PROBLEM = 3
#: The confirmation: the share of its seeds after which only so many of a searcher's finalists stay.
HEATS = ((0.25, 3), (0.5, 2), (1.0, 1))


class StudySizes(NamedTuple):
    """How many trials, finalists and seeds a study's stages have."""

    trials: int
    #: The runs of a trial that is not raced out.
    cases: int
    #: How many of each searcher's trials go on to the confirmation.
    finalists: int
    confirmation_seeds: int
    #: The seeds of the comparison.
    report_seeds: int
    ablation_seeds: int
    #: The default's runs behind a best-known baseline, and their budget as a multiple.
    reference_runs: int
    reference_length: int

    @property
    def confirmation_runs(self) -> float:
        """The runs in one searcher's confirmation: its finalists and its defaults, in all heats."""
        runs, done, left = 0.0, 0.0, self.finalists + 1
        for share, kept in HEATS:
            runs += left * (share - done) * self.confirmation_seeds
            done, left = share, min(left, kept)
        return runs

    @property
    def rematch_seeds(self) -> int:
        """The seeds on which a tuned config that leads the comparison meets the default again."""
        return max(self.confirmation_seeds, self.report_seeds)

    @property
    def ablation_runs(self) -> float:
        """The expected runs in the ablation of one setting."""
        further = self.report_seeds - self.ablation_seeds if self.ablation_seeds else 0
        return self.ablation_seeds + _PROMISING_SHARE * further

    def expected_runs(self, trials: int, cases: int, searchers: int) -> float:
        """Estimate a whole study's work, in runs of the full budget."""
        return (
            self.reference_runs * self.reference_length
            + trials * max(2, cases * _RACED_SHARE)
            + searchers * self.confirmation_runs
            + (_ROWS + _ROWS_PER_SEARCHER * searchers) * self.report_seeds
            + 2 * self.rematch_seeds
            + searchers * _SETTINGS * self.ablation_runs
        )


#: From thorough to frugal; a study's "economy" is an index into this.
TIERS = (
    StudySizes(90, 6, 4, 24, 20, 8, 4, 4),
    StudySizes(40, 4, 3, 16, 12, 4, 2, 3),
    StudySizes(16, 4, 2, 8, 8, 3, 2, 2),
    StudySizes(8, 3, 1, 0, 5, 0, 1, 2),
)


def choose_study_size(
    width: int,
    most_subsets: int,
    searchers: int,
    budget: int | None,
    trials: int | None,
    affordable_calls: float,
) -> tuple[int, int, int]:
    """Return the budget, trials and economy of the largest study that should be affordable."""
    wanted = min(max(CALLS_PER_BIT * width, 100), _MOST_BUDGET, most_subsets)
    for economy, tier in enumerate(TIERS):
        per_run = affordable_calls / tier.expected_runs(
            trials or tier.trials, tier.cases, searchers
        )
        # A smaller budget is a different question, so the study shrinks before the budget does.
        if per_run >= (budget or wanted / 2**economy):
            break
    if budget is None:
        budget = (
            wanted if per_run >= wanted else min(wanted, max(_LEAST_BUDGET, _round_down(per_run)))
        )
    return budget, trials or tier.trials, economy


def sizes_after_trials(economy: int, trials: int) -> StudySizes:
    """Return the sizes of the stages after the trials, which are smaller if trials were few."""
    by_trials = sum(trials < tier.trials / 2 for tier in TIERS[:-2])
    return TIERS[max(economy, by_trials)]


def _round_down(number: float) -> int:
    """Round down to 1, 2 or 5 times a power of ten, so that timing noise seldom changes it."""
    power = 10 ** math.floor(math.log10(max(number, 1)))
    return power * max(step for step in (1, 2, 5) if step * power <= max(number, 1))


def seed_slots(problems: Sequence[int], seeds: int) -> list[tuple[int, int]]:
    """Return about `seeds` (problem, seed index) pairs. Any prefix is spread evenly too."""
    each = max(math.ceil(seeds / len(problems)), min(seeds, _LEAST_SEEDS_PER_PROBLEM))
    return [(problem, index) for index in range(each) for problem in problems]
