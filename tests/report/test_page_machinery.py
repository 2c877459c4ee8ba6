import csv
import io
import math
from html.parser import HTMLParser

import pandas as pd

from steergauge.report.figures import panel, series
from steergauge.report.html import render_page
from steergauge.report.parts import (
    Column,
    FactList,
    Figure,
    Note,
    Page,
    Sample,
    Samples,
    Section,
    Table,
    Text,
)
from steergauge.report.spreadsheet import to_csv
from steergauge.report.terminal import render_text

MARKUP = '"><script src="x.js">$a^$</script>'


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href", "xlink:href")]

    def handle_data(self, data):
        self.text.append(data.strip())


def page_saying(text):
    with panel() as (figure, axes):
        axes.plot([0, 1], [0, 1], **series(0))
        axes.set_xlabel(text)
    parts = [
        Text(text),
        Note(text, "warning"),
        FactList({"model": text}),
        Table(pd.DataFrame({"method": [text]})),
        Figure(figure, "A line."),
        Samples([Sample(text, "Hello.", text)]),
    ]
    return render_page(Page("A page", [Section("Everything", parts), Section("Nothing", [])]))


def test_markup_in_any_part_stays_text_and_nothing_is_fetched():
    parsed = Parsed(page_saying(MARKUP))
    assert parsed.tags.count("script") == 1
    assert parsed.text.count(MARKUP) == 8
    assert all(link.startswith(("#", "data:")) for link in parsed.links)
    assert "Nothing" not in parsed.text


def test_backticks_in_a_warning_become_code_whose_content_stays_text():
    page = render_page(Page("A page", [Section("One", [Note("Raise `<b>`.", "warning")])]))
    assert "Raise <code>&lt;b&gt;</code>." in page


def test_the_same_page_renders_to_the_same_bytes():
    assert page_saying("same") == page_saying("same")


def test_formulas_stay_text_in_csv_and_negative_numbers_stay_numbers():
    frame = pd.DataFrame({"response": ["=1+1", "@a", "a=b", None], "difference": [-0.5, 1.0, math.nan, 2.0]})
    rows = list(csv.reader(io.StringIO(to_csv(frame))))
    assert rows[1:] == [["'=1+1", "-0.5"], ["'@a", "1"], ["a=b", ""], ["", "2"]]


def test_terminal_table_shows_intervals_dashes_and_brackets_as_they_are():
    frame = pd.DataFrame({"method": ["[red]a", "b"], "x": [0.5, math.nan], "lo": [0.25, 0], "hi": [0.75, 0]})
    table = Table(frame, [Column("method"), Column("x", "score", interval=("lo", "hi"))])
    lines = render_text([table, Note("Careful.", "warning")]).splitlines()
    assert [line.split() for line in lines[2:4]] == [["[red]a", "0.50", "[0.25,", "0.75]"], ["b", "–"]]
    assert lines[-1] == "Warning: Careful."
