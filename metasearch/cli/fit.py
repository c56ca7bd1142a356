"""`fit`: a small model for new rows."""

import dataclasses
from typing import Annotated, Any

from metasearch.cli.flags import AsJson, ConfigFile, Data, Jobs, Report, SearcherName, Seed, flag
from metasearch.cli.refusals import check_outputs, method_of
from metasearch.cli.stopping import even_if_stopped
from metasearch.support.files import write_text
from metasearch.workflow.problem.options import ProblemOptions, ValidationOptions


def fit(
    data: Data,
    problem: ProblemOptions,
    validation: ValidationOptions,
    out: Annotated[str, flag("Write the model here, as JSON.", metavar="FILE")],
    config: ConfigFile = None,
    searcher: SearcherName = None,
    budget: Annotated[
        int | None, flag("Most subsets that the searcher scores in a fold.", metavar="CALLS")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = 1,
    report: Report = None,
    as_json: AsJson = False,
) -> dict[str, Any]:
    """Fit a model of few features that predicts new rows well, and save it.

    Example: metasearch fit houses.csv --target price --out model.json
    """
    from metasearch.fitting.dataset_fit import fit_dataset, fit_info, load_for_fit
    from metasearch.fitting.settings import FitSettings
    from metasearch.models.equation import NO_EQUATION, equation_of
    from metasearch.report.fit import text as fit_text
    from metasearch.report.terminal import print_written, showing_progress
    from metasearch.storage.models import save_model

    settings = FitSettings(
        model=problem.model_name,
        scoring=problem.scoring or None,
        cv=problem.cv,
        method=method_of(config, searcher, budget),
        budget=budget,
        seed=seed,
        jobs=jobs,
    )
    check_outputs({"--out": out, "--report": report}, [data, config, problem.costs])
    with showing_progress() as progress:
        dataset, holdout = load_for_fit(data, problem, validation, seed, progress)
        found = even_if_stopped(lambda: fit_dataset(dataset, holdout, settings, progress))

    save_model(found.model, out)
    info = fit_info(found, dataset, settings)
    fit_text.print_fit(found, info, out)
    if report:
        from metasearch.report.fit.page import fit_page

        write_text(report, fit_page(found, info, out))
    print_written(out, report)

    def point_as_json(point: Any) -> dict[str, Any]:
        return dataclasses.asdict(point) | dataset.features.as_json(point.features)

    equation = equation_of(found.model)
    return point_as_json(found.chosen) | {
        **(equation.as_json() if equation else NO_EQUATION),
        "loss_name": found.loss_name,
        "front": [point_as_json(point) for point in found.front],
        "held_out": found.estimate.model_dump(),
        "folds": found.folds,
        "notes": progress.notes + found.notes,
        **info.as_json(),
    }
