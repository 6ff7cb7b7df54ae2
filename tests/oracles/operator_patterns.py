"""Small models, one for each pattern that a runtime's optimizer may fuse with the Q and DQ nodes around it."""

from dataclasses import dataclass, replace

import numpy as np
import onnx
import onnx.parser
from numpy.typing import NDArray

IMAGE = (16, 13, 13)
SEQUENCE = (12, 64)
VECTOR = (64,)


@dataclass(frozen=True)
class Pattern:
    """`body` maps x to y in ONNX's text syntax. A name such as w_16_16_3_3 is a seeded constant of that shape."""

    sample_shape: tuple[int, ...]
    body: str
    options: tuple[str, ...] = ()
    opset: int = 19
    batch: str = "n"


def make_constant(name: str, generator: np.random.Generator) -> NDArray[np.float32]:
    """Uniform values, so that many codes are near the ends of their range, where 16-bit sums saturate."""
    shape = [int(extent) for extent in name.split("_")[1:]]
    fan_in = np.prod(shape[1:]) if name[0] == "w" else shape[-2] if name[0] == "m" else 12
    values = generator.uniform(-1, 1, shape) * np.sqrt(3 / fan_in)
    if name.startswith("mdead"):
        values[..., ::2] *= 1e-9
    return np.asarray(values, np.float32)


def make_model(pattern: Pattern) -> onnx.ModelProto:
    shape = ",".join(map(str, pattern.sample_shape))
    header = f'<ir_version: 9, opset_import: ["": {pattern.opset}]>'
    model = onnx.parser.parse_model(f"{header} g (float[{pattern.batch},{shape}] x) => (y) {{ {pattern.body} }}")
    nodes = model.graph.node
    constants = {name for node in nodes for name in node.input} - {name for node in nodes for name in node.output}
    generator = np.random.default_rng(0)
    for name in sorted(constants - {"x", ""}):
        model.graph.initializer.append(onnx.numpy_helper.from_array(make_constant(name, generator), name))
    for node in nodes:
        node.name = node.output[0]
    return onnx.shape_inference.infer_shapes(model, strict_mode=True)


def between_convolutions(body: str, *options: str, channels: int = 16) -> Pattern:
    """`body` maps a to z."""
    first = "a = Conv<pads=[1,1,1,1]>(x, w1_16_16_3_3, b1_16)"
    return Pattern(IMAGE, f"{first} {body} y = Conv(z, w9_8_{channels}_1_1, b9_8)", options)


def between_products(body: str, *options: str, sample_shape: tuple[int, ...] = SEQUENCE) -> Pattern:
    """`body` maps a to z."""
    return Pattern(sample_shape, f"a = MatMul(x, m1_64_64) {body} y = MatMul(z, m9_64_8)", options)


def between_gemms(body: str, *options: str) -> Pattern:
    return between_products(body, *options, sample_shape=VECTOR)


def define_floats(name: str, *values: float) -> str:
    return f"{name} = Constant<value_floats=[{', '.join(map(str, map(float, values)))}]>()"


def define_float(name: str, value: float) -> str:
    return f"{name} = Constant<value_float={float(value)}>()"


def define_ints(name: str, *values: int) -> str:
    return f"{name} = Constant<value_ints={list(values)}>()"


WINDOW = "kernel_shape=[4,4], strides=[3,3]"
PADS = define_ints("pads", 0, 0, 1, 1, 0, 0, 1, 1)
CONV = "z = Conv<pads=[1,1,1,1]>(a, w_16_16_3_3, b_16)"
ATTENTION = (
    "k = MatMul(x, mk_64_64) v = MatMul(x, mv_64_64) t = Transpose<perm=[0,2,1]>(k) s = MatMul(a, t) "
    f"{define_float('c', 0.125)} e = Mul(s, c) p = Softmax(e) z = MatMul(p, v)"
)
SCHEMES = [
    ("--weights", "int8"),
    ("--weights", "int8,tensor"),
    ("--weights", "uint8"),
    ("--weights", "uint8,tensor"),
    ("--weights", "uint8,symmetric"),
    ("--weights", "int8,asymmetric"),
    ("--weights", "int7,asymmetric"),
    ("--weights", "int16"),
    ("--activations", "int8"),
    ("--activations", "int8,narrow"),
    ("--activations", "int16"),
    ("--activations", "uint16"),
    ("--quantized-outputs",),
    ("--float-outputs",),
]

PATTERNS = {
    "conv": between_convolutions(CONV),
    "conv_of_grey_image": Pattern((1, 13, 13), "a = Conv<pads=[1,1,1,1]>(x, w_16_1_3_3, b_16) y = Conv(a, w_8_16_1_1)"),
    "conv_of_rgb_image": Pattern((3, 13, 13), "a = Conv<strides=[2,2]>(x, w_16_3_5_5, b_16) y = Conv(a, w_8_16_1_1)"),
    "conv_skipped": between_convolutions(CONV, "--skip", "z"),
    "conv_relu_skipped": between_convolutions("c = Conv(a, w_16_16_3_3, b_16) z = Relu(c)", "--skip", "c"),
    "conv_depthwise": between_convolutions("z = Conv<group=16>(a, w_16_1_3_3, b_16)"),
    "conv_grouped": between_convolutions("z = Conv<group=4, dilations=[2,2]>(a, w_16_4_3_3)"),
    "conv_same_padding": between_convolutions('z = Conv<auto_pad="SAME_LOWER", strides=[2,2]>(a, w_16_16_2_2)'),
    "conv_transpose": between_convolutions("z = ConvTranspose<strides=[2,2]>(a, w_16_16_2_2, b_16)"),
    "conv_transpose_grouped": between_convolutions("z = ConvTranspose<group=2>(a, w_16_8_2_2, b_16)"),
    "conv_transpose_skipped": between_convolutions("z = ConvTranspose(a, w_16_16_2_2, b_16)", "--skip", "z"),
    "conv_1d": Pattern((16, 40), "a = Conv(x, w1_16_16_5, b1_16) r = Relu(a) y = Conv(r, w2_8_16_3)"),
    "conv_3d": Pattern((8, 5, 6, 6), "a = Conv(x, w1_8_8_3_3_3, b1_8) r = Relu(a) y = Conv(r, w2_8_8_1_1_1)"),
    "average_pool": between_convolutions(f"z = AveragePool<{WINDOW}, pads=[1,1,1,1]>(a)"),
    "average_pool_padding": between_convolutions(f"z = AveragePool<{WINDOW}, pads=[1,1,1,1], count_include_pad=1>(a)"),
    "average_pool_ceil": between_convolutions(f"z = AveragePool<{WINDOW}, pads=[1,1,1,1], ceil_mode=1>(a)"),
    "average_pool_ceil_padding": between_convolutions(
        f"z = AveragePool<{WINDOW}, pads=[1,1,1,1], ceil_mode=1, count_include_pad=1>(a)"
    ),
    "average_pool_dilated": between_convolutions("z = AveragePool<kernel_shape=[2,2], dilations=[2,2]>(a)"),
    "average_pool_unit_dilation": between_convolutions("z = AveragePool<kernel_shape=[2,2], dilations=[1,1]>(a)"),
    "average_pool_same": between_convolutions(f'z = AveragePool<{WINDOW}, auto_pad="SAME_UPPER">(a)'),
    "average_pool_same_padding": between_convolutions(
        f'z = AveragePool<{WINDOW}, auto_pad="SAME_UPPER", count_include_pad=1>(a)'
    ),
    "average_pool_ceil_unpadded": between_convolutions(
        "z = AveragePool<kernel_shape=[2,2], strides=[2,2], ceil_mode=1, count_include_pad=1>(a)"
    ),
    "average_pool_padding_after_relu": between_convolutions(
        f"r = Relu(a) z = AveragePool<{WINDOW}, pads=[1,1,1,1], count_include_pad=1>(r)"
    ),
    "max_pool_ceil": between_convolutions(f"z = MaxPool<{WINDOW}, pads=[1,1,1,1], ceil_mode=1>(a)"),
    "max_pool_dilated": between_convolutions("z = MaxPool<kernel_shape=[2,2], dilations=[2,2]>(a)"),
    "global_pools": between_convolutions("p = GlobalAveragePool(a) q = GlobalMaxPool(a) z = Add(p, q)"),
    "reduce_mean": between_convolutions(f"{define_ints('axes', 2, 3)} z = ReduceMean(a, axes)"),
    "softmax_channels": between_convolutions("z = Softmax<axis=1>(a)"),
    "softmax_last": between_convolutions("z = Softmax(a)"),
    "softmax_opset_11": Pattern(IMAGE, "a = Conv(x, w_4_16_12_12) z = Softmax(a) y = Conv(z, w9_8_4_1_1)", opset=11),
    "sigmoid": between_convolutions("z = Sigmoid(a)"),
    "swish": between_convolutions("s = Sigmoid(a) z = Mul(a, s)"),
    "hard_swish": between_convolutions("z = HardSwish(a)"),
    "leaky_relu": between_convolutions("z = LeakyRelu<alpha=0.2>(a)"),
    "clip": between_convolutions(f"{define_float('low', -0.5)} {define_float('high', 1)} z = Clip(a, low, high)"),
    "clip_above_zero": between_convolutions(f"{define_float('low', 0.5)} z = Clip(a, low)"),
    "relu_after_pool": between_convolutions("p = MaxPool<kernel_shape=[2,2]>(a) z = Relu(p)"),
    "residual": between_convolutions("c = Conv(a, w_16_16_1_1, b_16) s = Add(c, a) z = Relu(s)"),
    "difference": between_convolutions("c = Conv(a, w_16_16_1_1, b_16) z = Sub(c, a)"),
    "gate": between_convolutions("p = GlobalAveragePool(a) c = Conv(p, w_16_16_1_1) s = Sigmoid(c) z = Mul(a, s)"),
    "add_constant": between_convolutions("r = Relu(a) z = Add(r, b_16_13_13)"),
    "concat": between_convolutions("c = Conv(a, w_8_16_1_1) r = Relu(c) z = Concat<axis=1>(a, r)", channels=24),
    "split": between_convolutions("p, q = Split<axis=1, num_outputs=2>(a) z = Mul(p, q)", channels=8),
    "pad_constant": between_convolutions(f"{PADS} {define_float('fill', 1.5)} z = Pad(a, pads, fill)"),
    "pad_reflect": between_convolutions(f'{PADS} z = Pad<mode="reflect">(a, pads)'),
    "pad_before_max_pool": between_convolutions(
        f"{PADS} {define_float('fill', -1000)} p = Pad(a, pads, fill) z = MaxPool<kernel_shape=[3,3]>(p)"
    ),
    "resize_nearest": between_convolutions(f'{define_floats("f", 1, 1, 2, 2)} z = Resize(a, "", f)'),
    "resize_linear": between_convolutions(f'{define_floats("f", 1, 1, 2, 2)} z = Resize<mode="linear">(a, "", f)'),
    "depth_to_space": between_convolutions("z = DepthToSpace<blocksize=2>(a)", channels=4),
    "gemm": between_gemms("z = Gemm<transB=1>(a, w_64_64, b_64)"),
    "gemm_skipped": between_gemms("z = Gemm<transB=1>(a, w_64_64, b_64)", "--skip", "z"),
    "gemm_alpha": between_gemms("z = Gemm<alpha=0.25>(a, m_64_64, b_64)"),
    "gemm_beta": between_gemms("z = Gemm<alpha=-2.0, beta=0.5>(a, m_64_64, b_64)"),
    "gemm_row_bias": between_gemms("z = Gemm(a, m_64_64, b_1_64)"),
    "gemm_scalar_bias": between_gemms("z = Gemm(a, m_64_64, b_1)"),
    "gemm_residual": between_gemms("z = Gemm<alpha=0.5>(a, m_64_64, a)"),
    "gemm_transposed_input": between_gemms("t = Transpose(a) z = Gemm<transA=1>(t, m_64_64, b_64)"),
    "matmul_bias": between_products("p = MatMul(a, m_64_64) s = Add(p, b_64) z = Relu(s)"),
    "matmul_skipped": between_products("p = MatMul(a, m_64_64) z = Add(p, b_64)", "--skip", "p"),
    "matmul_2d_skipped": between_gemms("p = MatMul(a, m_64_64) z = Add(p, b_64)", "--skip", "p"),
    "matmul_dead_channels": between_products("p = MatMul(a, mdead_64_64) z = Add(p, b_64)"),
    "matmul_dead_channels_static": replace(between_products("p = MatMul(a, mdead_64_64) z = Add(p, b_64)"), batch="16"),
    "matmul_skipped_static": replace(
        between_products(
            "s = Add(a, x) p = MatMul(s, m_64_64) q = Add(p, b_64) r = MatMul(s, m2_64_64) z = Add(q, r)", "--skip", "p"
        ),
        batch="16",
    ),
    "gemm_dead_channels": between_gemms("z = Gemm(a, mdead_64_64, b_64)"),
    "matmul_batched": between_products("z = MatMul(a, m_4_64_64)", sample_shape=(4, 6, 64)),
    "matmul_left_constant": between_products("z = MatMul(w_12_12, a)"),
    "sequence_max": between_products(f"{define_ints('axes', 1)} z = ReduceMax<keepdims=0>(a, axes)"),
    "sequence_sum": between_products(f"{define_ints('axes', 1)} r = Relu(a) z = ReduceSum<keepdims=0>(r, axes)"),
    "sequence_mean": between_products(f"{define_ints('axes', 1)} z = ReduceMean<keepdims=0>(a, axes)"),
    "transposed_pointwise_output": Pattern(
        IMAGE, "a = Conv(x, w_13_16_1_1, b_13) y = Transpose<perm=[0,3,2,1]>(a)", ("--float-outputs",)
    ),
    "transposed_pointwise_hidden": Pattern(
        IMAGE, "a = Conv(x, w_13_16_1_1, b_13) t = Transpose<perm=[0,3,2,1]>(a) y = Conv(t, w_8_13_3_3)"
    ),
    "transposed_pointwise_input": Pattern(
        (13, 13, 13), "t = Transpose<perm=[0,2,3,1]>(x) y = Conv(t, w_8_13_1_1, b_8)"
    ),
    "layer_norm": between_products("s = Add(a, x) z = LayerNormalization(s, b1_64, b2_64)"),
    "attention": between_products(ATTENTION),
}
for scheme in SCHEMES:
    suffix = "_".join(scheme).strip("-")
    PATTERNS[f"conv_{suffix}"] = between_convolutions(CONV, *scheme)
    PATTERNS[f"gemm_{suffix}"] = between_gemms("z = Gemm<transB=1>(a, w_64_64, b_64)", *scheme)
    PATTERNS[f"attention_{suffix}"] = between_products(ATTENTION, *scheme)
