"""What a finished run records of all that its results came from, so that a rerun can leave them alone."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import xxhash

from steergauge.store.atomic import write_text
from steergauge.store.folder import MANIFEST, RESULTS, STUDY, STUDY_AS_RUN, RunFolder
from steergauge.store.swap import files_like

RECEIPT = "private/receipt.json"


@dataclass(frozen=True)
class Receipt:
    requests: Sequence[str]
    """A digest of each way of asking for this study: as it was written, and with its defaults filled in."""
    files: Sequence[str]
    """The files and folders that it names."""
    functions: Sequence[str]
    """The modules and files that hold the user's functions."""
    models: Sequence[Sequence[str | None]]
    """Each hub model's name, the revision that was asked for, and the commit that this meant."""
    cached: Sequence[str]
    """The trained SAEs and mixtures that it may have used."""
    found: Mapping[str, str]
    """A digest of each thing that the results depend on, as it was then."""
    units: int
    summary: str
    """What the terminal showed."""

    def write(self, folder: RunFolder) -> None:
        text = json.dumps(asdict(self), indent=2)
        write_text(folder.path / RECEIPT, json.dumps(asdict(self) | {"checksum": digest(text)}, indent=2))

    @classmethod
    def read(cls, folder: RunFolder) -> Self | None:
        """None where it is missing, damaged, edited or of another release."""
        try:
            stored = dict(json.loads((folder.path / RECEIPT).read_bytes()))
            return cls(**stored) if stored.pop("checksum") == digest(json.dumps(stored, indent=2)) else None
        except (OSError, KeyError, TypeError, ValueError):
            return None


def digest(value: object) -> str:
    return xxhash.xxh3_128_hexdigest(repr(value).encode())


def contents(paths: Iterable[Path]) -> list[str]:
    """A hash of each file. Not SHA-256, which is too slow for a model's weights."""
    hashes = []
    for path in paths:
        hashed = xxhash.xxh3_128()
        with path.open("rb") as stream:
            while piece := stream.read(2**20):
                hashed.update(piece)
        hashes.append(hashed.hexdigest())
    return hashes


def sizes_and_dates(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    return [(path.name, (found := path.stat()).st_size, found.st_mtime_ns) for path in paths]


def folder_digest(folder: RunFolder) -> str:
    """Of the results by their bytes. Finished units can be gigabytes, and their names hold a checksum."""
    names = sorted(files_like(folder.path, [MANIFEST, STUDY, STUDY_AS_RUN, *RESULTS]))
    units = sorted(folder.path.glob("private/units/*/*"))
    return digest([names, contents(folder.path / name for name in names), sizes_and_dates(units)])
