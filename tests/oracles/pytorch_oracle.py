"""PyTorch's observers, quantized tensors and fake-quant."""

import numpy as np
import torch
from schemes import Array, Format, Params, Scheme
from torch.ao.quantization import MinMaxObserver, PerChannelMinMaxObserver
from torch.ao.quantization.fx import _decomposed as decomposed

VERSION = f"PyTorch {torch.__version__}"
QUANTIZED_TYPES = {Format(8, signed=True): torch.qint8, Format(8, signed=False): torch.quint8}
torch.set_num_threads(1)


def _arguments(scheme: Scheme, params: Params, rank: int) -> tuple[object, ...]:
    if scheme.granularity.kind == "tensor":
        return params.scales.item(), params.zero_points.item()
    return *(torch.from_numpy(words.ravel()) for words in params), scheme.granularity.axis % rank


def _plain_type(codes: Format) -> torch.dtype:
    return getattr(torch, codes.unpacked.name)


def choose_params(scheme: Scheme, x: Array) -> Params:
    codes = scheme.format
    options = {"dtype": QUANTIZED_TYPES.get(codes, _plain_type(codes))}
    if codes not in QUANTIZED_TYPES:
        options |= {"quant_min": codes.q_min, "quant_max": codes.q_max}
    mapping = "affine" if scheme.asymmetric else "symmetric"
    if scheme.granularity.kind == "tensor":
        observer = MinMaxObserver(qscheme=getattr(torch, f"per_tensor_{mapping}"), **options)
    else:
        axis = scheme.granularity.axis % x.ndim
        observer = PerChannelMinMaxObserver(axis, qscheme=getattr(torch, f"per_channel_{mapping}"), **options)
    observer(torch.from_numpy(x))
    scales, zero_points = (t.numpy().reshape(scheme.granularity.blocks(x.shape)) for t in observer.calculate_qparams())
    return Params(scales, zero_points.astype(np.int32))


def quantize(scheme: Scheme, x: Array, params: Params) -> Array:
    """A quantized tensor where PyTorch has the type, and otherwise the operator that torch.export puts in a graph."""
    name = f"quantize_per_{scheme.granularity.kind}"
    codes, arguments = scheme.format, (torch.from_numpy(x), *_arguments(scheme, params, x.ndim))
    if codes in QUANTIZED_TYPES:
        return np.asarray(getattr(torch, name)(*arguments, QUANTIZED_TYPES[codes]).int_repr())
    return np.asarray(getattr(decomposed, name)(*arguments, codes.q_min, codes.q_max, _plain_type(codes)))


def dequantize(scheme: Scheme, codes: Array, params: Params) -> Array:
    kind, ends = scheme.granularity.kind, (scheme.format.q_min, scheme.format.q_max)
    given, arguments = torch.from_numpy(codes), _arguments(scheme, params, codes.ndim)
    if scheme.format in QUANTIZED_TYPES:
        return np.asarray(getattr(torch, f"_make_per_{kind}_quantized_tensor")(given, *arguments).dequantize())
    # PyTorch has no arithmetic on uint16.
    return np.asarray(getattr(decomposed, f"dequantize_per_{kind}")(given.int(), *arguments, *ends, torch.int32))


def fake_quantize(scheme: Scheme, x: Array, params: Params) -> Array:
    operator = getattr(torch, f"fake_quantize_per_{scheme.granularity.kind}_affine")
    ends = scheme.format.q_min, scheme.format.q_max
    return np.asarray(operator(torch.from_numpy(x), *_arguments(scheme, params, x.ndim), *ends))
