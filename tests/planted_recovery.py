"""A recovery run made by hand, whose outputs would run if a page or a spreadsheet took them for code."""

import pandas as pd
from planted import MARKUP

from steergauge.judges.protocol import Entity, Rating
from steergauge.pipeline.verdicts import rating_table
from steergauge.recovery import schema
from steergauge.store.folder import RunFolder

GEOMETRY = "geometries/days/value/pca.safetensors"


def recovery_run(path, ratings=None, judge="planted", model="planted"):
    """A method's outputs all get its one rating, three times over, so that is its axbench."""
    conditions, examples, splits = [], [], []
    for split in range(2):
        place = {"concept": "days", "split_kind": "value", "split": split}
        splits.append(place | {"instance": "monday", "held_out": True})
        for method, rating in (ratings or {"pca": 2, "diffmean": 1}).items():
            key = {"condition_id": f"{method} {split}"}
            setting = {"method": method, "phase": "test", "chosen": True, "swept": False, "alpha": 0.3}
            conditions.append(key | place | setting | {"layer": 1, "geometry": GEOMETRY})
            verdicts = [Rating(rating, rating, rating, (Entity(day),)) for day in ("monday", "friday")]
            reply = {
                "prompt_id": 0,
                "prompt": "When?",
                "response": MARKUP,
                "perturbation": 0.3,
                "judge": judge,
            }
            examples.append(rating_table(verdicts).assign(**key, **reply, sample=[0, 1]))
    folder = RunFolder(path)
    folder.write_manifest({"kind": "recovery", "finished": True})
    test = {"prompts": ["When?"], "samples": 2}
    folder.write_study(
        {"model": model, "splits": 2, "test": test, "tuning": "pooled", "max_new_tokens": 8, "temperature": 1}
    )
    schema.EXAMPLES.write(folder, pd.concat(examples))
    folder.write_text(GEOMETRY, "a geometry")
    rows = {"conditions": conditions, "splits": splits}
    tables = {table.name: table.frame(rows.get(table.name, [])) for table in schema.TABLES}
    facts = schema.RunFacts(judge, 0, [1], {"days": schema.ConceptFacts("cyclic", True, 7, 0)}, {}, {})
    schema.Run(facts, examples=folder.table_path("examples"), **tables).write(folder)
    return folder
