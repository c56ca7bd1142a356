"""The report: one HTML file that opens offline."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from metasearch.records import answer
from metasearch.records.rows import labelled
from metasearch.records.study import Study
from metasearch.report import commands, drawing, fitting, sentences, subset_sentences, winners
from metasearch.report.figures import of_problem, of_settings
from metasearch.support.spelling import counted, spell_score, spell_seconds


def study_page(study: Study, storage: str = "STORAGE") -> str:
    problems = range(len(study.outcome.findings) if study.outcome else 1)
    return render(
        "study.html" if study.outcome else "unfinished.html",
        name=study.name,
        study=study,
        outcome=study.outcome,
        answer=answer,
        labelled=labelled,
        cards=winners.cards(study) if study.outcome else [],
        reuse=commands.reuse(study, storage),
        problem_figures=[of_problem(study, problem) for problem in problems],
        setting_figures=of_settings(study),
    )


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("metasearch.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"sentences": sentences, "subset_sentences": subset_sentences}
    environment.filters |= {
        "counted": counted,
        "score": spell_score,
        "seconds": spell_seconds,
        "narrow": fitting.narrow,
    }
    return environment.get_template(template).render(
        plotly_js=get_plotlyjs(), dark=drawing.DARK, **values
    )
