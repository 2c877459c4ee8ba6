"""A page's table as Markdown or LaTeX, with the same rounding as on the page. Text stays text."""

import re

from steergauge.report.parts import Column, Table, TableCell

_PROSE_CHARACTERS = 40

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After a row's \\, LaTeX would read these two as its options.
    | {"[": "{[}", "*": "{*}"}
    | {
        "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
        "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}",
        # pdfLaTeX does not know the symbols that the pages use.
        "α": r"$\alpha$", "β": r"$\beta$", "γ": r"$\gamma$", "κ": r"$\kappa$", "σ": r"$\sigma$",
        "−": "$-$", "‖": r"$\|$", "′": "$'$",
    }
)  # fmt: skip


def to_markdown(table: Table) -> str:
    """A GitHub-flavoured table, between its title and its caption."""
    columns = table.shown()
    rows = [
        [_markdown(column.heading) for column in columns],
        ["--:" if table.is_numeric(column) else "---" for column in columns],
        *([f"{_markdown(cell.text)} {cell.interval}".strip() for cell in row] for row in table.cells()),
    ]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    title = table.title and f"**{_markdown(table.title)}**"
    return "\n\n".join(filter(None, [title, grid, _markdown(table.caption)])) + "\n"


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", _one_line(text))


def to_latex(table: Table, label: str) -> str:
    """A float for `\\input`, which needs booktabs and graphicx. One wider than the page is scaled down."""
    columns, cells = table.shown(), table.cells()
    layout = "".join(_alignment(table, column, [row[i] for row in cells]) for i, column in enumerate(columns))
    caption = _latex(". ".join(filter(None, [table.title.removesuffix("."), table.caption])))
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption}}}\label{{tab:{label}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{layout}}}",
        r"\toprule",
        " & ".join(_latex(column.heading) for column in columns) + r" \\",
        r"\midrule",
        *(" & ".join(map(_latex_cell, row)) + r" \\" for row in cells),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _alignment(table: Table, column: Column, cells: list[TableCell]) -> str:
    if table.is_numeric(column):
        return "r"
    return "p{20em}" if any(len(cell.text) > _PROSE_CHARACTERS for cell in cells) else "l"


def _latex_cell(cell: TableCell) -> str:
    if cell.number is None:
        return _latex(cell.text)
    number = _latex(f"{cell.text} {cell.interval}".strip())
    return number.replace("-", "$-$")


def _latex(text: str) -> str:
    # Two hyphens would join into a dash.
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(_LATEX))


def _one_line(text: str) -> str:
    """Line breaks end a row in both formats, and other control characters stop LaTeX."""
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).strip()
