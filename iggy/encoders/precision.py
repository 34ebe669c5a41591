"""The number format of an encoder's matrix products. Sums and outputs stay in float32."""

import os

import torch

from iggy.errors import IggyError

_FORMATS = {"float32": torch.float32, "bfloat16": torch.bfloat16}


def precision_name(device: torch.device) -> str:
    """IGGY_PRECISION if it is set; or else bfloat16 on a GPU that has it, and float32 elsewhere."""
    if chosen := os.environ.get("IGGY_PRECISION"):
        if chosen not in _FORMATS:
            raise IggyError(f"IGGY_PRECISION is '{chosen}'. Set it to float32 or bfloat16.")
        return chosen
    has_bfloat16 = device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)
    return "bfloat16" if has_bfloat16 else "float32"


def precision(device: torch.device) -> torch.dtype:
    return _FORMATS[precision_name(device)]


def autocast(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=precision(device) != torch.float32)


def cache_mark(device: torch.device) -> list[str]:
    """For cache keys, so that rounded values are never served as exact ones."""
    return [] if precision(device) == torch.float32 else [precision_name(device)]
