"""The public `figures`: a study's or a search's figures as plotly objects."""

from typing import TYPE_CHECKING

from metasearch.engine.result import Result
from metasearch.records.study import Study
from metasearch.report.search.figures import search_figures
from metasearch.report.study.figures import problem_figures, setting_figures
from metasearch.support.errors import MetasearchError, unknown

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def figures(source: Study | Result, problem: str | None = None) -> dict[str, "Figure"]:
    """Draw the report's figures of a study, or of one search, with plotly.

    Parameters
    ----------
    source : Study or Result
        What `tune`, `load_study` or `search` returned.
    problem : str, optional
        The name of one of a study's problems; by default the first. A search takes none.

    Returns
    -------
    dict of str to plotly.graph_objects.Figure
        The figures under these keys. One with nothing to show is left out.

        - "convergence": the best score against calls of the objective.
        - "sizes": the best score of each subset size.
        - "costs": score against cost, for a search with `costs`.
        - "frequencies": how often a study's exported config chooses each feature.
        - "population": each feature's share of a GA's population, by generation.
        - "importances": each setting's share of a study's gains.
        - "ablation": what each tuned setting gains over its default.

        In "convergence" and "sizes", a trace's `y` is its place on a scale that magnifies small
        gaps, and its `customdata` holds the scores.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_diabetes
    >>> result = ms.search(ms.OLS(*load_diabetes(return_X_y=True)), ms.Genetic(), budget=300)
    >>> drawn = ms.figures(result)
    >>> list(drawn)
    ['convergence', 'sizes', 'population']
    >>> drawn["convergence"].write_html("convergence.html")
    """
    from plotly.graph_objects import Figure

    if isinstance(source, Study):
        names = [reference.name for reference in source.references if reference.role != "stand-in"]
        if problem is not None and problem not in names:
            raise unknown("problem", problem, names)
        specs = problem_figures(source, names.index(problem or names[0])) | setting_figures(source)
    elif not isinstance(source, Result):
        raise MetasearchError(
            f"`figures` takes what `tune` or `search` returns, not a {type(source).__name__}."
        )
    elif problem is not None:
        raise MetasearchError("One search has one problem, so leave `problem` out.")
    else:
        specs = search_figures(source)
    return {key: Figure(spec) for key, spec in specs.items()}
