"""Embedding tables: PaddleSlim's formulas in NumPy for the codes, and Paddle's operators for what they stand for."""

import numpy as np
import paddle
import pytest
from calibration_bridge import bridges
from numpy.testing import assert_array_equal
from samples import generator, rounded_to_bf16

BRIDGES = bridges()


def table(key):
    w = generator(key).normal(0, 0.3, (8192, 128)).astype(np.float32)
    return np.concatenate([w[:4096], rounded_to_bf16(w[4096:])])


@pytest.mark.parametrize("limit", [0.75, 100.0])
@pytest.mark.parametrize("bits", [8, 16])
def test_abs_max(bits, limit):
    w, reach = table(bits), (1 << (bits - 1)) - 1
    clipped = np.clip(w, -limit, limit)
    for xq in BRIDGES:
        codes, threshold = xq.compress_embedding(bits, w, limit)
        assert threshold == np.abs(clipped).max()
        assert_array_equal(codes, np.round(clipped / threshold * reach), str(xq))
        theirs = paddle._C_ops.dequantize_abs_max(paddle.to_tensor(codes), paddle.to_tensor(threshold), reach)
        scheme = f"int{bits},narrow,tensor,convention=paddle_linear"
        assert_array_equal(xq.decompress(scheme, codes.tobytes() + threshold.tobytes(), w.shape), theirs.numpy())


def test_log_coding():
    w, ids = table("log"), generator("ids").integers(0, 8192, (64, 64))
    for xq in BRIDGES:
        codes, dictionary, rows = xq.log_round_trip(w, ids)
        theirs = paddle._C_ops.dequantize_log(paddle.to_tensor(codes[ids]), paddle.to_tensor(dictionary))
        assert_array_equal(rows, theirs.numpy(), str(xq))
        rounded = np.exp2(np.rint(8 * np.log2(np.abs(w, dtype=np.float64))) / 8).astype(np.float32)
        assert_array_equal(dictionary, np.append(0, np.unique(rounded)[-127:]))
        wanted = np.where(np.abs(w) < dictionary[1] / 2, 0, np.copysign(np.maximum(rounded, dictionary[1]), w))
        assert_array_equal(rows, wanted[ids], str(xq))
