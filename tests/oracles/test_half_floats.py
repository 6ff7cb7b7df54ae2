"""xq::f16 and xq::bf16 convert as NumPy's float16 and ml_dtypes' bfloat16 do."""

import ml_dtypes
import numpy as np
import pytest
import samples
from bridge import bridges
from numpy.testing import assert_array_equal
from schemes import Format, Granularity, Params, Scheme

pytestmark = [
    pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16]),
    pytest.mark.parametrize("xq", bridges(), ids=str),
    pytest.mark.filterwarnings("ignore:(overflow|invalid value) encountered"),
]


def assert_same_floats(actual, expected):
    """Bit for bit, but any NaN serves for another."""
    numbers = ~np.isnan(expected)
    bits = f"u{expected.itemsize}"
    assert_array_equal(np.isnan(actual), ~numbers)
    assert_array_equal(actual.view(bits)[numbers], expected.view(bits)[numbers])


def hard_and_random_floats(half):
    any_bits = samples.generator("floats").integers(0, 1 << 32, 1_000_000, np.uint32)
    return np.concatenate([samples.around_half_floats(half), any_bits.view(np.float32)])


def test_every_value_widens(xq, half):
    x = np.arange(1 << 16, dtype=np.uint16).view(half)
    assert_same_floats(xq.convert(x, np.float32), x.astype(np.float32))


def test_floats_narrow(xq, half):
    x = hard_and_random_floats(half)
    assert_same_floats(xq.convert(x, half), x.astype(half))


def test_floats_narrow_in_the_vector_loops(xq, half):
    """With a scale for each element and codes of +-1, dequantize only converts. It saturates, by design."""
    x = hard_and_random_floats(half)
    x = x[np.isfinite(x) & (x != 0)]
    scheme = Scheme(Format(8, signed=True), Granularity("channel", 0), asymmetric=False)
    params = Params(np.abs(x), np.zeros(x.shape, np.int32))
    largest = np.float32(ml_dtypes.finfo(half).max)
    expected = np.clip(x, -largest, largest).astype(half)
    assert_same_floats(xq.dequantize(scheme, np.sign(x).astype(np.int8), params, half), expected)
