"""FP8, FP6, FP4, E8M0 and MX blocks equal ml_dtypes', and FP8 equals ONNX Runtime's too."""

import checks
import ml_dtypes
import ml_dtypes_oracle as oracle
import numpy as np
import onnxruntime_oracle
import pytest
import samples
from numpy.testing import assert_array_equal
from schemes import Format, Granularity, Params, Scheme

TENSOR = Granularity("tensor")
GRANULARITIES = [TENSOR, Granularity("channel", 0), Granularity("channel", -1), Granularity("group", -1, 32)]
SCHEMES = [
    Scheme(floats, granularity, asymmetric=False, options=options)
    for floats in oracle.FORMATS
    for options in ([(), ("non_saturating",)] if floats.bits == 8 else [()])
    for granularity in GRANULARITIES
]
FP8 = [scheme for scheme in SCHEMES if scheme.format.bits == 8]
ONE = Params(np.ones(1, np.float32), np.zeros(1, np.int32))


@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
def test_given_scales(scheme):
    checks.given_params(oracle, scheme)


@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
def test_compressed_bytes(scheme):
    checks.compressed_bytes(oracle, scheme)


@pytest.mark.parametrize("scheme", [s for s in SCHEMES if s.granularity == TENSOR], ids=str)
def test_a_scale_of_one_is_a_cast(scheme):
    any_bits = samples.generator("floats").integers(0, 1 << 32, 1_000_000, np.uint32).view(np.float32)
    x = np.concatenate([samples.around_half_floats(ml_dtypes.bfloat16), any_bits[~np.isnan(any_bits)]])
    every_code = np.arange(1 << scheme.format.bits, dtype=np.uint8)
    for xq in checks.BRIDGES:
        assert_array_equal(xq.quantize(scheme, x, ONE), oracle.cast(scheme, x), str(xq))
        assert_array_equal(xq.dequantize(scheme, every_code, ONE), oracle.dequantize(scheme, every_code, ONE), str(xq))


@pytest.mark.parametrize("scheme", [s for s in FP8 if s.granularity == TENSOR], ids=str)
def test_nan_is_all_ones_as_in_onnxruntime(scheme):
    x = np.array([np.nan, -np.nan] * 40, np.float32)
    assert onnxruntime_oracle.quantize(scheme, x, ONE).tolist() == [0x7F, 0xFF] * 40
    for xq in checks.BRIDGES:
        assert xq.quantize(scheme, x, ONE).tolist() == [0x7F, 0xFF] * 40


@pytest.mark.parametrize("scheme", [s for s in FP8 if not s.options], ids=str)
def test_quantize_linear(scheme):
    checks.given_params(onnxruntime_oracle, scheme)
    checks.compressed_bytes(onnxruntime_oracle, scheme)


@pytest.mark.parametrize("scheme", [s for s in FP8 if s.options and s.granularity == TENSOR], ids=str)
def test_onnxruntime_departs_from_its_standard_on_one_interval_without_saturation(scheme):
    x = samples.around_half_floats(ml_dtypes.bfloat16)
    first, last = {oracle.E4M3: (480, 496), oracle.E5M2: (61440, 65536)}[scheme.format]
    for xq in checks.BRIDGES:
        differs = xq.quantize(scheme, x, ONE) != onnxruntime_oracle.quantize(scheme, x, ONE)
        assert_array_equal(differs, (first <= np.abs(x)) & (np.abs(x) < last), str(xq))


@pytest.mark.parametrize("elements", oracle.MX_ELEMENTS, ids=str)
@pytest.mark.parametrize("shape", [(1024, 1024), (7, 141, 1031)], ids=str)
def test_mx_blocks(elements, shape):
    x = samples.microscaled(elements, shape)
    data, values = oracle.microscale(elements, x)
    for xq in checks.BRIDGES:
        checks.assert_same_bytes(xq.compress(f"mx{elements}", x), data, xq)
        checks.assert_same_bytes(xq.decompress(f"mx{elements}", data, shape), values, xq)


def test_a_power_of_two_scale_is_the_next_e8m0_up():
    """With one value to a group and codes up to 1, the ideal scale is that value."""
    scheme = Scheme(Format(2, True), Granularity("group", -1, 1), asymmetric=False, options=("scale=pow2",))
    x = samples.around_half_floats(ml_dtypes.bfloat16)
    x = x[(x >= 2.0**-126) & (x <= 2.0**126)]
    stored = np.exp2(np.ceil(np.log2(x.astype(np.float64)))).astype(ml_dtypes.float8_e8m0fnu)
    for xq in checks.BRIDGES:
        checks.assert_same_bytes(xq.compress(scheme, x)[-x.size :], stored, xq)
