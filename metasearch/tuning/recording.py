"""Keeping the storage and the dashboard in step with a running study."""

import math
import time
from collections.abc import Iterable, Sequence
from datetime import datetime

from metasearch.config import Config
from metasearch.records.outcome import Outcome
from metasearch.records.study import Plan, Reference, Study, Trial
from metasearch.report.study.dashboard import publish, publish_figures
from metasearch.storage.studies import StoredStudy
from metasearch.tuning.request import Assess
from metasearch.tuning.runner import Spending

_SECONDS_BETWEEN_FIGURES = 10


class Recorder:
    """Writes each step of a study to the storage, and returns the study as it then stands."""

    def __init__(self, stored: StoredStudy, spending: Spending) -> None:
        self._stored, self._spending = stored, spending

    def begin(self, plan: Plan, references: list[Reference], tables: Sequence[object]) -> Study:
        """Store a new study, with the score tables of its enumerated problems."""
        plan = plan.model_copy(update={"baseline_calls": self._spending.calls})
        self._stored.create(plan, references, tables)
        return Study(
            name=self._stored.name, plan=plan, references=references, trials=[], outcome=None
        )

    def resume(self, study: Study, plan: Plan) -> Study:
        """Store a resumed study's revised plan, and carry over the time that it has taken."""
        study = study.model_copy(update={"plan": plan})
        self._stored.revise(study)
        self._stored.sync_spare_copy()
        concluded = study.outcome.cost.seconds if study.outcome else 0.0
        self._spending.earlier_seconds = max(self._stored.seconds(), concluded)
        return study

    def extend(self, study: Study, finished: Iterable[tuple[Trial, datetime]]) -> Study:
        """Store each trial as it finishes, and redraw the dashboard's figure now and then.

        The note stays as it is meanwhile, so that a user can write in it.
        """
        publish(self._stored, study, running=True)
        drawn = -math.inf
        try:
            for trial, began in finished:
                self._stored.add(trial, study.plan, began)
                study = study.model_copy(update={"trials": [*study.trials, trial]})
                if time.monotonic() - drawn > _SECONDS_BETWEEN_FIGURES:
                    self._show_progress(study)
                    drawn = time.monotonic()
        except KeyboardInterrupt:
            self._stored.record_seconds(self._spending.seconds)
            publish(self._stored, study)
            raise
        self._show_progress(study)
        return study

    def _show_progress(self, study: Study) -> None:
        self._stored.record_seconds(self._spending.seconds)
        publish_figures(self._stored, study)

    def finish(self, study: Study, outcome: Outcome, assess: Assess | None) -> Study:
        """Store the outcome, with a held-out estimate from `assess`, and publish it.

        A study that was finished before can still be given a held-out estimate.
        """
        config, baseline = Config.from_dict(outcome.config), outcome.findings[0].baseline
        if assess and (estimate := assess(config, baseline)):
            outcome = outcome.model_copy(update={"estimate": estimate})
        if outcome != study.outcome:
            self._stored.conclude(outcome)
        study = study.model_copy(update={"outcome": outcome})
        publish(self._stored, study)
        return study
