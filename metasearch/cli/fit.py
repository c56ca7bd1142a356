"""`fit`: a small model for new rows."""

import dataclasses
from typing import Annotated, Any

from metasearch.cli.flags import AsJson, ConfigFile, Data, Jobs, Report, SearcherName, Seed, flag
from metasearch.cli.refusals import check_outputs, method_of
from metasearch.cli.stopping import even_if_stopped
from metasearch.support.files import write_text
from metasearch.workflow.problem.options import CallOptions, ProblemOptions, ValidationOptions


def fit(
    data: Data,
    problem: ProblemOptions,
    honesty: ValidationOptions,
    out: Annotated[str, flag("Write the model here, as JSON.", metavar="MODEL")],
    config: ConfigFile = None,
    searcher: SearcherName = None,
    budget: Annotated[int | None, flag("Most subsets that the searcher scores in a fold.")] = None,
    seed: Seed = 0,
    jobs: Jobs = 1,
    report: Report = None,
    as_json: AsJson = False,
) -> dict[str, Any]:
    """Fit a model of few features that predicts well, and save it for `predict`."""
    from metasearch.fitting.fit_table import fit_table
    from metasearch.report.fit import text as fit_text
    from metasearch.report.terminal import print_written, showing_progress
    from metasearch.storage.models import save_model
    from metasearch.workflow.problem.dataset import load
    from metasearch.workflow.run_info import about

    method = method_of(config, searcher, budget)
    check_outputs({"--out": out, "--report": report}, [data, config, problem.costs])
    with showing_progress() as progress:
        dataset = load(data, problem, honesty, CallOptions(), seed, progress, fitting=True)
        found = even_if_stopped(lambda: fit_table(dataset, method, progress, budget, jobs))
    save_model(found.model, out)
    asked = about(dataset, found.config)
    fit_text.print_fit(found, asked, out)
    if report:
        from metasearch.report.fit.page import fit_page

        write_text(report, fit_page(found, asked, out))
    print_written(out, report)

    def point(one: Any) -> dict[str, Any]:
        levels = [feature for feature in one.features if feature != dataset.columns[feature]]
        columns = dataset.own_columns(one.features)
        return dataclasses.asdict(one) | {"features": columns, "levels": levels}

    return point(found.chosen) | {
        "loss_name": found.loss_name,
        "front": list(map(point, found.front)),
        "held_out": found.estimate.model_dump(),
        "folds": found.folds,
        "notes": found.notes,
        **asked.as_json(),
    }
