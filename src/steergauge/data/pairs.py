"""Two conditions of a user's table, paired row by row. Nothing that fails to pair is dropped in silence."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from steergauge.data.cells import is_missing, read_numbers
from steergauge.data.tables import column_name, read_table
from steergauge.errors import UserError, unknown_name

_NAMED = 5
"""How many rows an error lists."""


@dataclass(frozen=True)
class Pairs:
    a: np.ndarray
    b: np.ndarray
    clusters: np.ndarray


def read_pairs(path: Path, a: str, b: str, metric: str, cluster: Sequence[str] = ("prompt_id",)) -> Pairs:
    """Rows pair by `prompt_id`, and by `split` where the table has one. A missing value is NaN."""
    metric, cluster = column_name(metric), [column_name(name) for name in cluster]
    table = read_table(path, required=list(dict.fromkeys(["condition", "prompt_id", metric, *cluster])))
    for name in table:
        table[name] = table[name].str.strip()
    key = [name for name in ("split", "prompt_id") if name in table]
    _check_filled(path, table, ["condition"])
    first, second = (_condition(path, table, name) for name in (a, b))
    if first.index.equals(second.index):
        raise UserError(f"Both sides of the comparison are '{a}'. Name two different conditions.")
    for rows in (first, second):
        _check_filled(path, rows, key + cluster)
        _check_clustered(path, rows, cluster)
        _check_distinct(path, rows, key)
    _check_paired(path, pd.concat([first, second]).sort_index(), key)
    first, second = first.sort_values(key), second.sort_values(key)
    _check_clusters(path, first, second, cluster)
    values = read_numbers(path, table.loc[first.index.union(second.index), metric])
    clusters = first.groupby(list(dict.fromkeys(cluster))).ngroup()
    return Pairs(values.loc[first.index].to_numpy(), values.loc[second.index].to_numpy(), clusters.to_numpy())


def _condition(path: Path, table: pd.DataFrame, name: str) -> pd.DataFrame:
    rows = table[table["condition"].str.lower() == name.strip().lower()]
    if rows.empty:
        raise UserError(f"{path}: {unknown_name('condition', name, table['condition'].unique()[:50])}")
    return rows


def _check_filled(path: Path, rows: pd.DataFrame, columns: Sequence[str]) -> None:
    for name in columns:
        if len(empty := rows.index[rows[name] == ""]):
            raise UserError(f"{path}, row {empty[0]}: `{name}` is empty. Fill it in on every row.")


def _check_clustered(path: Path, rows: pd.DataFrame, cluster: Sequence[str]) -> None:
    """Rows marked NA would pass for one large cluster. An id is spared, since it names a single prompt."""
    for name in cluster:
        if name != "prompt_id" and len(absent := rows.index[rows[name].map(is_missing)]):
            raise UserError(
                f"{path}, row {absent[0]}: `{name}` is {rows[name][absent[0]]!r}, which counts as empty. "
                "Give every row a cluster, with a name of its own for a row that belongs to none."
            )


def _check_distinct(path: Path, rows: pd.DataFrame, key: list[str]) -> None:
    repeated = rows[rows.duplicated(key, keep=False)].sort_values(key, kind="stable")
    if len(repeated):
        raise UserError(
            f"{path} has {len(repeated)} duplicate rows: {_listed(repeated, key)}. Keep one row for each "
            "condition, split and prompt, and tell repeats apart in the column `split`."
        )


def _check_paired(path: Path, rows: pd.DataFrame, key: list[str]) -> None:
    alone = rows[~rows.duplicated(key, keep=False)]
    if len(alone):
        raise UserError(
            f"{path} has {len(alone)} unpaired row{'s' * (len(alone) > 1)}: {_listed(alone, key)}. "
            "Give both conditions the same splits and prompts, by adding or removing rows."
        )


def _check_clusters(path: Path, first: pd.DataFrame, second: pd.DataFrame, cluster: Sequence[str]) -> None:
    for name in cluster:
        if len(differing := np.flatnonzero(first[name].to_numpy() != second[name].to_numpy())):
            raise UserError(
                f"{path}, rows {first.index[differing[0]]} and {second.index[differing[0]]} are a pair but "
                f"differ in `{name}`. Cluster by a column that is the same under both conditions."
            )


def _listed(rows: pd.DataFrame, key: list[str]) -> str:
    named = [
        f"row {row} ({', '.join(f'{name} {cells[name][:60]!r}' for name in ['condition', *key])})"
        for row, cells in rows.head(_NAMED).iterrows()
    ]
    return "; ".join(named) + (f"; and {len(rows) - _NAMED} more" if len(rows) > _NAMED else "")
