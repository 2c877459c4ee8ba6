"""What a study's settings name outside themselves: files, functions and the hub's models."""

import os.path
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from steergauge.errors import UserError
from steergauge.pipeline.settings import Plan, StudySettings
from steergauge.plugins import installed, locate
from steergauge.store.cache import cache_dir
from steergauge.studies.environment import parts

_UNTRACEABLE = {"function", "dataset", "release"}
"""A behaviour's or an edit's function may read anything, and the hub's data sets and SAEs are not pinned."""
_PACKAGED_TASKS = {"cloze", "retain"}


def is_traceable(study: StudySettings) -> bool:
    """Whether all that it reads is found by the functions below."""
    settings = study.model_dump(exclude={"revision"})
    # Which model a judge's revision belongs to is known only to that judge.
    named = {key for key, value in _values(settings) if value is not None} & {*_UNTRACEABLE, "revision"}
    return not named and set(settings.get("utility", ())) <= _PACKAGED_TASKS


def named_files(study: StudySettings) -> list[str]:
    """Any text that is the name of a file is taken for one, so that no key can be forgotten."""
    found: set[str] = set()
    for key, value in _values(study.model_dump()):
        if isinstance(value, str | Path) and "\0" not in str(value):
            names = {str(value), os.path.expanduser(value)}  # noqa: PTH111 - Path's raises for a prompt
            folders = isinstance(value, Path) or key == "model"
            found |= {n for n in names if os.path.exists(n) and (folders or not os.path.isdir(n))}  # noqa: PTH110, PTH112
    return sorted(found)


def named_functions(study: StudySettings) -> list[str]:
    """The file or module of each judge or method that is the user's."""
    points = [*installed("judges").values(), *installed("methods").values()]
    texts = {value for _, value in _values(study.model_dump()) if isinstance(value, str)}
    places = {point.module for point in points if point.name in texts}
    for place, _, name in (text.rpartition(":") for text in texts):
        with suppress(UserError, OSError, RuntimeError, ValueError):  # a prompt with a colon in it
            if place and name.isidentifier() and all(path.is_file() for path in locate(place)[1]):
                places.add(place)
    return sorted(places)


def files_of(names: Iterable[str], functions: Iterable[str]) -> list[Path]:
    """Of a model's or an SAE's folder, only the top is ever read."""
    paths: list[Path] = []
    for path in map(Path, names):
        paths += sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
    paths += [path for place in functions for path in locate(place)[1]]
    if others := [path for path in paths if not path.is_file()]:
        raise OSError(f"{others[0]} is missing, or is a stream that cannot be read twice")
    return paths


def hub_models(study: StudySettings, plan: Plan, files: Iterable[str]) -> list[tuple[str, str | None, str]]:
    """Each one's name, the revision that was asked for, and its commit."""
    from steergauge.engine.spec import ModelSpec

    judging = (part for part in parts(plan.judged) if isinstance(part, ModelSpec))
    asked = [(plan.model, study.revision), *((model, None) for model in judging)]
    hub = ((m.name, revision, m.revision) for m, revision in asked if not (m.folder and m.name in files))
    return list(dict.fromkeys(hub))


def commit_of(name: str, revision: str | None) -> str | None:
    """What the engine would now take the name to mean, if that is a commit on the hub."""
    from huggingface_hub import hf_hub_download

    with suppress(Exception):  # the engine explains each kind of failure, when it meets it
        if not Path(name).is_dir():
            return Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
    return None


def trained_files() -> list[str]:
    """The SAEs and mixtures in the cache, by their paths there."""
    found = [*cache_dir().glob("sae/[!.]*/*"), *cache_dir().glob("mfa/*.safetensors")]
    return sorted(path.relative_to(cache_dir()).as_posix() for path in found)


def _values(settings: Any, key: object = None) -> Iterator[tuple[object, Any]]:
    """Every single value, with the nearest key above it."""
    if isinstance(settings, Mapping):
        for name, value in settings.items():
            yield from _values(value, name)
    elif isinstance(settings, list | tuple):
        for value in settings:
            yield from _values(value, key)
    else:
        yield key, settings
