"""`select`: one search."""

import json
from typing import TYPE_CHECKING, Annotated, Any

from metasearch.cli.flags import (
    AsJson,
    ConfigFile,
    DataUnlessFunction,
    FunctionName,
    Jobs,
    Report,
    SearcherName,
    Seed,
    Top,
    flag,
)
from metasearch.cli.refusals import check_outputs, method_of
from metasearch.cli.stopping import even_if_stopped
from metasearch.cli.subject import load_subject
from metasearch.support.errors import MetasearchError, require_whole
from metasearch.support.files import write_text
from metasearch.workflow.problem.options import (
    CallOptions,
    ProblemOptions,
    ValidationOptions,
    split,
)

if TYPE_CHECKING:
    from metasearch.engine.result import Result
    from metasearch.workflow.problem.dataset import Dataset
    from metasearch.workflow.problem.subject import Subject


def select(
    problem: ProblemOptions,
    honesty: ValidationOptions,
    cost: CallOptions,
    data: DataUnlessFunction = None,
    function: FunctionName = None,
    config: ConfigFile = None,
    searcher: SearcherName = None,
    budget: Annotated[
        int | None, flag("Most subsets to score in all, unless --front adds to it.")
    ] = None,
    front: Annotated[
        int | None, flag("Further calls to find the best of each size and cost.", metavar="CALLS")
    ] = None,
    timeout: Annotated[
        float | None, flag("Stop after this long, with the best so far.", metavar="SECONDS")
    ] = None,
    start: Annotated[list[str] | None, flag("Features to start from.", metavar="A,B")] = None,
    top: Top = None,
    seed: Seed = 0,
    jobs: Jobs = 1,
    stability: Annotated[int | None, flag("Repeat the search on this many resamples.")] = None,
    out: Annotated[
        str | None, flag("Write the chosen columns and the target here.", metavar="FILE")
    ] = None,
    json_out: Annotated[str | None, flag("Write the result here as JSON.", metavar="FILE")] = None,
    report: Report = None,
    summary: Annotated[
        bool, flag("For a criterion, print the chosen model's coefficients.")
    ] = True,
    as_json: AsJson = False,
) -> dict[str, Any]:
    """Search a table for its best features."""
    from metasearch.io.writing import check_output, write_columns
    from metasearch.report.search import text as search_text
    from metasearch.report.terminal import print_written, showing_progress
    from metasearch.workflow.problem.dataset import Dataset
    from metasearch.workflow.select import select as select_features
    from metasearch.workflow.watching import deadline_after

    method = method_of(config, searcher, budget)
    for name, count, least in (
        ("--stability", stability, 1),
        ("--front", front, 0),
        ("--top", top, 1),
    ):
        if count is not None:
            require_whole(name, count, least)
    if function and (out or stability):
        raise MetasearchError("--out and --stability are for a table, and --function has none.")
    deadline_after(timeout)  # Refused before the table is read.
    if out:
        check_output(out, ())
    outputs = {"--out": out or None, "--json-out": json_out or None, "--report": report or None}
    check_outputs(outputs, [data, config, problem.costs])

    with showing_progress() as progress:
        subject = load_subject(data, function, problem, honesty, cost, seed, progress)
        found = even_if_stopped(
            lambda: select_features(
                subject,
                method,
                progress,
                budget=budget,
                jobs=jobs,
                stability=stability,
                front=front,
                start=split(start),
                timeout=timeout,
                top=top,
            )
        )

    result = found.result
    answer = _as_json(result, subject) | {
        "held_out": found.estimate and found.estimate.model_dump(),
        "stability": found.frequencies,
        **subject.leaders(result),
        **found.about.as_json(),
    }
    if summary and not as_json and isinstance(subject, Dataset):
        search_text.print_model_summary(_model_summary(subject, result.features))
    search_text.print_search(found)
    if out and isinstance(subject, Dataset):
        chosen = subject.own_columns(
            [name for name in result.features if name not in subject.terms]
        )
        roles = filter(None, (problem.group_by, problem.time_by, problem.weight, problem.event))
        write_columns(subject.table, [*chosen, *roles, subject.table.target], out)
    if json_out:
        write_text(json_out, json.dumps(answer, indent=2) + "\n")
    if report:
        from metasearch.report.search.page import search_page

        write_text(
            report,
            search_page(result, subject.name, found.estimate, found.frequencies, found.about),
        )
    print_written(out, json_out, report)
    return answer


def _model_summary(dataset: "Dataset", features: list[str]) -> str | None:
    from metasearch.workflow.coefficients import model_summary

    if (task := dataset.task).criterion in (None, "projection"):
        return None
    return model_summary(task, features, dataset.table.target, dataset.terms)


def _as_json(result: "Result", subject: "Subject") -> dict[str, Any]:
    from metasearch.engine.result import details

    subset = subject.described
    return subset(result) | {
        "objective": details(result).objective_name,
        "calls": result.calls,
        "proposals": result.proposals,
        "failed_calls": result.failed_calls,
        "stop_reason": result.stop_reason,
        "seconds": result.seconds,
        "by_size": [{"size": size} | subset(chosen) for size, chosen in result.by_size.items()],
        "front": [
            {"size": len(one.features), "loss": details(result).sign * one.score} | subset(one)
            for one in result.front
        ],
        "front_calls": result.front_calls,
        "parsimonious": result.parsimonious and subset(result.parsimonious),
        "notes": result.notes,
        "route": result.route,
    }
