"""Seeded inputs on which rounding rules disagree. Plain random floats hide the differences."""

import zlib
from collections.abc import Callable

import ml_dtypes
import numpy as np
from schemes import Array, Format, Granularity, Params, Scheme, Shape, Table


def generator(*key: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def nudged(x: Array, ulps: Array) -> Array:
    return np.asarray(x.view(np.int32) + ulps.astype(np.int32)).view(np.float32)


def rounded_to_bf16(x: Array) -> Array:
    return x.astype(ml_dtypes.bfloat16).astype(np.float32)


def with_exact_differences(x: Array, axis: int | None = None) -> Array:
    """Where max - min is exact, LiteRT's kernels, which subtract in float32, agree with ChooseQuantizationParams."""
    unit = 2 * np.spacing(np.abs(x).max(axis, keepdims=True))
    return np.asarray(np.rint(x / unit) * unit)


def _gaps(random: np.random.Generator, scheme: Scheme, zero_points: Array) -> tuple[Array, Array | int]:
    """The starts and widths, in scales, of random gaps between two codes. Some lie beyond the end codes."""
    if isinstance(scheme.format, Table):
        inner = np.array(scheme.format.values)
        ends = np.concatenate([[2 * inner[0], 2 * inner[0] - inner[1]], inner, [2 * inner[-1] - inner[-2]]])
        gaps = random.integers(0, ends.size - 1, zero_points.shape)
        return ends[gaps], np.diff(ends)[gaps]
    margin = 1 + (1 << scheme.format.bits) // 16
    codes = random.integers(scheme.format.q_min - margin, scheme.format.q_max + margin, zero_points.shape)
    return codes - zero_points, 1


def near_ties(random: np.random.Generator, scheme: Scheme, params: Params, shape: Shape) -> Array:
    """A quarter each of ties, floats within two of a tie, bf16 values and any others."""
    scales, zero_points = scheme.grid(params, shape)
    starts, widths = _gaps(random, scheme, zero_points)
    ties = ((starts + widths / 2) * scales).astype(np.float32)
    anywhere = ((starts + widths * random.random(shape)) * scales).astype(np.float32)
    neighbours = np.where(ties == 0, ties, nudged(ties, random.choice([-2, -1, 1, 2], shape)))
    return np.asarray(np.choose(random.integers(0, 4, shape), [ties, neighbours, rounded_to_bf16(anywhere), anywhere]))


def with_given_params(scheme: Scheme, shape: Shape, seed: int = 0) -> tuple[Array, Params]:
    """Any zero points, and scales from 2^-20 to 2^10, half of them as short as a bf16."""
    random = generator(str(scheme), shape, seed)
    blocks = scheme.granularity.blocks(shape)
    scales = np.exp2(random.uniform(-20, 10, blocks)).astype(np.float32)
    scales = np.where(random.random(blocks) < 0.5, scales, rounded_to_bf16(scales))
    zero_points = random.integers(scheme.format.q_min, scheme.format.q_max + 1, blocks, np.int32)
    params = Params(scales, zero_points if scheme.asymmetric else np.zeros_like(zero_points))
    if scheme.convention == "openvino":  # a range of that width, which need not hold zero
        lows = scales * (random.integers(-96, 32, blocks) / 64).astype(np.float32)
        params = Params(lows, lows + scales)
    return near_ties(random, scheme, params, shape), params


def with_chosen_params(
    scheme: Scheme, shape: Shape, seed: int = 0, choose: Callable[[Scheme, Array], Params] = Scheme.choose_params
) -> Array:
    """Values near the ties of the very parameters that their ranges lead to."""
    random = generator(str(scheme), shape, seed)
    base = (random.normal(random.normal(), 1, shape) * np.exp2(random.uniform(-12, 6))).astype(np.float32)
    if scheme.convention == "tflite":
        base = with_exact_differences(base)
    low, high = (
        scheme.granularity.spread(scheme.granularity.reduce(end, base), shape) for end in (np.minimum, np.maximum)
    )
    inside = np.clip(near_ties(random, scheme, choose(scheme, base), shape), low, high)
    return np.where((base == low) | (base == high), base, inside)


def ranges(codes: Format, count: int) -> Array:
    """Rows of two ends. Most put the zero point on a tie or beside one; others are on one side, tiny or all zero."""
    random = generator(str(codes), count)
    steps = codes.q_max - codes.q_min
    below = np.where(
        random.random(count) < 0.75, random.integers(0, steps, count) + 0.5, random.normal(0, steps, count)
    )
    scales = np.exp2(random.uniform(-40, 20, count)).astype(np.float32)
    scales = np.where(random.random(count) < 0.5, scales, rounded_to_bf16(scales))
    ends = (np.stack([-below, steps - below], axis=1) * scales[:, None]).astype(np.float32)
    ends = nudged(ends, random.choice([-1, 0, 0, 0, 1], ends.shape))
    ends[::1000] = 0
    return ends


def microscaled(elements: Table, shape: Shape) -> Array:
    """Blocks of 32 near ties, at any power of two. Some are clipped, some lie just under a power of two, some are 0."""
    random = generator(str(elements), shape)
    scheme = Scheme(elements, Granularity("group", -1, 32), asymmetric=False)
    blocks = scheme.granularity.blocks(shape)
    scales = np.exp2(random.integers(-160, 110, blocks)) * (random.random(blocks) > 0.01)
    x = near_ties(random, scheme, Params(np.ones(blocks), np.zeros(blocks)), shape)
    top = np.nextafter(np.float32(2 ** np.ceil(np.log2(elements.values[-1]))), np.float32(0))
    return np.asarray(np.clip(x, -top, top) * scheme.granularity.spread(scales, shape), np.float32)


def around_half_floats(half: type[np.generic]) -> Array:
    """Each finite value of a 16-bit type, each midpoint of two, the floats beside both, and the infinities."""
    infinity = int(np.array(np.inf, half).view(np.uint16))
    values = np.arange(infinity, dtype=np.uint16).view(half).astype(np.float64)
    gaps = np.diff(values)
    points = np.concatenate([values, values + np.append(gaps, gaps[-1]) / 2]).astype(np.float32)
    beside = [np.nextafter(points, np.float32(towards)) for towards in (0, np.inf)]
    sizes = np.concatenate([np.sort(np.concatenate([points, *beside])), np.array([3.4028235e38, np.inf], np.float32)])
    return np.concatenate([sizes, -sizes])


def wrong_codes(scheme: Scheme, x: Array, params: Params) -> dict[str, Array]:
    """What the usual rules other than the scheme's would give. A sample is of use if it tells them from the truth."""
    if isinstance(scheme.format, Table):
        return {}
    scales, zero_points = scheme.grid(params, x.shape)
    scales, zero_points = scales.astype(np.float32), np.rint(zero_points)
    quotient = (x / scales).astype(np.float64)
    steps = {
        "division": np.rint(quotient),
        "reciprocal": np.rint(x * (1 / scales)),
        "ties away": np.trunc(quotient + np.copysign(0.5, quotient)),
    }
    steps.pop({"onnx": "division", "pytorch": "reciprocal", "tflite": "ties away"}.get(scheme.convention, ""), None)
    if scheme.convention == "paddle_linear" and scheme.format.q_max == 1:  # where the threshold is the scale
        del steps["reciprocal"]
    return {rule: np.clip(q + zero_points, scheme.format.q_min, scheme.format.q_max) for rule, q in steps.items()}
