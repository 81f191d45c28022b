"""The builder of ONNX graphs, against ONNX's own helpers."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from noc.backbones.int8.graph import Graph


def test_a_model_is_byte_for_byte_what_onnxs_helpers_write():
    kinds = ("float32", "float64", "float16", "int8", "uint8", "int32", "int64", "bool")
    constants = [np.arange(6).reshape(2, 3).astype(kind).T for kind in kinds] + [np.array(1, np.float32)]
    attributes = {"perm": [1, 0], "axis": -1, "keepdims": False, "epsilon": 1e-6, "mode": "edge", "scales": (0.5, 2.0)}
    op = Graph()
    first = op("Any", "rows", "", *constants, **attributes)
    last = op("FastGelu", first)
    shapes = {"rows": (None, 3), "open": None, "scalar": ()}

    names = [f"constant_{number}" for number in range(len(constants))]
    graph = helper.make_graph(
        [
            helper.make_node("Any", ["rows", "", *names], [first], domain="", **attributes),
            helper.make_node("FastGelu", [first], [last], domain="com.microsoft"),
        ],
        "graph",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()],
        [helper.make_tensor_value_info(last, TensorProto.FLOAT, None)],
        list(map(numpy_helper.from_array, constants, names)),
    )
    versions = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    expected = helper.make_model(graph, opset_imports=versions, ir_version=8)
    assert op.model_of(shapes, [last]) == expected
    assert op.model_of(shapes, [last]).SerializeToString() == expected.SerializeToString()
