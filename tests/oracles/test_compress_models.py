"""ONNX Runtime runs what `xquant compress` makes of a model, and decodes the weights as the program does."""

import models
import numpy as np
import onnx
import onnxruntime
import openvino
import pytest
import torch
from onnx import numpy_helper
from program import xquant
from test_model_graphs import ours, reference
from transformers import AutoModelForCTC


def run_default_session(path, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options).run(None, inputs)[0]


def sqnr(expected, found):
    return 10 * np.log10(np.square(expected).sum() / np.square(found - expected).sum())


@pytest.mark.parametrize(
    ("name", "scheme", "least_shrink", "least_sqnr"),
    [
        ("resnet18_dynamo", "int8", 3.9, 25),
        ("resnet18_torchscript", "int4,group=32,scale=f16", 6.9, 6),
        ("minilm", "uint4,group=32", 6, 8),
        ("fashion_mobilenet", "fp8_e4m3", 2.5, 15),
        ("fashion_lenet", "int6,block=16x16", 2.5, 20),
        ("fashion_lenet", "uint12,tensor", 1.9, 45),
    ],
)
def test_a_compressed_model_runs_in_onnx_runtime(name, scheme, least_shrink, least_sqnr, tmp_path):
    model, data, small = models.model(name), models.samples(name), tmp_path / "small.onnx"
    report = xquant("compress", model, small, "--scheme", scheme, "--pure")
    onnx.checker.check_model(small, full_check=True)
    assert {node.domain for node in onnx.load(small).graph.node} == {""}
    shrink = report["total"]["input_bytes"] / small.stat().st_size

    expected, found = reference(model, data), reference(small, data)
    print(f"{name}, {scheme}: {shrink:.2f}x, {sqnr(expected, found):.1f} dB")
    assert shrink >= least_shrink
    assert least_sqnr <= sqnr(expected, found) < 100
    assert abs(ours(small, data, tmp_path) - found).max() <= 1e-4 * abs(found).max()


def test_int8_minilm_is_the_model_with_weights_that_numpy_rounded(tmp_path):
    model, data, small = models.model("minilm"), models.samples("minilm"), tmp_path / "small.onnx"
    report = xquant("compress", model, small, "--scheme", "int8")
    onnx.checker.check_model(small, full_check=True)
    assert report["total"]["input_bytes"] >= 3.8 * small.stat().st_size

    rounded = onnx.load(model)
    summed_axes = {node.input[1]: 0 for node in rounded.graph.node if node.op_type == "MatMul"}
    summed_axes |= {node.input[0]: 1 for node in rounded.graph.node if node.op_type == "Gather"}
    weights = [each for each in rounded.graph.initializer if each.name in summed_axes]
    assert len(weights) == report["total"]["compressed_tensors"]
    for each in weights:
        w = numpy_helper.to_array(each)
        scale = np.maximum(abs(w).max(summed_axes[each.name], keepdims=True) / np.float32(127), np.float32(1e-30))
        each.CopyFrom(numpy_helper.from_array(np.rint(w / scale) * scale, each.name))
    onnx.save(rounded, tmp_path / "rounded.onnx")

    expected = reference(tmp_path / "rounded.onnx", data)
    assert abs(reference(model, data) - expected).max() > 1e-2 * abs(expected).max()
    for found in (reference(small, data), ours(small, data, tmp_path)):
        assert abs(found - expected).max() <= 1e-4 * abs(expected).max()


FLOATS, TOKENS = "float[2,8,64]", "int64[2,8]"
# The input's type, the nodes, and the shape of each weight.
WEIGHT_PATTERNS = {
    "tied table": (TOKENS, "e = Gather(w, x) t = Transpose(w) y = MatMul(e, t)", {"w": (96, 64)}),
    "tied hidden layer": (
        FLOATS,
        "a = MatMul(x, w) t = Transpose(w) b = MatMul(a, t) y = MatMul(b, v)",
        {"w": (64, 96), "v": (64, 32)},
    ),
    "shared square weight": (
        FLOATS,
        "t = Transpose(w) a = MatMul(x, t) b = MatMul(a, w) y = MatMul(b, v)",
        {"w": (64, 64), "v": (64, 32)},
    ),
    "shared through reshape": (
        FLOATS,
        "s = Constant<value_ints=[64,64]>() r = Reshape(w, s) a = MatMul(x, r) y = MatMul(a, w)",
        {"w": (1, 64, 64)},
    ),
    "after unknown operator": (
        FLOATS,
        "a = MatMul(x, w) h = Celu(a) y = MatMul(h, v)",
        {"w": (64, 64), "v": (64, 64)},
    ),
    "left operand": (FLOATS, "t = Transpose<perm=[0,2,1]>(x) y = MatMul(w, t)", {"w": (96, 64)}),
    "batched weight": (FLOATS, "y = MatMul(x, w)", {"w": (2, 64, 96)}),
    "lstm": (FLOATS, "states, y = LSTM<hidden_size=32>(x, w, r)", {"w": (1, 128, 64), "r": (1, 128, 32)}),
    "subgraph": (
        FLOATS,
        "m = ReduceSum<keepdims=0>(x) c = Equal(m, m) y = If<then_branch = a () => (float[2,8,64] p) "
        "{ p = MatMul(x, w) }, else_branch = b () => (float[2,8,64] q) { q = MatMul(x, v) }>(c)",
        {"w": (64, 64), "v": (64, 64)},
    ),
}


@pytest.mark.parametrize(
    ("scheme", "min_sqnr"),
    [
        ("int8", 33),
        ("uint8", 33),
        ("int8,group=32", 33),
        ("int4", 12),
        ("int4,group=32,scale=f16", 13),
        ("uint4,group=32", 13),
    ],
)
@pytest.mark.parametrize("pattern", WEIGHT_PATTERNS)
def test_every_weight_is_stored_once_and_runs_in_the_default_session(pattern, scheme, min_sqnr, tmp_path):
    input_type, nodes, shapes = WEIGHT_PATTERNS[pattern]
    header = '<ir_version: 8, opset_import: ["": 17]>'
    model = onnx.parser.parse_model(f"{header} g ({input_type} x) => (float[?,?,?] y) {{ {nodes} }}")
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        model.graph.initializer.append(numpy_helper.from_array(random.normal(0, 0.125, shape).astype("f"), name))
    source, small = tmp_path / "source.onnx", tmp_path / "small.onnx"
    onnx.save(model, source)

    report = xquant("compress", source, small, "--scheme", scheme)
    onnx.checker.check_model(small, full_check=True)
    assert report["total"]["compressed_tensors"] == report["total"]["tensors"] == len(shapes)
    assert small.stat().st_size < 0.33 * source.stat().st_size
    x = random.integers(0, 96, (2, 8)) if input_type == TOKENS else random.normal(size=(2, 8, 64)).astype("f")
    assert sqnr(run_default_session(source, {"x": x}), run_default_session(small, {"x": x})) > min_sqnr


def test_a_raised_table_with_groups_runs_in_openvino_at_any_batch_size(tmp_path):
    header = '<ir_version: 8, opset_import: ["": 17]>'
    model = onnx.parser.parse_model(f"{header} g (int64[n] x) => (float[n,80] y) {{ y = Gather(w, x) }}")
    table = np.random.default_rng(0).normal(size=(96, 80)).astype("f")
    model.graph.initializer.append(numpy_helper.from_array(table, "w"))
    path, indices = tmp_path / "model.onnx", np.array([5, 95, 0])
    onnx.save(model, path)
    xquant("compress", path, path, "--scheme", "int4,group=32")
    compiled = openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    assert sqnr(table[indices], compiled({"x": indices})[0]) > 42


def export_wav2vec2(path):
    """Without constant folding, the weights stay behind Transpose nodes and a weight normalization."""
    network = AutoModelForCTC.from_pretrained("facebook/wav2vec2-base-960h").eval()
    options = {"dynamo": False, "opset_version": 17, "do_constant_folding": False}
    torch.onnx.export(
        network,
        (torch.zeros(1, 16000),),
        path,
        input_names=["audio"],
        dynamic_axes={"audio": {1: "samples"}},
        **options,
    )


def test_wav2vec2_is_compressed_whole(tmp_path):
    model, small = models.made(models.FOLDER / "wav2vec2_unfolded.onnx", export_wav2vec2), tmp_path / "small.onnx"
    total = xquant("compress", model, small, "--scheme", "int8")["total"]
    assert total["compressed_tensors"] == total["tensors"] == 82
    assert total["elements"] > 94e6
    assert total["output_bytes"] < 0.26 * total["input_bytes"]
    times = np.arange(32000, dtype=np.float32)[None] / 16000
    audio = {"audio": np.sin(2 * np.pi * 140 * times * (1 + times)) ** 9 * np.sin(9 * times) * 3}
    actual = sqnr(run_default_session(model, audio), run_default_session(small, audio))
    print(f"wav2vec2, int8: {total['input_bytes']} to {total['output_bytes']} bytes, {actual:.1f} dB")
    assert actual > 25
