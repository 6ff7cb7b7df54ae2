"""Under convention=tflite, xquant's parameters, codes and values equal those of LiteRT's reference kernels."""

import checks
import litert_oracle as oracle
import numpy as np
import pytest
import samples
from ai_edge_litert.interpreter import OpResolverType
from numpy.testing import assert_array_equal
from schemes import Format, Granularity, Narrow, Params, Scheme

TENSOR = Granularity("tensor")
ROWS = Granularity("channel", 0)
GRANULARITIES = [TENSOR, ROWS, Granularity("channel", 1), Granularity("channel", -1)]


def tflite(codes, granularity, asymmetric=True):
    return Scheme(codes, granularity, asymmetric, convention="tflite")


GIVEN = [tflite(Format(8, signed), granularity) for signed in (True, False) for granularity in GRANULARITIES]
CHOSEN = [
    *(tflite(Format(8, True), granularity) for granularity in GRANULARITIES),
    *(tflite(Narrow(8, True), granularity, asymmetric=False) for granularity in GRANULARITIES),
]


@pytest.mark.parametrize("scheme", [*GIVEN, tflite(Format(16, True), TENSOR, asymmetric=False)], ids=str)
def test_given_params(scheme):
    checks.given_params(oracle, scheme)


@pytest.mark.parametrize("scheme", CHOSEN, ids=str)
def test_compressed_bytes(scheme):
    checks.compressed_bytes(oracle, scheme)


@pytest.mark.parametrize("scheme", [s for s in CHOSEN if s.granularity == ROWS], ids=str)
def test_the_rule_for_scale_and_zero_point(scheme):
    x = samples.ranges(scheme.format, 1_000_000)
    x = samples.with_exact_differences(x, axis=1) if scheme.asymmetric else x
    checks.chosen_params(scheme, x, oracle.choose_params(scheme, x))


@pytest.mark.parametrize("codes", [Format(8, True), Format(8, False), Format(16, True)], ids=str)
def test_the_rule_is_in_double_throughout(codes):
    """The package does not expose ChooseQuantizationParams itself, so these are its formulas."""
    x = samples.ranges(codes, 1_000_000)
    x = x[x.any(axis=1)]
    low, high = (end(ROWS.reduce(end, x), 0).astype(np.float64) for end in (np.minimum, np.maximum))
    scales = (high - low) / (codes.q_max - codes.q_min)
    from_low = abs(codes.q_min) + abs(low / scales) < abs(codes.q_max) + abs(high / scales)
    fraction, whole = np.modf(np.where(from_low, codes.q_min - low / scales, codes.q_max - high / scales))
    zero_points = whole + np.sign(fraction) * (abs(fraction) >= 0.5)
    checks.chosen_params(tflite(codes, ROWS), x, Params(scales.astype(np.float32), zero_points.astype(np.int32)))


def test_xnnpack_has_the_codes_of_convention_pytorch():
    scheme = Scheme(Format(8, True), TENSOR, convention="pytorch")
    for x, params in checks.given_samples(scheme):
        codes = oracle.quantize(scheme, x, params, OpResolverType.AUTO)
        for xq in checks.BRIDGES:
            assert_array_equal(xq.quantize(scheme, x, params), codes, str(xq))


def test_the_optimized_kernel_disagrees_with_itself():
    scheme, params = tflite(Format(8, True), TENSOR), Params(np.ones(1, np.float32), np.zeros(1, np.int32))
    codes = oracle.quantize(
        scheme, np.full(9, 2.5, np.float32), params, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )
    assert codes.tolist() == [2] * 8 + [3]
