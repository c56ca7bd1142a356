"""`exhaustive`: the best subset, proven."""

from typing import Annotated, Any

from metasearch.cli.flags import AsJson, Data, Jobs, Seed, flag
from metasearch.workflow.options import CostOptions, HonestyOptions, ProblemOptions


def exhaustive(
    data: Data,
    problem: ProblemOptions,
    cost: CostOptions,
    effort: Annotated[float, flag("How long branch and bound may try; 1 is about 20 s.")] = 1.0,
    max_hours: Annotated[float, flag("Refuse an enumeration that would take longer.")] = 1.0,
    seed: Seed = 0,
    jobs: Jobs = -1,
    as_json: AsJson = False,
) -> dict[str, Any]:
    """Prove the best subset, by branch and bound or by scoring them all."""
    from importlib.metadata import version

    from metasearch.exact.exhaustive import settle
    from metasearch.report import search_text
    from metasearch.report.terminal import showing_progress
    from metasearch.workflow.dataset import load

    with showing_progress() as progress:
        dataset = load(data, problem, HonestyOptions(), cost, seed, progress)
        posed = dataset.problem()
        best = settle(posed, jobs, effort, max_hours, progress)
    search_text.baseline(best, posed.objective.name)
    return {
        "features": dataset.own_columns(best.features),
        "score": best.score,
        "proven": best.proven,
        "bound": best.bound,
        "nodes": best.nodes,
        "seconds": best.seconds,
        "notes": best.notes,
        "cost": best._price,
        "target": dataset.table.target,
        "seed": seed,
        "version": version("metasearch"),
    }
