"""`select`: one search."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from metasearch.cli.flags import AsJson, Data, Jobs, Seed, flag
from metasearch.support.errors import MetasearchError, require_whole
from metasearch.support.files import check_destination, write_text
from metasearch.workflow.options import CostOptions, HonestyOptions, ProblemOptions

if TYPE_CHECKING:
    from metasearch.engine.result import Result, Subset
    from metasearch.workflow.dataset import Dataset


def select(
    data: Data,
    problem: ProblemOptions,
    honesty: HonestyOptions,
    cost: CostOptions,
    config: Annotated[str | None, flag("A config that `tune` wrote.", metavar="FILE")] = None,
    searcher: Annotated[str | None, flag("A searcher or preset; `searchers` lists them.")] = None,
    budget: Annotated[int | None, flag("Most subsets to score.")] = None,
    seed: Seed = 0,
    jobs: Jobs = 1,
    stability: Annotated[int | None, flag("Repeat the search on this many resamples.")] = None,
    out: Annotated[
        str | None, flag("Write the chosen columns and the target here.", metavar="FILE")
    ] = None,
    json_out: Annotated[str | None, flag("Write the result here as JSON.", metavar="FILE")] = None,
    report: Annotated[str | None, flag("Write an HTML report here.", metavar="FILE")] = None,
    summary: Annotated[
        bool, flag("For a criterion, print the chosen model's coefficients.")
    ] = True,
    as_json: AsJson = False,
) -> dict[str, Any]:
    """Search a table for its best features."""
    from metasearch.config import Config
    from metasearch.io.writing import check_output, write_columns
    from metasearch.report import search_text
    from metasearch.report.terminal import showing_progress, written
    from metasearch.searchers import named
    from metasearch.workflow.coefficients import model_summary
    from metasearch.workflow.dataset import load
    from metasearch.workflow.select import select as select_features

    if config and searcher:
        raise MetasearchError("Pass --config or --searcher, not both.")
    for name, count in ("The budget", budget), ("--stability", stability):
        if count is not None:
            require_whole(name, count, 1)
    method = Config.load(config) if config else named(searcher) if searcher else None
    taken = [data, *filter(None, [config])]
    if out:
        check_output(out, taken)
    outputs = [path for path in (out, json_out, report) if path]
    if len({Path(path).resolve() for path in outputs}) < len(outputs):
        raise MetasearchError("--out, --json-out and --report each need a file of their own.")
    for path in outputs:
        check_destination(path, taken)

    with showing_progress() as progress:
        dataset = load(data, problem, honesty, cost, seed, progress)
        found = select_features(
            dataset, method, progress, budget=budget, jobs=jobs, stability=stability
        )

    task, result, estimate, frequencies = (
        dataset.task,
        found.result,
        found.estimate,
        found.frequencies,
    )
    answer = _as_json(result, dataset) | {
        "held_out": estimate and estimate.model_dump(),
        "stability": frequencies,
    }
    if summary and task.criterion and not as_json:
        search_text.model_summary(model_summary(task, result.features, dataset.table.target))
    search_text.search_result(result, estimate, frequencies)
    if out:
        chosen = dataset.own_columns(result.features)
        roles = filter(None, (problem.group_by, problem.time_by, problem.weight))
        write_columns(dataset.table, [*chosen, *roles, dataset.table.target], out)
    if json_out:
        write_text(json_out, json.dumps(answer, indent=2) + "\n")
    if report:
        from metasearch.report.search_page import search_page

        write_text(report, search_page(result, dataset.name, estimate, frequencies))
    written(out, json_out, report)
    return answer


def _as_json(result: "Result", dataset: "Dataset") -> dict[str, Any]:
    def subset(chosen: "Subset") -> dict[str, Any]:
        levels = [feature for feature in chosen.features if feature != dataset.columns[feature]]
        return {
            "features": dataset.own_columns(chosen.features),
            "levels": levels,
            "score": chosen.score,
        }

    return subset(result) | {
        "objective": result._objective_name,
        "calls": result.calls,
        "proposals": result.proposals,
        "failed_calls": result.failed_calls,
        "stop_reason": result.stop_reason,
        "seconds": result.seconds,
        "by_size": [{"size": size} | subset(chosen) for size, chosen in result.by_size.items()],
        "parsimonious": result.parsimonious and subset(result.parsimonious),
        "notes": result.notes,
    }
