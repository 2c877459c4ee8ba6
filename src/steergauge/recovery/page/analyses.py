"""The sections that ask why a method scored as it did. One with nothing to show has no parts."""

import pandas as pd

from steergauge.recovery.analysis.instances import count_instances
from steergauge.recovery.analysis.results import Results
from steergauge.recovery.page import plots
from steergauge.recovery.page.wording import (
    DIFFERENCE,
    PLACE,
    groups,
    judged,
    label,
    method_order,
    paired_intervals,
    with_interval,
)
from steergauge.recovery.schema import CELL, GROUP, SPLIT_KINDS
from steergauge.report.parts import Column, Figure, Part, Section, Table, Text, widened

_NAMES_SHOWN = 8


def components(results: Results) -> Section:
    figures = [
        Figure(plots.components(rows, title), judged(results)) for title, rows in groups(results.summary)
    ]
    return Section("Component scores", figures)


def instances(results: Results) -> Section:
    reached = results.instances
    counts = count_instances(reached, results.summary[[*CELL, "n"]])
    commonest, unseen = _commonest(reached), _commonest(reached[reached["standing"] == "unseen"])
    cells = list(counts[CELL].itertuples(index=False, name=None))
    counts["commonest"] = [commonest.get(cell) for cell in cells]
    counts["commonest unseen"] = [unseen.get(cell) for cell in cells]
    text = (
        "Different instances named in all of a method's test outputs. Held-out ones were in the data set but "
        "not in that split's fit; unseen ones are not in it at all. One split can hold out what another "
        "fits, so the columns overlap. tables/instances.csv lists them."
    )
    columns = [Column(key, key.replace("_", " ")) for key in counts.columns if key not in GROUP]
    tables = [Table(rows, columns, title, judged(results)) for title, rows in groups(counts)]
    return Section("Instances reached", [Text(text), *tables])


def _commonest(reached: pd.DataFrame) -> dict[object, str]:
    totals = reached.groupby([*CELL, "instance"], as_index=False)["outputs"].sum()
    top = totals.sort_values("outputs", ascending=False, kind="stable").groupby(CELL).head(_NAMES_SHOWN)
    return {
        cell: ", ".join(f"{name} ({count})" for name, count in zip(r["instance"], r["outputs"], strict=True))
        for cell, r in top.groupby(CELL)
    }


def offsets(results: Results) -> Section:
    differences = results.differences.query("score == 'maxbench'")
    pairs = differences[differences["a"].map(results.run.facts.offset_free) == differences["b"]]
    if pairs.empty:
        return Section("The offset", [])
    text = (
        "Each affine method minus the same subspace through the origin, paired by split. Each side has its "
        "own σ and its own choice on validation."
    )
    columns = [*PLACE, Column("a", "affine"), Column("b", "offset-free"), *DIFFERENCE]
    return Section(
        "The offset",
        [Text(text), Table(pairs, columns, caption=judged(results), intervals=paired_intervals(results))],
    )


def holding_out(results: Results) -> Section:
    edited = results.scored.dropna(subset="alpha")["method"]
    pairs = results.split_kinds.query("score == 'maxbench'")
    pairs = pairs[pairs["method"].isin(edited)]
    if pairs.empty:
        return Section("Kinds of split", [])
    text = "What holding out costs: each method under one kind of split minus the same under another."
    named = pairs.assign(a=pairs["a"].map(SPLIT_KINDS), b=pairs["b"].map(SPLIT_KINDS))
    columns = [Column("concept"), Column("method"), Column("a", "with"), Column("b", "minus"), *DIFFERENCE]
    return Section(
        "Kinds of split",
        [Text(text), Table(named, columns, caption=judged(results), intervals=paired_intervals(results))],
    )


def ranks(results: Results) -> Section:
    if results.by_rank.empty:
        return Section("Score by rank", [])
    caption = judged(results, "Test scores with 95% intervals; each rank is tuned by itself.")
    order = method_order(results.by_rank)
    figures = [Figure(plots.by_rank(rows, title, order), caption) for title, rows in groups(results.by_rank)]
    columns = [*PLACE, Column("method"), Column("rank"), with_interval("maxbench"), Column("n")]
    table = Table(results.by_rank, columns, "The numbers", judged(results), folded=True)
    return Section("Score by rank", [*figures, table])


def control(results: Results) -> Section:
    pairs = results.control.query("score == 'maxbench'")
    caption = judged(results, "Each concept's maxbench minus the control's, with 95% intervals.")
    parts: list[Part] = []
    for title, rows in groups(results.summary[results.summary["concept"].isin(results.run.facts.controls)]):
        own = pairs[pairs["b"] == rows["concept"].iloc[0]]
        table, columns = widened(own, ["method"], "a", "difference", "{} minus it".format)
        score = Column("maxbench", "on the control", interval=("maxbench_low", "maxbench_high"))
        parts.append(
            Table(rows.merge(table, how="left"), [Column("method"), score, *columns], title, caption)
        )
    text = (
        "The control is a set of unrelated nouns. A method that does as well on it as on a concept may be "
        "recovering a list of words, and no structure."
    )
    return Section("The control", parts and [Text(text), *parts])


def correlations(results: Results) -> Section:
    table = results.correlations.dropna(subset="pearson")
    if table.empty:
        return Section("Correlations", [])
    caption = (
        "Over the reported test conditions (one a method, concept and split), baselines included and the "
        "control left out. axbench and maxbench are made of the other scores, so they go with them by design."
    )
    columns = [Column("a", "score"), Column("b", "against")]
    columns += [Column("pearson", "Pearson", "+.2f"), Column("spearman", "Spearman", "+.2f"), Column("n")]
    named = table.assign(a=table["a"].map(label), b=table["b"].map(label))
    return Section("Correlations", [Table(named, columns, caption=judged(results, caption))])
