"""The comparisons that every framework goes through, each on a million values and through every bridge."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np
import samples
from bridge import bridges
from numpy.testing import assert_array_equal
from schemes import Array, Oracle, Params, Scheme

# Many tensors, since a scale for a whole tensor may happen to have an exact reciprocal. Most shapes end in a short
# group, and in a byte that is not full.
SHAPES = [(64, 8, 1024), (7, 41, 1031), *[(19, 13, 71)] * 14]
assert sum(map(math.prod, SHAPES)) >= 1_000_000
BRIDGES = bridges()


def assert_same_bytes(actual: Array | bytes, expected: Array | bytes, label: object) -> None:
    left, right = (
        np.frombuffer(side if isinstance(side, bytes) else side.tobytes(), np.uint8) for side in (actual, expected)
    )
    assert_array_equal(left, right, str(label))


def count_departures(scheme: Scheme, x: Array, params: Params, codes: Array) -> Counter[str]:
    return Counter({rule: int((q != codes).sum()) for rule, q in samples.wrong_codes(scheme, x, params).items()})


def assert_tells_rules_apart(departures: Counter[str]) -> None:
    assert all(count >= 100 for count in departures.values()), departures


def given_samples(scheme: Scheme) -> Iterator[tuple[Array, Params]]:
    return (samples.with_given_params(scheme, shape, seed) for seed, shape in enumerate(SHAPES))


def chosen_samples(oracle: Oracle, scheme: Scheme) -> Iterator[Array]:
    return (samples.with_chosen_params(scheme, shape, seed, oracle.choose_params) for seed, shape in enumerate(SHAPES))


def given_params(oracle: Oracle, scheme: Scheme) -> None:
    departures: Counter[str] = Counter()
    for x, params in given_samples(scheme):
        codes = oracle.quantize(scheme, x, params)
        values = oracle.dequantize(scheme, codes, params)
        departures.update(count_departures(scheme, x, params, codes))
        for xq in BRIDGES:
            assert_array_equal(xq.quantize(scheme, x, params), codes, str(xq))
            assert_same_bytes(xq.dequantize(scheme, codes, params), values, xq)
            assert_same_bytes(xq.fake_quantize(scheme, x, params), values, xq)
    assert_tells_rules_apart(departures)


def compressed_bytes(oracle: Oracle, scheme: Scheme) -> None:
    departures: Counter[str] = Counter()
    for x in chosen_samples(oracle, scheme):
        params = oracle.choose_params(scheme, x)
        codes = oracle.quantize(scheme, x, params)
        values = oracle.dequantize(scheme, codes, params)
        data = scheme.stored(codes, params)
        departures.update(count_departures(scheme, x, params, codes))
        for xq in BRIDGES:
            assert_same_bytes(xq.compress(scheme, x), data, xq)
            assert_same_bytes(xq.decompress(scheme, data, x.shape), values, xq)
    assert_tells_rules_apart(departures)


def chosen_params(scheme: Scheme, x: Array, expected: Params) -> None:
    for xq in BRIDGES:
        for actual, words in zip(xq.choose_params(scheme, x), expected, strict=True):
            assert_array_equal(actual, words, str(xq), strict=True)
