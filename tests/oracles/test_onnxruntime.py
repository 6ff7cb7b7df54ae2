"""xquant's codes, packed bytes and values equal ONNX Runtime's, bit for bit, on a million values a case."""

from collections import Counter
from dataclasses import replace

import checks
import ml_dtypes
import numpy as np
import onnxruntime_oracle as oracle
import pytest
import samples
from bridge import XquantError
from checks import BRIDGES, SHAPES, assert_same_bytes, assert_tells_rules_apart, count_departures
from numpy.testing import assert_array_equal
from schemes import Format, Granularity, Params, Scheme

GRANULARITIES = [
    Granularity("tensor"),
    *(Granularity("channel", axis) for axis in (0, 1, -1)),
    *(Granularity("group", axis, size) for axis, size in ((-1, 32), (-1, 48), (0, 16), (1, 7))),
    Granularity("block", size=32, rows=5),
]
ASYMMETRIC = [Scheme(codes, granularity) for codes in oracle.FORMATS for granularity in GRANULARITIES]
SYMMETRIC = [Scheme(s.format, s.granularity, asymmetric=False) for s in ASYMMETRIC if s.format.signed]


@pytest.mark.parametrize("scheme", ASYMMETRIC + SYMMETRIC, ids=str)
def test_given_params(scheme):
    checks.given_params(oracle, scheme)


@pytest.mark.parametrize("scheme", ASYMMETRIC + SYMMETRIC, ids=str)
def test_compressed_bytes(scheme):
    departures = Counter()
    for seed, shape in enumerate(SHAPES):
        x = samples.with_chosen_params(scheme, shape, seed)
        params = scheme.choose_params(x)
        codes = oracle.quantize(scheme, x, params)
        data = oracle.compress(scheme, x, params)
        values = oracle.dequantize(scheme, codes, params)
        departures.update(count_departures(scheme, x, params, codes))
        for xq in BRIDGES:
            assert_same_bytes(xq.compress(scheme, x), data, xq)
            assert_same_bytes(xq.decompress(scheme, data, shape), values, xq)
    assert_tells_rules_apart(departures)


@pytest.mark.parametrize("signed", [True, False])
@pytest.mark.parametrize("bits", [3, 5, 6, 7, *range(9, 16)])
def test_other_widths_are_the_16_bit_codes_clipped(bits, signed):
    scheme = Scheme(Format(bits, signed), Granularity("group", -1, 32))
    wide = replace(scheme, format=Format(16, signed))
    x, params = samples.with_given_params(scheme, (31, 33, 1031))
    codes = np.clip(oracle.quantize(wide, x, params), scheme.format.q_min, scheme.format.q_max)
    values = oracle.dequantize(wide, codes, params)
    assert_tells_rules_apart(count_departures(scheme, x, params, codes))
    for xq in BRIDGES:
        assert_array_equal(xq.quantize(scheme, x, params), codes, str(xq))
        assert_same_bytes(xq.fake_quantize(scheme, x, params), values, xq)


@pytest.mark.parametrize(
    ("word", "stored"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16), ("pow2", ml_dtypes.float8_e8m0fnu)]
)
@pytest.mark.parametrize("scheme", [s for s in SYMMETRIC if s.format.bits in (4, 8)], ids=str)
def test_codes_come_from_the_scale_as_it_is_stored(scheme, word, stored):
    x = samples.rounded_to_bf16(samples.generator(str(scheme)).normal(0, 1, (32, 33, 1031)).astype(np.float32))
    ideal = scheme.choose_params(x)
    code_bytes = x.size * scheme.format.bits // 8
    coarse = replace(scheme, options=(f"scale={word}",))
    for xq in BRIDGES:
        data = xq.compress(coarse, x)
        scales = np.frombuffer(data[code_bytes:], stored).astype(np.float32).reshape(ideal.scales.shape)
        assert np.all(np.abs(np.log2(scales / ideal.scales)) <= (1 if word == "pow2" else 0.02))
        params = Params(scales, ideal.zero_points)
        assert_same_bytes(data[:code_bytes], oracle.compress(scheme, x, params)[:code_bytes], xq)
        values = oracle.dequantize(scheme, oracle.quantize(scheme, x, params), params)
        assert_same_bytes(xq.decompress(coarse, data, x.shape), values, xq)


def test_dynamic_quantize_linear():
    """Here ONNX Runtime chooses the scale and the zero point too."""
    scheme = oracle.DYNAMIC_SCHEME
    departures = Counter()
    for seed in range(1000):
        x = samples.with_chosen_params(scheme, (1001 + seed % 64,), seed)
        x = [x, np.abs(x), -np.abs(x), np.clip(x, -x.max(), -x.min()), x * np.float32(0)][max(seed % 20 - 15, 0)]
        data = oracle.dynamic_quantize(x)
        if x.any():
            codes = np.frombuffer(data, np.uint8, x.size)
            departures.update(count_departures(scheme, x, scheme.choose_params(x), codes))
        for xq in BRIDGES:
            assert_same_bytes(xq.compress(scheme, x), data, f"{xq}, seed {seed}")
    assert_tells_rules_apart(departures)


@pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("scheme", [s for s in SYMMETRIC if s.format.bits in (4, 8)], ids=str)
def test_half_floats_are_quantized_as_their_float32_values(scheme, half):
    shape = (31, 33, 1031)
    x = samples.generator(str(scheme)).normal(0, 0.1, shape).astype(half)
    wide = x.astype(np.float32)
    params = scheme.choose_params(wide)
    codes = oracle.quantize(scheme, wide, params)
    data = oracle.compress(scheme, wide, params)
    values = oracle.dequantize(scheme, codes, params).astype(half).tobytes()
    for xq in BRIDGES:
        assert_array_equal(xq.quantize(scheme, x, params), codes, str(xq))
        assert_same_bytes(xq.compress(scheme, x), data, xq)
        assert_same_bytes(xq.fake_quantize(scheme, x, params).tobytes(), values, xq)
        assert_same_bytes(xq.decompress(scheme, data, shape, half).tobytes(), values, xq)


@pytest.mark.parametrize("xq", BRIDGES, ids=str)
def test_a_refusal_crosses_the_bridge(xq):
    with pytest.raises(XquantError, match="NaN"):
        xq.compress(oracle.DYNAMIC_SCHEME, np.array([1, np.nan], np.float32))
