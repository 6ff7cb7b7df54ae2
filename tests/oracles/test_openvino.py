"""Under convention=openvino, xquant's codes and values equal those of FakeQuantize on constants."""

import checks
import numpy as np
import openvino
import openvino_oracle as oracle
import pytest
import samples
from numpy.testing import assert_array_equal
from openvino import opset13
from schemes import Format, Granularity, Levels, Narrow, Params, Scheme

ROWS = Granularity("channel", 0)
GRANULARITIES = [Granularity("tensor"), ROWS, Granularity("channel", -1), Granularity("group", -1, 48)]
FORMATS = [Format(8, False), Format(8, True), Narrow(8, True), Format(4, True), Format(16, False)]
ASYMMETRIC = [
    Scheme(codes, granularity, convention="openvino")
    for codes in (*FORMATS, Levels.of(2), Levels.of(23), Levels.of(202))
    for granularity in GRANULARITIES
]
SYMMETRIC = [Scheme(codes, ROWS, asymmetric=False, convention="openvino") for codes in FORMATS if codes.signed]


@pytest.mark.parametrize("scheme", ASYMMETRIC, ids=str)
def test_given_limits(scheme):
    checks.given_params(oracle, scheme)


@pytest.mark.parametrize("scheme", ASYMMETRIC + SYMMETRIC, ids=str)
def test_compressed_bytes(scheme):
    checks.compressed_bytes(oracle, scheme)


@pytest.mark.parametrize("scheme", [s for s in ASYMMETRIC if s.granularity == ROWS], ids=str)
def test_one_fake_quantize_with_limits_in_order_reversed_or_equal(scheme):
    """Above both limits OpenVINO copies `high`, which may differ in its last bits from the highest code's value."""
    for x, (low, high) in checks.given_samples(scheme):
        for limits in (Params(low, high), Params(high, low), Params(low, low)):
            codes, values = oracle.quantize(scheme, x, limits), oracle.fake_quantize(scheme, x, limits, limits)
            above = x > np.maximum(*limits)
            assert_array_equal(values[above], ROWS.spread(limits.zero_points, x.shape)[above])
            highest = oracle.dequantize(scheme, np.full(x.shape, scheme.format.q_max), limits)
            for xq in checks.BRIDGES:
                assert_array_equal(xq.quantize(scheme, x, limits), codes, str(xq))
                assert_array_equal(xq.fake_quantize(scheme, x, limits), np.where(above, highest, values), str(xq))


@pytest.mark.parametrize("constant", [True, False])
def test_the_cpu_plugin_agrees_on_constants_and_is_otherwise_one_code_off_at_ties(constant):
    scheme = Scheme(Format(8, False), ROWS, convention="openvino")
    x, limits = samples.with_given_params(scheme, (1000, 1000))
    model = oracle.model(
        x if constant else opset13.parameter(x.shape, np.float32), limits, Params(np.array(0), np.array(255)), 256
    )
    compiled = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    codes = np.rint(compiled([] if constant else [x])[0])
    steps, zero = scheme.grid(limits, x.shape)
    at_tie = np.abs((x / steps + zero) % 1 - 0.5) < 1e-4
    for xq in checks.BRIDGES:
        assert np.all(np.abs(xq.quantize(scheme, x, limits) - codes) <= (0 if constant else at_tie))
