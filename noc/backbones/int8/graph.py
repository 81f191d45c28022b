"""Writes an ONNX graph one operator at a time."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from noc.patches import import_onnx_messages

if TYPE_CHECKING:
    from onnx import ModelProto

RUNTIME_DOMAIN = "com.microsoft"
RUNTIME_OPERATORS = (
    "DynamicQuantizeMatMul",
    "FastGelu",
    "FusedMatMul",
    "Gelu",
    "MatMulIntegerToFloat",
)
"""ONNX Runtime's own fused operators."""
_ELEMENT_TYPES = {"float32": "FLOAT", "float64": "DOUBLE"}
"""ONNX's other names are NumPy's in capitals."""

onnx = import_onnx_messages()


class Graph:
    """A builder of ONNX graphs. Calling it adds an operator, and gives the name of its output.

    An input is such a name, an array for a constant, or "" for an optional input that is left out.
    """

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def __call__(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        return self._add(operator, inputs, 1, attributes)[0]

    def split(self, value: str, parts: int) -> list[str]:
        """Equal parts of the last axis."""
        return self._add("Split", [value], parts, {"axis": -1, "num_outputs": parts})

    def outputs(self, operator: str, count: int, *inputs: str | np.ndarray) -> list[str]:
        """For an operator that has several."""
        return self._add(operator, inputs, count, {})

    def reshape(self, value: str, *shape: int) -> str:
        return self("Reshape", value, np.array(shape, np.int64))

    def model(self, source: str, shape: Sequence[int | None], result: str) -> "ModelProto":
        return self.model_of({source: shape}, [result])

    def model_of(self, sources: Mapping[str, Sequence[int | None] | None], results: Sequence[str]) -> "ModelProto":
        """With several inputs and outputs, all in fp32. An input's shape may be left open."""
        versions = [{"domain": "", "version": 18}, {"domain": RUNTIME_DOMAIN, "version": 1}]
        model = onnx.ModelProto(ir_version=8, opset_import=versions, graph={"name": "graph"})
        model.graph.node.extend(self._nodes)
        model.graph.initializer.extend(self._constants)
        model.graph.input.extend(_value(name, shape) for name, shape in sources.items())
        model.graph.output.extend(_value(name, None) for name in results)
        return model

    def _add(
        self, operator: str, inputs: Sequence[str | np.ndarray], count: int, attributes: dict[str, Any]
    ) -> list[str]:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [f"{operator}_{len(self._nodes)}_{number}" for number in range(count)]
        domain = RUNTIME_DOMAIN if operator in RUNTIME_OPERATORS else ""
        settings = [_attribute(name, value) for name, value in sorted(attributes.items()) if value is not None]
        node = onnx.NodeProto(op_type=operator, input=names, output=outputs, domain=domain, attribute=settings)
        self._nodes.append(node)
        return outputs

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant_{len(self._constants)}"
        kind = onnx.TensorProto.DataType.Value(_ELEMENT_TYPES.get(array.dtype.name, array.dtype.name.upper()))
        self._constants.append(onnx.TensorProto(name=name, dims=array.shape, data_type=kind, raw_data=array.tobytes()))
        return name


def _value(name: str, shape: Sequence[int | None] | None) -> Any:
    sizes = None if shape is None else {"dim": [{"dim_value": size} for size in shape]}
    return onnx.ValueInfoProto(name=name, type={"tensor_type": {"elem_type": onnx.TensorProto.FLOAT, "shape": sizes}})


def _attribute(name: str, value: int | float | str | Sequence[int] | Sequence[float]) -> Any:
    values = np.asarray(value)
    kind = {"b": "INT", "i": "INT", "f": "FLOAT", "U": "STRING"}[values.dtype.kind]
    held = values.astype({"INT": int, "FLOAT": float, "STRING": bytes}[kind]).tolist()
    if values.ndim:
        return onnx.AttributeProto(name=name, type=f"{kind}S", **{f"{kind.lower()}s": held})
    return onnx.AttributeProto(name=name, type=kind, **{kind[0].lower(): held})
