"""The small floats of ml_dtypes, and the OCP's MX blocks put together from its casts."""

import ml_dtypes
import numpy as np
from schemes import Array, Granularity, Params, Scheme, Table, packed

VERSION = f"ml_dtypes {ml_dtypes.__version__}"
TYPES = {
    "fp8_e4m3": ml_dtypes.float8_e4m3fn,
    "fp8_e5m2": ml_dtypes.float8_e5m2,
    "fp6_e2m3": ml_dtypes.float6_e2m3fn,
    "fp6_e3m2": ml_dtypes.float6_e3m2fn,
    "fp4_e2m1": ml_dtypes.float4_e2m1fn,
}


def _table(name: str) -> Table:
    bits = ml_dtypes.finfo(TYPES[name]).bits
    values = np.arange(1 << bits, dtype=np.uint8).view(TYPES[name]).astype(np.float32)
    return Table(bits, False, name, tuple(np.unique(values[np.isfinite(values)]).tolist()))


FORMATS = [_table(name) for name in TYPES]
E4M3, E5M2 = FORMATS[:2]
MX_INT8 = Table(8, True, "int8", tuple(code / 64 for code in range(-127, 128)))
MX_ELEMENTS = [*FORMATS, MX_INT8]

choose_params = Scheme.choose_params


def cast(scheme: Scheme, x: Array) -> Array:
    """ml_dtypes does not saturate FP8, so a scheme that does is clipped first."""
    dtype = TYPES[str(scheme.format)]
    largest = np.float32(ml_dtypes.finfo(dtype).max)
    inside = x if "non_saturating" in scheme.options or scheme.format.bits < 8 else np.clip(x, -largest, largest)
    with np.errstate(over="ignore", invalid="ignore"):
        codes = inside.astype(dtype).view(np.uint8)
    return np.asarray(codes)


def quantize(scheme: Scheme, x: Array, params: Params) -> Array:
    return cast(scheme, x / scheme.granularity.spread(params.scales, x.shape))


def dequantize(scheme: Scheme, codes: Array, params: Params) -> Array:
    values = codes.view(TYPES[str(scheme.format)]).astype(np.float32)
    return np.asarray(values * scheme.granularity.spread(params.scales, codes.shape))


def microscale(elements: Table, x: Array) -> tuple[bytes, Array]:
    """The compressed bytes, and the values that they stand for."""
    scheme = Scheme(elements, Granularity("group", -1, 32), asymmetric=False)
    peaks = scheme.granularity.reduce(np.maximum, np.abs(x))
    exponents = np.where(peaks == 0, -127, np.frexp(peaks)[1] - np.frexp(elements.values[-1])[1])
    stored = np.exp2(np.maximum(exponents, -127.0)).astype(ml_dtypes.float8_e8m0fnu)
    params = Params(stored.astype(np.float32), np.zeros(peaks.shape, np.int32))
    if elements == MX_INT8:
        scales = scheme.granularity.spread(params.scales, x.shape)
        codes = np.clip(np.rint(x / scales * 64), -127, 127).astype(np.int8)
        values = codes / np.float32(64) * scales
    else:
        codes = quantize(scheme, x, params)
        values = dequantize(scheme, codes, params)
    return packed(codes, elements.bits) + stored.tobytes(), values
