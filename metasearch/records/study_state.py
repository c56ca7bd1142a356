"""Questions about a stored study that the package asks, and that are not part of its public API."""

from typing import TYPE_CHECKING

from metasearch.records.outcome import Outcome
from metasearch.support.errors import MetasearchError

if TYPE_CHECKING:
    from metasearch.records.study import Study


def outcome_of(study: "Study") -> Outcome:
    """Return what was measured after the trials. Raises if the study has not got that far."""
    if study.outcome is None:
        raise MetasearchError(f"The study {study.name!r} has no confirmed config. {study}")
    return study.outcome


def outcome_is_current(study: "Study") -> bool:
    """Whether the study has an outcome that takes account of every trial."""
    return study.outcome is not None and study.outcome.cost.trials == len(study.trials)


def problems_with_role(study: "Study", role: str) -> list[int]:
    """Return the positions of the study's problems that have this role."""
    return [index for index, known in enumerate(study.references) if known.role == role]


def untried_searchers(study: "Study") -> list[str]:
    """Return the names of the study's searchers that had no trial, not even a failed one."""
    tried = {trial.searcher for trial in study.trials}
    return [name for name in study.plan.searchers if name not in tried]
