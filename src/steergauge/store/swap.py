"""Putting one folder's files in place of another's, so that a kill at any moment can be recovered from.

One rename decides the swap. All that follows is renames too, which need no room on the disk and can be
repeated, so whoever next opens the folder finishes them.
"""

import json
import os
import shutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from steergauge.store.atomic import write_text

_STALE = ".stale.json"


@dataclass(frozen=True)
class Swap:
    target: Path
    waiting: Path
    """Where the new files lie between the decision and their arrival."""
    removable: Collection[str]
    """Patterns for all that a swap may remove from `target`."""

    @property
    def pending(self) -> bool:
        return os.path.isdir(self.waiting)  # noqa: PTH112 - Path's raises where it may not look

    def make(self, staged: Path, stale: Iterable[str]) -> None:
        """Move every file of `staged` to `target`, and remove those named in `stale`."""
        write_text(staged / _STALE, json.dumps(sorted(stale)))
        try:
            staged.rename(self.waiting)
            self.finish()
        finally:
            self.finish()  # Ctrl-C need not leave it to the next command

    def finish(self) -> None:
        if not self.pending:
            return
        if (journal := self.waiting / _STALE).exists():
            for name in files_like(self.target, self.removable) & set(json.loads(journal.read_bytes())):
                (self.target / name).unlink()
            journal.unlink()
        _merge(self.waiting, self.target)


def files_like(folder: Path, patterns: Iterable[str]) -> set[str]:
    found = (path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix() for path in found}


def _merge(source: Path, target: Path) -> None:
    # The manifest goes last, for scripts that wait for it to say that the run has finished.
    for entry in sorted(source.iterdir(), key=lambda entry: (entry.name == "manifest.json", entry)):
        if entry.is_dir() and (target / entry.name).is_dir():
            _merge(entry, target / entry.name)
        else:
            shutil.move(entry, target / entry.name)  # a rename, unless a link leads to another disk
    source.rmdir()
