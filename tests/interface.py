"""The public interface as lines of text: Python names and arguments, commands and flags, and study keys."""

import dataclasses
import inspect
import typing
from importlib import import_module

import typer.main
from pydantic import BaseModel

from steergauge.cli import app
from steergauge.plugins import Kind

PACKAGES = [
    "", ".geometry", ".methods", ".sae", ".data.concepts",
    ".studies.recovery", ".studies.matched", ".report.recovery", ".report.matched",
]  # fmt: skip
DOCUMENTED = {".engine.spec": ["ModelSpec"], ".judges.coherence": ["CoherenceGate"]}


def describe_interface():
    lines = {f"entry points steergauge.{kind}" for kind in typing.get_args(Kind)}
    for place in [*PACKAGES, *DOCUMENTED]:
        module = import_module(f"steergauge{place}")
        for name in DOCUMENTED.get(place) or module.__all__:
            lines.update(_python(f"python {module.__name__}.{name}", getattr(module, name)))
    lines.update(_commands("command steergauge", typer.main.get_command(app)))
    for kind in ("recovery", "matched"):
        lines.update(_keys(f"key {kind} ", import_module(f"steergauge.studies.{kind}").Study))
    return lines


def _python(name, value):
    yield name
    if inspect.isclass(value) and issubclass(value, BaseModel):
        yield from (f"{name}.{key}" for key in value.model_fields)
    elif inspect.isclass(value) and value.__module__.startswith("steergauge"):
        yield from _python(f"{name}.__init__", value.__init__)
        own = (vars(base) for base in value.__mro__ if base.__module__.startswith("steergauge"))
        for member in {member for members in own for member in members if not member.startswith("_")}:
            yield from _python(f"{name}.{member}", getattr(value, member))
    elif inspect.isfunction(value) or inspect.ismethod(value):
        for index, parameter in enumerate(inspect.signature(value).parameters.values()):
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
                yield f"{name}({parameter.name}) at {index}"
            elif parameter.kind is parameter.KEYWORD_ONLY:
                yield f"{name}({parameter.name})"


def _commands(name, command):
    yield name
    yield from (f"{name} {flag}" for option in command.params for flag in option.opts if flag.startswith("-"))
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", inner)


def _keys(prefix, annotation):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        for key, field in annotation.model_fields.items():
            yield prefix + key
            yield from _keys(f"{prefix}{key}.", field.annotation)
    elif dataclasses.is_dataclass(annotation) and inspect.isclass(annotation):
        yield from (prefix + field.name for field in dataclasses.fields(annotation))
    for inner in typing.get_args(annotation):
        yield from _keys(prefix, inner)
