"""A model of any number of nodes, most of which the float passes remove."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

CHANNELS = 2
NODES_IN_A_BLOCK = 10


def write_chain(path: Path, count: int) -> None:
    random = np.random.default_rng(0)
    nodes: list[onnx.NodeProto] = []
    constants: list[TensorProto] = []

    def constant(*shape: int) -> str:
        constants.append(numpy_helper.from_array(random.uniform(0.5, 1, shape).astype("f4"), f"c{len(constants)}"))
        return str(constants[-1].name)

    def node(operator: str, *inputs: str) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"v{len(nodes)}"]))
        return str(nodes[-1].output[0])

    statistics = [constant(CHANNELS) for _ in range(4)]  # Shared by every block, so each has thousands of uses.
    x = "x"
    for _ in range(count // NODES_IN_A_BLOCK):
        weight = node("Mul", constant(CHANNELS, CHANNELS, 1, 1), constant())
        y = node("BatchNormalization", node("Conv", x, weight), *statistics)
        y = node("Relu", node("Add", y, constant(CHANNELS, 1, 1)))
        node("Sigmoid", node("Tanh", y))  # Dead code.
        x = node("Add", x, node("Identity", node("Dropout", y)))

    def value(name: str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", CHANNELS, 4, 4])

    graph = helper.make_graph(nodes, "chain", [value("x")], [value(x)], constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
