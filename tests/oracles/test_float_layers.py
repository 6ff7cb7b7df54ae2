"""Convolutions and pools with seeded windows, against ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from program import xquant


def window(rng, op, axes):
    taps = rng.integers(1, 6 if axes < 3 else 4, axes)
    fields = {"kernel_shape": taps.tolist(), "strides": rng.integers(1, 4, axes).tolist()}
    padding = rng.choice(["NOTSET", "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
    if padding != "NOTSET":
        # A stride longer than its window would need negative padding, on which runtimes differ.
        return fields | {"auto_pad": str(padding), "strides": np.minimum(fields["strides"], taps).tolist()}
    fields["pads"] = rng.integers(0, np.tile(taps, 2)).tolist()
    fields["dilations"] = rng.integers(1, 3, axes).tolist()
    if op == "ConvTranspose":
        fields["output_padding"] = rng.integers(0, fields["strides"]).tolist()
    elif op != "Conv":
        fields["ceil_mode"] = int(rng.integers(2))
    return fields


def layer(rng, op, index, channels, axes):
    """A node that reads x, and its constants."""
    fields = window(rng, op, axes)
    constants = {}
    if op.startswith("Conv"):
        group = fields["group"] = int(rng.choice([1, 3, channels]))
        filters = int(rng.choice([1, 2, 9, 70 if group == 1 else 17]))
        first = [group * filters, channels // group] if op == "Conv" else [channels, filters]
        constants[f"w{index}"] = rng.standard_normal(first + fields["kernel_shape"], np.float32)
        constants[f"b{index}"] = rng.standard_normal(group * filters, np.float32)
    elif op == "AveragePool" and "pads" in fields and rng.integers(2):
        # ONNX Runtime miscounts the padding unless it is the same on every side.
        fields |= {"count_include_pad": 1, "pads": [min(fields["kernel_shape"]) // 2] * 2 * axes}
    results = [f"y{index}"]
    if op == "MaxPool" and index % 2:
        results.append(f"places{index}")
        fields["storage_order"] = int(rng.integers(2))
    return helper.make_node(op, ["x", *constants], results, **fields), constants


@pytest.mark.parametrize("image", [[75], [19, 35], [9, 10, 11]], ids=len)
@pytest.mark.parametrize("op", ["Conv", "ConvTranspose", "MaxPool", "AveragePool"])
def test_windows(op, image, tmp_path):
    rng = np.random.default_rng(len(image))
    x = rng.standard_normal([2, 6, *image], np.float32)
    layers = [layer(rng, op, index, x.shape[1], len(image)) for index in range(40 if len(image) < 3 else 12)]
    makers = [(name, node) for node, _ in layers for name in node.output]
    graph = helper.make_graph(
        [node for node, _ in layers],
        op,
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, x.shape)],
        [helper.make_empty_tensor_value_info(name) for name, _ in makers],
        [numpy_helper.from_array(values, name) for _, constants in layers for name, values in constants.items()],
    )
    path = tmp_path / "layers.onnx"
    onnx.save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)]), path)
    np.save(tmp_path / "x.npy", x)
    xquant("run", path, "--input", tmp_path / "x.npy", "--output", tmp_path / "out")

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    for index, wanted in enumerate(onnxruntime.InferenceSession(path, options).run(None, {"x": x})):
        found = np.load(tmp_path / "out" / f"output_{index}.npy")
        allowed = 1e-5 * np.abs(wanted).max() if wanted.dtype == np.float32 else 0
        np.testing.assert_allclose(found, wanted, rtol=0, atol=allowed, err_msg=str(makers[index][1]), strict=True)
