"""The software and hardware that a study runs on, found without importing torch where that can be done."""

import platform
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import partial
from inspect import isfunction
from itertools import chain
from pathlib import Path
from typing import Any

import steergauge
from steergauge.studies.kinds import KINDS

_INSTALLED = ("METADATA", "PKG-INFO", "RECORD", "entry_points.txt")
_REGISTRIES = {
    "data.utility": "TASKS",
    "judges.catalog": "JUDGES",
    "matched.methods": "METHODS",
    "methods.registry": "METHODS",
}
# NVIDIA's driver, WSL's, AMD's and a Jetson's.
_GPU_DRIVERS = ("dev/nvidia*", "proc/driver/nvidia", "dev/dxg", "dev/kfd", "dev/nvgpu", "dev/nvhost*")


def software_files() -> list[Path]:
    """This package's code and data, and the record of every installed one."""
    own = (path for path in Path(steergauge.__file__).parent.rglob("*") if "__pycache__" not in path.parts)
    records = (
        record / name
        for entry in dict.fromkeys(sys.path)
        for record in sorted(Path(entry).glob("*.*-info"))
        for name in _INSTALLED
    )
    return [path for path in (*sorted(own), *records) if path.is_file()]


def runs_as_on_disk(software: list[Path]) -> bool:
    """Not so where a file was changed under a running Python, which goes on with the old code."""
    return all(path.stat().st_ctime_ns < steergauge._IMPORTED_NS for path in software)


def has_foreign_code() -> bool:
    """Whether a script has put code of its own in a registry, where no file of the study shows it."""
    registries = [getattr(sys.modules.get(f"steergauge.{m}"), name, {}) for m, name in _REGISTRIES.items()]
    code = (part for part in parts(registries) if callable(part) and not isinstance(part, partial))
    homes = chain((getattr(part, "__module__", "") for part in code), (k.package for k in KINDS.values()))
    return not all(str(home).startswith("steergauge.") for home in homes)


def parts(value: Any) -> Iterator[Any]:
    """A value, and all that it holds."""
    yield value
    held: Any = ()
    if isinstance(value, Mapping | list | tuple):
        held = value.values() if isinstance(value, Mapping) else value
    elif is_dataclass(type(value)):
        held = [getattr(value, field.name) for field in fields(value)]
    elif isinstance(value, partial):
        held = value.func, value.args, value.keywords
    elif isfunction(value):
        held = [cell.cell_contents for cell in value.__closure__ or ()]
    for each in held:
        yield from parts(each)


def processor() -> str | None:
    """Its instructions, which decide what `auto` means where there can be no GPU. Elsewhere, None."""
    drivers = (path for pattern in _GPU_DRIVERS for path in Path("/").glob(pattern))
    if platform.system() != "Linux" or any(drivers) or shutil.which("nvidia-smi"):
        return None
    with suppress(OSError), Path("/proc/cpuinfo").open(encoding="utf-8") as lines:
        return next((line for line in lines if line.startswith(("flags", "Features"))), None)
    return None


def automatic_choices() -> dict[str, object]:
    """What PyTorch finds here, and the dtype that each device would be given."""
    import torch

    from steergauge.engine.hardware import choose_device, choose_dtype

    device = choose_device("auto")
    gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    return {"device": device, "gpus": gpus, "dtypes": [choose_dtype("auto", d) for d in (device, "cpu")]}
