"""ONNX Runtime's quantization operators, each run as a model of one node."""

import ctypes

import numpy as np
import onnx
import onnxruntime
from schemes import Array, Format, Granularity, Params, Scheme

FORMATS = [Format(bits, signed) for bits in (8, 4, 2, 16) for signed in (True, False)]
OPSET = 25  # the first with 2-bit types
VERSION = f"ONNX Runtime {onnxruntime.__version__}"
FP8_TYPES = {"fp8_e4m3": onnx.TensorProto.FLOAT8E4M3FN, "fp8_e5m2": onnx.TensorProto.FLOAT8E5M2}


def _tensor(codes: Array, code_format: Format) -> onnx.TensorProto:
    if element := FP8_TYPES.get(str(code_format)):
        return onnx.TensorProto(data_type=element, dims=codes.shape, raw_data=codes.astype(np.uint8).tobytes())
    element = onnx.TensorProto.DataType.Value(str(code_format).upper())
    return onnx.numpy_helper.from_array(codes.astype(onnx.helper.tensor_dtype_to_np_dtype(element)))


def _run(operator: str, inputs: list[onnx.TensorProto], outputs: int = 1, **attributes: int) -> list[onnx.TensorProto]:
    """The outputs hold the bytes that the operator wrote, packed as it packed them."""
    for index, tensor in enumerate(inputs):
        tensor.name = f"input{index}"
    names = [f"output{index}" for index in range(outputs)]
    node = onnx.helper.make_node(operator, [tensor.name for tensor in inputs], names, **attributes)
    graph = onnx.helper.make_graph([node], operator, [], [onnx.ValueInfoProto(name=name) for name in names], inputs)
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", OPSET)])
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return [
        onnx.TensorProto(
            data_type=value.element_type(),
            dims=value.shape(),
            raw_data=ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes()),
        )
        for value in session.run_with_ort_values(names, {})
    ]


def linear(operator: str, scheme: Scheme, data: onnx.TensorProto, params: Params) -> onnx.TensorProto:
    granularity = scheme.granularity
    if granularity.kind == "block":  # ONNX has groups along one axis, so each row is given its block's parameters
        down, granularity = granularity.sides()
        params = Params(*(down.spread(p, tuple(data.dims)) for p in (params.scales, params.zero_points)))
    shape = {"tensor": (), "channel": (-1,), "group": params.scales.shape}[granularity.kind]
    scales = onnx.numpy_helper.from_array(params.scales.reshape(shape))
    zero_points = _tensor(params.zero_points.reshape(shape), scheme.format)
    attributes = {"axis": granularity.axis, "block_size": granularity.size}
    if operator == "QuantizeLinear" and "non_saturating" in scheme.options:
        attributes["saturate"] = 0
    return _run(operator, [data, scales, zero_points], 1, **attributes)[0]


def _quantize_linear(scheme: Scheme, x: Array, params: Params) -> onnx.TensorProto:
    return linear("QuantizeLinear", scheme, onnx.numpy_helper.from_array(x), params)


def quantize(scheme: Scheme, x: Array, params: Params) -> Array:
    codes = onnx.numpy_helper.to_array(_quantize_linear(scheme, x, params))
    return np.asarray(codes.view(np.uint8) if str(scheme.format) in FP8_TYPES else codes, scheme.format.unpacked)


choose_params = Scheme.choose_params


def dequantize(scheme: Scheme, codes: Array, params: Params) -> Array:
    values = linear("DequantizeLinear", scheme, _tensor(codes, scheme.format), params)
    return np.asarray(onnx.numpy_helper.to_array(values))


def compress(scheme: Scheme, x: Array, params: Params) -> bytes:
    """QuantizeLinear's output, then its scales and zero points as an ONNX file holds them."""
    codes = bytearray(_quantize_linear(scheme, x, params).raw_data)
    codes[-1] &= 0xFF >> (-x.size * scheme.format.bits % 8)  # it leaves the spare bits as it found them
    zero_points = _tensor(params.zero_points, scheme.format).raw_data if scheme.asymmetric else b""
    return bytes(codes + params.scales.tobytes() + zero_points)


DYNAMIC_SCHEME = Scheme(Format(8, signed=False), Granularity("tensor"))


def dynamic_quantize(x: Array) -> bytes:
    """DynamicQuantizeLinear's codes, scale and zero point."""
    return b"".join(output.raw_data for output in _run("DynamicQuantizeLinear", [onnx.numpy_helper.from_array(x)], 3))
