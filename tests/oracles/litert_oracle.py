"""LiteRT's reference kernels, each run as a model of one operator."""

from importlib.metadata import version

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import DTypeLike
from schemes import Array, Params, Scheme, Shape

VERSION = f"LiteRT {version('ai-edge-litert')}"
REFERENCE = OpResolverType.BUILTIN_REF


def _tensor(shape: Shape, dtype: DTypeLike, params: Params | None = None, axis: int = 0) -> schema.TensorT:
    tensor = schema.TensorT(shape=list(shape), type=getattr(schema.TensorType, np.dtype(dtype).name.upper()))
    if params:
        tensor.quantization = schema.QuantizationParametersT(
            scale=params.scales.ravel().tolist(),
            zeroPoint=params.zero_points.ravel().tolist(),
            quantizedDimension=axis % len(shape),
        )
    return tensor


def _run(
    name: str, tensors: list[schema.TensorT], inputs: list[Array], kernels: OpResolverType, **options: object
) -> Interpreter:
    """The last tensor is the output."""
    *first, last = range(len(tensors))
    code = getattr(schema.BuiltinOperator, name)
    operator = schema.OperatorT(inputs=first, outputs=[last], **options)
    model = schema.ModelT(
        version=3,
        operatorCodes=[schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)],
        subgraphs=[schema.SubGraphT(tensors=tensors, inputs=first, outputs=[last], operators=[operator])],
        buffers=[schema.BufferT()],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    interpreter = Interpreter(
        model_content=bytes(builder.Output()),
        experimental_op_resolver_type=kernels,
        experimental_preserve_all_tensors=kernels == REFERENCE,
    )
    interpreter.allocate_tensors()
    for index, array in enumerate(inputs):
        interpreter.set_tensor(index, array)
    interpreter.invoke()
    return interpreter


def quantize(scheme: Scheme, x: Array, params: Params, kernels: OpResolverType = REFERENCE) -> Array:
    tensors = [_tensor(x.shape, x.dtype), _tensor(x.shape, scheme.format.unpacked, params, scheme.granularity.axis)]
    return np.asarray(_run("QUANTIZE", tensors, [x], kernels).get_tensor(1))


def dequantize(scheme: Scheme, codes: Array, params: Params) -> Array:
    tensors = [_tensor(codes.shape, codes.dtype, params, scheme.granularity.axis), _tensor(codes.shape, np.float32)]
    return np.asarray(_run("DEQUANTIZE", tensors, [codes], REFERENCE).get_tensor(1))


def choose_params(scheme: Scheme, x: Array) -> Params:
    """A fully connected layer with int8 weights quantizes each row of its input, and leaves the parameters behind."""
    ends = [scheme.granularity.reduce(end, x) for end in (np.minimum, np.maximum)]
    rows = np.stack(ends, axis=-1).reshape(-1, 2)
    weights = _tensor((1, 2), np.int8, Params(np.ones(1, np.float32), np.zeros(1, np.int32)))
    tensors = [_tensor(rows.shape, np.float32), weights, _tensor((len(rows), 1), np.float32)]
    interpreter = _run(
        "FULLY_CONNECTED",
        tensors,
        [rows, np.ones((1, 2), np.int8)],
        REFERENCE,
        builtinOptionsType=schema.BuiltinOptions.FullyConnectedOptions,
        builtinOptions=schema.FullyConnectedOptionsT(asymmetricQuantizeInputs=scheme.asymmetric),
    )
    # The layer's temporaries follow the model's tensors: codes, scales, sums, zero points.
    scales, zero_points = (interpreter.get_tensor(len(tensors) + i).reshape(ends[0].shape) for i in (1, 3))
    return Params(scales, zero_points if scheme.asymmetric else np.zeros_like(zero_points))
