"""Gradients and steps of training against PyTorch, and `xquant finetune` on Fashion-MNIST."""

import copy
import os
import subprocess

import fashion
import models
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import torchvision
from onnx import helper, numpy_helper
from program import xquant
from torch import nn
from torch.nn import functional as f

X = (2, 6, 7, 8)
INT4 = {"domain": "xquant", "scheme": "int4,tensor,convention=pytorch"}


def bridge(*words):
    called = [os.environ["XQUANT_TRAINING_BRIDGE"], *map(str, words)]
    return subprocess.run(called, stdout=subprocess.PIPE, text=True, check=True).stdout


def ints(*values):
    return np.array(values, np.int64)


def positive(*shape):
    return torch.from_numpy(np.random.default_rng(1).uniform(0.3, 0.9, shape).astype("f4"))


def learned(x, scale):
    return torch._fake_quantize_learnable_per_tensor_affine(x, scale, torch.zeros(1), -8, 7)


def learned_by_channel(x, scales):
    return torch._fake_quantize_learnable_per_channel_affine(x, scales, torch.zeros(6), 1, -8, 7)


def normalized(training):
    return lambda x, scale, bias, mean, variance: f.batch_norm(x, mean, variance, scale, bias, training)


def case(operator, inputs, function, **attributes):
    """An input is a shape to fill at random, a tensor, or an array, which is a constant."""
    return pytest.param(operator, inputs, function, attributes, id=operator)


STATISTICS = [positive(6).numpy(), positive(6).numpy()]
WINDOW = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
CASES = [
    *(case(name, [X, positive(6, 1, 8)], getattr(torch, name.lower())) for name in ["Add", "Sub", "Mul", "Div"]),
    *(
        case(name, [X], getattr(torch, name.lower()))
        for name in ["Neg", "Abs", "Exp", "Erf", "Relu", "Sigmoid", "Tanh"]
    ),
    *(case(name, [X], getattr(f, name.lower())) for name in ["HardSwish", "Gelu", "Elu", "Selu", "Mish"]),
    *(case(name, [X], getattr(f, name.lower())) for name in ["Softplus", "Softsign"]),
    *(case(name, [positive(*X)], getattr(torch, name.lower())) for name in ["Sqrt", "Log", "Reciprocal"]),
    case("Pow", [positive(*X), (8,)], torch.pow),
    case("Max", [X, (7, 1)], torch.maximum),
    case("Min", [X, (7, 1)], torch.minimum),
    case("PRelu", [X, (6, 1, 1)], lambda x, slope: f.prelu(x, slope.flatten())),
    case("LeakyRelu", [X], f.leaky_relu),
    case("Swish", [X], f.silu),
    case("Gelu", [X], lambda x: f.gelu(x, approximate="tanh"), approximate="tanh"),
    case("HardSigmoid", [X], f.hardsigmoid, alpha=1 / 6),
    case("Clip", [X, np.array(0, "f4"), np.array(6, "f4")], lambda x, *_: f.relu6(x)),
    case("Conv", [X, (20, 6, 3, 3), (20,)], lambda *given: f.conv2d(*given, 1, 1), pads=[1] * 4),
    case("Conv", [X, (20, 6, 1, 1)], f.conv2d),
    case("Conv", [X, (4, 3, 3, 3), (4,)], lambda *given: f.conv2d(*given, 2, 1, 1, 2), group=2, **WINDOW),
    case("Conv", [X, (6, 1, 3, 3), (6,)], lambda *given: f.conv2d(*given, 2, 1, 1, 6), group=6, **WINDOW),
    case("Conv", [X, (6, 1, 3, 2), (6,)], lambda *given: f.conv2d(*given, 1, 0, 2, 6), group=6, dilations=[2, 2]),
    case(
        "ConvTranspose",
        [X, (6, 2, 3, 3), (4,)],
        lambda *given: f.conv_transpose2d(*given, 2, 1, 1, 2),
        group=2,
        output_padding=[1, 1],
        **WINDOW,
    ),
    case("Gemm", [(5, 9), (4, 9), (4,)], f.linear, transB=1),
    case("MatMul", [X, (8, 5)], torch.matmul),
    case("MatMul", [X, (6, 8, 5)], torch.matmul),
    case("MaxPool", [X], lambda x: f.max_pool2d(x, 3, 2, 1, ceil_mode=True), ceil_mode=1, **WINDOW),
    case("AveragePool", [X], lambda x: f.avg_pool2d(x, 3, 2, 1, count_include_pad=False), **WINDOW),
    case("AveragePool", [X], lambda x: f.avg_pool2d(x, 3, 2, 1), count_include_pad=1, **WINDOW),
    case("GlobalAveragePool", [X], lambda x: f.adaptive_avg_pool2d(x, 1)),
    case("GlobalMaxPool", [X], lambda x: f.adaptive_max_pool2d(x, 1)),
    case("BatchNormalization", [X, (6,), (6,), *STATISTICS], normalized(False)),
    case("BatchNormalization", [X, (6,), (6,), *STATISTICS], normalized(True), training_mode=1),
    case("LayerNormalization", [X, (7, 8), (7, 8)], lambda x, *rest: f.layer_norm(x, (7, 8), *rest), axis=2),
    case("Softmax", [X], lambda x: x.softmax(1), axis=1),
    case("LogSoftmax", [X], lambda x: x.log_softmax(-1)),
    case("ReduceSum", [X, ints(0, 2)], lambda x, _: x.sum((0, 2)), keepdims=0),
    case("ReduceMean", [X, ints(-1, -2)], lambda x, _: x.mean((-1, -2), keepdim=True)),
    case("ReduceMax", [X, ints(1)], lambda x, _: x.amax(1), keepdims=0),
    case("Reshape", [X, ints(-1, 14)], lambda x, _: x.reshape(-1, 14)),
    case("Flatten", [X], lambda x: x.flatten(1)),
    case("Transpose", [X], lambda x: x.permute(0, 2, 3, 1), perm=[0, 2, 3, 1]),
    case("Concat", [X, (2, 3, 7, 8)], lambda *parts: torch.cat(parts, 1), axis=1),
    case("Pad", [X, ints(0, 0, 1, 2, 0, 0, 3, 1)], lambda x, _: f.pad(x, (2, 1, 1, 3), "reflect"), mode="reflect"),
    case("Slice", [X, ints(1), ints(7), ints(3), ints(2)], lambda x, *_: x[..., 1:7:2]),
    case("Expand", [(6, 1, 8), ints(*X)], lambda x, _: x.expand(X)),
    case("Tile", [X, ints(1, 2, 1, 3)], lambda x, _: x.repeat(1, 2, 1, 3)),
    case("Gather", [X, ints(4, 0, 4)], lambda x, places: x[:, places], axis=1),
    case("Dropout", [X], lambda x: f.dropout(x, training=False)),
    case(
        "FakeQuant",
        [X, np.array([0.5], "f4")],
        lambda x, _: torch.fake_quantize_per_tensor_affine(x, 0.5, 0, -8, 7),
        **INT4,
    ),
    case("FakeQuant", [X, positive(1)], learned, **INT4),
    case("FakeQuant", [X, positive(6)], learned_by_channel, domain="xquant", scheme="int4,channel=1"),
]


@pytest.mark.parametrize(("operator", "inputs", "function", "attributes"), CASES)
def test_gradient(operator, inputs, function, attributes, tmp_path):
    torch.manual_seed(0)
    given = {f"x{i}": 3 * torch.randn(each) if isinstance(each, tuple) else each for i, each in enumerate(inputs)}
    fed = {name: each.clone().requires_grad_() for name, each in given.items() if isinstance(each, torch.Tensor)}
    y = function(*(fed[name] if name in fed else torch.tensor(each) for name, each in given.items()))
    dy = torch.randn(y.shape)
    y.backward(dy)

    graph = helper.make_graph(
        [helper.make_node(operator, list(given), ["y"], **attributes)],
        "one",
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, each.shape) for name, each in fed.items()],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, y.shape)],
        [numpy_helper.from_array(each, name) for name, each in given.items() if name not in fed],
    )
    opsets = [helper.make_opsetid("", 24), helper.make_opsetid("xquant", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets), tmp_path / "one.onnx")
    np.savez(tmp_path / "data.npz", dy=dy.numpy(), **{name: given[name].numpy() for name in fed})
    bridge("gradients", tmp_path / "one.onnx", tmp_path / "data.npz", tmp_path)
    for name, each in fed.items():
        wanted = each.grad.numpy()
        np.testing.assert_allclose(np.load(tmp_path / f"{name}.npy"), wanted, rtol=0, atol=1e-5 * abs(wanted).max())


def lenet():
    layers = list(fashion.lenet())
    return nn.Sequential(layers[0], nn.BatchNorm2d(6), *layers[1:4], nn.BatchNorm2d(16), *layers[4:])


def averaging_lenet():
    """Sums of codes tie, and rounding would then decide where a MaxPool sends its gradient."""
    return nn.Sequential(*(nn.AvgPool2d(2) if isinstance(layer, nn.MaxPool2d) else layer for layer in lenet()))


def mobilenet_v2():
    return torchvision.models.mobilenet_v2(num_classes=10, dropout=0)


class Quantized(nn.Module):
    """A layer on 8-bit weights, by channel, and 8-bit inputs, whose range is the widest so far."""

    def __init__(self, layer):
        super().__init__()
        self.layer, self.reach = layer, 0.0

    def forward(self, x):
        self.reach = max(self.reach, x.detach().abs().max().item())
        x = torch.fake_quantize_per_tensor_affine(x, self.reach / 127, 0, -127, 127)
        scales = self.layer.weight.detach().flatten(1).abs().amax(1).float() / 127
        w = torch.fake_quantize_per_channel_affine(
            self.layer.weight, scales, torch.zeros(len(scales)).int(), 0, -127, 127
        )
        return torch.func.functional_call(self.layer, {"weight": w}, x)


class Pupil:
    """PyTorch's training of a copy of the network, in float64."""

    def __init__(self, network, rule, rate):
        self.network = copy.deepcopy(network).double().train()
        self.parameters = dict(self.network.named_parameters())
        if rule == "quantized":
            self.network = nn.Sequential(
                *(Quantized(x) if isinstance(x, nn.Conv2d | nn.Linear) else x for x in self.network)
            )
        if rule == "sgd":
            self.optimizer = torch.optim.SGD(self.parameters.values(), rate, momentum=0.9, weight_decay=0.01)
        else:
            self.optimizer = torch.optim.Adam(self.parameters.values(), rate)

    def step(self, images, labels):
        self.optimizer.zero_grad()
        loss = f.cross_entropy(self.network(images.double()), labels)
        loss.backward()
        self.optimizer.step()
        return loss.item()

    def follow(self, images, labels, ours):
        """Takes a step and then our parameters. Gives the loss, and each tensor's error as a share of its move."""
        before = {name: each.detach().clone() for name, each in self.parameters.items()}
        loss = self.step(images, labels)
        errors = {}
        for name, each in self.parameters.items():
            # A bias that a batch norm cancels has only rounding errors for a gradient, which Adam magnifies.
            if each.grad.abs().max() > 1e-12:
                errors[name] = ((ours[name] - each).norm() / (each - before[name]).norm()).item()
            each.data.copy_(ours[name])
        return loss, errors


def ten_steps(make, batch, rule, rate, folder):
    """The network, its batches, and our losses on them. The model after each step is in the folder."""
    torch.manual_seed(0)
    network = make()
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):  # The exporter would merge equal tensors, and so tie them.
            nn.init.uniform_(layer.weight, 0.8, 1.2)
            nn.init.uniform_(layer.bias, -0.2, 0.2)
        elif isinstance(layer, nn.Linear):
            nn.init.uniform_(layer.bias, -0.1, 0.1)
    images, labels = torch.rand(2, *batch), torch.randint(10, (2, batch[0]))
    images, labels = torch.cat([images] * 5), torch.cat([labels] * 5)  # Two batches in turn, so that the loss falls.
    models.Export(lambda: network, False, 17, fold_batch_norm=False, sample=batch[1:])(folder / "net.onnx")
    np.savez(folder / "data.npz", image=images.numpy(), labels=labels.numpy())
    losses = [float(word) for word in bridge(rule, folder / "net.onnx", folder / "data.npz", folder, rate).split()]
    assert losses[8] < losses[0]
    return network, list(zip(images, labels, strict=True)), losses


@pytest.mark.parametrize(("rule", "rate"), [("sgd", 0.01), ("adam", 0.001)])
def test_ten_steps(rule, rate, tmp_path):
    network, batches, losses = ten_steps(lenet, (16, 1, 28, 28), rule, rate, tmp_path)
    pupil = Pupil(network, rule, rate)
    np.testing.assert_allclose(losses, [pupil.step(*each) for each in batches], rtol=1e-5)


# In these, a rounding error that crosses a ReLU or changes a code grows from step to step, in PyTorch too. So PyTorch
# starts each step from our parameters, with its own optimizer's state, and every tensor must move as ours does. Even in
# one step, its float32 moves a tensor of MobileNetV2 up to 1.4% otherwise than its float64.
@pytest.mark.parametrize(
    ("make", "batch", "rule"),
    [(averaging_lenet, (16, 1, 28, 28), "quantized"), (mobilenet_v2, (4, 3, 64, 64), "sgd")],
)
def test_each_of_ten_steps(make, batch, rule, tmp_path):
    network, batches, losses = ten_steps(make, batch, rule, 0.001, tmp_path)
    pupil = Pupil(network, rule, 0.001)
    for step, each in enumerate(batches):
        saved = onnx.load(tmp_path / f"{step}.onnx").graph.initializer
        loss, errors = pupil.follow(*each, {x.name: torch.tensor(numpy_helper.to_array(x)) for x in saved})
        worst = max(errors, key=errors.get)
        print(step, abs(losses[step] / loss - 1), worst, errors[worst])
        assert losses[step] == pytest.approx(loss, rel=1e-4)
        assert errors[worst] < 0.05, worst


@pytest.mark.parametrize(("opset", "inputs"), [(10, "<ratio = 0.75>(x)"), (17, "(x, ratio)"), (17, "(x, ratio, mode)")])
def test_the_loss_under_dropout(opset, inputs, tmp_path):
    """The weights hardly move, so the epoch's loss estimates the mean over masks, as PyTorch's does."""
    torch.manual_seed(0)
    x, weight = torch.rand(20000, 16), torch.randn(16, 4)
    labels = (x @ weight).argmax(1)
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": {opset}]>
        g (float[n, 16] x) => (float[n, 4] y) <float ratio = {{0.75}}, bool mode = {{1}}>
        {{ dropped = Dropout{inputs} y = MatMul(dropped, w) }}"""
    )
    model.graph.initializer.append(numpy_helper.from_array(weight.numpy(), "w"))
    onnx.save(model, tmp_path / "m.onnx")
    np.save(tmp_path / "x.npy", x.numpy())
    np.save(tmp_path / "labels.npy", labels.numpy())
    data = ["--input", tmp_path / "x.npy", "--labels", tmp_path / "labels.npy"]
    report = xquant("finetune", tmp_path / "m.onnx", tmp_path / "tuned.onnx", *data, "--learning-rate", "1e-9")
    losses = f.cross_entropy(f.dropout(x, 0.75) @ weight, labels, reduction="none")
    standard_error = (2 * losses.var() / len(x)).sqrt().item()
    assert report["epoch_losses"][0] == pytest.approx(losses.mean().item(), abs=4 * standard_error)
    assert report["trained_loss"] < losses.mean().item() / 2
    assert "Dropout" not in {node.op_type for node in onnx.load(tmp_path / "tuned.onnx").graph.node}


def top1(model):
    data = ["--input", models.data("fashion_test.npy"), "--labels", models.data("fashion_test_labels.npy")]
    report = xquant("eval", model, *data)
    return 100 * report["top1"]


def top1_in_onnxruntime(model):
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    batches = np.split(np.load(models.data("fashion_test.npy")), 100)
    scores = np.concatenate([session.run(None, {"image": each})[0] for each in batches])
    return 100 * np.mean(scores.argmax(1) == np.load(models.data("fashion_test_labels.npy")))


@pytest.mark.parametrize("weights", ["int4", "int4,tensor"])
def test_one_epoch_on_fashion_mnist(weights, tmp_path):
    model, tuned, calibrated = models.model("fashion_mobilenet"), tmp_path / "tuned.onnx", tmp_path / "calibrated.onnx"
    xquant("quantize", model, calibrated, "--input", models.calibration("fashion_mobilenet"), "--weights", weights)
    data = ["--input", models.data("fashion_train.npy"), "--labels", models.data("fashion_train_labels.npy")]
    xquant("finetune", model, tuned, *data, "--weights", weights)
    onnx.checker.check_model(tuned, full_check=True)
    floats, before, after, theirs = top1(model), top1(calibrated), top1(tuned), top1_in_onnxruntime(tuned)
    print(floats, before, after, theirs)
    assert abs(after - theirs) <= 0.2
    if weights == "int4,tensor":
        assert after - before >= (floats - before) / 2
    else:
        assert after >= floats - 1
