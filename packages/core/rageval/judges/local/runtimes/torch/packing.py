"""Linear layers with their weights laid out once for the CPU's matrix kernels.

That is faster, and it keeps torch from choosing a kernel by the batch's size, which would let a
sample's neighbours change the last digits of its result.
"""

import contextlib

import torch
from torch import Tensor, nn

_USUAL_ROWS = 512


class _Packed(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.data, _USUAL_ROWS)
        self._bias = None if linear.bias is None else linear.bias.data

    def forward(self, states: Tensor) -> Tensor:
        multiply = torch.ops.mkldnn._linear_pointwise
        product: Tensor = multiply(states.contiguous(), self._weight, self._bias, "none", [], "")
        return product


def pack(network: nn.Module) -> None:
    """Only for kinds of model that are known to reach their layers by calling them."""
    if getattr(network.config, "model_type", "") not in (
        "deberta-v2",
        "bert",
        "xlm-roberta",
        "roberta",
    ):
        return
    with contextlib.suppress(AttributeError, RuntimeError):  # a build of torch without them
        for module in list(network.modules()):
            for name, child in list(module.named_children()):
                if isinstance(child, nn.Linear):
                    packed = _Packed(child)
                    packed(child.weight.data[:1])
                    setattr(module, name, packed)
