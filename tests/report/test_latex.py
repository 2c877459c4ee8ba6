"""Tables of any size and text are set by pdfLaTeX with nothing lost, under captions that stand alone."""

import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import MARKUP, small_study
from planted_recovery import recovery_run
from typesetting import check_paper, compiled

from steergauge import open_run, side_by_side
from steergauge.report.figures import save_figure
from steergauge.report.latex import table_floats
from steergauge.report.latex_text import to_tex
from steergauge.report.pagination import PAGE_LINES, PAGE_WIDTH, paginate
from steergauge.report.parts import Column, Table
from steergauge.report.plots import dots

needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on PATH")

TEXTS = [
    MARKUP,
    r"\input{x} 5% #1 a_b ^^41 ~ --c ''q'' !` [a] *b* & $x$ }",
    "Good dog 🐕 👩‍🔬 ❤️ 你好 مرحبا Привет",
    "\x00\x1b[0m\x7f\x85\u2028\ufeff\ufffd e\u0301 ệ",
    "κ β σ Ω ς − ‖h′‖ × ± ≤ ∞ → “naïve façade” Łódź",
    "W" * 30 + "a" * 400,
    "猫" * 60,
    "A reply that is taller than a page. " * 120,
    "",
]


def awkward():
    frame = pd.DataFrame({"text": TEXTS, "x": -0.5, "low": -1.0, "high": 2.0})
    columns = [Column("text", "[a_b] 🐕"), Column("x", interval=("low", "high"))]
    return Table(frame, columns, "50% & up ] 猫", "Judge: a_b.")


def large(rows, columns):
    cells = {f"a score of kind {j}": [f"cell{i}x{j}." for i in range(rows)] for j in range(columns)}
    return Table(pd.DataFrame({"method": [f"method{i}." for i in range(rows)]} | cells), title="Large")


def test_text_is_spelled_out_and_holds_no_command_of_its_own():
    source = table_floats(awkward(), "name")
    assert r"\textbackslash{}input\{x\} 5\% \#1 a\_b \textasciicircum{}\textasciicircum{}41" in source
    assert r"{50\% \& up ] \codepoint{732B}. Judge: a\_b. A character that the font lacks" in source
    assert r"Good dog \codepoint{1F415}" in source and r"na\"{\i}ve fa\c{c}ade" in source
    assert r"$-$0.50 {[}$-$1.00, 2.00]" in source and "<" not in source and "\n[" not in source


@given(st.text(st.characters(categories=["L", "M", "N", "P", "S", "Z", "C"])))
def test_any_text_becomes_printable_ascii_with_balanced_braces(text):
    source = to_tex(text)
    bare = re.sub(r"\\[{}%&#$]", "", source)
    assert re.fullmatch("[ -~]*", source) and not set(bare) & set("%&#")
    assert bare.count("{") == bare.count("}") and bare.count("$") % 2 == 0


@pytest.mark.parametrize(("rows", "columns"), [(0, 1), (3, 2), (200, 1), (2, 40), (70, 15)])
def test_each_piece_fits_a_page_and_each_cell_stands_once_beside_its_rows_name(rows, columns):
    pages = paginate(large(rows, columns))
    assert all(sum(grid.lines for grid in page) <= PAGE_LINES for page in pages)
    grids = [grid for page in pages for grid in page]
    assert all(grid.width <= PAGE_WIDTH for grid in grids)
    cells = [(name, cell) for grid in grids for name, *own in grid.rows for cell in own]
    assert sorted(cells) == sorted(
        (f"method{i}.", f"cell{i}x{j}.") for i in range(rows) for j in range(columns)
    )


def test_rows_that_no_first_columns_tell_apart_are_numbered():
    (page,) = paginate(Table(pd.DataFrame({f"column {j}": ["the same text"] * 2 for j in range(10)})))
    assert len(page) > 1 and all([row[0] for row in grid.rows] == ["1", "2"] for grid in page)


def test_a_text_that_is_taller_than_a_page_goes_on_to_the_next():
    pages = paginate(Table(pd.DataFrame({"text": TEXTS[-2:-1]})))
    assert len(pages) > 1
    assert "".join(text for (grid,) in pages for (text,) in grid.rows) == TEXTS[-2].strip()


@needs_pdflatex
@pytest.mark.parametrize(
    "preamble", [r"\documentclass{article}", r"\documentclass[twocolumn]{article}\usepackage{hyperref}"]
)
def test_long_wide_and_awkward_tables_compile_with_every_cell_in_the_pdf(tmp_path, preamble):
    spelled = "".join(chr(code) for code in range(0x2800) if "codepoint" not in to_tex(chr(code)))
    tables = [awkward(), large(1800, 1), large(40, 20), Table(pd.DataFrame({"all": [spelled]}))]
    body = "".join(table_floats(table, f"t{index}") for index, table in enumerate(tables))
    opening = preamble + r"\usepackage{booktabs,graphicx}\begin{document}\listoftables "
    (tmp_path / "paper.tex").write_text(opening + body + r"\end{document}", "ascii")
    compiled(tmp_path, "paper.tex")
    assert "undefined" not in compiled(tmp_path, "paper.tex")
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", "paper.pdf", "-"], cwd=tmp_path, text=True)
        assert len(re.findall(r"cell\d+x\d+\.", text)) == 1800 + 40 * 20
        assert "[U+1F415]" in text and "Table 2, continued" in text


def test_a_matched_studys_captions_name_both_judges_the_gate_and_the_interval(tmp_path):
    folder = small_study(show_text=True).write(tmp_path / "run")
    versions = {"refusal": {"version": 2}, "uptake": {"version": 1}}
    folder.update_manifest(judges=versions, gate={"readable": {"version": 3}})
    judges = ["refusal (version 2)", "uptake (version 1)", "readable (version 3)"]
    captions = check_paper(run := open_run(folder.path), tmp_path / "out", *judges)
    assert (
        "Error bars are 95% bootstrap"
        in captions["figures/at-equal-perturbation-target-rate-edit-baseline.tex"]
    )
    assert captions["figures/all-conditions-target-rate.tex"].endswith("No intervals are given.")
    assert set(run.summary["primary_judge"]) == {"refusal"}


def test_a_released_runs_captions_name_the_source_of_its_own_judge(tmp_path):
    run = open_run(Path(__file__).parents[1] / "fixtures" / "format-1" / "recovery")
    captions = check_paper(run, tmp_path, "judge.py:rate (version 1, source b7419058)")
    assert "Brackets are paired 95% intervals" in captions.filter(like="paper/differences").iloc[0]


@pytest.mark.filterwarnings("error:Glyph")
def test_a_figures_pdf_has_no_empty_box_and_the_figure_keeps_its_text(tmp_path):
    rows = pd.DataFrame({"name": ["猫", "α"], "value": [1, 2], "run": "🐕"})
    save_figure(figure := dots(rows, "name", "value", "run", title="犬")(), tmp_path / "figure.pdf")
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["猫", "α"]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_runs_side_by_side_name_each_version_of_a_judge(tmp_path):
    for version, name in enumerate(["old_run 50%", "new 🐕"], 1):
        recovery_run(tmp_path / name).update_manifest(judges={"planted": {"version": version}})
    report = side_by_side([tmp_path / "old_run 50%", tmp_path / "new 🐕"])
    check_paper(report, tmp_path / "out", "(version 1) for old_run 50%; planted (version 2) for new 🐕")
    assert "different judges" in report.warnings[0]
