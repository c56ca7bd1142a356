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
from metasearch.cli.refusals import check_outputs, method_of, problem_files
from metasearch.cli.stopping import even_if_stopped
from metasearch.cli.subject import load_subject
from metasearch.support.errors import MetasearchError, require_whole
from metasearch.support.files import write_text
from metasearch.support.timeouts import check_timeout
from metasearch.workflow.problem.options import (
    CallOptions,
    ProblemOptions,
    ValidationOptions,
    split_names,
)

if TYPE_CHECKING:
    from metasearch.records.selection import Selection
    from metasearch.workflow.problem.dataset import Dataset
    from metasearch.workflow.problem.features import FeatureSet
    from metasearch.workflow.problem.table_subject import TableSubject


def select(
    problem: ProblemOptions,
    validation: ValidationOptions,
    call_options: CallOptions,
    data: DataUnlessFunction = None,
    function: FunctionName = None,
    config: ConfigFile = None,
    searcher: SearcherName = None,
    budget: Annotated[
        int | None,
        flag("Most calls (subsets scored) in all, unless --front adds to it.", metavar="CALLS"),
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
    """Search for the subset of features with the best score.

    Example: metasearch select houses.csv --target price --config best.json
    """
    from metasearch.io.writing import check_output
    from metasearch.report.search import text as search_text
    from metasearch.report.terminal import print_written, showing_progress
    from metasearch.workflow.problem.table_subject import TableSubject
    from metasearch.workflow.search import SearchSettings
    from metasearch.workflow.select import select_features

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
    check_timeout(timeout)
    if out:
        check_output(out, ())
    outputs = {"--out": out or None, "--json-out": json_out or None, "--report": report or None}
    check_outputs(outputs, [data, config, *problem_files(problem, function, call_options)])

    with showing_progress() as progress:
        subject = load_subject(data, function, problem, validation, call_options, seed, progress)
        if problem.model == "lightgbm" and isinstance(subject, TableSubject):
            progress.note(  # docs/results.md has the comparison.
                "A long search can fit the folds' noise. For new rows, `fit --model lightgbm` "
                "usually chooses better features, and sooner."
            )
        settings = SearchSettings(
            method,
            budget,
            seed,
            start=subject.features_named(split_names(start)) or None,
            # A stated budget is the total, and whoever names a searcher wants that one's answer.
            front=(budget is None and method is None) if front is None else front,
            top=top,
            jobs=jobs,
        )
        found = even_if_stopped(
            lambda: select_features(subject, settings, progress, timeout, stability or 0)
        )

    result, answer = found.result, _as_json(found, subject.features, progress.notes)
    if summary and not as_json and isinstance(subject, TableSubject):
        search_text.print_model_summary(_regression_summary(subject, result.features))
    search_text.print_search(found)
    if out and isinstance(subject, TableSubject):
        _write_chosen_columns(subject.dataset, result.features, problem, out)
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


def _regression_summary(subject: "TableSubject", features: list[str]) -> str | None:
    from metasearch.workflow.problem.task import CriterionTask
    from metasearch.workflow.regression_summary import regression_summary

    if not isinstance(task := subject.training_task, CriterionTask):
        return None
    dataset = subject.dataset
    return regression_summary(task.observations, features, dataset.table.target, dataset.terms)


def _write_chosen_columns(
    dataset: "Dataset", features: list[str], problem: ProblemOptions, path: str
) -> None:
    """Write the chosen columns, those with a role, and the target. Products are left out."""
    from metasearch.io.writing import write_columns

    chosen = dataset.features.columns_of([name for name in features if name not in dataset.terms])
    roles = filter(None, (problem.group_by, *problem.role_columns))
    write_columns(dataset.table, [*chosen, *roles, dataset.table.target], path)


def _as_json(found: "Selection", features: "FeatureSet", notes: list[str]) -> dict[str, Any]:
    from metasearch.engine.result import details

    result, as_json = found.result, features.subset_as_json
    return as_json(result) | {
        "objective": details(result).objective_name,
        "calls": result.calls,
        "proposals": result.proposals,
        "failed_calls": result.failed_calls,
        "stop_reason": result.stop_reason,
        "seconds": result.seconds,
        "by_size": [{"size": size} | as_json(subset) for size, subset in result.by_size.items()],
        "front": [
            {"size": len(subset.features), "loss": details(result).sign * subset.score}
            | as_json(subset)
            for subset in result.front
        ],
        "front_calls": result.front_calls,
        "parsimonious": result.parsimonious and as_json(result.parsimonious),
        "notes": notes + result.notes,
        "route": result.route,
        "held_out": found.estimate and found.estimate.model_dump(),
        "stability": found.frequencies,
        **features.top_as_json(result),
        **found.about.as_json(),
    }
