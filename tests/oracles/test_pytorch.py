"""Under convention=pytorch, xquant's parameters, codes and values equal PyTorch's."""

import checks
import numpy as np
import pytest
import pytorch_oracle as oracle
import samples
from numpy.testing import assert_array_equal
from schemes import Format, Granularity, Narrow, Scheme

ROWS = Granularity("channel", 0)
FORMATS = [Narrow(8, True), Format(7, False), *(Format(bits, sign) for bits in (8, 4, 16) for sign in (True, False))]
SCHEMES = [
    Scheme(codes, granularity, asymmetric, convention="pytorch")
    for codes in FORMATS
    for granularity in (Granularity("tensor"), ROWS, Granularity("channel", 1), Granularity("channel", -1))
    for asymmetric in ((True, False) if codes.signed else (True,))
]
SYMMETRIC_UINT8 = Scheme(Format(8, False), ROWS, asymmetric=False, convention="pytorch")


@pytest.mark.parametrize("scheme", [s for s in SCHEMES if s.asymmetric], ids=str)
def test_given_params(scheme):
    checks.given_params(oracle, scheme)


@pytest.mark.parametrize("scheme", [s for s in SCHEMES if s.asymmetric], ids=str)
def test_fake_quantize(scheme):
    for x, params in checks.given_samples(scheme):
        values = oracle.fake_quantize(scheme, x, params)
        for xq in checks.BRIDGES:
            assert_array_equal(xq.fake_quantize(scheme, x, params), values, str(xq))


@pytest.mark.parametrize("scheme", [*SCHEMES, SYMMETRIC_UINT8], ids=str)
def test_compressed_bytes(scheme):
    checks.compressed_bytes(oracle, scheme)


@pytest.mark.parametrize("scheme", [*(s for s in SCHEMES if s.granularity == ROWS), SYMMETRIC_UINT8], ids=str)
def test_the_observers_rule(scheme):
    x = samples.ranges(scheme.format, 1_000_000)
    checks.chosen_params(scheme, x, oracle.choose_params(scheme, x))


@pytest.mark.parametrize("xq", checks.BRIDGES, ids=str)
def test_an_observer_that_is_told_an_unsigned_range_centres_one_code_lower(xq):
    """PyTorch takes 128 for quint8, but 127 if it is given the same range as quant_min and quant_max."""
    scheme = Scheme(Format(4, False), ROWS, asymmetric=False, convention="pytorch")
    x = np.array([[-1, 2]], np.float32)
    theirs, ours = oracle.choose_params(scheme, x), xq.choose_params(scheme, x)
    assert (theirs.scales, theirs.zero_points, ours.zero_points) == (ours.scales, 7, 8)
