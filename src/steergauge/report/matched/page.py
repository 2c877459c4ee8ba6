"""Put the sections together, and write the page and the CSV files."""

import pandas as pd

from steergauge.analysis.matched.audit import current_labels
from steergauge.analysis.matched.results import Results
from steergauge.analysis.matched.run import Run
from steergauge.report.html import render_page
from steergauge.report.matched import comparisons, conditions, diagnostics, headline, record
from steergauge.report.matched.audit import audit_section
from steergauge.report.parts import Note, Page, Part, Section
from steergauge.report.spreadsheet import to_csv
from steergauge.report.terminal import render_text
from steergauge.store.folder import RunFolder


def build(folder: RunFolder) -> str:
    """Rewrite summary.csv, the other tables and report.html. Returns the headline, for the terminal."""
    results = Results.of(Run.read(folder))
    labels = current_labels(results.run, folder)
    facts = results.facts
    for name, table in _tables(results).items():
        named = table.assign(primary_judge=facts.primary_judge, second_judge=facts.second_judge)
        folder.write_text(name, to_csv(named))

    verdicts, legend = headline.verdict_notes(results), headline.legend(results)
    grid = [headline.verdict_grid(results)] if results.verdicts else []
    warnings = [Note(text, "warning") for text in results.warnings()]
    sections = [
        Section("Warnings", warnings),
        comparisons.matched(results, "perturbation"),
        comparisons.matched(results, "target"),
        conditions.raw(results),
        comparisons.controls(results),
        conditions.utility(results),
        comparisons.injection(results),
        conditions.judges(results),
        audit_section(results.run, labels),
        diagnostics.layer_scan(results),
        diagnostics.features(results),
        record.samples(results, folder),
        record.setup(results),
    ]
    lead: list[Part] = [*verdicts, legend, *grid]
    folder.write_text(
        "report.html", render_page(Page(f"Matched study of {folder.study['model']}", sections, lead))
    )
    return render_text([*conditions.rate_tables(results, brief=True), *warnings, *verdicts, legend])


def _tables(results: Results) -> dict[str, pd.DataFrame]:
    return {
        "summary.csv": results.summary,
        "tables/verdicts.csv": results.verdict_table(),
        "tables/pairs.csv": results.pair_table(),
        "tables/differences.csv": results.difference_table(),
        "tables/controls.csv": results.controls,
        "tables/tasks.csv": results.tasks,
        "tables/utility_changes.csv": results.utility_changes,
        "tables/layer_scan.csv": results.layer_scan,
        "tables/single_features.csv": results.single_features,
        "tables/rank_bands.csv": results.rank_bands,
        "tables/overlap.csv": results.overlap,
    }
