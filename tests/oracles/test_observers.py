"""The observers beside Paddle's operators, NumPy's percentile, and PyTorch's and ONNX Runtime's calibrators."""

import torch  # With Paddle loaded first, their OpenMP runtimes deadlock at exit.

# isort: split
import numpy as np
import paddle
import pytest
from calibration_bridge import bridges
from numpy.testing import assert_array_equal
from onnxruntime.quantization.calibrate import HistogramCollector
from samples import generator
from torch.ao.quantization import HistogramObserver, MinMaxObserver

BRIDGES = bridges()
PADDLE = "int8,tensor,convention=paddle"
DISTRIBUTIONS = {
    "normal": lambda random, shape: random.normal(0, 1, shape),
    "shifted": lambda random, shape: random.normal(3, 2, shape),
    "laplace": lambda random, shape: random.laplace(0, 0.01, shape),
    "student": lambda random, shape: random.standard_t(5, shape),
    "relu": lambda random, shape: np.maximum(random.laplace(0, 30, shape), 0),
    "silu": lambda random, shape: (x := random.normal(0, 2, shape)) / (1 + np.exp(-x)),
    "uniform": lambda random, shape: random.uniform(-1, 3, shape),
}


def activations(name):
    return DISTRIBUTIONS[name](generator(name), (16, 1 << 16)).astype(np.float32)


def drifting(size):
    """Peaks that rise and fall around `size`, and some that come twice."""
    random = generator(size)
    batches = random.normal(0, size, (2000, 8)) * np.exp(np.sin(np.arange(2000) / 40))[:, None]
    return batches[np.sort(random.integers(0, 2000, 2000))].astype(np.float32)


def paddle_windowed(window, batches):
    """The window is an output that must persist, which only a static graph allows."""
    paddle.enable_static()
    try:
        with paddle.pir_utils.OldIrGuard():
            program, scope, place = paddle.static.Program(), paddle.static.Scope(), paddle.CPUPlace()
            block = program.global_block()
            for name in ("x", "codes"):
                block.create_var(name=name, dtype="float32", shape=[-1])
            block.create_var(name="step", dtype="int64", shape=[1])
            for name, start in (("threshold", np.float32([0.001])), ("window", np.zeros(window, np.float32))):
                block.create_var(name=name, dtype="float32", shape=start.shape, persistable=True)
                scope.var(name).get_tensor().set(start, place)
            block.append_op(
                type="fake_quantize_range_abs_max",
                inputs={"X": "x", "InScale": "threshold", "Iter": "step"},
                outputs={"Out": "codes", "OutScale": "threshold", "OutScales": "window"},
                attrs={"window_size": window, "bit_length": 8, "is_test": False, "round_type": 1},
            )
            executor = paddle.static.Executor(place)
            feeds = ({"x": x, "step": np.int64([step])} for step, x in enumerate(batches, 1))
            return [executor.run(program, feed, ["threshold"], scope=scope)[0].item() for feed in feeds]
    finally:
        paddle.disable_static()


def paddle_moving_average(rate, batches):
    threshold, state, accum = (paddle.to_tensor(np.float32([start])) for start in (0.001, 1, 1))
    for x in batches:
        _, threshold, state, accum = paddle._C_ops.fake_quantize_moving_average_abs_max(
            paddle.to_tensor(x), threshold, accum, state, rate, 8, False, 1
        )
        yield threshold.item()


@pytest.mark.parametrize("size", [1, 1e-4, 1e6])
@pytest.mark.parametrize("window", [1, 2, 37, 10000])
def test_windowed_thresholds_equal_paddles(window, size):
    batches = drifting(size)
    wanted = paddle_windowed(window, batches)
    for xq in BRIDGES:
        assert_array_equal(xq.ranges(f"windowed={window}", PADDLE, batches, len(batches))[:, 1], wanted, str(xq))


@pytest.mark.parametrize("size", [1, 1e-4, 1e6])
@pytest.mark.parametrize("rate", [0, 0.5, 0.9, 0.999, 1])
def test_moving_averages_equal_paddles(rate, size):
    batches = drifting(size)
    wanted = list(paddle_moving_average(rate, batches))
    for xq in BRIDGES:
        assert_array_equal(xq.ranges(f"moving-average={rate}", PADDLE, batches, len(batches))[:, 1], wanted, str(xq))


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_min_max_equals_pytorchs(name):
    batches, theirs = activations(name), MinMaxObserver()
    for x in batches:
        theirs(torch.from_numpy(x))
    for xq in BRIDGES:
        assert list(xq.ranges("minmax", "uint8,tensor", batches)[0]) == [theirs.min_val.item(), theirs.max_val.item()]


@pytest.mark.parametrize("size", [1, 2, 10, 1000, 1 << 20])
@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_percentiles_are_within_a_bin_of_numpys(name, size):
    x = activations(name).ravel()[:size]
    percents = np.array([0, 0.001, 0.1, 1, 25, 50, 75, 99, 99.9, 99.999, 100])
    for xq in BRIDGES:
        found, width = xq.percentiles(x, percents)
        assert width <= max((max(x.max(), 0) - min(x.min(), 0)) / 2047, 2.0**-126)
        assert np.abs(found - np.percentile(x.astype(np.float64), percents)).max() <= width
        threshold = np.abs(xq.ranges("percentile=99.5", "int8,tensor", x[None])).max()
        assert abs(threshold - np.percentile(np.abs(x), 99.5)) <= width


def torch_error(x, observer):
    scale, zero_point = observer.calculate_qparams()
    x = torch.from_numpy(x)
    y = torch.fake_quantize_per_tensor_affine(
        x, scale.item(), zero_point.item(), observer.quant_min, observer.quant_max
    )
    return (x - y).double().square().mean().item()


def error_of_range(x, ends, **settings):
    observer = MinMaxObserver(**settings)
    observer(torch.tensor([float(end) for end in ends]))
    return torch_error(x, observer)


def torch_settings(bits, symmetric):
    if not symmetric:
        return {"dtype": torch.quint8, "quant_min": 0, "quant_max": (1 << bits) - 1}
    half = 1 << (bits - 1)
    return {"dtype": torch.qint8, "qscheme": torch.per_tensor_symmetric, "quant_min": -half, "quant_max": half - 1}


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("bits", [8, 4])
@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_the_mse_range_loses_no_more_than_pytorchs(name, bits, symmetric):
    batches, settings = activations(name), torch_settings(bits, symmetric)
    theirs = HistogramObserver(**settings)
    for x in batches:
        theirs(torch.from_numpy(x))
    scheme = f"{'' if symmetric else 'u'}int{bits},tensor,convention=pytorch"
    ends = [xq.ranges("mse", scheme, batches)[0] for xq in BRIDGES]
    assert_array_equal(ends[0], ends[-1])
    ratio = error_of_range(batches, ends[0], **settings) / torch_error(batches, theirs)
    print(f"{name} {scheme}: {ratio:.3f} of PyTorch's squared error")
    assert ratio <= 1.01  # both search a histogram, not the values


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_the_kl_range_loses_no_more_than_onnxruntimes(name):
    """With 2048 bins for 255 codes. Its default, 128 for 128, leaves it nothing to choose."""
    batches, settings = activations(name), torch_settings(8, symmetric=True)
    collector = HistogramCollector("entropy", True, 2048, 255, 99.999, "same")
    for x in batches:
        collector.collect({"x": [x]})
    theirs = collector.compute_collection_result()["x"][:2]
    ends = [xq.ranges("kl", "int8,tensor,convention=pytorch", batches)[0] for xq in BRIDGES]
    assert_array_equal(ends[0], ends[-1])
    ratio = error_of_range(batches, ends[0], **settings) / error_of_range(batches, theirs, **settings)
    print(f"{name}: {ratio:.3f} of ONNX Runtime's squared error; {ends[0]} beside {np.array(theirs)}")
    assert ratio <= 1.25  # one decibel: neither aims at this measure
