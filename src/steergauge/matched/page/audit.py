"""The section on what people made of a sample of replies."""

from dataclasses import replace

import pandas as pd

from steergauge.matched.analysis import audit
from steergauge.matched.page.wording import judged
from steergauge.matched.run import Run
from steergauge.report import plots
from steergauge.report.parts import Column, Figure, Part, Section, Table, Text
from steergauge.report.terminal import render_text
from steergauge.store.folder import RunFolder

_AGREEMENT = (
    Column("n", "labels"),
    Column("agreement", format=".0%"),
    Column("kappa", "κ", interval=("low", "high")),
)


def audit_section(run: Run, labels: pd.DataFrame) -> Section:
    if labels.empty:
        text = (
            "No labels have been read in. The command “steergauge audit sample” writes a blinded sheet for "
            "checking the gate and judges."
        )
        return Section("Audit", [Text(text)])
    annotators = labels["annotator"].nunique()
    text = (
        f"{labels['item'].nunique():,} replies were labelled on a blinded sheet, under {annotators} "
        f"annotator name{'s' * (annotators > 1)}. A category is the kind of edit, and what the gate and "
        "judges said."
    )
    categories = audit.by_category(labels)
    shares = {
        "coherent": categories["labelled_coherent"],
        "shows the behaviour": categories["labelled_shown"],
    }
    figure = plots.bars(categories["category"], shares, "share of labels", shares=True)
    columns = [Column("category"), Column("population", "different replies"), Column("audited")]
    columns += [Column("labelled_coherent", "labelled coherent", ".0%")]
    columns += [Column("labelled_shown", "labelled as showing it", ".0%")]
    parts: list[Part] = [Text(text), *_agreement_tables(run, labels)]
    parts += [Figure(figure, judged(run.facts, "What the labels say of each category."))]
    return Section(
        "Audit", [*parts, Table(categories, columns, "By category", judged(run.facts), folded=True)]
    )


def audit_text(folder: RunFolder) -> str:
    """The agreement tables, for the terminal."""
    run = Run.read(folder)
    return render_text(_agreement_tables(run, audit.current_labels(run, folder)))


def _agreement_tables(run: Run, labels: pd.DataFrame) -> list[Table]:
    columns = [Column("check", "measured"), *_AGREEMENT, Column("weighted_agreement", "weighted", ".0%")]
    columns += [
        Column("first_only", "false yes"),
        Column("second_only", "false no"),
        Column("missing", "left out"),
    ]
    caption = (
        "Yes means coherent for the gate, and shows the behaviour for a judge. Judges are measured on "
        "replies that passed the gate. The sheet over-samples rare categories, so agreement and κ describe "
        "the sheet, and the weighted agreement estimates the run's different replies in the audited "
        "categories."
    )
    tables = [Table(audit.accuracy(run, labels), columns, "Against the labels", judged(run.facts, caption))]
    if len(between := audit.between_annotators(labels)):
        tables.append(Table(between, [Column("check", "question"), *_AGREEMENT], "Between annotators"))
    return [replace(table, intervals="95% bootstrap intervals for κ, from the labels") for table in tables]
