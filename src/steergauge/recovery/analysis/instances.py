"""Which instances each method reached, and whether it had been fitted on them."""

import pandas as pd

from steergauge.recovery.schema import CELL, GROUP

STANDINGS = ("fitted", "held_out", "unseen")
"""An unseen instance is absent from the whole data set; a held-out one, only from that split's fit."""


def count_mentions(outputs: pd.DataFrame) -> pd.DataFrame:
    """How many of a method's outputs on each split name each instance."""
    named = outputs[[*CELL, "split", "instances"]].explode("instances").dropna(subset="instances")
    named = named.rename(columns={"instances": "instance"}).astype({"instance": "str"})
    return named.groupby([*CELL, "split", "instance"]).size().reset_index(name="outputs")


def instances_reached(mentions: pd.DataFrame, splits: pd.DataFrame) -> pd.DataFrame:
    """The counts of `count_mentions`, summed by the instance's standing in each split, commonest first."""
    named = mentions.merge(splits, on=[*GROUP, "split", "instance"], how="left")
    named["standing"] = named["held_out"].map({False: "fitted", True: "held_out"}).fillna("unseen")
    counts = named.groupby([*CELL, "instance", "standing"], as_index=False)["outputs"].sum()
    return counts.sort_values(
        [*CELL, "outputs", "instance"], ascending=[True, True, True, False, True], ignore_index=True
    )


def count_instances(reached: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """`cells`, with the number of different instances in all and of each standing.

    An instance can be fitted in one split and held out in another, so the standings need not add up.
    """
    counted = cells.copy()
    subsets = {"instances": reached} | {name: reached[reached["standing"] == name] for name in STANDINGS}
    for name, rows in subsets.items():
        counts = rows.groupby(CELL)["instance"].nunique().to_dict()
        counted[name] = [counts.get(cell, 0) for cell in cells[CELL].itertuples(index=False, name=None)]
    return counted
