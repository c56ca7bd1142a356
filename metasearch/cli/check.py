"""`check`: whether a config still serves."""

from typing import Annotated

import typer

from metasearch.cli.flags import AsJson, DataUnlessFunction, FunctionName, Jobs, Seed
from metasearch.cli.running import Answer
from metasearch.cli.subject import load_subject
from metasearch.workflow.problem.options import CallOptions, ProblemOptions, ValidationOptions


def check(
    config: Annotated[str, typer.Argument(help="A config that `tune` wrote.", metavar="CONFIG")],
    problem: ProblemOptions,
    call_options: CallOptions,
    data: DataUnlessFunction = None,
    function: FunctionName = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    as_json: AsJson = False,
) -> Answer:
    """Test a config against the default on today's data. Exit 0: keep it. Exit 1: retune.

    Example: metasearch check best.json houses.csv --target price
    """
    from metasearch.config import Config
    from metasearch.report.terminal import Screen, showing_progress
    from metasearch.tuning.check import run_check

    loaded = Config.load(config)
    with showing_progress() as progress:
        subject = load_subject(
            data, function, problem, ValidationOptions(), call_options, seed, progress
        )
        found = run_check(loaded, subject.problem(progress), seed, jobs, progress)
    screen = Screen()
    screen.say(found.reason, style="bold")
    for note in found.notes:
        screen.say(f"Warning: {note}", style="yellow")
    answer = found.model_dump() | {"notes": progress.notes + found.notes}
    return Answer(answer, exit_status=int(found.verdict == "retune"))
