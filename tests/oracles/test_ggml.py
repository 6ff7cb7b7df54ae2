"""The blocks of 32 have ggml's bytes, the K formats no larger an error, and all ten decode to ggml's values."""

import checks
import ggml_oracle as ggml
import numpy as np
import pytest
import samples

VALUES = 1 << 20


def each(formats):
    return pytest.mark.parametrize("blocks", formats, ids=lambda blocks: blocks.name)


def check_bytes(blocks, x):
    for xq in checks.BRIDGES:
        checks.assert_same_bytes(xq.compress(blocks.name, x), ggml.compress(blocks, x), xq)


def test_this_ggml_has_no_fma():
    x = np.zeros(32, np.float32)
    x[:2] = 24, 13.5
    assert ggml.compress(ggml.Q4_0, x)[3] & 15 == 4  # a fused multiply and add gives 3


def test_the_samples_tell_rules_apart():
    x = ggml.near_ties(ggml.Q4_0, 4096)
    multiplier = 1 / (np.take_along_axis(x, np.abs(x).argmax(1, keepdims=True), 1) / -8)
    fused = (x.astype(np.float64) * multiplier + 8.5).astype(np.float32)
    assert (np.trunc(fused) != np.trunc(x * multiplier + 8.5)).sum() > 100
    x = ggml.near_ties(ggml.Q8_0, 4096)
    assert (x * (1 / (np.abs(x).max(1, keepdims=True) / 127)) % 1 == 0.5).sum() > 100


@each(ggml.EXACT)
def test_ties_and_bf16_values(blocks):
    check_bytes(blocks, ggml.near_ties(blocks, VALUES // 32 + 5))


@each(ggml.EXACT)
def test_corners(blocks):
    check_bytes(blocks, ggml.corners(32))


@each(ggml.EXACT)
def test_any_magnitude(blocks):
    random = samples.generator("magnitudes")
    top = 125 if blocks == ggml.MXFP4 else 13 if blocks.name.endswith("_1") else 16
    sizes = np.exp2(random.uniform(-115, top, (8192, 1)))
    check_bytes(blocks, (random.normal(size=(8192, 32)) * sizes).astype(np.float32))


def test_mxfp4_just_below_each_power_of_two():
    powers = np.arange(4, 256, dtype=np.int32) << 23
    peaks = (powers[:, None] - np.arange(1, 120, dtype=np.int32)).view(np.float32).reshape(-1, 1)
    check_bytes(ggml.MXFP4, peaks * np.linspace(-1, 1, 32, dtype=np.float32))


@each(ggml.EXACT + ggml.SEARCHED)
def test_any_bytes_decode_alike(blocks):
    data = ggml.any_bytes(blocks, VALUES // blocks.size)
    y = ggml.decompress(blocks, data)
    for xq in checks.BRIDGES:
        checks.assert_same_bytes(xq.decompress(blocks.name, data, y.shape), y, xq)


WEIGHTS = {
    "gaussian": lambda random: random.normal(0, 0.02, VALUES),
    "bf16": lambda random: samples.rounded_to_bf16(random.normal(0, 0.02, VALUES)),
    "ties": lambda random: np.rint(random.normal(0, 6, VALUES)) / 2,
    "heavy tails": lambda random: random.standard_t(3, VALUES),
    "uniform": lambda random: random.uniform(-1, 1, VALUES),
    "positive": lambda random: random.normal(5, 1, VALUES),
    "negative": lambda random: random.normal(-5, 1, VALUES),
    "rectified": lambda random: np.maximum(random.normal(0, 1, VALUES), 0),
    "sparse": lambda random: random.normal(0, 1, VALUES) * (random.random(VALUES) < 0.1),
    "uneven": lambda random: random.normal(0, 1, VALUES) * np.repeat(random.lognormal(0, 1, VALUES // 32), 32),
    "tiny": lambda random: random.normal(0, 1e-4, VALUES),
}


@each(ggml.SEARCHED)
@pytest.mark.parametrize("kind", WEIGHTS)
def test_error_is_no_larger(blocks, kind):
    x = WEIGHTS[kind](samples.generator(kind)).astype(np.float32).reshape(-1, 256)
    (data,) = {xq.compress(blocks.name, x) for xq in checks.BRIDGES}
    ours, theirs = (
        np.square(ggml.decompress(blocks, its) - x, dtype=np.float64).sum() for its in (data, ggml.compress(blocks, x))
    )
    assert ours <= theirs
