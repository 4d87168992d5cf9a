"""An encoder's layers that will not be trained or moved again, made quicker on a CPU."""

import torch
from torch import Tensor, nn
from torch.backends import mkldnn

# Weights get seven bits, since without VNNI two products are added in 16 bits.
_LARGEST_WEIGHT, _LARGEST_INPUT, _ZERO = 63, 127, 128


class _Packed(nn.Module):
    """A linear layer whose weights are laid out for oneDNN once, rather than on every call."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 1024)
        self._bias = None if layer.bias is None else layer.bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self._weight, self._bias, "none", [], "")


class _Int8(nn.Module):
    """A linear layer in whole numbers, with a scale for each output and for each piece of text."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach().float()
        self._scales = weight.abs().amax(1).clamp(min=1e-9) / _LARGEST_WEIGHT
        whole = (weight / self._scales[:, None]).round().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(whole, [1024, layer.in_features])
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._bias = 0 if layer.bias is None else layer.bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2).float()
        scales = rows.abs().amax(1, keepdim=True).clamp(min=1e-9) / _LARGEST_INPUT
        whole = (rows / scales).add_(_ZERO + 0.5).to(torch.uint8)
        weight = self._weight, self._scales, self._zeros
        # No bias, and nothing afterwards.
        unscaled: tuple[object, ...] = None, 1.0, 0, torch.float32, "none", [], ""
        result: Tensor = torch.ops.onednn.qlinear_pointwise(whole, 1.0, _ZERO, *weight, *unscaled)
        return result.mul_(scales).add_(self._bias).view(*inputs.shape[:-1], -1).to(inputs.dtype)


def fixed(layers: nn.ModuleList, int8: bool = False) -> nn.ModuleList:
    for parent in list(layers.requires_grad_(False).modules()):
        for name, part in parent.named_children():
            if isinstance(part, nn.Linear) and part.weight.is_cpu and mkldnn.is_available():
                setattr(parent, name, (_Int8 if int8 else _Packed)(part))
    return layers
