"""A report in memory, and the files that it becomes."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from steergauge.data.tables import read_table
from steergauge.errors import UserError
from steergauge.report.parts import Figure, Note, Page, Part, Samples, Table, Text
from steergauge.report.spreadsheet import to_csv
from steergauge.report.terminal import render_text
from steergauge.report.typeset import to_latex, to_markdown
from steergauge.store.atomic import write_text

if TYPE_CHECKING:
    import matplotlib.figure

INDEX = "steergauge-index.csv"
"""Lists what `Report.save` wrote, with the captions that a figure or a CSV file cannot carry."""

_NAME_CHARACTERS = 70


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    page: Page
    tables: Mapping[str, pd.DataFrame]
    """The derived tables at full precision, `summary` among them."""
    headline: Sequence[Text | Note | Table]
    """What a terminal shows."""

    def __repr__(self) -> str:
        return render_text(self.headline)

    @property
    def summary(self) -> pd.DataFrame:
        return self.tables["summary"]

    @property
    def figures(self) -> dict[str, "matplotlib.figure.Figure"]:
        return {name: part.figure for name, part in self._exhibits() if isinstance(part, Figure)}

    @property
    def warnings(self) -> list[str]:
        return [part.text for _, part in self._parts() if isinstance(part, Note) and part.level == "warning"]

    def write(self, folder: Path) -> list[str]:
        """Write the page and the derived tables, and return their names."""
        from steergauge.report.html import render_page  # with matplotlib, which is slow to import

        texts = {"report.html": render_page(self.page)}
        for name, table in self.tables.items():
            texts["summary.csv" if name == "summary" else f"tables/{name}.csv"] = to_csv(table)
        for name, text in texts.items():
            write_text(folder / name, text)
        return list(texts)

    def save(self, out: str | Path) -> None:
        """Write it all, with each table and figure of the page as files for a paper."""
        out = Path(out)
        _clear(out)
        # The index goes first, so that a folder left half written is still known for a report.
        files = {"report.html": self.page.title}
        write_text(out / INDEX, _index(files))
        files = dict.fromkeys(self.write(out), "") | files
        for name, part in self._exhibits():
            files |= dict.fromkeys(_save_exhibit(out, name, part), part.caption)
        write_text(out / INDEX, _index(files))

    def _parts(self) -> Iterator[tuple[str, Part]]:
        yield from (("opening", part) for part in self.page.lead)
        yield from ((section.title, part) for section in self.page.sections for part in section.parts)

    def _exhibits(self) -> list[tuple[str, Table | Figure]]:
        """The page's tables and figures, each named after its section and subject."""
        named: list[tuple[str, Table | Figure]] = []
        seen: Counter[tuple[type, str]] = Counter()
        for section, part in self._parts():
            if isinstance(part, Samples):
                part = Table(pd.DataFrame(map(asdict, part.samples)), caption=part.caption)
            if isinstance(part, Table | Figure):
                slug = _slug(section, part)
                seen[type(part), slug] += 1
                name = slug if (count := seen[type(part), slug]) == 1 else f"{slug}--{count}"
                named.append(
                    (name, replace(part, title=part.title or section) if isinstance(part, Table) else part)
                )
        return named


def _slug(section: str, part: Table | Figure) -> str:
    words = re.findall(
        "[a-z0-9]+", " ".join(dict.fromkeys([section, _subject(part)])).lower().replace("'", "")
    )
    return "-".join(words)[:_NAME_CHARACTERS].rstrip("-")


def _subject(part: Table | Figure) -> str:
    if isinstance(part, Table):
        # What follows a colon can be a count, and a file's name should outlast a rerun.
        return part.title.partition(":")[0]
    axes = part.figure.axes[0]
    return part.figure.get_suptitle() or axes.get_title("left") or axes.get_ylabel() or axes.get_xlabel()


def _save_exhibit(out: Path, name: str, part: Table | Figure) -> list[str]:
    from steergauge.report.figures import save_figure

    if isinstance(part, Figure):
        names = [f"figures/{name}.{suffix}" for suffix in ("pdf", "svg")]
        for each in names:
            save_figure(part.figure, out / each)
        return names
    keys = dict.fromkeys(key for column in part.shown() for key in (column.key, *(column.interval or ())))
    texts = {"csv": to_csv(part.frame[list(keys)]), "md": to_markdown(part), "tex": to_latex(part, name)}
    for suffix, text in texts.items():
        write_text(out / f"paper/{name}.{suffix}", text)
    return [f"paper/{name}.{suffix}" for suffix in texts]


def _index(files: Mapping[str, str]) -> str:
    return to_csv(pd.DataFrame({"file": list(files), "caption": list(files.values())}))


def _clear(out: Path) -> None:
    """Remove an earlier report's files, or one that is no longer made would pass for the new report's."""
    if (out / INDEX).is_file():
        listed = set(read_table(out / INDEX, required=["file"])["file"])
        for path in [path for path in out.rglob("*") if path.relative_to(out).as_posix() in listed]:
            path.unlink()
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} exists and is not a saved report. Choose a new or empty folder for --out.")
