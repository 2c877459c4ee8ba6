"""examples.parquet, read in pieces, since a study of the paper's size has millions of rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from steergauge.recovery.schema import RATINGS
from steergauge.store.folder import unreadable
from steergauge.store.tables import ROWS_A_PIECE

_SCORED = ["condition_id", "prompt_id", "sample", "perturbation", *RATINGS, "instances", "categories"]


def read_ratings(path: Path) -> Iterator[pd.DataFrame]:
    """All that scoring needs, in pieces that never divide a condition."""
    held = None
    with _reading(path), pq.ParquetFile(path) as file:
        for batch in file.iter_batches(
            ROWS_A_PIECE, columns=[*_SCORED, *{"finished"} & {*file.schema_arrow.names}]
        ):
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
        raise unreadable(path, error) from None
