"""Choose where tensors live."""

import torch

from iggy.errors import IggyError


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = name.partition(":")
    if name != "cpu" and (kind != "cuda" or not (index or "0").isdecimal()):
        raise IggyError(f"Unknown device '{name}'. Choose auto, cpu, cuda or cuda:N.")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise IggyError(f"This machine has no device '{name}'. Choose auto or cpu.")
    return torch.device(name)
