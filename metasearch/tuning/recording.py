"""Keeping the storage and the dashboard in step with a running study."""

import math
import time
from collections.abc import Iterable, Sequence
from datetime import datetime

from metasearch.config import Config
from metasearch.records.study import Outcome, Plan, Reference, Study, Trial
from metasearch.report.dashboard import publish, publish_figures
from metasearch.storage.studies import StoredStudy
from metasearch.tuning.request import Assess

_SECONDS_BETWEEN_FIGURES = 10


class Recorder:
    def __init__(self, stored: StoredStudy) -> None:
        self._stored = stored

    def begin(
        self, plan: Plan, references: list[Reference], tables: Sequence[object], calls: int
    ) -> Study:
        plan = plan.model_copy(update={"baseline_calls": calls})
        self._stored.create(plan, references, tables)
        return Study(
            name=self._stored.name, plan=plan, references=references, trials=[], outcome=None
        )

    def resume(self, study: Study, plan: Plan) -> Study:
        self._stored.revise(plan, study.references)
        self._stored.mend()
        return study.model_copy(update={"plan": plan})

    def extend(self, study: Study, finished: Iterable[tuple[Trial, datetime]]) -> Study:
        """The note stays as it is meanwhile, so that a user can write in it."""
        publish(self._stored, study, running=True)
        drawn = -math.inf
        try:
            for trial, began in finished:
                self._stored.add(trial, study.plan, began)
                study = study.model_copy(update={"trials": [*study.trials, trial]})
                if time.monotonic() - drawn > _SECONDS_BETWEEN_FIGURES:
                    publish_figures(self._stored, study)
                    drawn = time.monotonic()
        except KeyboardInterrupt:
            publish(self._stored, study)
            raise
        publish_figures(self._stored, study)
        return study

    def finish(self, study: Study, outcome: Outcome, assess: Assess | None) -> Study:
        """A study that was finished before can still be given a held-out estimate."""
        config, baseline = Config.from_dict(outcome.config), outcome.findings[0].baseline
        if assess and (estimate := assess(config, baseline)):
            outcome = outcome.model_copy(update={"estimate": estimate})
        if outcome != study.outcome:
            self._stored.conclude(outcome)
        study = study.model_copy(update={"outcome": outcome})
        publish(self._stored, study)
        return study
