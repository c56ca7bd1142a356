"""`check`: whether a config still serves."""

from typing import Annotated

import typer

from metasearch.cli.flags import AsJson, Data, Jobs, Seed
from metasearch.cli.running import Answer
from metasearch.workflow.options import CostOptions, HonestyOptions, ProblemOptions


def check(
    config: Annotated[str, typer.Argument(help="A config that `tune` wrote.")],
    data: Data,
    problem: ProblemOptions,
    cost: CostOptions,
    seed: Seed = 0,
    jobs: Jobs = -1,
    as_json: AsJson = False,
) -> Answer:
    """Run a config beside the default on today's data. Exits 0 for keep, and 1 for retune."""
    from metasearch.config import Config
    from metasearch.report.terminal import Screen, showing_progress
    from metasearch.tuning.check import run_check
    from metasearch.workflow.dataset import load

    loaded = Config.load(config)
    with showing_progress() as progress:
        dataset = load(data, problem, HonestyOptions(), cost, seed, progress)
        found = run_check(loaded, dataset.announced(progress), seed, jobs, progress)
    screen = Screen()
    screen.say(found.reason, style="bold")
    for note in found.notes:
        screen.say(f"Warning: {note}", style="yellow")
    return Answer(found.model_dump(), exit_status=int(found.verdict == "retune"))
