"""Writes an ONNX graph one operator at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

RUNTIME_DOMAIN = "com.microsoft"
RUNTIME_OPERATORS = ("DynamicQuantizeMatMul", "FastGelu", "Gelu", "MatMulIntegerToFloat", "MultiHeadAttention")
"""ONNX Runtime's own fused operators."""


class Graph:
    """A builder of ONNX graphs. Calling it adds an operator, and gives the name of its output.

    An input is such a name, an array for a constant, or "" for an optional input that is left out.
    """

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        return self._add(operator, inputs, 1, attributes)[0]

    def split(self, value: str, parts: int) -> list[str]:
        """Equal parts of the last axis."""
        return self._add("Split", [value], parts, {"axis": -1, "num_outputs": parts})

    def reshape(self, value: str, *shape: int) -> str:
        return self("Reshape", value, np.array(shape, np.int64))

    def model(self, source: str, shape: Sequence[int | None], result: str) -> ModelProto:
        return self.model_of({source: shape}, [result])

    def model_of(self, sources: Mapping[str, Sequence[int | None] | None], results: Sequence[str]) -> ModelProto:
        """With several inputs and outputs, all in fp32. An input's shape may be left open."""
        inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in sources.items()]
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in results]
        graph = helper.make_graph(self._nodes, "graph", inputs, outputs, self._constants)
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8)

    def _add(
        self, operator: str, inputs: Sequence[str | np.ndarray], count: int, attributes: dict[str, Any]
    ) -> list[str]:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [f"{operator}_{len(self._nodes)}_{number}" for number in range(count)]
        domain = RUNTIME_DOMAIN if operator in RUNTIME_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return outputs

    def _constant(self, array: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return self._constants[-1].name
