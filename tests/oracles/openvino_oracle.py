"""OpenVINO's FakeQuantize on constants."""

import numpy as np
import openvino
from openvino import opset13
from schemes import Array, Params, Scheme

VERSION = f"OpenVINO {openvino.__version__.split('-')[0]}"


def model(x: Array | openvino.Node, inputs: Params, outputs: Params, levels: int) -> openvino.Model:
    """x is a constant's values, or a parameter."""
    nodes = (
        a if isinstance(a, openvino.Node) else opset13.constant(a.astype(np.float32)) for a in (x, *inputs, *outputs)
    )
    return openvino.Model([opset13.fake_quantize(*nodes, levels)], [x] if isinstance(x, openvino.Node) else [])


def fake_quantize(scheme: Scheme, x: Array, inputs: Params, outputs: Params) -> Array:
    """By the reference code, which is what folds a constant."""
    if scheme.granularity.kind in ("group", "block"):  # these do not broadcast
        inputs, outputs = (
            Params(*(scheme.granularity.spread(end, x.shape) for end in ends)) for ends in (inputs, outputs)
        )
    y = openvino.Tensor(openvino.Type.f32, x.shape)
    if not model(x, inputs, outputs, scheme.format.q_max - scheme.format.q_min + 1).evaluate([y], []):
        raise RuntimeError("OpenVINO cannot evaluate FakeQuantize")
    return np.array(y.data)


def _end_codes(scheme: Scheme, params: Params) -> Params:
    return Params(*(np.full_like(params.scales, end) for end in (scheme.format.q_min, scheme.format.q_max)))


def quantize(scheme: Scheme, x: Array, params: Params) -> Array:
    return np.asarray(np.rint(fake_quantize(scheme, x, params, _end_codes(scheme, params))), scheme.format.unpacked)


def dequantize(scheme: Scheme, codes: Array, params: Params) -> Array:
    return fake_quantize(scheme, codes, _end_codes(scheme, params), params)


def choose_params(scheme: Scheme, x: Array) -> Params:
    """OpenVINO takes its limits as given, so these are the formulas of docs/conventions.md."""
    low, high = (end(scheme.granularity.reduce(end, x), 0) for end in (np.minimum, np.maximum))
    if scheme.asymmetric:
        return Params(low, high)
    high = np.maximum(high, -low)
    return Params(high * (np.float32(scheme.format.q_min) / np.float32(scheme.format.q_max)), high)
