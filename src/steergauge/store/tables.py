"""A stored table's schema, and the one way to write and read it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from steergauge.store.atomic import replacing
from steergauge.store.folder import RunFolder, unreadable

Rows: TypeAlias = Iterable[Mapping[str, Any]] | pd.DataFrame

ROWS_A_PIECE = 50_000

_ARROW = {
    **dict.fromkeys(["str", "string", "object"], pa.string()),
    **dict.fromkeys(["int64", "Int64"], pa.int64()),
    **dict.fromkeys(["bool", "boolean"], pa.bool_()),
    "float64": pa.float64(),
    "list": pa.list_(pa.string()),
}


@dataclass(frozen=True)
class TableSchema:
    name: str
    columns: Mapping[str, str]
    """Each one's pandas type. `object` is text that may be None, and `list` a list of texts."""
    optional: Collection[str] = ()
    """Columns that a row may leave out, which gives it a missing value."""
    private: bool = False
    """Whether it is kept in the owner-only folder, which no export has."""

    def frame(self, rows: Rows = ()) -> pd.DataFrame:
        """`rows` in this table's types. An unknown column is an error, and so is a lacking one."""
        if isinstance(rows, pd.DataFrame):
            given, layouts = rows, {frozenset(rows.columns)} if len(rows) else set()
        else:
            listed = list(rows)
            given, layouts = pd.DataFrame(listed), set(map(frozenset, listed))
        for names in layouts:
            if unknown := names - set(self.columns):
                raise ValueError(f"The table {self.name} has no column {', '.join(sorted(unknown))}.")
            if lacking := set(self.columns) - set(self.optional) - names:
                raise ValueError(f"Rows of the table {self.name} lack {', '.join(sorted(lacking))}.")
        types = {name: "object" if kind == "list" else kind for name, kind in self.columns.items()}
        return given.reindex(columns=list(types)).astype(types).reset_index(drop=True)

    def select(self, rows: pd.DataFrame) -> pd.DataFrame:
        """This table's share of wider rows."""
        return self.frame(rows.filter(list(self.columns)))

    def is_in(self, folder: RunFolder) -> bool:
        return folder.has_table(self.name, private=self.private)

    def read(self, folder: RunFolder) -> pd.DataFrame:
        """Without any column that someone has added to the file, so that an export never carries one."""
        stored = folder.read_table(self.name, private=self.private)
        try:
            return self.select(stored)
        except ValueError as error:
            raise unreadable(folder.table_path(self.name, self.private), error) from None

    def write(self, folder: RunFolder, rows: Rows) -> None:
        with self.writing(folder) as append:
            append(rows)

    @contextmanager
    def writing(self, folder: RunFolder) -> Iterator[Callable[[Rows], None]]:
        """Yield a function that appends rows. The file appears only once it is whole."""
        schema = pa.schema({name: _ARROW[kind] for name, kind in self.columns.items()})
        schema = pa.Table.from_pandas(
            self.frame(), schema, preserve_index=False
        ).schema  # with pandas's types
        held: list[pa.Table] = []

        def flush() -> None:
            if held:
                writer.write_table(pa.concat_tables(held))
                held.clear()

        def append(rows: Rows) -> None:
            held.append(pa.Table.from_pandas(self.frame(rows), schema, preserve_index=False))
            # A row group for every batch would make the file slow to write and to read.
            if sum(map(len, held)) >= ROWS_A_PIECE:
                flush()

        if self.private:
            folder.private()
        path = folder.table_path(self.name, self.private)
        with replacing(path) as scratch, ParquetWriter(scratch, schema) as writer:
            yield append
            flush()
