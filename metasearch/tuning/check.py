"""Checking whether a config still serves, by running it beside the default on the same seeds."""

import math
import os
from collections.abc import Sequence
from statistics import median, stdev
from typing import Unpack

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from metasearch.config import Config, default_searcher
from metasearch.engine.objective import Objective
from metasearch.engine.problem import Constraints, Problem
from metasearch.parallel.workers import Workers, open_workers
from metasearch.records.check import CheckResult
from metasearch.searchers import Searcher
from metasearch.support.errors import MetasearchError, require_whole
from metasearch.support.formatting import counted, spell_score
from metasearch.support.notes import warn_caller
from metasearch.support.progress import Progress
from metasearch.tuning.cases import Case, CaseResult, run_case, seed_for
from metasearch.workflow.method import choose_searcher
from metasearch.workflow.problem.from_objective import make_problem, unused_cache_notes

#: The check ends at one of these numbers of seeds, once the config is clearly behind or not at all.
_LOOKS = (8, 16, 24)
#: The chance, at each look, that noise alone shows a difference. A nightly job looks often.
_FALSE_ALARM = 0.001


def check(
    config: Config | str | os.PathLike[str],
    objective: Objective,
    *,
    seed: int = 0,
    jobs: int = 1,
    cache: str | os.PathLike[str] | None = None,
    call_timeout: float | None = None,
    **constraints: Unpack[Constraints],
) -> CheckResult:
    """Test whether a config is still as good as the default on this objective.

    Both search it with the config's budget, on the same 8 to 24 seeds.

    Parameters
    ----------
    config : Config or path
        The config, or the file that holds it.
    objective : objective
        Today's problem, such as `OLS(X, y)`.
    seed : int, default=0
        Sets the seeds of the searches.
    jobs : int, default=1
        The number of processes; -1 for all cores. It never changes the result.
    cache : path, optional
        A file that keeps scores between runs.
    call_timeout : float, optional
        Stop with an error if one call takes more seconds than this.
    **constraints : dict
        `keep`, `drop`, `feature_groups`, `apart`, `requires`, `min_features`, `max_features`,
        `penalty`, `costs` and `max_cost`, as for `search`.

    Returns
    -------
    CheckResult
        Its `verdict` is "retune" if the default does better by more than noise or a searcher of
        your own fails, and otherwise "keep". Its `reason` says why. The evidence is in `median`,
        `default_median`, `wins`, `ties` and `losses`; `calls` is the cost, and `notes` warnings.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_digits
    >>> config = ms.Config(ms.RandomSearch(), budget=300)
    >>> ms.check(config, ms.OLS(*load_digits(return_X_y=True))).verdict
    'retune'
    """
    if isinstance(config, str | os.PathLike):
        config = Config.load(config)
    if not isinstance(config, Config):
        raise MetasearchError(
            f"`check` takes a config or its path first, not {type(config).__name__}. For a study, "
            "pass study.config; for a searcher, Config(searcher, budget)."
        )
    problem = make_problem(objective, cache, call_timeout, **constraints)
    warn_caller(unused_cache_notes(problem, cache))
    result = run_check(config, problem, seed, jobs, Progress())
    warn_caller(result.notes)
    return result


def run_check(
    config: Config, problem: Problem, seed: int, jobs: int, progress: Progress
) -> CheckResult:
    """Run the config and the default on more and more seeds, until the verdict is clear."""
    require_whole("The seed", seed, 0)
    searcher, budget, notes = choose_searcher(problem, config, None)
    default = default_searcher([problem], budget)
    with open_workers([problem], jobs) as workers:
        runs: dict[Case, CaseResult] = {}
        for count in _LOOKS:
            sides = _cases(searcher, budget, seed, count), _cases(default, budget, seed, count)
            new = [case for case in dict.fromkeys(sides[0] + sides[1]) if case not in runs]
            progress.begin(f"Checking on {count} seeds", len(new))
            runs |= _run_cases(new, workers, progress)
            config_losses, default_losses = ([runs[case].loss for case in side] for side in sides)
            behind = places_behind(config_losses, default_losses, problem.traits.resolution)
            if behind.mean() <= 0 or is_clearly_positive(behind):
                break
    if min(config_losses + default_losses) == math.inf:
        raise MetasearchError("No subset got a finite score. Check the objective and the data.")
    error = next((run.error for run in runs.values() if run.error), None)
    medians = [problem.sign * median(losses) for losses in (config_losses, default_losses)]
    opening, advice = _judgement(behind, searcher == default, error)
    wins, ties, losses = (int((np.sign(behind) == sign).sum()) for sign in (-1, 0, 1))
    evidence = f"With {counted(budget, 'call')}, its median score is {spell_score(medians[0])}"
    if searcher == default:
        evidence, notes = f"{evidence}.", []  # The notes would point to the default.
    else:
        evidence += (
            f" and the default's {spell_score(medians[1])}. It is better on {wins} of {count} "
            f"seeds, and worse on {losses}."
        )
    return CheckResult(
        verdict="retune" if error or is_clearly_positive(behind) else "keep",
        reason=" ".join(filter(None, [opening, evidence, advice])),
        median=medians[0] if math.isfinite(medians[0]) else None,
        default_median=medians[1] if math.isfinite(medians[1]) else None,
        wins=wins,
        ties=ties,
        losses=losses,
        calls=sum(run.calls for run in runs.values()),
        notes=notes,
    )


def _cases(searcher: Searcher, budget: int, seed: int, count: int) -> list[Case]:
    """Return a case for each of `count` seeds. Those of a deterministic searcher are all equal."""
    seeds = (seed_for(seed, "check", k) if searcher.stochastic else 0 for k in range(count))
    return [Case(searcher, 0, run_seed, budget) for run_seed in seeds]


def _run_cases(cases: list[Case], workers: Workers, progress: Progress) -> dict[Case, CaseResult]:
    runs = {}
    results = workers.map(run_case, ((case, math.inf) for case in cases))
    for run, case in zip(results, cases, strict=True):
        runs[case] = run
        progress.advance()
    return runs


def places_behind(own: Sequence[float], theirs: Sequence[float], tie: float) -> NDArray[np.float64]:
    """Return, for each seed, by how many ranks `own` trails `theirs` among all the losses.

    Ranks need no unit, and one wild run or a run without a score cannot swamp them.
    """
    losses = np.array([own, theirs])
    pooled = np.sort(losses, axis=None)
    places = (pooled.searchsorted(losses - tie) + pooled.searchsorted(losses + tie, "right")) / 2
    return places[0] - places[1]


def is_clearly_positive(differences: NDArray[np.float64], chance: float = _FALSE_ALARM) -> bool:
    """Whether the mean is above 0, by a one-sided paired t-test at the level `chance`."""
    mean, count = differences.mean(), len(differences)
    error = stdev(differences.tolist()) / math.sqrt(count)
    return bool(mean > 0 and (not error or stdtr(count - 1, -mean / error) < chance))


def _judgement(behind: NDArray[np.float64], is_default: bool, error: str | None) -> tuple[str, str]:
    """Return the sentences that go before and after the evidence."""
    if error:
        return f"Retune: the config's searcher fails on this data ({error}).", ""
    if is_default:
        return "Keep: the config is the default.", "Only a new study can show if tuning pays now."
    if is_clearly_positive(behind):
        advice = "Run tune again or, until then, select without a config."
        return "Retune: the config does worse than the default on this data.", advice
    if is_clearly_positive(-behind, 0.025):  # This wakes nobody, so the usual level will do.
        return "Keep: the config beats the default on this data.", ""
    return "Keep: the config is not clearly worse than the default on this data.", ""
