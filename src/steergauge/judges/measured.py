"""How far each built-in judge was found to agree with labels, for manifests and pages."""

import json
from functools import cache
from importlib.resources import files
from typing import Any


def measured_agreement(name: str, version: int) -> list[dict[str, Any]]:
    """Empty unless this very version was measured. The scripts that measure judges write the file."""
    found = _measured().get(name, {})
    return found["agreement"] if found.get("version") == version else []


@cache
def _measured() -> dict[str, Any]:
    return json.loads(files(__package__).joinpath("measured.json").read_bytes())
