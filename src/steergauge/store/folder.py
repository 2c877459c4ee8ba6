"""The run folder: what a study leaves behind, and all that a report is built from."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from filelock import FileLock, Timeout

from steergauge.errors import UserError
from steergauge.store.atomic import PARTIAL_SUFFIX, write_text
from steergauge.store.results import ResultStore

FORMAT_VERSION = 1

_MANIFEST = "manifest.json"
_LOCK = ".lock"
_RESULTS = ("summary.csv", "report.html", "conditions.parquet", "examples.parquet")


class RunFolder:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)

    @classmethod
    def open(cls, path: Path | str) -> "RunFolder":
        """A finished run, for reading."""
        folder = cls(path)
        if not (folder.path / _MANIFEST).is_file():
            raise UserError(
                f"{path} is not a run folder: it has no {_MANIFEST}. "
                "Name the folder that `steergauge run` was given as --out."
            )
        if not folder.manifest.get("finished"):
            raise UserError(f"The study in {path} has not finished. Repeat `steergauge run` to resume it.")
        return folder

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Create the folder if need be, and keep other processes out of it meanwhile."""
        self._refuse_to_overwrite()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / _LOCK, timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise UserError(
                f"Another process is writing to {self.path}. Wait for it, or choose another --out."
            ) from None
        try:
            for leftover in self.path.rglob(f".*{PARTIAL_SUFFIX}"):
                leftover.unlink()
            yield
        finally:
            lock.release()

    def begin(self, study: dict[str, Any], manifest: dict[str, Any]) -> None:
        """Mark the folder as unfinished, and remove results that would pass for the new study's."""
        self.write_manifest(manifest | {"finished": False})
        for name in _RESULTS:
            (self.path / name).unlink(missing_ok=True)
        self.write_study(study)

    def _refuse_to_overwrite(self) -> None:
        if self.manifest or not self.path.exists():
            return
        if self.path.is_file() or any(not entry.name.startswith(".") for entry in self.path.iterdir()):
            raise UserError(f"{self.path} exists and is not a run folder. Choose a new or empty --out.")

    @property
    def manifest(self) -> dict[str, Any]:
        path = self.path / _MANIFEST
        if not path.is_file():
            return {}
        try:
            manifest = json.loads(path.read_bytes())
            version = int(manifest["format_version"])
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{path} is not a steergauge manifest. Choose another folder.") from None
        if version > FORMAT_VERSION:
            raise UserError(
                f"{self.path} has format version {version}, and this steergauge reads up to "
                f"{FORMAT_VERSION}. Upgrade steergauge to open it."
            )
        return manifest

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        content = {"format_version": FORMAT_VERSION} | manifest
        self.write_text(_MANIFEST, json.dumps(content, indent=2, ensure_ascii=False) + "\n")

    def update_manifest(self, **facts: Any) -> None:
        self.write_manifest(self.manifest | facts)

    @property
    def study(self) -> dict[str, Any]:
        """The resolved study file."""
        return yaml.safe_load((self.path / "study.yaml").read_bytes())

    def write_study(self, study: dict[str, Any]) -> None:
        self.write_text("study.yaml", yaml.safe_dump(study, sort_keys=False, allow_unicode=True))

    def write_text(self, name: str, text: str) -> None:
        write_text(self.path / name, text)

    def private(self) -> Path:
        """The owner-only folder for prompt and response text, which is never exported."""
        path = self.path / "private"
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return path

    def units(self) -> ResultStore:
        """Finished units. They hold generated text, so all of them are private."""
        return ResultStore(self.private() / "units")

    def has_table(self, name: str, *, private: bool = False) -> bool:
        return self.table_path(name, private).is_file()

    def read_table(self, name: str, *, private: bool = False) -> pd.DataFrame:
        path = self.table_path(name, private)
        try:
            return pd.read_parquet(path)
        except (OSError, ValueError) as error:
            raise unreadable(path, error) from None

    def table_path(self, name: str, private: bool = False) -> Path:
        return (self.path / "private" if private else self.path) / f"{name}.parquet"


def unreadable(path: Path, error: Exception) -> UserError:
    return UserError(
        f"Cannot read {path} ({error}). Repeat `steergauge run` to rebuild it from finished work."
    )
