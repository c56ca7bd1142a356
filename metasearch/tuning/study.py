"""A study from start to end. Each stage can be resumed."""

from contextlib import closing

from metasearch.records.outcome import Outcome
from metasearch.records.study import Study
from metasearch.storage.database import open_database
from metasearch.storage.location import Location
from metasearch.tuning.ablate import ablate
from metasearch.tuning.baseline import (
    measure_baselines,
    probe_problems,
    restore_score_tables,
    score_tables,
)
from metasearch.tuning.compare import compare, export_candidates
from metasearch.tuning.confirm import confirm
from metasearch.tuning.outcome import better_supported, conclude, is_final
from metasearch.tuning.plan import (
    allows_any_searcher,
    find_study,
    make_plan,
    revised_plan,
    total_trials,
)
from metasearch.tuning.recommend import recommend
from metasearch.tuning.recording import Recorder
from metasearch.tuning.request import Request
from metasearch.tuning.runner import Runner
from metasearch.tuning.trials import run_trials


def run_study(request: Request) -> Study:
    """Start or resume the study, run whatever is left of it, and return it as stored."""
    location = Location.parse(request.storage)
    with open_database(location, create=True) as database, closing(Runner(request)) as runner:
        probes = probe_problems(runner)
        stored, study = find_study(database, request, probes)
        recorder = Recorder(stored, runner.spending)

        if study is None:
            plan = make_plan(request, stored.name, probes, runner.workers.slots)
            references = measure_baselines(request, plan, probes, runner)
            study = recorder.begin(plan, references, score_tables(runner))
        else:
            restore_score_tables(runner, stored.tables())
            study = recorder.resume(study, revised_plan(study.plan, request))
        request.on_stored()

        total, outcome = total_trials(request, study), study.outcome
        if outcome is None or not is_final(study, total):
            in_flight = request.in_flight or study.plan.in_flight
            study = recorder.extend(study, run_trials(study, total, in_flight, runner))
            concluded = _evaluate_trials(study, allows_any_searcher(request, study.plan), runner)
            outcome = better_supported(concluded, outcome, request.progress)

        return recorder.finish(study, outcome, request.assess)


def _evaluate_trials(study: Study, any_searcher: bool, runner: Runner) -> Outcome:
    """Run the stages after the trials. Settings that fail there give way to the next best."""
    while True:
        failures = len(runner.failures)
        winners = confirm(study, runner)
        exportable = export_candidates(study, winners, runner, any_searcher)
        runs = compare(study, exportable, runner)
        if len(runner.failures) == failures:
            break
    chosen = recommend(study, exportable, runs, runner)
    ablations = ablate(study, winners, runs, runner)
    return conclude(study, winners, runs, chosen, ablations, runner)
