"""Each fold of `xquant optimize`, judged by ONNX Runtime on a model that xquant did not write."""

import numpy as np
import onnx
import onnxruntime
import pytest
from program import xquant

BATCH_NORM = "y = BatchNormalization<epsilon=0.01>(t, k4, k4b, k4c, k4d)"
SHAPES = {
    "k": (),
    **dict.fromkeys(["k4", "k4b", "k4c", "k4d"], (4,)),
    "channels": (4, 1, 1),
    "matrix": (4, 4),
    "filter": (4, 4, 2, 2),
    "halves": (4, 2, 2, 2),
}
IMAGE, MATRIX = "float[n,4,4,4]", "float[n,4]"
# The input's type, the nodes, and the operators that must be left.
CASES = [
    (IMAGE, f"c = Conv(x, filter) t = Add(channels, c) {BATCH_NORM}", "Conv"),
    (IMAGE, f"t = ConvTranspose<group=2, strides=[2,1]>(x, halves, k4) {BATCH_NORM}", "ConvTranspose"),
    (IMAGE, "t = ConvTranspose(x, filter) y = Sub(channels, t)", "ConvTranspose"),
    (IMAGE, "t = Conv<group=2>(x, halves) y = Div(t, channels)", "Conv"),
    (MATRIX, f"t = Gemm<alpha=2.0, beta=0.5, transB=1>(x, matrix, k) {BATCH_NORM}", "Gemm"),
    (MATRIX, "s = Mul(k, x) t = MatMul(s, matrix) y = Add(t, k4)", "Gemm"),
    (IMAGE, "p = Constant<value_ints=[0,0,1,2,0,0,3,0]>() t = Pad(x, p) y = Conv<pads=[0,1,0,1]>(t, filter)", "Conv"),
    (
        IMAGE,
        "s = Shape<end=1>(x) r = Constant<value_ints=[-1]>() t = Concat<axis=0>(s, r) y = Reshape(x, t)",
        "Reshape",
    ),
    (
        MATRIX,
        "c = Less(k, k) y = If<then_branch = a () => (float[n,4] p) { p = Relu(x) },"
        "else_branch = b () => (float[n,4] q) { d = Dropout(x) q = Tanh(d) }>(c)",
        "Tanh",
    ),
]


def run(path, x):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options).run(["y"], {"x": x})[0]


@pytest.mark.parametrize(("given", "nodes", "left"), CASES)
def test_a_fold_keeps_the_output(given, nodes, left, tmp_path):
    rank = 2 if given == MATRIX or left == "Reshape" else 4
    result = f"float[{','.join('?' * rank)}]"
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> g ({given} x) => ({result} y) {{ {nodes} }}'
    )
    random = np.random.default_rng(0)
    for name, shape in SHAPES.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(random.uniform(0.5, 2, shape).astype("f"), name))
    before, after = tmp_path / "before.onnx", tmp_path / "after.onnx"
    onnx.save(model, before)

    xquant("optimize", before, after)
    onnx.checker.check_model(after, full_check=True)
    optimized = onnx.load(after)
    assert [node.op_type for node in optimized.graph.node] == [left]
    assert optimized.opset_import == model.opset_import
    x = random.standard_normal((3, 4) if given == MATRIX else (3, 4, 4, 4)).astype("f")
    expected = run(before, x)
    np.testing.assert_allclose(run(after, x), expected, atol=1e-5 * abs(expected).max())
