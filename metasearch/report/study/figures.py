"""Which figures a study has."""

from metasearch.records.rows import label
from metasearch.records.study import Study
from metasearch.report.drawing import Spec, non_empty
from metasearch.report.feature_figures import frequencies_figure, population_figure
from metasearch.report.score_figures import sizes_figure
from metasearch.report.study import sentences
from metasearch.report.study.convergence import convergence_figure
from metasearch.report.study.setting_figures import ablation_figure, importances_figure


def problem_figures(study: Study, problem: int) -> dict[str, Spec]:
    """Return the figures of the problem at this position, by key."""
    convergence = convergence_figure(study, problem)
    if study.outcome is None:
        return non_empty(convergence=convergence)
    findings, reference = study.outcome.findings[problem], study.references[problem]
    names, starred = reference.feature_names, set(findings.baseline.features)
    goal = sentences.baseline_name(findings.baseline)
    star = f"★ is in the {'optimal' if findings.baseline.is_optimum else goal} subset."
    return non_empty(
        convergence=convergence,
        sizes=sizes_figure(
            findings.by_size,
            [(goal, findings.baseline)],
            reference.objective,
            f"The best that the exported config's runs saw at each size; "
            f"{sentences.better_direction(reference)} is better.",
            reference.tie,
        ),
        frequencies=frequencies_figure(
            dict(zip(names, findings.frequencies, strict=False)),
            starred,
            f"Among the answers of the exported config's runs. {star}",
        ),
        population=population_figure(
            findings.shares,
            names,
            starred,
            f"One run of “{label(study, findings.shares_of or '')}”. {star}",
        ),
    )


def setting_figures(study: Study) -> dict[str, Spec]:
    """Return the figures of the searchers' settings, by key. An unfinished study has none."""
    if (outcome := study.outcome) is None:
        return {}
    return non_empty(
        importances=importances_figure(outcome.importances),
        ablation=ablation_figure(outcome.ablations),
    )
