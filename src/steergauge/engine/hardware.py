"""The device, the dtype and the memory to run with."""

import platform

import psutil
import torch

from steergauge.errors import UserError, unknown_name

DTYPES = ("float32", "bfloat16", "float16")


def choose_device(device: str) -> str:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if device == "auto":
        return next(name for name, there in present.items() if there)
    kind = device.partition(":")[0]
    if kind not in present:
        raise unknown_name("device", device, ["auto", *present])
    if not present[kind]:
        raise UserError(f"PyTorch finds no {kind} device here. Set device to auto or cpu.")
    return device


def choose_dtype(dtype: str, device: str) -> str:
    """bfloat16 where the hardware multiplies it natively. Never float16 unasked: Gemma overflows in it."""
    if dtype in DTYPES:
        return dtype
    if dtype != "auto":
        raise unknown_name("dtype", dtype, ["auto", *DTYPES])
    if device.startswith("cuda"):
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device == "mps":
        native = torch.backends.mps.is_macos_or_newer(14, 0)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


def describe_hardware(device: str) -> dict[str, str | int]:
    """What can change the rounding of a result."""
    cpu = f"{platform.machine()} {torch.backends.cpu.get_cpu_capability()}"
    facts: dict[str, str | int] = {
        "system": platform.system(),
        "cpu": cpu,
        "threads": torch.get_num_threads(),
    }
    return facts | ({"gpu": torch.cuda.get_device_name(device)} if device.startswith("cuda") else {})


def free_memory(device: torch.device) -> int:
    """Bytes that can still be allocated on `device`."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    return psutil.virtual_memory().available


def lines_at_once(logits: torch.Tensor) -> int:
    """How many lines to take a softmax of together. On a CPU, what outgrows the cache is six times slower."""
    return max(1, (2**20 if logits.device.type == "cpu" else 2**27) // logits.shape[-1])


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA has an exception type for it; the CPU and MPS allocators raise a plain RuntimeError.
    worded = any(words in str(error) for words in ("out of memory", "can't allocate memory"))
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or worded
