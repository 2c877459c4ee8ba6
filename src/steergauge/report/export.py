"""A copy of a run that can be shared: named tables only, with the page built again from them."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from steergauge.analysis.matched.audit import LABELS, current_labels
from steergauge.analysis.matched.run import Run as MatchedRun
from steergauge.analysis.recovery.schema import Run as RecoveryRun
from steergauge.errors import UserError, unknown_name
from steergauge.report import matched, recovery
from steergauge.store.folder import RunFolder


def export_run(source: RunFolder, out: Path) -> None:
    """Nothing appears in `out` until the copy is whole. Only what is known to be shareable is copied."""
    exporters = {"matched": _matched, "recovery": _recovery}
    if (kind := source.manifest.get("kind")) not in exporters:
        raise unknown_name("kind of study", str(kind), exporters)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} exists, and an export overwrites nothing. Choose a new or empty --out.")
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".export-") as scratch:
        copy = RunFolder(Path(scratch) / "run")
        copy.write_manifest(source.manifest | {"exported": True})
        copy.write_study(source.study)
        exporters[kind](source, copy)
        if out.exists():
            # Filled and not replaced, since it may be someone's working directory, or a mounted volume.
            for entry in sorted(copy.path.iterdir(), key=lambda entry: entry.name == "manifest.json"):
                shutil.move(entry, out)
        else:
            copy.path.rename(out)


def _matched(source: RunFolder, copy: RunFolder) -> None:
    run = MatchedRun.read(source)
    replace(run, facts=replace(run.facts, show_text=False)).write(copy)
    if len(labels := current_labels(run, source)):
        anonymous = labels.assign(annotator=labels["annotator"].factorize(sort=True)[0] + 1)
        copy.write_table(LABELS.name, LABELS.frame(anonymous))
    matched.build(copy)


def _recovery(source: RunFolder, copy: RunFolder) -> None:
    RecoveryRun.read(source).write(copy)
    for path in source.path.glob("geometries/**/*.safetensors"):
        target = copy.path / path.relative_to(source.path)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
    recovery.build(copy)
