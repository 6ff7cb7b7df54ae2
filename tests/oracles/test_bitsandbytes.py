"""xquant's NF4 codes, scales and values equal bitsandbytes'."""

import bitsandbytes_oracle as oracle
import checks
import numpy as np
import pytest
import samples
from numpy.testing import assert_array_equal
from schemes import Granularity, Scheme

SHAPE = (1024, 1024)


def nf4(size):
    return Scheme(oracle.NF4, Granularity("group", -1, size), asymmetric=False)


def check(scheme, x):
    data, values = oracle.compress(scheme, x)
    for xq in checks.BRIDGES:
        checks.assert_same_bytes(xq.compress(scheme, x), data, xq)
        assert_array_equal(xq.decompress(scheme, data, x.shape), values, str(xq))


@pytest.mark.parametrize("size", [32, 64, 256, 1024])
def test_values_near_the_midpoints(size):
    x = samples.with_chosen_params(nf4(size), SHAPE)
    x[::7, :size] = 0
    check(nf4(size), x)


def test_bf16_weights_of_any_size():
    random = samples.generator("weights")
    x = random.normal(0, 1, SHAPE) * np.exp2(random.uniform(-120, 120, (SHAPE[0], 1)))
    check(nf4(64), samples.rounded_to_bf16(x.astype(np.float32)))
