"""examples.parquet, written and read in pieces, since a study of the paper's size has millions of rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from steergauge.analysis.recovery.schema import RATINGS
from steergauge.errors import UserError
from steergauge.store.atomic import replacing

SCHEMA = pa.schema(
    {
        "condition_id": pa.string(),  # a condition's rows are adjacent
        "prompt_id": pa.int64(),
        "sample": pa.int64(),
        "prompt": pa.string(),
        "response": pa.string(),
        "perturbation": pa.float64(),
        **dict.fromkeys(RATINGS, pa.float64()),  # missing where the verdict is
        "instances": pa.list_(pa.string()),  # likewise
        "categories": pa.list_(pa.string()),  # one an instance
        "reason": pa.string(),  # why a verdict is missing
        "tokens": pa.int64(),  # that a hosted judge counted
        "judge": pa.string(),
    }
)
_SCORED = ["condition_id", "prompt_id", "sample", "perturbation", *RATINGS, "instances", "categories"]
_ROWS_A_PIECE = 50_000


@contextmanager
def writing_examples(path: Path) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Yield a function that appends rows. The file appears only once it is whole."""
    held: list[pd.DataFrame] = []
    count = 0

    def flush() -> None:
        if held:
            writer.write_table(pa.Table.from_pandas(pd.concat(held), SCHEMA).replace_schema_metadata())
            held.clear()

    def append(rows: pd.DataFrame) -> None:
        nonlocal count
        held.append(rows)
        count += len(rows)
        # A row group for every batch would make the file slow to write and to read.
        if count >= _ROWS_A_PIECE:
            flush()
            count = 0

    with replacing(path) as scratch, pq.ParquetWriter(scratch, SCHEMA) as writer:
        yield append
        flush()


def read_ratings(path: Path) -> Iterator[pd.DataFrame]:
    """All that scoring needs, in pieces that never divide a condition."""
    held = None
    with _reading(path), pq.ParquetFile(path) as file:
        for batch in file.iter_batches(_ROWS_A_PIECE, columns=_SCORED):
            rows = pd.concat([held, batch.to_pandas()], ignore_index=True)
            last = rows["condition_id"] == rows["condition_id"].iloc[-1]
            held = rows[last]
            yield rows[~last]
    if held is not None:
        yield held


def read_first_outputs(path: Path, condition_ids: Sequence[str], samples: int) -> pd.DataFrame:
    """Whole rows, for the first `samples` outputs of each prompt in these conditions."""
    wanted = [("condition_id", "in", pa.array(condition_ids, pa.string())), ("sample", "<", samples)]
    with _reading(path):
        return pd.read_parquet(path, filters=wanted)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        raise UserError(
            f"Cannot read {path} ({error}). Repeat `steergauge run` to rebuild it from finished work."
        ) from None
