"""What `quantize` writes is as accurate as it reports, under the default optimizations of ONNX Runtime and OpenVINO."""

import platform

import models
import numpy as np
import onnx
import pytest
import task_models
from default_runtimes import RUNTIMES, compute_sqnr, run_on_host, run_with_defaults
from operator_patterns import PATTERNS, Pattern, make_model
from program import xquant


def quantize_pattern(name, directory, *options):
    """Returns the quantized model, its report, a feed and the float output."""
    pattern = PATTERNS[name]
    float_path, quantized_path, data_path = (directory / file for file in ("float.onnx", "int8.onnx", "x.npy"))
    onnx.save(make_model(pattern), float_path)
    feed = {"x": np.random.default_rng(1).uniform(-1, 1, (16, *pattern.sample_shape)).astype(np.float32)}
    np.save(data_path, feed["x"])
    report = xquant("quantize", float_path, quantized_path, "--input", data_path, *pattern.options, *options)
    onnx.checker.check_model(quantized_path, full_check=True)
    return quantized_path, report, feed, run_on_host("onnxruntime", float_path, [feed])


@pytest.mark.parametrize("name", PATTERNS)
def test_pattern_is_as_accurate_as_reported(name, tmp_path):
    path, report, feed, expected = quantize_pattern(name, tmp_path)
    reported = report["outputs"][0]["sqnr_db"]
    assert reported > 30
    assert report["raised"] == []
    for runtime in RUNTIMES:
        assert compute_sqnr(expected, run_with_defaults(runtime, path, [feed])) > reported - 0.5, runtime


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 saturates")
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_runtime_under_test_saturates_on_full_range_weights(runtime, tmp_path):
    path, report, feed, expected = quantize_pattern("conv", tmp_path, "--target", "firmware", "--activations", "uint8")
    assert report["outputs"][0]["sqnr_db"] > 30
    assert compute_sqnr(expected, run_with_defaults(runtime, path, [feed])) < 20


@pytest.mark.parametrize("name", ["conv", "residual", "gate", "concat", "softmax_last", "gemm", "attention"])
@pytest.mark.parametrize("target", ["portable", "firmware"])
def test_raised_precision_holds_where_it_runs(name, target, tmp_path):
    baseline = quantize_pattern(name, tmp_path, "--target", target)[1]["outputs"][0]["sqnr_db"]
    path, report, feed, expected = quantize_pattern(name, tmp_path, "--target", target, "--min-sqnr", str(baseline + 1))
    assert report["raised"]
    assert report["warnings"] == []
    if target == "firmware":
        xquant("emit", path, tmp_path / "firmware")
        xquant("run", path, "--input", tmp_path / "x.npy", "--output", tmp_path)
        assert compute_sqnr(expected, np.load(tmp_path / "output_0.npy")) > baseline + 1
        return
    for runtime in RUNTIMES:
        assert compute_sqnr(expected, run_with_defaults(runtime, path, [feed])) > baseline + 1, runtime


@pytest.mark.parametrize("name", [*(name for name in PATTERNS if "pointwise" in name), "gemm", "attention"])
@pytest.mark.parametrize("activations", ["int16", "uint16"])
def test_layers_with_float_inputs_are_as_accurate_as_reported(name, activations, tmp_path):
    path, report, feed, expected = quantize_pattern(name, tmp_path, "--activations", activations)
    for runtime in RUNTIMES:
        actual = run_with_defaults(runtime, path, [feed])
        assert compute_sqnr(expected, actual) > report["outputs"][0]["sqnr_db"] - 0.5, runtime
    xquant("compress", tmp_path / "float.onnx", path, "--scheme", "int8")
    for runtime in RUNTIMES:
        assert compute_sqnr(expected, run_with_defaults(runtime, path, [feed])) > 35, runtime


@pytest.mark.parametrize("body", ["a = MatMul(x, m_64_64) y = Relu(a)", "y = Gemm(x, m_64_64, b_64)"])
def test_a_raised_input_is_not_rounded_again(body, tmp_path):
    """Input channel 0 is 300 times as large as the others, and its weights are one 8-bit step."""
    model = make_model(Pattern((64,), body))
    weight = next(tensor for tensor in model.graph.initializer if tensor.name == "m_64_64")
    values = onnx.numpy_helper.to_array(weight).copy()
    values[0] = np.abs(values).max(axis=0) / 127
    weight.CopyFrom(onnx.numpy_helper.from_array(values, weight.name))
    onnx.save(model, tmp_path / "float.onnx")
    feed = {"x": np.random.default_rng(1).uniform(-1, 1, (64, 64)).astype(np.float32)}
    feed["x"][:, 0] *= 300
    np.save(tmp_path / "x.npy", feed["x"])
    report = xquant("quantize", tmp_path / "float.onnx", tmp_path / "int8.onnx", "--input", tmp_path / "x.npy")
    assert [tensor["name"] for tensor in report["raised"] if not tensor["is_weight"]] == ["x"]
    expected = run_on_host("onnxruntime", tmp_path / "float.onnx", [feed])
    for runtime in RUNTIMES:
        assert compute_sqnr(expected, run_with_defaults(runtime, tmp_path / "int8.onnx", [feed])) > 35, runtime


def quantize_task_model(name, directory, min_size_ratio):
    """Returns the quantized model, and held-out feeds."""
    path = directory / "int8.onnx"
    report = xquant("quantize", models.model(name), path, "--input", models.calibration(name))
    print(f"{name}: {report['outputs'][0]['sqnr_db']:.1f} dB reported, {len(report['raised'])} tensors raised")
    assert report["input_bytes"] > min_size_ratio * report["output_bytes"]
    return path, [dict(np.load(models.samples(name)))]


def test_distilbert_keeps_its_accuracy(tmp_path):
    path, feeds = quantize_task_model("distilbert_sst2", tmp_path, 3.9)
    _, labels = task_models.make_reviews(0, len(feeds[0]["input_ids"]))
    expected = run_on_host("onnxruntime", models.model("distilbert_sst2"), feeds)
    float_accuracy = np.mean(expected.argmax(1) == labels)
    assert float_accuracy > 0.9
    for runtime in RUNTIMES:
        actual = run_with_defaults(runtime, path, feeds)
        accuracy, sqnr = np.mean(actual.argmax(1) == labels), compute_sqnr(expected, actual)
        print(f"{runtime}: {accuracy:.1%} against {float_accuracy:.1%} in float, {sqnr:.1f} dB")
        assert accuracy >= float_accuracy - 0.01
        assert sqnr >= 20


@pytest.mark.parametrize(
    ("name", "min_size_ratio"), [("whisper_encoder", 2.5), ("minilm", 3.5), ("mel_front_end", 3.5)]
)
def test_held_out_data_reaches_the_floor(name, min_size_ratio, tmp_path):
    path, feeds = quantize_task_model(name, tmp_path, min_size_ratio)
    expected = run_on_host("onnxruntime", models.model(name), feeds)
    for runtime in RUNTIMES:
        actual = run_with_defaults(runtime, path, feeds)
        cosine = np.sum(expected * actual) / np.linalg.norm(expected) / np.linalg.norm(actual)
        print(f"{runtime}: cosine {cosine:.4f}, {compute_sqnr(expected, actual):.1f} dB")
        assert compute_sqnr(expected, actual) >= 20
