"""`xquant quantize` with its defaults: accuracy against float and against ONNX Runtime's quantizer, and its exports."""

import functools

import models
import numpy as np
import onnx
import onnxruntime
import pytest
from default_runtimes import compute_sqnr, run_with_defaults
from onnxruntime import quantization
from program import xquant, xquant_within

# The larger models are calibrated on fewer samples, the same for both quantizers.
CALIBRATION = {"fashion_lenet": 256, "fashion_mobilenet": 256, "resnet18_torchscript": 32, "minilm": 64}
FEW = 8


def arrays_in(path, count=None):
    arrays = dict(np.load(path)) if path.suffix == ".npz" else {"image": np.load(path, mmap_mode="r")}
    return {name: np.array(array[:count]) for name, array in arrays.items()}


def batches(arrays, size=1):
    count = len(next(iter(arrays.values())))
    return ({name: array[i : i + size] for name, array in arrays.items()} for i in range(0, count, size))


def in_onnxruntime(model, arrays, size=1):
    return run_with_defaults("onnxruntime", model, list(batches(arrays, size)))


def in_openvino(model, arrays):
    return run_with_defaults("openvino", model, list(batches(arrays)))


def list_fused_operators(model, directory):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(directory / "fused.onnx")
    onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return [node.op_type for node in onnx.load(directory / "fused.onnx").graph.node]


class Reader(quantization.CalibrationDataReader):
    def __init__(self, arrays):
        self.feeds = batches(arrays)

    def get_next(self):
        return next(self.feeds, None)


@pytest.fixture(scope="module")
def quantized(tmp_path_factory):
    """Gives the file that the program makes of a model with those options, and its report."""

    @functools.cache
    def make(name, *options):
        folder = tmp_path_factory.mktemp(name)
        data, out = folder / "data.npz", folder / "quantized.onnx"
        np.savez(data, **arrays_in(models.calibration(name), CALIBRATION.get(name, FEW)))
        report = xquant("quantize", models.model(name), out, "--input", data, "--threads", "1", *options)
        onnx.checker.check_model(out, full_check=True)
        assert {node.domain for node in onnx.load(out).graph.node} == {""}
        return out, report

    return make


@pytest.mark.parametrize("name", ["fashion_lenet", "fashion_mobilenet"])
def test_top1_falls_by_at_most_three_tenths_of_a_point(name, quantized):
    images, labels = models.data("fashion_test.npy"), models.data("fashion_test_labels.npy")
    out, _ = quantized(name)
    before, after = (
        np.sum(in_onnxruntime(model, arrays_in(images), 100).argmax(axis=1) == np.load(labels))
        for model in (models.model(name), out)
    )
    on_integers = xquant("eval", out, "--input", images, "--labels", labels, "--threads", "1")["top1_hits"]
    print(f"{name}: {before} hits in float, {after} as Q/DQ in ONNX Runtime, {on_integers} on our integer kernels")
    assert before > 9000
    assert min(after, on_integers) >= before - 30


@pytest.mark.parametrize("name", CALIBRATION)
def test_sqnr_is_at_least_that_of_onnxruntimes_quantizer(name, quantized, tmp_path):
    model = models.model(name)
    is_small = name.startswith("fashion")
    held_out = arrays_in(models.data("fashion_test.npy"), 1000) if is_small else arrays_in(models.samples(name))
    size = 100 if is_small else FEW
    wanted = in_onnxruntime(model, held_out, size)
    ours = compute_sqnr(wanted, in_onnxruntime(quantized(name)[0], held_out, size))

    prepared = tmp_path / "prepared.onnx"  # As its manual asks, this folds the batch norms first.
    quantization.quant_pre_process(model, prepared, skip_symbolic_shape=True)
    if name == "minilm":  # Scales for each channel need opset 13, which it would not raise the model to.
        onnx.save(onnx.version_converter.convert_version(onnx.load(prepared), 13), prepared)
    ways = {"as it comes": {}, "per channel": {"per_channel": True}}
    ways["per channel, 7 bits"] = {"per_channel": True, "reduce_range": True}
    if name == "minilm":
        ways["products alone"] = {"per_channel": True, "op_types_to_quantize": ["MatMul"]}
    for way, options in ways.items():
        reader = Reader(arrays_in(models.calibration(name), CALIBRATION[name]))
        quantization.quantize_static(prepared, tmp_path / "theirs.onnx", reader, **options)
        theirs = compute_sqnr(wanted, in_onnxruntime(tmp_path / "theirs.onnx", held_out, size))
        print(f"{name}: {ours:.1f} dB; ONNX Runtime's quantizer, {way}: {theirs:.1f} dB")
        assert ours >= theirs


def check_runtimes_agree(name, out):
    """Runtimes round a few values to different codes, so they agree with each other only better than with float."""
    arrays = arrays_in(models.samples(name), 2)
    wanted, found = in_onnxruntime(models.model(name), arrays), in_onnxruntime(out, arrays)
    assert compute_sqnr(found, in_openvino(out, arrays)) > compute_sqnr(wanted, found) - 3
    return compute_sqnr(wanted, found)


@pytest.mark.parametrize("name", models.MODELS)
def test_an_export_runs_in_onnxruntime_and_openvino(name, quantized, tmp_path):
    check_runtimes_agree(name, quantized(name)[0])
    out, report = quantized(name, "--min-sqnr", "-100")  # Without a floor, no layer is raised to float.
    check_runtimes_agree(name, out)
    operators = list_fused_operators(out, tmp_path)
    assert not {"Conv", "FusedConv", "Gemm", "FusedGemm"} & set(operators)
    if name == "minilm":
        assert operators.count("MatMul") + operators.count("FusedMatMul") == 12  # the attention's, around the mask
    else:
        assert report["left_in_float"] == []
    if name.startswith(("resnet18", "mobilenet_v2")):
        assert report["input_bytes"] >= 3.5 * report["output_bytes"]


@pytest.mark.parametrize(
    ("options", "least"),
    [
        (("--weights", "int4"), 15),
        (("--weights", "int4,group=2"), 15),
        (("--weights", "uint8,tensor"), 30),
        (("--activations", "int16"), 40),
        (("--activations", "int8,narrow,convention=paddle", "--observer", "moving-average"), 25),
        (("--observer", "percentile"), 30),
        (("--observer", "kl"), 15),
    ],
)
def test_other_schemes_and_observers_export_too(options, least, quantized):
    assert check_runtimes_agree("fashion_lenet", quantized("fashion_lenet", *options)[0]) > least


def test_a_short_last_group_runs_in_onnxruntime(quantized):
    """It is valid ONNX, which OpenVINO refuses."""
    arrays = arrays_in(models.samples("fashion_lenet"))
    out, _ = quantized("fashion_lenet", "--weights", "int4,group=32")
    assert compute_sqnr(in_onnxruntime(models.model("fashion_lenet"), arrays), in_onnxruntime(out, arrays)) > 15


def test_calibration_needs_less_memory_than_its_data(tmp_path):
    data = models.data("fashion_test.npy")
    words = ("quantize", models.model("fashion_lenet"), tmp_path / "out.onnx", "--input", data, "--threads", "1")
    assert xquant_within(data.stat().st_size // 2, *words)["samples"] == 10000
