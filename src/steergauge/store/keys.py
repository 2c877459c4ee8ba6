"""Content keys: a hash of everything that decides a result."""

import dataclasses
import enum
import functools
import hashlib
import inspect
from collections.abc import Iterator, Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

KEYED_IF_SET = {"keyed_if_set": True}
"""Metadata for an optional field: at its default it is left out, so adding one keeps stored results valid."""


def fingerprint(value: object) -> str:
    """Hash a value by its content, the same in every process.

    Dataclasses count by their fields and their `version` class variable, functions by their source and
    what they close over, and paths by the bytes on disk. A field declared with `compare=False` is left
    out. Any other type is an error, because a key that skipped it could return a stale result.

    Names are hashed too. To rename a class or a field and keep its stored results, give the name that it
    had as `key_name`: a class variable, which is not inherited, or an entry of the field's metadata.
    """
    digest = hashlib.sha256()
    for piece in _pieces(value):
        # The length keeps ("ab", "c") apart from ("a", "bc").
        digest.update(len(piece).to_bytes(8, "little"))
        digest.update(piece)
    return digest.hexdigest()[:32]


def _pieces(value: Any) -> Iterator[bytes]:
    if isinstance(value, enum.Enum):
        yield from _pieces(value.value)
    elif isinstance(value, np.generic):
        yield from _pieces(value.item())
    elif value is None or isinstance(value, bool | int | float | str | bytes):
        yield repr(value).encode()
    elif isinstance(value, list | tuple):
        yield f"sequence {len(value)}".encode()
        for item in value:
            if type(item) is str:  # most of a lexicon, and a generator for each would double the time
                yield repr(item).encode()
            else:
                yield from _pieces(item)
    elif isinstance(value, Set):
        yield from _pieces(["set", sorted(map(fingerprint, value))])
    elif isinstance(value, Mapping):
        yield from _pieces(["mapping", sorted(value.items(), key=lambda item: fingerprint(item[0]))])
    elif isinstance(value, np.ndarray):
        yield from _array_pieces(value)
    elif hasattr(value, "detach"):  # a tensor, recognised without importing torch
        widened = value.float() if value.is_floating_point() and value.element_size() < 4 else value
        yield from _array_pieces(widened.detach().cpu().numpy())
    else:
        yield from _pieces(_contents(value))


def _array_pieces(array: np.ndarray) -> Iterator[bytes]:
    if array.dtype.kind in "OT":  # these hold pointers, not their strings
        yield from _pieces(array.tolist())
    else:
        yield f"array {array.dtype} {array.shape}".encode()
        yield array.tobytes()


def _contents(value: Any) -> object:
    """What stands for a structured value in its key."""
    kind = type(value)
    if isinstance(value, Path):
        return _file_digests(value)
    if isinstance(value, pd.DataFrame):
        return [(name, value[name].tolist()) for name in value.columns]
    if isinstance(value, BaseModel):
        return kind.__name__, {name: getattr(value, name) for name in kind.model_fields}
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if inspect.isfunction(value):
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        return inspect.getsource(value), closure, value.__defaults__, value.__kwdefaults__
    if dataclasses.is_dataclass(kind):
        fields = {
            f.metadata.get("key_name", f.name): getattr(value, f.name)
            for f in dataclasses.fields(kind)
            if f.compare and not (f.metadata.get("keyed_if_set") and getattr(value, f.name) == f.default)
        }
        return vars(kind).get("key_name", kind.__name__), getattr(value, "version", None), fields
    raise TypeError(f"Cannot key a result by a {kind.__name__}: hold its settings in a dataclass.")


def _file_digests(path: Path) -> list[tuple[str, bytes]]:
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    digests = []
    for file in files:
        with file.open("rb") as stream:
            digests.append(
                (file.relative_to(path).as_posix(), hashlib.file_digest(stream, "sha256").digest())
            )
    return digests
