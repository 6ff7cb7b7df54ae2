"""The observers, embedding tables and FakeQuantize on NumPy arrays, through calibration_bridge.cpp."""

import os
from typing import NamedTuple

import numpy as np
from bridge import Bridge, _poisoned
from schemes import Array


class Levels(NamedTuple):
    """Weights as (codes - zero_points) * scales. `element_type` is OpenVINO's name, such as i4."""

    element_type: str
    codes: Array
    scales: Array
    zero_points: Array | None


class CalibrationBridge(Bridge):
    def ranges(self, observer: str, scheme: str, batches: Array, steps: int = 1) -> Array:
        """The range of a whole tensor after each of the last steps."""
        return self._call("observe", observer, scheme, batches, out=_poisoned((steps, 2), np.float32))

    def percentiles(self, x: Array, percents: Array) -> tuple[Array, float]:
        """Also gives the width of a bin."""
        width = _poisoned((1,), np.float32)
        return self._call("percentiles", x, percents, width, out=_poisoned(percents.shape, np.float32)), float(width[0])

    def compress_embedding(self, bits: int, table: Array, threshold: float) -> tuple[Array, Array]:
        """The codes, and the threshold that is stored."""
        out = _poisoned((table.size * bits // 8 + 4,), np.uint8)
        self._call("compress_embedding", bits, table, np.array([threshold], np.float32), out=out)
        return out[:-4].view(f"int{bits}").reshape(table.shape), out[-4:].view(np.float32)

    def log_round_trip(self, table: Array, ids: Array) -> tuple[Array, Array, Array]:
        """The codes, the dictionary and the rows."""
        codes, dictionary = _poisoned(table.shape, np.int8), _poisoned((128,), np.float32)
        rows = _poisoned(ids.shape + table.shape[1:], np.float32)
        return codes, dictionary, self._call("log_round_trip", table, codes, dictionary, ids, out=rows)

    def fake_levels(self, levels: int, x: Array, limits: list[Array]) -> Array:
        return self._call("fake_levels", levels, x, *limits, out=_poisoned(x.shape, np.float32))

    def compress_levels(self, levels: int, w: Array, limits: list[Array]) -> Levels:
        shape = np.broadcast_shapes(limits[2].shape, limits[3].shape)
        scales, zero_points, kind = np.zeros(shape, np.float32), np.zeros(shape, np.float32), np.zeros(3, np.int32)
        codes = _poisoned(w.shape, np.uint8)
        self._call("compress_levels", levels, w, *limits, scales, zero_points, kind, out=codes)
        bits, is_signed, has_zero_points = kind
        name = f"{'i' if is_signed else 'u'}{bits}"
        return Levels(
            name, codes.view(np.int8) if is_signed else codes, scales, zero_points if has_zero_points else None
        )


def bridges() -> list[CalibrationBridge]:
    return [CalibrationBridge(path) for path in os.environ["XQUANT_BRIDGES"].split(os.pathsep)]
