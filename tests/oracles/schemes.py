"""The schemes that the oracles are asked about, and their parameters worked out in NumPy."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Format:
    bits: int
    signed: bool

    def __str__(self) -> str:
        return f"{'int' if self.signed else 'uint'}{self.bits}"

    @property
    def q_min(self) -> int:
        return -(1 << (self.bits - 1)) if self.signed else 0

    @property
    def q_max(self) -> int:
        return (1 << (self.bits - self.signed)) - 1

    @property
    def unpacked(self) -> np.dtype[Any]:
        """The type that holds one code to an element."""
        return np.dtype(str(Format(8 if self.bits <= 8 else 16, self.signed)))


class Narrow(Format):
    def __str__(self) -> str:
        return f"int{self.bits},narrow"

    @property
    def q_min(self) -> int:
        return -self.q_max


@dataclass(frozen=True)
class Levels(Format):
    count: int

    @classmethod
    def of(cls, count: int) -> "Levels":
        return cls((count - 1).bit_length(), False, count)

    def __str__(self) -> str:
        return f"levels{self.count}"

    @property
    def q_max(self) -> int:
        return self.count - 1


@dataclass(frozen=True)
class Table(Format):
    """A small float or a code book, with its finite values in ascending order."""

    name: str
    values: tuple[float, ...]

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Granularity:
    kind: Literal["tensor", "channel", "group", "block"]
    axis: int = 0
    size: int = 0
    rows: int = 0  # a block is a group along the last axis, this many rows deep

    def __str__(self) -> str:
        texts = {"tensor": "tensor", "channel": f"channel={self.axis}", "group": f"group={self.size},axis={self.axis}"}
        return texts.get(self.kind, f"block={self.rows}x{self.size}")

    def blocks(self, shape: Shape) -> Shape:
        """How many there are along each axis."""
        return self.reduce(np.maximum, np.zeros(shape, np.int8)).shape

    def sides(self) -> tuple["Granularity", "Granularity"]:
        """A block as groups down and groups across."""
        return Granularity("group", -2, self.rows), Granularity("group", -1, self.size)

    def reduce(self, operation: np.ufunc, x: Array) -> Array:
        """One value for each block, in an array of x's rank."""
        if self.kind == "block":
            down, across = self.sides()
            return down.reduce(operation, across.reduce(operation, x))
        if self.kind == "group":
            return operation.reduceat(x, np.arange(0, x.shape[self.axis], self.size), axis=self.axis)
        kept = self.axis % x.ndim if self.kind == "channel" else None
        return np.asarray(operation.reduce(x, tuple(axis for axis in range(x.ndim) if axis != kept), keepdims=True))

    def spread(self, per_block: Array, shape: Shape) -> Array:
        """Each block's value at each of its elements."""
        if self.kind == "block":
            down, across = self.sides()
            return across.spread(down.spread(per_block, shape), shape)
        if self.kind == "group":
            return np.take(per_block, np.arange(shape[self.axis]) // self.size, axis=self.axis)
        return np.broadcast_to(per_block, shape)


@dataclass(frozen=True)
class Params:
    """Under Paddle's conventions the scales are thresholds. Under OpenVINO's the two are the low and high limits."""

    scales: Array
    zero_points: Array

    def __iter__(self) -> Iterator[Array]:
        return iter((self.scales, self.zero_points))


@dataclass(frozen=True)
class Scheme:
    format: Format
    granularity: Granularity
    asymmetric: bool = True
    options: tuple[str, ...] = ()  # further words, which choose_params does not heed
    convention: str = "onnx"

    def __str__(self) -> str:
        """As the command line takes it."""
        mapping = "asymmetric" if self.asymmetric else "symmetric"
        convention = [] if self.convention == "onnx" else [f"convention={self.convention}"]
        return ",".join([str(self.format), mapping, str(self.granularity), *convention, *self.options])

    def grid(self, params: Params, shape: Shape) -> tuple[Array, Array]:
        """At each element and in float64, the step between two codes and the code of zero, which may be fractional."""
        first, second = (self.granularity.spread(words, shape).astype(np.float64) for words in params)
        if self.convention == "openvino":
            steps = (second - first) / (self.format.q_max - self.format.q_min)
            return steps, self.format.q_min - first / steps
        return first / (self.format.q_max if self.convention.startswith("paddle") else 1), second

    def stored(self, codes: Array, params: Params) -> bytes:
        """The compressed bytes, as docs/files.md lays them out."""
        data = packed(codes, self.format.bits) + params.scales.tobytes()
        if self.convention == "openvino":
            return data + params.zero_points.tobytes()
        return data + packed(params.zero_points, self.format.bits) if self.asymmetric else data

    def choose_params(self, x: Array) -> Params:
        """The formulas of docs/maths.md, for ordinary ranges."""
        low = np.minimum(self.granularity.reduce(np.minimum, x), 0)
        high = np.maximum(self.granularity.reduce(np.maximum, x), 0)
        if not self.asymmetric:
            reach = self.format.values[-1] if isinstance(self.format, Table) else self.format.q_max
            return Params(np.maximum(high, -low) / np.float32(reach), np.zeros(low.shape, np.int32))
        scales = (high - low) / np.float32(self.format.q_max - self.format.q_min)
        return Params(scales, np.rint(np.float32(self.format.q_min) - low / scales).astype(np.int32))


def packed(codes: Array, bits: int) -> bytes:
    halves = codes.astype(np.int32).astype("<u2").reshape(-1, 1).view(np.uint8)
    return np.packbits(np.unpackbits(halves, axis=1, count=bits, bitorder="little"), bitorder="little").tobytes()


class Oracle(Protocol):
    """A framework's module. An oracle that has no rule of its own for the parameters takes the scheme's."""

    VERSION: str

    def choose_params(self, scheme: Scheme, x: Array) -> Params: ...
    def quantize(self, scheme: Scheme, x: Array, params: Params) -> Array: ...
    def dequantize(self, scheme: Scheme, codes: Array, params: Params) -> Array: ...
