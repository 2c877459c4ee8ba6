"""A page as one HTML file that needs no network."""

from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from steergauge.report.figures import to_svg
from steergauge.report.parts import Page


def render_page(page: Page) -> str:
    environment = Environment(
        loader=PackageLoader("steergauge.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # matplotlib escapes the text that it writes into an SVG.
    environment.filters["svg"] = lambda figure: Markup(to_svg(figure))
    environment.filters["runs_of_a_kind"] = lambda parts: [
        (kind.__name__, list(run)) for kind, run in groupby(parts, type)
    ]
    sections = [section for section in page.sections if section.parts]
    return environment.get_template("page.html").render(page=page, sections=sections)
