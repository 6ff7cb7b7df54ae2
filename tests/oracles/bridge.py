"""xquant's routines on NumPy arrays, through the C functions of bridge.cpp."""

import ctypes
import os

import numpy as np
from numpy.typing import DTypeLike
from schemes import Array, Params, Scheme, Shape


class XquantError(Exception):
    pass


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_char_p),
        ("extents", ctypes.POINTER(ctypes.c_ssize_t)),
        ("rank", ctypes.c_size_t),
    )


def _argument(value: object) -> object:
    if not isinstance(value, np.ndarray):
        return str(value).encode()
    if not value.flags.c_contiguous:
        raise ValueError("xquant takes dense, row-major arrays")
    extents = (ctypes.c_ssize_t * value.ndim)(*value.shape)
    return ctypes.byref(_Tensor(value.ctypes.data, value.dtype.name.encode(), extents, value.ndim))


def _poisoned(shape: Shape, dtype: DTypeLike) -> Array:
    """An output that cannot pass by holding what an earlier call left there."""
    out = np.empty(shape, dtype)
    out.view(np.uint8).fill(0xA5)
    return out


class Bridge:
    def __init__(self, path: str) -> None:
        self._library = ctypes.CDLL(path)
        self._library.bridge_isa_name.restype = ctypes.c_char_p

    def __str__(self) -> str:
        return str(self._library.bridge_isa_name().decode())

    def _call(self, name: str, *inputs: object, out: Array) -> Array:
        function = getattr(self._library, f"bridge_{name}")
        function.restype = ctypes.c_char_p
        if failure := function(*map(_argument, (*inputs, out))):
            raise XquantError(failure.decode())
        return out

    def quantize(self, scheme: Scheme, x: Array, params: Params) -> Array:
        codes = _poisoned(x.shape, scheme.format.unpacked)
        return self._call("quantize", scheme, x, params.scales, params.zero_points, out=codes)

    def dequantize(self, scheme: Scheme, codes: Array, params: Params, dtype: DTypeLike = np.float32) -> Array:
        values = _poisoned(codes.shape, dtype)
        return self._call("dequantize", scheme, codes, params.scales, params.zero_points, out=values)

    def fake_quantize(self, scheme: Scheme, x: Array, params: Params) -> Array:
        values = _poisoned(x.shape, x.dtype)
        return self._call("fake_quantize", scheme, x, params.scales, params.zero_points, out=values)

    def choose_params(self, scheme: Scheme, x: Array) -> Params:
        blocks = scheme.granularity.blocks(x.shape)
        firsts = _poisoned(blocks, np.float32)
        seconds = _poisoned(blocks, np.float32 if scheme.convention == "openvino" else np.int32)
        return Params(firsts, self._call("choose_params", scheme, x, firsts, out=seconds))

    def compress(self, scheme: Scheme | str, x: Array) -> bytes:
        size = int(self._call("compressed_bytes", scheme, x, out=_poisoned((1,), np.uint64))[0])
        return self._call("compress", scheme, x, out=_poisoned((size,), np.uint8)).tobytes()

    def decompress(self, scheme: Scheme | str, data: bytes, shape: Shape, dtype: DTypeLike = np.float32) -> Array:
        return self._call("decompress", scheme, np.frombuffer(data, np.uint8), out=_poisoned(shape, dtype))

    def convert(self, x: Array, dtype: DTypeLike) -> Array:
        """A value at a time, between any two of float32, float16 and bfloat16."""
        return self._call("convert", x, out=_poisoned(x.shape, dtype))


def bridges() -> list[Bridge]:
    """One for each build of bridge.cpp that XQUANT_BRIDGES lists."""
    return [Bridge(path) for path in os.environ["XQUANT_BRIDGES"].split(os.pathsep)]
