"""Which figures a study has."""

from typing import TYPE_CHECKING

from metasearch.engine.result import Result
from metasearch.records.rows import label
from metasearch.records.study import Study
from metasearch.report import features, scores
from metasearch.report.drawing import Spec, present
from metasearch.report.search.figures import of_search
from metasearch.report.study import sentences, setting_figures
from metasearch.support.errors import MetasearchError, unknown

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def figures(source: Study | Result, problem: str | None = None) -> dict[str, "Figure"]:
    """The report's plotly figures of a study, or of one search.

    The keys are `convergence`, `sizes`, `frequencies`, `population`, `importances` and `ablation`;
    a figure with nothing to show is left out. `problem` names one of a study's problems, by
    default the first.

    >>> from sklearn.datasets import load_diabetes
    >>> from metasearch import OLS, Genetic, search
    >>> result = search(OLS(*load_diabetes(return_X_y=True)), Genetic(), budget=300)
    >>> list(figures(result))
    ['convergence', 'sizes', 'population']
    """
    from plotly.graph_objects import Figure

    if isinstance(source, Study):
        names = [one.name for one in source.references if one.role != "stand-in"]
        if problem is not None and problem not in names:
            raise unknown("problem", problem, names)
        specs = of_problem(source, names.index(problem or names[0])) | of_settings(source)
    elif not isinstance(source, Result):
        raise MetasearchError(
            f"`figures` takes what `tune` or `search` returns, not a {type(source).__name__}."
        )
    elif problem is not None:
        raise MetasearchError("One search has one problem, so leave `problem` out.")
    else:
        specs = of_search(source)
    return {key: Figure(spec) for key, spec in specs.items()}


def of_problem(study: Study, problem: int) -> dict[str, Spec]:
    convergence = scores.convergence(study, problem)
    if study.outcome is None:
        return present(convergence=convergence)
    found, reference = study.outcome.findings[problem], study.references[problem]
    names, starred = reference.feature_names, set(found.baseline.features)
    goal = sentences.goal(found.baseline)
    star = f"★ is in the {'optimal' if found.baseline.is_optimum else goal} subset."
    return present(
        convergence=convergence,
        sizes=scores.sizes(
            found.by_size,
            [(goal, found.baseline)],
            reference.objective,
            f"The best that the exported config's runs saw at each size; "
            f"{sentences.better(reference)} is better.",
            reference.tie,
        ),
        frequencies=features.frequencies(
            dict(zip(names, found.frequencies, strict=False)),
            starred,
            f"Among the answers of the exported config's runs. {star}",
        ),
        population=features.population(
            found.shares,
            names,
            starred,
            f"One run of “{label(study, found.shares_of or '')}”. {star}",
        ),
    )


def of_settings(study: Study) -> dict[str, Spec]:
    if (outcome := study.outcome) is None:
        return {}
    return present(
        importances=setting_figures.importances(outcome.importances),
        ablation=setting_figures.ablation(outcome.ablations),
    )
