"""Put the sections together."""

import pandas as pd

from steergauge.matched.analysis.audit import current_labels
from steergauge.matched.analysis.results import Results
from steergauge.matched.page import comparisons, conditions, diagnostics, headline, levels, record
from steergauge.matched.page.audit import audit_section
from steergauge.matched.page.wording import page_of, with_versions
from steergauge.matched.run import Run
from steergauge.report.document import Report
from steergauge.report.judges import judges_used
from steergauge.report.parts import Note, Part, Section
from steergauge.store.folder import RunFolder


def compose(folder: RunFolder) -> Report:
    if (run := Run.read(folder)).facts.by_level:
        return levels.compose(run, folder)
    results = Results.of(run)
    labels = current_labels(results.run, folder)
    judges = {"primary_judge": results.facts.primary_judge, "second_judge": results.facts.second_judge}
    tables = {name: table.assign(**judges) for name, table in _tables(results).items()}
    warnings = [Note(text, "warning") for text in results.warnings()]
    results = with_versions(results, folder)
    verdicts, legend = headline.verdict_notes(results), headline.legend(results)
    grid = [headline.verdict_grid(results)] if results.verdicts else []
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
        judges_used(folder.manifest),
    ]
    lead: list[Part] = [*verdicts, legend, *grid]
    page = page_of(results, folder, sections, lead)
    return Report(page, tables, [*conditions.rate_tables(results, brief=True), *warnings, *verdicts, legend])


def _tables(results: Results) -> dict[str, pd.DataFrame]:
    return {
        "summary": results.summary,
        "verdicts": results.verdict_table(),
        "pairs": results.pair_table(),
        "differences": results.difference_table(),
        "controls": results.controls,
        "tasks": results.tasks,
        "utility_changes": results.utility_changes,
        "layer_scan": results.layer_scan,
        "single_features": results.single_features,
        "rank_bands": results.rank_bands,
        "overlap": results.overlap,
    }
