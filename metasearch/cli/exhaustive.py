"""`exhaustive`: the best subset, proven."""

import math
from typing import Annotated, Any

from metasearch.cli.flags import (
    AsJson,
    DataUnlessFunction,
    FunctionName,
    Jobs,
    Report,
    Seed,
    Top,
    flag,
)
from metasearch.cli.refusals import check_outputs, problem_files
from metasearch.cli.stopping import even_if_stopped
from metasearch.cli.subject import load_subject
from metasearch.support.files import write_text
from metasearch.workflow.problem.options import CallOptions, ProblemOptions, ValidationOptions


def exhaustive(
    problem: ProblemOptions,
    call_options: CallOptions,
    data: DataUnlessFunction = None,
    function: FunctionName = None,
    top: Top = None,
    by_size: Annotated[
        bool, flag("Also prove the best subset of every size, up to --max-features.", "--by-size")
    ] = False,
    timeout: Annotated[
        float | None,
        flag("Try for this long, then give the best known and a bound.", metavar="SECONDS"),
    ] = None,
    effort: Annotated[
        float | None,
        flag(
            "A limit in work, alike on every machine. 1 is about 20 s, and the default.",
            metavar="WORK",
        ),
    ] = None,
    max_hours: Annotated[
        float, flag("Refuse to score every subset if that would take longer.", metavar="HOURS")
    ] = 1.0,
    seed: Seed = 0,
    jobs: Jobs = -1,
    report: Report = None,
    as_json: AsJson = False,
) -> dict[str, Any]:
    """Prove which subset of features has the best score.

    Example: metasearch exhaustive houses.csv --target price --top 10
    """
    from metasearch.engine.leaders import check_top
    from metasearch.exact.exhaustive import ProofLimits, prove
    from metasearch.report.search import text as search_text
    from metasearch.report.terminal import print_written, showing_progress
    from metasearch.workflow.run_info import subject_info

    limits = ProofLimits(effort, timeout, max_hours)
    check_top(top)
    check_outputs({"--report": report}, [data, *problem_files(problem, function, call_options)])
    with showing_progress() as progress:
        subject = load_subject(
            data, function, problem, ValidationOptions(), call_options, seed, progress
        )
        to_prove = subject.problem(progress)
        best = even_if_stopped(lambda: prove(to_prove, limits, top, jobs, progress, by_size))
    info = subject_info(subject, None)
    search_text.print_proof(best, to_prove.objective.name, info.target is not None)
    if report:
        from metasearch.report.search.page import proof_page

        write_text(report, proof_page(best, to_prove.objective.name, info))
    print_written(report)
    as_record = subject.features.subset_as_json
    return as_record(best) | {
        "proven": best.proven,
        "bound": best.bound if math.isfinite(best.bound) else None,
        "by_size": [
            {"size": size, "proven": size in best.proven_sizes} | as_record(subset)
            for size, subset in best.by_size.items()
        ],
        "nodes": best.nodes,
        "seconds": best.seconds,
        "notes": progress.notes + best.notes,
        "objective": to_prove.objective.name,
        "route": to_prove.objective.route,
        **subject.features.top_as_json(best),
        **info.model_dump(include={"target", "seed", "version"}),
    }
