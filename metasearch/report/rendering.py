"""Rendering a report's Jinja template as one HTML file that opens offline."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from metasearch.report import drawing, estimates, layout, subset_sentences
from metasearch.support.formatting import counted, spell_score, spell_seconds


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("metasearch.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"estimates": estimates, "subset_sentences": subset_sentences}
    environment.filters |= {
        "counted": counted,
        "score": spell_score,
        "seconds": spell_seconds,
        "phone_layout": layout.phone_layout,
    }
    return environment.get_template(template).render(
        plotly_js=get_plotlyjs(), dark=drawing.DARK, **values
    )
