"""Sending a unit to a worker that may share no disk with us. What is pickled here is never stored."""

import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from steergauge.errors import UserError
from steergauge.store.keys import fingerprint

MAX_BYTES = 8 * 2**30
"""Of one file or folder. A larger one must be on the workers already."""


@dataclass(frozen=True)
class Parcel:
    """A file or folder that a unit names."""

    path: Path
    digest: str
    files: dict[str, Any] | None
    """Handles to the contents, by their place under the path's parent. None if they are not sent."""


class Sender:
    def __init__(self, put: Callable[[bytes], Any] | None) -> None:
        """`put` makes bytes available to workers. Without it, they are taken to share our disk."""
        self._put = put
        self._parcels: dict[Path, Parcel] = {}

    def pack(self, unit: object) -> tuple[bytes, list[Parcel]]:
        parcels: list[Parcel] = []

        def note(value: object) -> int | None:
            if not isinstance(value, Path) or not value.exists():
                return None
            parcels.append(self._parcel(value.absolute()))
            return len(parcels) - 1

        class Pickler(pickle.Pickler):
            persistent_id = staticmethod(note)

        Pickler(stream := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(unit)
        return stream.getvalue(), parcels

    def _parcel(self, path: Path) -> Parcel:
        if path not in self._parcels:
            files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
            handles = None
            if self._put and sum(file.stat().st_size for file in files) <= MAX_BYTES:
                handles = {f.relative_to(path.parent).as_posix(): self._put(f.read_bytes()) for f in files}
            self._parcels[path] = Parcel(path, fingerprint(path), handles)
        return self._parcels[path]


class Receiver:
    def __init__(self, get: Callable[[Any], bytes], scratch: Path) -> None:
        self._get = get
        self._scratch = scratch
        self._places: dict[tuple[Path, str], Path] = {}

    def unpack(self, packed: bytes, parcels: list[Parcel]) -> Any:
        places = [self._place(parcel) for parcel in parcels]

        class Unpickler(pickle.Unpickler):
            persistent_load = staticmethod(places.__getitem__)

        return Unpickler(io.BytesIO(packed)).load()

    def _place(self, parcel: Parcel) -> Path:
        if (key := (parcel.path, parcel.digest)) not in self._places:
            here = parcel.path.exists() and fingerprint(parcel.path) == parcel.digest
            self._places[key] = parcel.path if here else self._copy(parcel)
        return self._places[key]

    def _copy(self, parcel: Parcel) -> Path:
        if parcel.files is None:
            raise UserError(
                f"A worker finds {parcel.path} missing or changed. At most {MAX_BYTES // 2**30} GiB of a "
                "file or folder is sent to workers: put a larger one at that path on each, or name a hub id."
            )
        for name, handle in parcel.files.items():
            copy = self._scratch / parcel.digest / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(self._get(handle))
        return self._scratch / parcel.digest / parcel.path.name
