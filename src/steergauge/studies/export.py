"""A copy of a run that can be shared: named tables only, with the page built again from them."""

import shutil
import tempfile
from pathlib import Path

from steergauge.errors import UserError
from steergauge.store.folder import RunFolder
from steergauge.studies.kinds import kind_of


def export_run(source: RunFolder, out: Path) -> None:
    """Nothing appears in `out` until the copy is whole. Only what is known to be shareable is copied."""
    kind = kind_of(source)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} exists, and an export overwrites nothing. Choose a new or empty --out.")
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".export-") as scratch:
        copy = RunFolder(Path(scratch) / "run")

        def fill() -> None:
            shutil.rmtree(copy.path, ignore_errors=True)
            copy.write_manifest(source.manifest | {"exported": True})
            copy.write_study(source.study)
            kind.export(source, copy)

        source.reading(fill)
        kind.compose(copy).write(copy.path)
        if out.exists():
            # Filled and not replaced, since it may be someone's working directory, or a mounted volume.
            for entry in sorted(copy.path.iterdir(), key=lambda entry: entry.name == "manifest.json"):
                shutil.move(entry, out)
        else:
            copy.path.rename(out)
