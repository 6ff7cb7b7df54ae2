"""Models from PyTorch and from ONNX Runtime's quantizer are emitted, compiled here, and give what `run` gives."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import models
import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import QuantFormat, QuantType
from program import PROGRAM, xquant
from test_lowering import LAYERS, quantized, write_layers
from torch import nn
from torch.nn import functional

INCLUDE = Path(__file__).parents[2] / "include"
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]


def check_codes(net, report, sample, expected_outputs, arena):
    """net_run's codes of each output have one scale, so their argmax is that of the floats."""
    port = report["inputs"][0]
    limits = np.iinfo(port["dtype"])
    codes = np.clip(np.rint(sample / np.float32(port["scales"][0])) + port["zero_point"], limits.min, limits.max)
    buffers = [codes.astype(port["dtype"]), *(np.empty(port["shape"], port["dtype"]) for port in report["outputs"])]
    assert net.net_run(*(ctypes.c_void_p(buffer.ctypes.data) for buffer in buffers), arena) == 0
    for port, actual, expected in zip(report["outputs"], buffers[1:], expected_outputs, strict=True):
        (scale,) = port["scales"]
        assert np.allclose((actual.astype("f8") - port["zero_point"]) * scale, expected, 2**-22, 0.501 * scale)
        assert actual.argmax() == expected.argmax()


def check_firmware(model, data, folder, samples=4):
    """Gives the report."""
    inputs = np.array(np.load(data, mmap_mode="r")[:samples], dtype="f4")
    np.save(folder / "inputs.npy", inputs)
    report = xquant("emit", model, folder, "--self-test", "--input", folder / "inputs.npy")
    assert report["arena_bytes"] <= 1.15 * report["peak_bytes"]
    compiler = [os.environ.get("CXX", "c++"), "-std=c++20", "-O1", "-shared", "-fPIC", *WARNINGS, f"-I{INCLUDE}"]
    subprocess.run([*compiler, "-DXQUANT_NO_SIMD", *report["files"][1:], "-o", folder / "net.so"], check=True)
    net = ctypes.CDLL(str(folder / "net.so"))

    ran = xquant("run", model, "--input", folder / "inputs.npy", "--output", folder)
    wanted = [np.load(output["file"]) for output in ran["outputs"]]
    memory = np.full(report["arena_bytes"] + 64, 0xA5, "u1")
    arena = ctypes.c_void_p(memory.ctypes.data + -memory.ctypes.data % 16)
    assert net.net_self_test(arena) == 0
    for i, sample in enumerate(inputs):
        found = [np.empty(port["shape"], "f4") for port in report["outputs"]]
        net.net_run_float(*(ctypes.c_void_p(each.ctypes.data) for each in [sample, *found]), arena)
        assert [each.tobytes() for each in found] == [each[i].tobytes() for each in wanted]
        check_codes(net, report, sample, found, arena)
    assert (memory[-48:] == 0xA5).all()
    assert all(len(np.unique(each)) > 4 for each in wanted)
    return report


class Assorted(nn.Module):
    """A shuffle, a gate, mirrored padding, an enlargement and attention, with sizes that come from the batch."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.Hardswish())
        self.branch = nn.Conv2d(4, 4, 3, padding=1, groups=4, padding_mode="reflect")
        self.gate = nn.Conv2d(8, 8, 1)
        self.mask = nn.Conv2d(8, 2, 1)
        self.query = nn.Linear(8, 8)
        self.head = nn.Linear(72, 10)

    def forward(self, x):
        kept, changed = self.stem(x).split(4, dim=1)
        x = torch.cat([kept, self.branch(changed).relu()], 1)
        x = x.view(x.size(0), 2, 4, 6, 6).transpose(1, 2).reshape(x.size(0), 8, 6, 6)
        x = x + x * self.gate(x.mean((2, 3), keepdim=True)).sigmoid()
        mask = self.mask(functional.interpolate(x, scale_factor=2.0))
        tokens = functional.max_pool2d(x, 2).flatten(2).transpose(1, 2)
        x = (self.query(tokens) @ tokens.transpose(1, 2)).softmax(-1) @ tokens
        return self.head(x.view(x.size(0), -1)), mask


def exported(network, folder, dynamo):
    data = np.random.default_rng(0).normal(0.2, 1, (16, 3, 12, 12)).astype("f4")
    np.save(folder / "data.npy", data)
    batch = {"dynamic_shapes": [{0: "batch"}]} if dynamo else {"dynamic_axes": {"image": {0: "batch"}}}
    example = (torch.from_numpy(data[:2]),)
    torch.onnx.export(network.eval(), example, folder / "m.onnx", input_names=["image"], dynamo=dynamo, **batch)
    return folder / "m.onnx", folder / "data.npy"


@pytest.fixture(scope="module", params=["torchscript", "dynamo"])
def assorted(request, tmp_path_factory):
    torch.manual_seed(0)
    return exported(Assorted(), tmp_path_factory.mktemp(request.param), request.param == "dynamo")


@pytest.mark.parametrize("options", ["", "--activations int8 --weights int4 --quantized-outputs"])
def test_each_exporter_with_an_open_batch(assorted, options, tmp_path):
    model, data = assorted
    xquant("quantize", model, tmp_path / "q.onnx", "--input", data, *options.split())
    report = check_firmware(tmp_path / "q.onnx", data, tmp_path)
    assert [port["shape"] for port in report["outputs"]] == [[1, 10], [1, 2, 12, 12]]
    assert report["outputs"][0]["dtype"] == ("int8" if options else "int32")


@pytest.mark.parametrize(
    ("form", "activations", "weights"),
    [
        (QuantFormat.QOperator, QuantType.QUInt8, QuantType.QUInt8),
        (QuantFormat.QDQ, QuantType.QInt8, QuantType.QInt8),
        (QuantFormat.QDQ, QuantType.QUInt8, QuantType.QInt4),
    ],
    ids=["operators", "int8", "int4"],
)
def test_each_layer_from_onnx_runtime(form, activations, weights, tmp_path):
    data = tmp_path / "images.npy"
    np.save(data, np.random.default_rng(1).normal(0.3, 1, (6, 16, 6, 6)).astype("f4"))
    model = quantized(write_layers(tmp_path / "m.onnx"), data, tmp_path / "q.onnx", form, activations, weights)
    if form == QuantFormat.QOperator:  # It leaves a transposed convolution in float.
        kept = [word for name in LAYERS if name != "transposed" for word in ("--keep", name)]
        xquant("optimize", model, model, *kept)
    check_firmware(model, data, tmp_path)


@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator], ids=str)
def test_a_network_from_onnx_runtime(form, tmp_path):
    data = models.samples("fashion_lenet")
    check_firmware(quantized(models.model("fashion_lenet"), data, tmp_path / "q.onnx", form), data, tmp_path)


@pytest.mark.parametrize("target", ["portable", "firmware"])
def test_the_argmax_of_the_codes_is_the_demos_prediction(target, tmp_path):
    demo = INCLUDE.parent / "examples/demo"
    path = tmp_path / "q.onnx"
    xquant("quantize", demo / "mobilenet.onnx", path, "--input", demo / "calibration.npz", "--target", target)
    np.save(tmp_path / "images.npy", np.load(demo / "test.npz")["image"])
    check_firmware(path, tmp_path / "images.npy", tmp_path, samples=400)


def test_one_layer_in_int4(tmp_path):
    model, data = models.model("fashion_lenet"), models.samples("fashion_lenet")
    layers = xquant("quantize", model, tmp_path / "q.onnx", "--input", data)["layers"]
    largest = max(layers, key=lambda layer: layer["bytes"])["name"]
    before = xquant("emit", tmp_path / "q.onnx", tmp_path)["layers"]
    xquant("quantize", model, tmp_path / "q.onnx", "--input", data, "--override", f"{largest}=int4")
    for old, new in zip(before, check_firmware(tmp_path / "q.onnx", data, tmp_path)["layers"], strict=True):
        assert new["weight_bytes"] == pytest.approx(
            old["weight_bytes"] / (2 if old["name"] == largest else 1), rel=0.05
        )


def test_millions_of_weights_stay_within_the_limits_on_constant_expressions(tmp_path):
    """With 16-bit activations, only the weights themselves show that the sums fit."""
    name = "mobilenet_v2_dynamo"
    np.save(tmp_path / "few.npy", np.load(models.samples(name), mmap_mode="r")[:2])
    xquant(
        "quantize", models.model(name), tmp_path / "q.onnx", "--input", tmp_path / "few.npy", "--activations", "int16"
    )
    assert check_firmware(tmp_path / "q.onnx", tmp_path / "few.npy", tmp_path, samples=1)["weight_bytes"] > 3e6


def test_the_advice_for_a_float_tail_works(tmp_path):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(400, 10), nn.LogSoftmax(1))
    model, data = exported(network, tmp_path, dynamo=False)
    xquant("quantize", model, tmp_path / "q.onnx", "--input", data)
    refused = subprocess.run(
        [PROGRAM, "emit", tmp_path / "q.onnx", tmp_path], capture_output=True, text=True, check=False
    )
    assert refused.returncode == 1
    assert "(LogSoftmax) stays in float" in refused.stderr
    tensor = re.search('--keep "(.*)"', refused.stderr)[1]
    xquant("optimize", tmp_path / "q.onnx", tmp_path / "cut.onnx", "--keep", tensor)
    check_firmware(tmp_path / "cut.onnx", data, tmp_path)


@pytest.mark.parametrize("rounding", ["single", "double", "float"])
def test_a_lowered_model_keeps_its_rounding(rounding, tmp_path):
    """A quarter of each code shows all three ways with ties."""
    fields = {"input_scale": 0.25, "output_scale": 1.0, "rounding": rounding}
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "one", "zero"], ["codes"]),
        helper.make_node("IntegerRescale", ["codes"], ["quarters"], domain="xquant", **fields),
        helper.make_node("DequantizeLinear", ["quarters", "one", "zero"], ["y"]),
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 32]) for name in "xy")
    constants = [numpy_helper.from_array(np.float32(1), "one"), numpy_helper.from_array(np.int8(0), "zero")]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("xquant", 1)]
    graph = helper.make_graph(nodes, "lowered", [x], [y], constants)
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), tmp_path / "m.onnx")
    np.save(tmp_path / "x.npy", np.arange(-16, 16, dtype="f4")[None])
    check_firmware(tmp_path / "m.onnx", tmp_path / "x.npy", tmp_path)
