"""FakeQuantize with four limits and its weight compression, beside OpenVINO's."""

import numpy as np
import openvino
import openvino_oracle as oracle
import pytest
from calibration_bridge import Levels, bridges
from numpy.testing import assert_array_equal
from openvino._offline_transformations import compress_quantize_weights_transformation
from samples import generator, nudged, rounded_to_bf16

BRIDGES = bridges()
SHAPE = (64, 48, 19, 19)
LIMIT_SHAPES = {
    "tensor": [()] * 4,
    "rows": [(64, 1, 1, 1)] * 4,
    "channels in": [(48, 1, 1), (48, 1, 1), (), ()],
    "crossed": [(19,), (19,), (48, 19, 1), (64, 1, 1, 19)],
}
EACH_ITS_OWN = [(64, 1, 1, 1), (19,), (48, 19, 1), (64, 1, 1, 19)]


def sample(levels, shapes, low=(-3, -0.1), high=(0.1, 3)):
    """Limits, and values at ties, beside them, rounded to bf16 and anywhere. A few lie outside the limits."""
    random = generator(levels, shapes, low)
    limits = [
        np.asarray(random.uniform(*ends, shape), np.float32)
        for ends, shape in zip([low, high] * 2, shapes, strict=True)
    ]
    step = (limits[1].astype(np.float64) - limits[0]) / (levels - 1)
    places = random.integers(-1 - levels // 16, levels + levels // 16, SHAPE)
    ties, anywhere = ((limits[0] + (places + part) * step).astype(np.float32) for part in (0.5, random.random(SHAPE)))
    kinds = [ties, nudged(ties, random.choice([-1, 1], SHAPE)), rounded_to_bf16(anywhere), anywhere]
    return np.nan_to_num(np.choose(random.integers(0, 4, SHAPE), kinds)), limits


def evaluated(levels, x, limits):
    y = openvino.Tensor(openvino.Type.f32, x.shape)
    assert oracle.model(x, limits[:2], limits[2:], levels).evaluate([y], [])
    return np.array(y.data)


def compressed(levels, w, limits):
    model = oracle.model(w, limits[:2], limits[2:], levels)
    compress_quantize_weights_transformation(model)
    inputs = {op.get_type_name(): op.input_values() for op in model.get_ordered_ops()}
    codes = inputs["Convert"][0].get_node()
    scales, zero_points = (
        inputs[op][1].get_node().get_data().copy() if op in inputs else None for op in ("Multiply", "Subtract")
    )
    values = np.reshape(codes.get_vector(), w.shape) if codes.get_element_type().bitwidth == 8 else unpacked(codes, w)
    return Levels(codes.get_element_type().get_type_name(), values, scales, zero_points)


def unpacked(nibbles, like):
    pairs = nibbles.get_data().view(np.uint8)
    codes = np.stack([pairs & 15, pairs >> 4], -1).reshape(like.shape).astype(np.int8)
    return (codes ^ 8) - 8 if nibbles.get_element_type().is_signed() else codes


@pytest.mark.parametrize("shapes", [*LIMIT_SHAPES.values(), EACH_ITS_OWN], ids=str)
@pytest.mark.parametrize("levels", [2, 5, 16, 255, 256, 65536, 1 << 32])
def test_fake_quantize(levels, shapes):
    x, limits = sample(levels, shapes)
    for given in (limits, [limits[1], limits[0], *limits[2:]], [limits[0], limits[0], *limits[2:]]):
        wanted = evaluated(levels, x, given)
        for xq in BRIDGES:
            assert_array_equal(xq.fake_levels(levels, x, given), wanted, str(xq))


def check_compression(levels, w, limits):
    theirs = compressed(levels, w, limits)
    for xq in BRIDGES:
        ours = xq.compress_levels(levels, w, limits)
        assert ours.element_type == theirs.element_type
        assert_array_equal(ours.scales, theirs.scales)
        assert_array_equal(ours.zero_points, theirs.zero_points)
        assert_array_equal(ours.codes, theirs.codes)
    return theirs


@pytest.mark.parametrize("low", [(-3, -0.1), (0, 0.05)], ids=["signed", "unsigned"])
@pytest.mark.parametrize("shapes", LIMIT_SHAPES)
@pytest.mark.parametrize("levels", [3, 5, 16, 17, 23, 122, 255, 256])
def test_compression(levels, shapes, low):
    check_compression(levels, *sample(levels, LIMIT_SHAPES[shapes], low))


def decoded(weights):
    return (weights.codes - (np.float32(0) if weights.zero_points is None else weights.zero_points)) * weights.scales


@pytest.mark.parametrize("levels", [3, 16, 17, 256])
def test_input_limits_of_two_shapes(levels):
    """OpenVINO's pass reads the upper limit as if it had the lower one's shape, so its FakeQuantize is the judge."""
    w, limits = sample(levels, EACH_ITS_OWN)
    wanted, allowed = evaluated(levels, w, limits), 4 * 2.0**-23 * np.maximum(-limits[2], limits[3])
    for xq in BRIDGES:
        assert np.all(np.abs(decoded(xq.compress_levels(levels, w, limits)) - wanted) <= allowed)


def with_zero_as_a_level(levels, below, least, most):
    """`below` levels lie under zero, and the weights between `least` and `most` steps."""
    random = generator(levels, below)
    step = random.uniform(0.001, 0.1, (64, 1, 1, 1))
    w = (random.uniform(least, most, SHAPE) * step).astype(np.float32)
    return w, [(steps * step).astype(np.float32) for steps in (-below, levels - 1 - below)] * 2


@pytest.mark.parametrize(
    ("levels", "below", "least", "most", "folds"),
    [
        (255, 127, -127, 127, True),
        (256, 128, -128, 127, True),
        (200, 90, -90, 109, True),
        (256, 100, -100, 127, True),
        (256, 100, -100, 128, False),
        (16, 3, 5, 7, True),
        (16, -2, 2, 15, True),
        (16, -2, 2, 16, False),
    ],
)
def test_whole_zero_points(levels, below, least, most, folds):
    assert (check_compression(levels, *with_zero_as_a_level(levels, below, least, most)).zero_points is None) == folds


def test_negative_four_bit_codes_fold_too():
    """OpenVINO keeps the zero points once a 4-bit code is negative, before or after, though the result would fit."""
    w, limits = with_zero_as_a_level(16, 3, -3, 7)
    theirs = compressed(16, w, limits)
    for xq in BRIDGES:
        ours = xq.compress_levels(16, w, limits)
        assert ours.zero_points is None
        assert_array_equal(ours.codes, theirs.codes - np.rint(theirs.zero_points))
        assert_array_equal(ours.scales, theirs.scales)


def test_four_bit_codes_never_wrap():
    """OpenVINO folds the zero points here, and stores the code 8 in an i4, where it is -8."""
    w, limits = with_zero_as_a_level(16, 3, 5, 8)
    assert compressed(16, w, limits).codes.min() == -8
    for xq in BRIDGES:
        ours = xq.compress_levels(16, w, limits)
        assert ours.zero_points is not None
        assert np.all(np.abs(decoded(ours) - evaluated(16, w, limits)) <= 4 * 2.0**-23 * limits[3])
