"""The folder for what several runs share, such as a trained SAE."""

import os
from pathlib import Path


def cache_dir() -> Path:
    """`$STEERGAUGE_CACHE`, or `steergauge` in the user's cache folder."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("STEERGAUGE_CACHE") or user_cache / "steergauge")
