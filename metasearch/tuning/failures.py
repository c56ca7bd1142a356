"""Telling the user with which settings their own searcher raised an error."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from metasearch.records.study import Study
from metasearch.support.formatting import counted
from metasearch.tuning.runner import Runner

_MOST_NAMED = 3


def notes(study: Study, runner: Runner) -> list[str]:
    """Return a warning for each searcher that failed, in a trial or after them."""
    failed = [
        (trial.searcher, trial.parameters, trial.error) for trial in study.trials if trial.error
    ]
    failed += [
        (config.name, config.model_dump(), error) for config, error in runner.failures.items()
    ]
    by_searcher: dict[str, dict[str, str]] = defaultdict(dict)
    for searcher, settings, error in failed:
        by_searcher[searcher].setdefault(_spell_settings(settings), error.rstrip("."))
    return [_note(searcher, errors) for searcher, errors in by_searcher.items()]


def _spell_settings(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in settings.items()) or "no settings"


def _note(searcher: str, errors: Mapping[str, str]) -> str:
    """Write one searcher's warning, from its errors by their settings.

    Different errors are named before a second case of the same one.
    """
    kinds = [error.partition(":")[0] for error in errors.values()]
    repeats = {settings: kinds[:place].count(kinds[place]) for place, settings in enumerate(errors)}
    named = sorted(errors, key=repeats.__getitem__)[:_MOST_NAMED]
    cases = " ".join(f"With {settings}: {errors[settings]}." for settings in named)
    rest = " Each failed trial has its `error`." if len(errors) > len(named) else ""
    count = counted(len(errors), "config")
    return f"The searcher {searcher} failed in {count}, which cannot be exported. {cases}{rest}"
