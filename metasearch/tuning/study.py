"""A study from start to end. Each stage can be resumed."""

from contextlib import closing

from metasearch.records.study import Study
from metasearch.storage.database import opened
from metasearch.storage.location import Location
from metasearch.tuning.ablate import ablate
from metasearch.tuning.baseline import measure_baselines, probe_problems, restore_tables, tables_of
from metasearch.tuning.compare import compare
from metasearch.tuning.confirm import confirm
from metasearch.tuning.outcome import better_founded, conclude, is_final
from metasearch.tuning.plan import find_study, make_plan, revised_plan, total_trials
from metasearch.tuning.recording import Recorder
from metasearch.tuning.request import Request
from metasearch.tuning.runner import Runner
from metasearch.tuning.trials import run_trials


def run_study(request: Request) -> Study:
    location = Location.parse(request.storage)
    with opened(location, create=True) as database, closing(Runner(request)) as runner:
        probes = probe_problems(runner)
        stored, study = find_study(database, request, probes)
        recorder = Recorder(stored)

        if study is None:
            plan = make_plan(request, stored.name, probes, runner.workers.slots)
            references = measure_baselines(request, plan, probes, runner)
            study = recorder.begin(plan, references, tables_of(runner), runner.spending.calls)
        else:
            restore_tables(runner, stored.tables())
            study = recorder.resume(study, revised_plan(study.plan, request))

        total, outcome = total_trials(request, study), study.outcome
        if outcome is None or not is_final(study, total):
            in_flight = request.in_flight or study.plan.in_flight
            study = recorder.extend(study, run_trials(study, total, in_flight, runner))
            winners = confirm(study, runner)
            runs = compare(study, winners, runner)
            ablation = ablate(study, winners[0], runs, runner)
            concluded = conclude(study, winners, runs, ablation, runner)
            outcome = better_founded(concluded, outcome, request.progress)

        return recorder.finish(study, outcome, request.assess)
