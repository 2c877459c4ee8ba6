"""What a shareable copy of a recovery run holds: every table, and the geometries."""

import shutil

from steergauge.recovery.schema import Run
from steergauge.store.folder import RunFolder


def export(source: RunFolder, copy: RunFolder) -> None:
    Run.read(source).write(copy)
    for path in source.path.glob("geometries/**/*.safetensors"):
        target = copy.path / path.relative_to(source.path)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
