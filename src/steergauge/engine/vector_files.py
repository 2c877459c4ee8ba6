"""Reading the arrays in a file of steering vectors. No format here can run code."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from steergauge.errors import UserError

MAX_BYTES = 2**28


def _gguf(path: Path) -> Mapping[str, Any]:
    from gguf import GGUFReader, dequantize

    tensors = GGUFReader(path).tensors
    named = [tensor for tensor in tensors if tensor.name.startswith("direction.")]
    return {tensor.name: np.array(dequantize(tensor.data, tensor.tensor_type)) for tensor in named}


def _pt(path: Path) -> Any:
    return torch.load(path, map_location="cpu", weights_only=True)


_READERS: dict[str, Callable[[Path], Any]] = {
    ".gguf": _gguf,
    ".safetensors": load_file,
    ".npy": lambda path: np.load(path, allow_pickle=False),
    ".pt": _pt,
    ".pth": _pt,
}


def read_arrays(path: Path) -> dict[str, Tensor]:
    """By name, in float32. A file that is one array gives it the empty name."""
    if not path.is_file():
        raise UserError(f"There is no vector file at {path}. Correct the path.")
    if (reader := _READERS.get(path.suffix.lower())) is None:
        raise UserError(f"Cannot read vectors from {path}. Give one of: {', '.join(_READERS)}.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the {MAX_BYTES // 2**20} MiB limit. Save the vectors alone.")
    try:
        saved = reader(path)
        arrays = {
            str(name): torch.as_tensor(value).detach().float()
            for name, value in (saved if isinstance(saved, Mapping) else {"": saved}).items()
            if isinstance(value, Tensor | np.ndarray)
        }
    except Exception as error:  # four libraries, each with failures of its own for a damaged file
        raise UserError(
            f"Cannot read {path} ({type(error).__name__}): it is damaged, or holds pickled objects, which "
            "are never loaded. Save one tensor, or a dictionary of tensors."
        ) from error
    if not arrays:
        raise UserError(f"{path} holds no steering vector. Save one tensor, or a dictionary of tensors.")
    return arrays
