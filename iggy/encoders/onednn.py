"""Linear layers through oneDNN, in float32.

PyTorch gives them to MKL, which uses AVX-512 only on Intel processors. oneDNN uses it on AMD's too,
where that doubles the speed of an encoder.
"""

import torch
from torch import nn
from torch.nn import functional

_FEWEST_WEIGHTS = 2**16  # Below this, the copies cost more than they save.


class OneDnnLinear(nn.Linear):
    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        is_float32 = rows.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if not (rows.is_cpu and is_float32 and rows.numel()):
            return super().forward(rows)
        flat = rows.reshape(-1, self.in_features).to_mkldnn()
        product = functional.linear(flat, self.weight, self.bias).to_dense()
        return product.view(*rows.shape[:-1], self.out_features)


def use_onednn(model: nn.Module) -> None:
    """In place, where it pays. The weights and their names stay as they are."""
    if torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512":
        for layer in model.modules():
            if type(layer) is nn.Linear and layer.weight.numel() >= _FEWEST_WEIGHTS:
                layer.__class__ = OneDnnLinear
