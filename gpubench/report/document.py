"""A laid-out page -> HTML."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from gpubench.report import formats, names
from gpubench.report.destination import SIGNATURE
from gpubench.report.facts import spelled
from gpubench.report.figures import Chart, house_style, inline_svg


@dataclass(frozen=True)
class Page:
    template: str  # a file of templates/ that extends base.html
    title: str
    charts: Sequence[Chart]  # the template gets them as `charts`, by name
    context: dict[str, Any]  # the template's other variables


def to_html(page: Page) -> str:
    template = _environment().get_template(page.template)
    charts = {chart.name: chart for chart in page.charts if chart.panels}
    with house_style():
        return template.render(page.context, title=page.title, charts=charts)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["signature"] = Markup(SIGNATURE)
    environment.filters.update(formats.FILTERS | names.FILTERS, svg=inline_svg, spelled=spelled)
    return environment


def _shown(value: Any) -> Any:
    if isinstance(value, Markup):
        return value
    return "" if value is None else formats.legible(str(value))
