"""One judge beside another, or beside labels: the confusion table, κ, and the rows that differ."""

import math
from collections.abc import Sequence

import numpy as np

from steergauge.judges.protocol import RATINGS, Rating
from steergauge.stats.agreement import Agreement, RatingAgreement, agreement, rating_agreement

_ROWS_LISTED = 50


def compare_verdicts(
    rows: Sequence[int],
    verdicts: Sequence[bool | None],
    others: Sequence[bool | None],
    other: str,
    clusters: np.ndarray | None = None,
) -> str:
    """`other` is what the second side is called."""
    found = agreement(verdicts, others, clusters)
    counts = [[found.both, found.first_only], [found.second_only, found.neither]]
    table = _table("verdict", other, ["true", "false"], counts)
    return "\n".join([table, _summary(found, "Cohen's kappa"), _differing(rows, verdicts, others)])


def compare_ratings(
    rows: Sequence[int], ratings: Sequence[Rating], others: Sequence[Rating], other: str
) -> str:
    """A block for each rating and one for the entities, leaving out any that the second side lacks."""
    blocks = []
    for part in RATINGS:
        ours, theirs = ([getattr(rating, part) for rating in side] for side in (ratings, others))
        if any(value is not None for value in theirs):
            found = rating_agreement(ours, theirs)
            table = _table(part, other, ["0", "1", "2"], found.counts.tolist())
            summary = _summary(found, "Quadratically weighted kappa")
            blocks.append("\n".join([table, summary, _differing(rows, ours, theirs)]))
    if any(rating.entities is not None for rating in others):
        blocks.append(_compare_entities(rows, ratings, others))
    return "\n\n".join(blocks)


def _compare_entities(rows: Sequence[int], ratings: Sequence[Rating], others: Sequence[Rating]) -> str:
    ours, theirs = (
        [None if rating.entities is None else {entity.name for entity in rating.entities} for rating in side]
        for side in (ratings, others)
    )
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=True) if a is not None and b is not None]
    shared = sum(len(a & b) for a, b in pairs)
    found, expected = sum(len(a) for a, _ in pairs), sum(len(b) for _, b in pairs)
    return (
        f"entities: precision {_share(shared, found)}, recall {_share(shared, expected)}, on {len(pairs)} "
        f"rows ({len(rows) - len(pairs)} left out).\n{_differing(rows, ours, theirs)}"
    )


def _table(first: str, second: str, values: Sequence[str], counts: Sequence[Sequence[int]]) -> str:
    lines = [["", *(f"{second} {value}" for value in values)]]
    lines += [[f"{first} {value}", *map(str, row)] for value, row in zip(values, counts, strict=True)]
    return "\n".join(f"{name:<14}" + "".join(f"{cell:>13}" for cell in cells) for name, *cells in lines)


def _summary(found: Agreement | RatingAgreement, measure: str) -> str:
    rate = f"{found.rate:.1%}" if found.n else "undefined"
    kappa = "undefined" if math.isnan(found.kappa) else f"{found.kappa:.3f}"
    interval = "" if math.isnan(found.low) else f" (95% interval {found.low:.3f} to {found.high:.3f})"
    return f"Agreement {rate} on {found.n} rows ({found.missing} left out). {measure} {kappa}{interval}."


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part} of {whole})" if whole else "undefined"


def _differing(rows: Sequence[int], ours: Sequence[object], theirs: Sequence[object]) -> str:
    found = [str(row) for row, a, b in zip(rows, ours, theirs, strict=True) if None not in (a, b) and a != b]
    more = f" and {len(found) - _ROWS_LISTED:,} more" * (len(found) > _ROWS_LISTED)
    return f"Rows that differ: {', '.join(found[:_ROWS_LISTED]) or 'none'}{more}."
