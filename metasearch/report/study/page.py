"""The HTML report of a study, finished or not."""

from metasearch.records import answer
from metasearch.records.rows import labelled
from metasearch.records.study import Study
from metasearch.report.rendering import render
from metasearch.report.study import sentences, winners
from metasearch.report.study.commands import reuse_snippet
from metasearch.report.study.figures import problem_figures, setting_figures


def study_page(study: Study, storage: str = "STORAGE") -> str:
    problems = range(len(study.outcome.findings) if study.outcome else 1)
    return render(
        "study.html" if study.outcome else "unfinished.html",
        name=study.name,
        study=study,
        outcome=study.outcome,
        answer=answer,
        sentences=sentences,
        labelled=labelled,
        cards=winners.settings_cards(study) if study.outcome else [],
        reuse=reuse_snippet(study, storage),
        problem_figures=[problem_figures(study, problem) for problem in problems],
        setting_figures=setting_figures(study),
    )
