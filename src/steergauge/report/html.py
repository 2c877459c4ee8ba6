"""A page as one HTML file that needs no network."""

import re
from dataclasses import replace
from itertools import groupby, takewhile

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from steergauge.report.figures import to_svg
from steergauge.report.parts import Figure, Note, Page, Part, Replies, Text

_TEMPLATES = Environment(
    loader=PackageLoader("steergauge.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "svg": lambda figure: Markup(to_svg(figure)),  # matplotlib escapes the text that it writes
    "prose": lambda text: Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text)))),
    "runs_of_a_kind": lambda parts: [(kind.__name__, list(run)) for kind, run in groupby(parts, type)],
}


def render_page(page: Page) -> str:
    answer = (
        list(takewhile(lambda part: isinstance(part, Note | Text) and not _warns(part), page.lead))
        or page.lead[:1]
    )
    figures = [part for section in page.sections for part in section.parts if _leads(part)]
    folded = (
        replace(each, parts=[part for part in each.parts if not _leads(part)]) for each in page.sections
    )
    return _TEMPLATES.get_template("page.html").render(
        title=page.title,
        answer=answer,
        figures=figures,
        rest=page.lead[len(answer) :],
        sections=[section for section in folded if section.parts],
    )


def render_replies(replies: Replies) -> str:
    return _TEMPLATES.get_template("replies.html").render(part=replies)


def _warns(part: Part) -> bool:
    return isinstance(part, Note) and part.level == "warning"


def _leads(part: Part) -> bool:
    return isinstance(part, Figure) and part.leads
