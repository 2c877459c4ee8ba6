"""What a shareable copy of a matched run holds: its public tables, which cannot hold text."""

from dataclasses import replace

from steergauge.matched.analysis.audit import LABELS, current_labels
from steergauge.matched.run import Run
from steergauge.store.folder import RunFolder


def export(source: RunFolder, copy: RunFolder) -> None:
    run = Run.read(source)
    replace(run, facts=replace(run.facts, show_text=False)).write(copy)
    if len(labels := current_labels(run, source)):
        LABELS.write(copy, labels.assign(annotator=labels["annotator"].factorize(sort=True)[0] + 1))
