"""The report of a study."""

from metasearch.records import answer
from metasearch.records.rows import labelled
from metasearch.records.study import Study
from metasearch.report import commands
from metasearch.report.figures import of_problem, of_settings
from metasearch.report.rendering import render
from metasearch.report.study import sentences, winners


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
        cards=winners.cards(study) if study.outcome else [],
        reuse=commands.reuse(study, storage),
        problem_figures=[of_problem(study, problem) for problem in problems],
        setting_figures=of_settings(study),
    )
