"""ggml's reference quantizers, from the libggml-base beside this Python, and inputs that tell their rivals apart."""

import ctypes
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import samples
from schemes import Array


class BlockFormat(NamedTuple):
    name: str
    type_id: int
    size: int
    bytes: int
    f16_offsets: tuple[int, ...]


Q8_0 = BlockFormat("q8_0", 8, 32, 34, (0,))
Q4_0 = BlockFormat("q4_0", 2, 32, 18, (0,))
MXFP4 = BlockFormat("mxfp4", 39, 32, 17, ())
EXACT = [
    Q8_0,
    Q4_0,
    BlockFormat("q4_1", 3, 32, 20, (0, 2)),
    BlockFormat("q5_0", 6, 32, 22, (0,)),
    BlockFormat("q5_1", 7, 32, 24, (0, 2)),
    BlockFormat("iq4_nl", 20, 32, 18, (0,)),
    MXFP4,
]
SEARCHED = [
    BlockFormat("q4_k", 12, 256, 144, (0, 2)),
    BlockFormat("q5_k", 13, 256, 176, (0, 2)),
    BlockFormat("q6_k", 14, 256, 210, (208,)),
]

_library = ctypes.CDLL(str(Path(sys.prefix, "lib", "libggml-base.so")))
_library.ggml_version.restype = ctypes.c_char_p
VERSION = f"ggml {_library.ggml_version().decode()}"


def _address(array: Array) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def compress(blocks: BlockFormat, x: Array) -> bytes:
    x = np.ascontiguousarray(x, np.float32)
    data = np.empty(x.size // blocks.size * blocks.bytes, np.uint8)
    first, rows, columns = map(ctypes.c_int64, (0, 1, x.size))
    _library.ggml_quantize_chunk(blocks.type_id, _address(x), _address(data), first, rows, columns, None)
    return data.tobytes()


def decompress(blocks: BlockFormat, data: bytes) -> Array:
    y = np.empty((len(data) // blocks.bytes, blocks.size), np.float32)
    getattr(_library, f"dequantize_row_{blocks.name.replace('_k', '_K')}")(data, _address(y), ctypes.c_int64(y.size))
    return y


def near_ties(blocks: BlockFormat, count: int) -> Array:
    """Blocks of which most values lie on or beside the midpoint of two levels, or are as short as a bf16."""
    random = samples.generator(blocks.name, count)
    shape = (count, blocks.size)
    x = (random.normal(size=shape) * np.exp2(random.uniform(-20, 10, (count, 1)))).astype(np.float32)
    x[::2] = samples.rounded_to_bf16(x[::2])
    x[::3] = np.exp2(random.integers(-12, 4, (len(x[::3]), 1))) * random.integers(-127, 128, x[::3].shape)
    low, high = x.min(1, keepdims=True), x.max(1, keepdims=True)
    ends = (x == low) | (x == high)

    levels = np.sort(decompress(blocks, compress(blocks, x)), 1)
    stored_ties = random.permuted((levels + np.roll(levels, 1, 1)) / 2, axis=1)
    # The codes come from the scale before f16 rounds it, so those ties are others.
    peak = np.maximum(high, -low)
    start, span, steps = {
        "q8_0": (-peak, 2 * peak, 254),
        "q5_0": (-peak, 2 * peak, 32),
        "q4_1": (low, high - low, 15),
        "q5_1": (low, high - low, 31),
    }.get(blocks.name, (-peak, 2 * peak, 16))
    even_ties = (start + span * ((random.integers(0, steps, shape) + 0.5) / steps)).astype(np.float32)
    ties = stored_ties if blocks.name in ("iq4_nl", "mxfp4") else even_ties
    beside = np.where(ties == 0, ties, samples.nudged(ties, random.choice([-2, -1, 1, 2], shape)))
    mixed = np.choose(random.integers(0, 4, shape), [ties, beside, samples.rounded_to_bf16(ties), x])
    x = np.where(ends, x, np.clip(mixed, low, high))
    x[::5, random.integers(blocks.size)] = -x[::5].max(1)  # the peak comes with both signs
    return np.asarray(x)


def corners(size: int) -> Array:
    """Zeros of both signs, constants, and blocks whose scale underflows."""
    x = np.zeros((8, size), np.float32)
    x[1] = -0.0
    x[2, 0] = x[3, 1] = -0.0
    x[2:4, 5] = 3
    x[4], x[5] = 0.3, -7
    x[6] = np.linspace(-1e-7, 2e-7, size)
    x[7] = np.linspace(-2e-30, 1e-30, size)
    return x


def any_bytes(blocks: BlockFormat, count: int) -> bytes:
    """Random blocks whose values are finite."""
    data = samples.generator("bytes", blocks.name).integers(0, 256, (count, blocks.bytes), np.uint8)
    for offset in blocks.f16_offsets:
        data[data[:, offset + 1] & 0x7C == 0x7C, offset + 1] ^= 0x40
    if blocks == MXFP4:
        data[:, 0] %= 253
    return data.tobytes()
