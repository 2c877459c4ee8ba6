"""Put the sections together, and write the page and the CSV files."""

import pandas as pd

from steergauge.analysis.recovery.results import Results
from steergauge.analysis.recovery.schema import Run
from steergauge.report.html import render_page
from steergauge.report.parts import Facts, Note, Page
from steergauge.report.recovery import analyses, ranking, record
from steergauge.report.spreadsheet import to_csv
from steergauge.report.terminal import render_text
from steergauge.store.folder import RunFolder


def build(folder: RunFolder) -> str:
    """Rewrite summary.csv, the other tables and report.html. Returns the headline, for the terminal."""
    results = Results.of(Run.read(folder))
    for name, table in _judged_tables(results).items():
        folder.write_text(name, to_csv(table.assign(judge=results.run.facts.judge)))
    folder.write_text("tables/not_applicable.csv", to_csv(results.run.not_applicable))
    folder.write_text("tables/data_check.csv", to_csv(results.run.data_check))

    warnings = [Note(text, "warning") for text in results.warnings()]
    study = folder.study
    sections = [
        ranking.ranking(results),
        ranking.differences(results),
        analyses.components(results),
        analyses.instances(results),
        record.samples(results),
        analyses.offsets(results),
        analyses.ranks(results),
        analyses.holding_out(results),
        analyses.control(results),
        analyses.correlations(results),
        record.geometries(results),
        record.settings(results),
        record.data_check(results),
    ]
    page = Page(f"Concept recovery in {study['model']}", sections, [_facts(study, results), *warnings])
    folder.write_text("report.html", render_page(page))
    return render_text([*ranking.headline(results), *warnings])


def _judged_tables(results: Results) -> dict[str, pd.DataFrame]:
    return {
        "summary.csv": results.summary,
        "tables/conditions.csv": results.scored,
        "tables/across_concepts.csv": results.overall,
        "tables/differences.csv": results.differences,
        "tables/split_kinds.csv": results.split_kinds,
        "tables/control.csv": results.control,
        "tables/by_rank.csv": results.by_rank,
        "tables/instances.csv": results.instances,
        "tables/correlations.csv": results.correlations,
    }


def _facts(study: dict, results: Results) -> Facts:
    test = study["test"]
    tuning = "once for all splits" if study["tuning"] == "pooled" else "for each split"
    return Facts(
        {
            "Judge": results.run.facts.judge,
            "Test": f"{study['splits']} splits × {len(test['prompts'])} prompts × {test['samples']} samples",
            "Decoding": f"up to {study['max_new_tokens']} tokens at temperature {study['temperature']:g}",
            "Layer": ", ".join(map(str, results.run.facts.layers)),
            "Tuning": f"on separate validation prompts, {tuning}",
        }
    )
