"""Models that ONNX Runtime's own tool quantized lower to the integer kernels, and give what it gives for them."""

import models
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_dynamic, quantize_static
from program import xquant

FORMATS = [QuantFormat.QDQ, QuantFormat.QOperator]


def feeds_of(data, count=None):
    arrays = dict(np.load(data)) if data.suffix == ".npz" else {"image": np.load(data, mmap_mode="r")}
    count = count or len(next(iter(arrays.values())))
    return [{name: np.array(array[i : i + 1]) for name, array in arrays.items()} for i in range(count)]


class Feeds(CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)


def quantized(model, data, path, form, activations=QuantType.QUInt8, weights=QuantType.QUInt8, **options):
    """Unsigned weights, since without VNNI ONNX Runtime's products of unsigned and signed bytes saturate."""
    feeds = Feeds(feeds_of(data, 4))
    quantize_static(model, path, feeds, quant_format=form, activation_type=activations, weight_type=weights, **options)
    return path


def reference(model, data):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    feeds = [dict(np.load(data))] if data.suffix == ".npz" else feeds_of(data)  # A dynamic range depends on the batch.
    return [np.concatenate(each) for each in zip(*(session.run(None, feed) for feed in feeds), strict=True)]


def ours(model, data, folder, *options):
    """The outputs, and what stayed in float."""
    report = xquant("run", model, "--input", data, "--output", folder, *options)
    return [np.load(output["file"]) for output in report["outputs"]], report["notes"]


def distance(a, b):
    return np.linalg.norm(a.astype("f8") - b)


def check_network(name, path, folder):
    """A code that differs in one layer changes many in the next, so whole networks agree only as closely as each does
    with the float model. Gives what stayed in float."""
    # Ten logits of a few images would be too few numbers: their distance can be off by a sixth.
    data = models.calibration(name) if name.startswith("fashion") else models.samples(name)
    real, theirs = reference(models.model(name), data)[0], reference(path, data)[0]
    (found, *_), in_float = ours(path, data, folder, "--threads", "1")
    noise = distance(theirs, real)
    from_theirs, from_real = distance(found, theirs) / noise, distance(found, real) / noise
    print(f"{name}: from ONNX Runtime {from_theirs:.2f}, from float {from_real:.2f}")
    assert noise < distance(real, real.mean(axis=0))
    assert from_theirs <= 1
    assert from_real <= 1.1
    assert np.array_equal(ours(path, data, folder, "--threads", "3")[0][0], found)
    return in_float


@pytest.mark.parametrize("form", FORMATS, ids=str)
@pytest.mark.parametrize("name", ["fashion_lenet", "resnet18_torchscript", "mobilenet_v2_dynamo"])
def test_a_network_lowers_fully(name, form, tmp_path):
    """A QLinearConv with a scale for each channel would get signed weights."""
    path = quantized(
        models.model(name), models.samples(name), tmp_path / "q.onnx", form, per_channel=form == QuantFormat.QDQ
    )
    assert check_network(name, path, tmp_path) == []


def test_gates_and_hard_activations_lower(tmp_path):
    name = "mobilenet_v3_dynamo"
    kinds = ["Conv", "Gemm", "Add", "Mul", "Relu", "HardSwish", "HardSigmoid", "ReduceMean"]
    path = quantized(
        models.model(name), models.samples(name), tmp_path / "q.onnx", QuantFormat.QDQ, op_types_to_quantize=kinds
    )
    assert check_network(name, path, tmp_path) == []


def too_steep(path):
    """The batch norms with a channel whose input step is so many output steps that, with a weight of 127, half a unit
    of the bias is over a quarter of an output step. Training leaves other such channels on each processor."""
    graph = onnx.load(path).graph
    constants = {each.name: numpy_helper.to_array(each).astype("f8") for each in graph.initializer}
    makers = {node.output[0]: node for node in graph.node}
    steps = {node.input[0]: constants[node.input[1]] for node in graph.node if node.op_type == "QuantizeLinear"}

    def real(name):
        if name in constants:
            return constants[name]
        codes, scale, zero_point = (constants[each] for each in makers[name].input)
        return (codes - zero_point) * scale

    def slope(node):
        epsilon = helper.get_node_attr_value(node, "epsilon")
        gain = abs(real(node.input[1])) / np.sqrt(real(node.input[4]) + epsilon)
        return gain.max() * constants[makers[node.input[0]].input[1]] / steps[node.output[0]]

    norms = [node for node in graph.node if node.op_type == "BatchNormalization"]
    steep = {node.name for node in norms if slope(node) / 127 / 2 > 1 / 4}
    assert len(steep) < len(norms) / 2
    return steep


def test_batch_normalization_that_was_not_folded_lowers(tmp_path):
    name, signed = "fashion_mobilenet", QuantType.QInt8
    path = quantized(models.model(name), models.samples(name), tmp_path / "q.onnx", QuantFormat.QDQ, signed, signed)
    assert {note.split('"')[1] for note in check_network(name, path, tmp_path)} <= too_steep(path)


@pytest.mark.parametrize("form", [*FORMATS, "dynamic"], ids=str)
def test_the_products_of_a_transformer_lower(form, tmp_path):
    model, path = models.model("minilm"), tmp_path / "q.onnx"
    if form == "dynamic":
        quantize_dynamic(model, path, weight_type=QuantType.QUInt8)
    else:
        quantized(model, models.samples("minilm"), path, form, op_types_to_quantize=["MatMul"])
    assert not [note for note in check_network("minilm", path, tmp_path) if "(MatMul)" in note]


LAYERS = {
    "conv": ("Conv", ["image", "filters", "bias"], {"pads": [1, 0, 2, 1], "strides": [2, 1], "group": 2}),
    "square_conv": ("Conv", ["image", "squares", "bias"], {"pads": [1, 1, 1, 1]}),
    "transposed": ("ConvTranspose", ["image", "spreads", "bias"], {"strides": [2, 2]}),
    "gemm": ("Gemm", ["rows", "matrix", "bias"], {"transB": 1, "alpha": 0.5}),
    "matmul": ("MatMul", ["image", "columns"], {}),
    "attention": ("MatMul", ["image", "image"], {}),
    "add": ("Add", ["image", "bias"], {}),
    "mul": ("Mul", ["image", "bias"], {}),
    "concat": ("Concat", ["image", "image"], {"axis": 2}),
    "max_pool": ("MaxPool", ["image"], {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1}),
    "average_pool": ("AveragePool", ["image"], {"kernel_shape": [3, 2], "pads": [1, 1, 1, 1]}),
    "global_pool": ("GlobalAveragePool", ["image"], {}),
    "sigmoid": ("Sigmoid", ["image"], {}),
    "leaky_relu": ("LeakyRelu", ["image"], {"alpha": 0.3}),
    "softmax": ("Softmax", ["image"], {"axis": 1}),
}


def write_layers(path):
    """Each layer reads the input and is an output, so that no difference is passed on."""
    shapes = {"filters": (6, 8, 3, 2), "squares": (6, 16, 3, 3), "spreads": (16, 6, 2, 3), "matrix": (6, 576)}
    random = np.random.default_rng(0)
    constants = []
    nodes = [helper.make_node("Flatten", ["image"], ["rows"])]
    for name, (op, inputs, attributes) in LAYERS.items():
        own = [each if each in {"image", "rows"} else f"{name}_{each}" for each in inputs]
        for each, renamed in zip(inputs, own, strict=True):
            if each != renamed:
                shape = {**shapes, "columns": (6, 6), "bias": (6,)}[each]
                constants.append(numpy_helper.from_array(random.normal(0, 0.2, shape).astype("f4"), renamed))
        nodes.append(helper.make_node(op, own, [name], name, **attributes))
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, ["n", 16, 6, 6])
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in LAYERS]
    graph = helper.make_graph(nodes, "layers", [image], outputs, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    onnx.save(onnx.shape_inference.infer_shapes(model), path)
    return path


@pytest.mark.parametrize(
    ("form", "activations", "weights", "options"),
    [
        (QuantFormat.QOperator, QuantType.QUInt8, QuantType.QUInt8, {}),
        (QuantFormat.QDQ, QuantType.QUInt8, QuantType.QUInt8, {}),
        (QuantFormat.QDQ, QuantType.QInt8, QuantType.QInt8, {"per_channel": True}),
        (QuantFormat.QDQ, QuantType.QUInt8, QuantType.QInt4, {}),
        (QuantFormat.QDQ, QuantType.QInt16, QuantType.QInt8, {"extra_options": {"UseQDQContribOps": True}}),
    ],
    ids=["operators", "uint8", "int8", "int4", "int16"],
)
def test_each_operator_is_within_one_code(form, activations, weights, options, tmp_path):
    data = tmp_path / "images.npy"
    np.save(data, np.random.default_rng(1).normal(0.3, 1, (6, 16, 6, 6)).astype("f4"))
    path = quantized(
        write_layers(tmp_path / "m.onnx"), data, tmp_path / "q.onnx", form, activations, weights, **options
    )
    graph = onnx.load(path).graph
    constants = {each.name: each for each in graph.initializer}
    steps = {node.output[0]: node.input[1] for node in graph.node if node.op_type == "DequantizeLinear"}

    found, in_float = ours(path, data, tmp_path)
    for name, mine, theirs in zip(LAYERS, found, reference(path, data), strict=True):
        step = numpy_helper.to_array(constants[steps[name]]) if name in steps else 1e-5
        assert len(np.unique(theirs)) > 10, name
        assert abs(mine - theirs).max() <= 1.01 * step, name
    # The right operand of a product cannot have 16 bits.
    assert [note.split('"')[1] for note in in_float] == (["attention"] if activations == QuantType.QInt16 else [])
