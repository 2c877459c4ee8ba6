"""Tables and figures as LaTeX floats, which need only booktabs and graphicx.

A long table is several floats and not a `longtable`, which a paper in two columns cannot have.
"""

from collections.abc import Iterable, Iterator

from steergauge.report.latex_text import CODE_POINT_MACRO, needs_code_points, to_tex
from steergauge.report.pagination import Grid, paginate
from steergauge.report.parts import Table

_EMS_A_CHARACTER = 0.5
_COLUMN_WIDTH = 56
"""In characters. A wider table spans both columns of a paper that has two."""
_WAITING_FLOATS = 8
"""LaTeX stops if too many wait for a page."""
_CODE_POINTS = "A character that the font lacks is given as its Unicode code point."

_FIT_WIDTH = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
_FIT_HEIGHT = r"\resizebox*{!}{\ifdim\totalheight>0.75\textheight 0.75\textheight\else\totalheight\fi}{%"


def table_floats(table: Table, label: str) -> str:
    """For `\\input`. The first float has the caption, and any others say that they continue it."""
    pages = paginate(table)
    grids = [grid for page in pages for grid in page]
    kind = "table*" if any(grid.width > _COLUMN_WIDTH for grid in grids) else "table"
    texts = (text for grid in grids for column in grid.columns for text in (column.heading, *column.texts))
    caption = ". ".join(filter(None, [table.title.removesuffix("."), table.caption]))
    is_coded = any(map(needs_code_points, (caption, *texts)))
    lines = [CODE_POINT_MACRO] * is_coded
    for index, page in enumerate(pages):
        lines += [r"\clearpage"] * (index > 0 and index % _WAITING_FLOATS == 0)
        lines += [rf"\begin{{{kind}}}[{'tp' if len(pages) == 1 else 'p'}]", r"\centering"]
        if index:
            lines.append(r"\tablename~\thetable, continued\par\medskip")
        else:
            lines.append(_caption(table.title, caption + f" {_CODE_POINTS}" * is_coded, f"tab:{label}"))
            lines.append(r"\medskip")
        lines += [r"\small\setlength{\tabcolsep}{4pt}", _FIT_HEIGHT, _FIT_WIDTH, r"\begin{tabular}{@{}l@{}}"]
        lines.append("\\\\\\noalign{\\medskip}\n".join("\n".join(_tabular(grid)) for grid in page))
        lines += [r"\end{tabular}}}", rf"\end{{{kind}}}"]
    return "\n".join(lines) + "\n"


def figure_float(file: str, title: str, caption: str, label: str) -> str:
    """For `\\input`. `file` is looked for in `\\graphicspath`."""
    whole = ". ".join(filter(None, [title.removesuffix("."), caption]))
    lines = [
        *[CODE_POINT_MACRO] * needs_code_points(whole),
        r"\begin{figure}[tp]",
        r"\centering",
        _FIT_HEIGHT,
        _FIT_WIDTH,
        rf"\includegraphics{{{file}}}}}}}",
        _caption(title, whole, f"fig:{label}"),
        r"\end{figure}",
    ]
    return "\n".join(lines) + "\n"


def document(files: Iterable[str]) -> str:
    """One that shows each of these floats, when it is compiled in their folder."""
    opening = [r"\documentclass{article}", r"\usepackage{booktabs,graphicx}", r"\begin{document}"]
    body = (rf"\input{{{file}}}\clearpage" for file in files)
    return "\n".join([*opening, *body, r"\end{document}"]) + "\n"


def _caption(title: str, caption: str, label: str) -> str:
    # A list of tables is set before the macro for code points has been defined.
    short = to_tex(title, unknown="{[}U+%04X]")
    return rf"\caption[{{{short}}}]{{{to_tex(caption)}}}\label{{{label}}}"


def _tabular(grid: Grid) -> Iterator[str]:
    sides = ["r" if column.numeric else "l" for column in grid.columns]
    yield rf"\begin{{tabular}}{{{''.join(sides)}}}"
    yield r"\toprule"
    yield " & ".join(map(_heading, grid.headings, sides)) + r" \\"
    yield r"\midrule"
    for index, row in enumerate(grid.rows):
        if index and any(grid.wrapped_at):
            yield r"\addlinespace[2pt]"
        yield " & ".join(map(_cell, row, grid.wrapped_at)) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _heading(lines: list[str], side: str) -> str:
    text = r"\\".join(to_tex(line, breakable=False) for line in lines)
    return text if len(lines) == 1 else rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"


def _cell(text: str, width: int) -> str:
    if not width:
        return to_tex(text, breakable=False)
    return rf"\parbox[t]{{{width * _EMS_A_CHARACTER:g}em}}{{\raggedright\strut{{}}{to_tex(text)}\strut}}"
