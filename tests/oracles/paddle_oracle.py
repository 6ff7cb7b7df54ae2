"""Paddle's operators on the CPU: the fake_* family for convention=paddle, and quantize_linear for paddle_linear."""

import numpy as np
import paddle
from paddle import _C_ops as ops
from paddle import _legacy_C_ops as legacy_ops
from schemes import Array, Params, Scheme

VERSION = f"Paddle {paddle.__version__}"


def _round_type(scheme: Scheme) -> int:
    return {"paddle_linear": 0, "paddle": 1}[scheme.convention]


def _axis(scheme: Scheme) -> int:
    return -1 if scheme.granularity.kind == "tensor" else scheme.granularity.axis


def _floats(array: Array) -> paddle.Tensor:
    return paddle.to_tensor(array.astype(np.float32))


def _linear(operator: str, scheme: Scheme, data: Array, params: Params) -> paddle.Tensor:
    attributes = {
        "quant_axis": _axis(scheme),
        "bit_length": scheme.format.bits,
        "qmin": scheme.format.q_min,
        "qmax": scheme.format.q_max,
        "round_type": _round_type(scheme),
    }
    inputs = (_floats(data), *(_floats(words.ravel()) for words in params))
    return getattr(legacy_ops, operator)(*inputs, *(word for pair in attributes.items() for word in pair))


def _is_fake_per_tensor(scheme: Scheme) -> bool:
    return scheme.convention == "paddle" and scheme.granularity.kind == "tensor"


def quantize(scheme: Scheme, x: Array, params: Params) -> Array:
    """No fake_* operator takes a threshold for each channel; quantize_linear runs their code under round_type 1."""
    if _is_fake_per_tensor(scheme):
        stored = _floats(params.scales.ravel())
        codes = ops.fake_quantize_moving_average_abs_max(
            _floats(x), stored, None, None, 0.9, scheme.format.bits, True, 1
        )[0]
    else:
        codes = _linear("quantize_linear", scheme, x, params)
    return np.asarray(codes.numpy(), scheme.format.unpacked)


def dequantize(scheme: Scheme, codes: Array, params: Params) -> Array:
    thresholds = _floats(params.scales.ravel())
    if scheme.convention == "paddle_linear":
        values = _linear("dequantize_linear", scheme, codes, params)
    elif _is_fake_per_tensor(scheme):
        values = ops.fake_dequantize_max_abs(_floats(codes), thresholds, scheme.format.q_max)
    else:
        values = ops.fake_channel_wise_dequantize_max_abs(
            _floats(codes), [thresholds], [scheme.format.bits], _axis(scheme), 1
        )
    return np.asarray(values.numpy())


def abs_max(scheme: Scheme, x: Array, fused: bool = False) -> tuple[Array, Params]:
    """The operators that choose their own thresholds. They give codes, or if `fused` what those stand for."""
    verb = "quantize_dequantize" if fused else "quantize"
    arguments = _floats(x), scheme.format.bits, _round_type(scheme)
    if scheme.granularity.kind == "tensor":
        out, thresholds = getattr(ops, f"fake_{verb}_abs_max")(*arguments)
    else:
        is_test = () if fused else (False,)
        out, thresholds = getattr(ops, f"fake_channel_wise_{verb}_abs_max")(*arguments, _axis(scheme), *is_test)
    blocks = scheme.granularity.blocks(x.shape)
    return out.numpy(), Params(thresholds.numpy().reshape(blocks), np.zeros(blocks, np.int32))


def choose_params(scheme: Scheme, x: Array) -> Params:
    return abs_max(scheme, x)[1]
