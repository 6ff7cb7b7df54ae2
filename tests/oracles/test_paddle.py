"""Under convention=paddle and paddle_linear, xquant's thresholds, codes and values equal Paddle's."""

import checks
import numpy as np
import paddle_oracle as oracle
import pytest
import samples
from numpy.testing import assert_array_equal
from schemes import Format, Granularity, Scheme

ROWS = Granularity("channel", 0)
SCHEMES = [
    Scheme(Format(bits, True), granularity, asymmetric=False, convention=convention)
    for convention in ("paddle", "paddle_linear")
    for bits in (8, 4, 2, 16)
    for granularity in (Granularity("tensor"), ROWS, Granularity("channel", 1))
]


@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
def test_given_thresholds(scheme):
    checks.given_params(oracle, scheme)


@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
def test_compressed_bytes(scheme):
    checks.compressed_bytes(oracle, scheme)


def check_abs_max(scheme, x):
    codes, params = oracle.abs_max(scheme, x)
    values, _ = oracle.abs_max(scheme, x, fused=True)
    checks.chosen_params(scheme, x, params)
    for xq in checks.BRIDGES:
        assert_array_equal(xq.quantize(scheme, x, params), codes, str(xq))
        assert_array_equal(xq.fake_quantize(scheme, x, params), values, str(xq))  # Paddle has -0 where xquant has 0


@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
def test_the_operators_that_choose_their_thresholds(scheme):
    for x in checks.chosen_samples(oracle, scheme):
        check_abs_max(scheme, x)


@pytest.mark.parametrize("scheme", [s for s in SCHEMES if s.granularity == ROWS], ids=str)
def test_zeros_and_tiny_thresholds(scheme):
    sizes = np.array([0, 1e-45, 1e-39, 1e-31, 1e-30, 1.0000001e-30, 1e-29, 1e-6, 1e30], np.float32)
    x = sizes[:, None] * np.append(samples.generator("tiny").uniform(-1, 1, 99), 1).astype(np.float32)
    check_abs_max(scheme, x)
