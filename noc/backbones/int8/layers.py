"""Linear layers in int8, for the small networks on top of the backbone. They are about five times as fast."""

import numpy as np
import torch
from torch import Tensor, nn

from noc.backbones.int8.graph import Graph
from noc.backbones.int8.quantise import Affine, products_by_row
from noc.backbones.int8.runtime import start_session


def int8_linear(op: Graph, rows: str, weight: Tensor, bias: Tensor | None = None) -> str:
    """Adds a linear layer, whose `weight` is (out, in), to a graph.

    Each row of the input gets a scale of its own, so that its output does not depend on its batch.
    """
    offsets = np.zeros(len(weight), np.float32) if bias is None else bias.numpy()
    return products_by_row(op, rows, [Affine(weight.numpy().T, offsets)])[0]


class Int8Linear(nn.Module):
    """An `int8_linear` that takes the place of a PyTorch layer. It can be neither trained nor saved."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        op = Graph()
        result = int8_linear(op, "rows", layer.weight, layer.bias)
        self._session = start_session(op.model("rows", (None, layer.in_features), result).SerializeToString(), 1)

    def forward(self, rows: Tensor) -> Tensor:
        """(R, out) from (R, in)."""
        return torch.from_numpy(self._session.run(None, {"rows": rows.numpy()})[0])
