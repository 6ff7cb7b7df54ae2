"""Operators, settings and opsets that ONNX's own cases leave out give what ONNX Runtime gives.

Each model is run, and is also saved as its own opset and as a late one, which must be valid and give the same.
"""

import itertools

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import helper, numpy_helper
from program import xquant

LATE_OPSET = 21


def described(name, array):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


class Model:
    """Nodes side by side. Every result is an output."""

    def __init__(self, opset):
        self.opset = opset
        self.random = np.random.default_rng(opset)
        self.nodes, self.constants, self.outputs, self.feeds, self.labels = [], [], [], {}, []

    def feed(self, array):
        name = f"x{len(self.feeds)}"
        self.feeds[name] = np.asarray(array)
        return name

    def sample(self, *shape, dtype=np.float32, low=-4, high=4):
        return self.feed(self.random.uniform(low, high, shape).astype(dtype))

    def name_of(self, given):
        if given is None or isinstance(given, str):
            return given or ""
        self.constants.append(numpy_helper.from_array(np.asarray(given), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, op, *inputs, results=1, **attributes):
        names = [f"y{len(self.outputs) + i}" for i in range(results)]
        self.nodes.append(helper.make_node(op, [self.name_of(each) for each in inputs], names, **attributes))
        self.outputs += names
        self.labels += [f"{op}{inputs} {attributes}"] * results

    def save(self, path, expected=None):
        """Without the expected outputs it has no output types, which only ONNX Runtime accepts."""
        outputs = [onnx.ValueInfoProto(name=name) for name in self.outputs]
        if expected is not None:
            outputs = [described(*each) for each in zip(self.outputs, expected, strict=True)]
            for dimension in (each for output in outputs for each in output.type.tensor_type.shape.dim):
                dimension.Clear()
        inputs = [described(*each) for each in self.feeds.items()]
        graph = helper.make_graph(self.nodes, "operators", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid(domain, 1) for domain in {node.domain for node in self.nodes} - {""}]
        onnx.save(
            helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", self.opset), *opsets]), path
        )
        return path

    def in_runtime(self, path):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"]).run(None, self.feeds)

    def compare(self, found, expected, how):
        for label, ours, theirs in zip(self.labels, found, expected, strict=True):
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), f"{how}: {label}"
            if ours.dtype.kind == "f":
                tolerance = 2e-3 if ours.dtype == np.float16 else 1e-5
                np.testing.assert_allclose(ours, theirs, tolerance, tolerance, err_msg=f"{how}: {label}")
            else:
                np.testing.assert_array_equal(ours, theirs, err_msg=f"{how}: {label}")

    def check(self, folder, expected=None, late_opset=LATE_OPSET):
        expected = expected or self.in_runtime(self.save(folder / "untyped.onnx"))
        path = self.save(folder / "model.onnx", expected)
        np.savez(folder / "inputs.npz", **self.feeds)
        for options in (["--as-is"], []):
            xquant("run", path, "--input", folder / "inputs.npz", "--output", folder, *options)
            self.compare(
                [np.load(folder / f"output_{i}.npy") for i in range(len(expected))], expected, f"run {options}"
            )
        for opset in {self.opset, late_opset}:
            xquant("optimize", path, folder / "saved.onnx", "--opset", str(opset))
            onnx.checker.check_model(folder / "saved.onnx", full_check=True)
            saved = onnx.load(folder / "saved.onnx")
            assert [each.version for each in saved.opset_import if not each.domain] == [opset]
            assert {node.domain for node in saved.graph.node} == {""}
            self.compare(self.in_runtime(folder / "saved.onnx"), expected, f"saved as opset {opset}")


@pytest.mark.parametrize("opset", [10, 13, 22])
def test_functions_of_one_value(opset, tmp_path):
    m = Model(opset)
    x, positive = m.sample(3, 37), m.sample(50, low=0.01, high=90)
    names = ["Abs", "Neg", "Sign", "Floor", "Ceil", "Sin", "Cos", "Erf", "Exp", "IsNaN"]
    names += ["Tanh", "Sigmoid", "Softplus", "Softsign", "Selu", "Elu"]
    for op in names + {10: [], 13: ["Round"], 22: ["Round", "Mish", "HardSwish", "Gelu"]}[opset]:
        m.add(op, x)
    for op in ("Log", "Sqrt", "Reciprocal"):
        m.add(op, positive)
    m.add("Elu", x, alpha=0.3)
    m.add("Selu", x, alpha=0.3, gamma=2.0)
    m.add("IsInf", m.feed(floats(1, np.inf, -np.inf, np.nan)), detect_positive=0)
    m.check(tmp_path, late_opset=22)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64, np.int32, np.int64])
def test_functions_of_several_values(dtype, tmp_path):
    m = Model(16)
    a, b, c = m.sample(2, 1, 5, dtype=dtype), m.sample(3, 1, dtype=dtype, low=1), m.sample(5, dtype=dtype, high=-1)
    for op in ["Add", "Sub", "Mul", "Div", "Max", "Min", "Less", "Greater", "LessOrEqual", "GreaterOrEqual", "Equal"]:
        m.add(op, a, b)
    m.add("Max", a)
    m.add("Max", a, b, c)
    m.add("Min", c, b, a)
    m.add("Mod", a, c, fmod=1)
    m.add("Pow", a, np.array(3, dtype))
    m.add("Where", m.feed(m.random.random((3, 5)) < 0.5), a, b)
    if np.issubdtype(dtype, np.integer):
        m.add("Mod", a, c)
        m.add("Mod", a, b)
    elif dtype == np.float32:
        m.add("Sum", a, b, c)
        m.add("Mean", a, b, c)
        m.add("Pow", b, a)
        m.add("PRelu", a, c)
    m.check(tmp_path)


REDUCTIONS = ["Sum", "Mean", "Prod", "Max", "Min", "L1", "L2", "SumSquare", "LogSum", "LogSumExp"]


@pytest.mark.parametrize("opset", [10, 11, 13, 18])
def test_reductions_and_searches(opset, tmp_path):
    m = Model(opset)
    x, whole = m.sample(2, 3, 4, 5, low=0.5, high=1.5), m.sample(3, 6, dtype=np.int32)
    for name, axes, keep in itertools.product(REDUCTIONS, [None, [1], [0, 2], [2, 3]], [0, 1]):
        if axes and opset >= (13 if name == "Sum" else 18):
            m.add("Reduce" + name, x, ints(*axes), keepdims=keep)
        else:
            m.add("Reduce" + name, x, axes=axes, keepdims=keep)
    for name in ("Sum", "Mean", "Max", "Min", "L1", "SumSquare"):
        m.add("Reduce" + name, whole)
    for op, axis in itertools.product(("ArgMax", "ArgMin"), (0, 1)):
        m.add(op, whole, axis=axis, keepdims=axis, select_last_index=1 if opset > 11 else None)
    m.add("TopK", x, ints(2), axis=1, results=2)
    m.add("NonZero", whole)
    if opset > 10:
        m.add("TopK", whole, ints(4), largest=0, results=2)
        for exclusive, reverse, axis in itertools.product((0, 1), (0, 1), (1, -1)):
            m.add("CumSum", x, np.int32(axis), exclusive=exclusive, reverse=reverse)
    m.check(tmp_path)


@pytest.mark.parametrize("opset", [10, 11, 12, 13, 18])
def test_attributes_that_became_inputs(opset, tmp_path):
    m = Model(opset)
    x = m.sample(1, 4, 6)

    def add(op, since, results=1, fixed=None, **moved):
        inputs = [ints(*each) if isinstance(each, list) else each and np.float32(each) for each in moved.values()]
        if opset >= since:
            m.add(op, x, *inputs, results=results, **fixed or {})
        else:
            m.add(op, x, results=results, **moved, **fixed or {})

    add("Clip", 11, min=-1.0, max=2.0)
    add("Clip", 11, min=None, max=2.0)
    add("Clip", 11, min=1.0)
    add("Pad", 11, pads=[0, 1, -2, 1, 0, 3], value=1.5)
    for mode in ("reflect", "edge"):
        add("Pad", 11, fixed={"mode": mode}, pads=[0, 3, -1, 0, 2, 3])
    add("Dropout", 12, ratio=0.25)
    add("Squeeze", 13, axes=[0])
    add("Squeeze", 13)
    add("Unsqueeze", 13, axes=[3, 1])
    add("Split", 13, results=2, fixed={"axis": 2}, split=[1, 5])
    m.add("Split", x, results=3, axis=2, num_outputs=3 if opset >= 18 else None)
    if opset >= 12:
        m.add("Dropout", x, np.float32(0.5), np.array(False), results=2)
    m.check(tmp_path)


def test_moving_and_indexing(tmp_path):
    m = Model(18)
    x = m.sample(2, 8, 4, 6)
    m.add("Tile", x, ints(2, 1, 3, 1))
    m.add("Slice", x, ints(-1, 1), ints(-99, 99), ints(3, 1), ints(-2, 3))
    m.add("SpaceToDepth", x, blocksize=2)
    for mode in ("DCR", "CRD"):
        m.add("DepthToSpace", x, blocksize=2, mode=mode)
    for upper, k in itertools.product((0, 1), (-9, -1, 0, 2, 9)):
        m.add("Trilu", x, np.int64(k), upper=upper)
    m.add("GatherElements", x, m.sample(2, 3, 7, 5, dtype=np.int32), axis=2)
    m.add("GatherND", x, m.sample(3, 2, 2, dtype=np.int64, low=-2, high=2))
    m.add("GatherND", x, m.sample(2, 5, 2, dtype=np.int64), batch_dims=1)
    m.add("ScatterND", x, ints([1, 2], [0, -1]), m.sample(2, 4, 6))
    for reduction in ("add", "mul", "max", "min"):
        m.add("ScatterND", x, ints([1, 2], [1, 2]), m.sample(2, 4, 6), reduction=reduction)
    m.add("Range", m.feed(np.int32(9)), np.int32(-3), np.int32(-4))
    m.add("Range", np.float32(0.5), m.feed(np.float32(3.1)), np.float32(0.25))
    m.add("Size", x)
    m.add("CastLike", x, ints())
    m.check(tmp_path)


SCALES = [floats(1, 1, 2, 3), floats(1, 1, 0.6, 0.5), floats(1, 1, 1.7, 0.7), floats(1, 1, 1, 2.5)]
SIZES = [ints(1, 2, 9, 23), ints(1, 2, 1, 4), ints(1, 2, 3, 30)]
COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]


@pytest.mark.parametrize("coordinates", COORDINATES)
def test_resize(coordinates, tmp_path):
    m = Model(19)
    x = m.sample(1, 2, 7, 10)
    roundings = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
    settings = [{"nearest_mode": each} for each in roundings]
    settings += [{"mode": "linear"}, {"mode": "cubic"}, {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1}]
    for each in settings:
        for scales in SCALES:
            m.add("Resize", x, None, scales, coordinate_transformation_mode=coordinates, **each)
        for sizes in SIZES:
            m.add("Resize", x, None, None, sizes, coordinate_transformation_mode=coordinates, **each)
    m.check(tmp_path)


def test_resize_options(tmp_path):
    m = Model(18)
    x = m.sample(1, 2, 7, 10)
    for mode, scales, outside in itertools.product(("linear", "cubic"), SCALES, (0, 1)):
        m.add("Resize", x, None, scales, mode=mode, antialias=1, exclude_outside=outside)
    for mode in ("nearest", "linear", "cubic"):
        region = floats(0, 0, 0.2, -0.1, 1, 1, 1.3, 0.8)
        crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
        m.add("Resize", x, region, None, SIZES[0], mode=mode, **crop)
        for policy in ("stretch", "not_larger", "not_smaller"):
            m.add("Resize", x, None, None, ints(13, 5), mode=mode, axes=[3, 2], keep_aspect_ratio_policy=policy)
    m.add("Resize", x, None, m.feed(SCALES[2]), mode="linear")
    m.add("Resize", m.sample(3, 4, 5), None, floats(2, 0.5, 1.4), mode="linear")
    m.add("Resize", m.sample(4, 5, dtype=np.int8), None, floats(2, 0.5))
    m.check(tmp_path)


@pytest.mark.parametrize("opset", [10, 11])
def test_resize_in_old_opsets(opset, tmp_path):
    m = Model(opset)
    x = m.sample(1, 2, 7, 10)
    for mode, scales in itertools.product(("nearest", "linear"), [*SCALES, m.feed(SCALES[2])]):
        m.add("Resize", x, *([floats()] if opset == 11 else []), scales, mode=mode)
    if opset == 11:
        m.add("Resize", x, floats(), floats(), SIZES[0], mode="cubic")
    m.check(tmp_path, late_opset=12)
    m.check(tmp_path)


def test_resize_coordinates_that_opset_13_dropped(tmp_path):
    m = Model(11)
    x = m.sample(1, 2, 7, 10)
    for scales in SCALES:
        m.add(
            "Resize", x, floats(), scales, coordinate_transformation_mode="tf_half_pixel_for_nn", nearest_mode="floor"
        )
    m.check(tmp_path, late_opset=12)


BODY = """body (int64 round, bool goes_on, float[3] total, float[n] all)
    => (bool next, float[3] sum, float[m] more, float[3] each) {
    row = Gather(x0, round)
    sum = Add(total, row)
    more = Concat<axis = 0>(all, row)
    size = ReduceSum<keepdims = 0>(sum)
    next = Less(size, x1)
    each = If(next) <
        then_branch = yes () => (float[3] turned) { turned = Neg(row) },
        else_branch = no () => (float[3] squared) { squared = Mul(sum, sum) }
    >
}"""


@pytest.mark.parametrize("opset", [10, 13])
@pytest.mark.parametrize(
    ("most", "starts", "limit"),
    [(5, True, 99), (6, True, 7), (None, True, 7), (4, None, 99), (0, True, 7), (4, False, 7)],
)
def test_loop(opset, most, starts, limit, tmp_path):
    m = Model(opset)
    m.sample(6, 3, low=0.5, high=1.5)
    m.feed(np.float32(limit))
    ends = [None if each is None else m.feed(each) for each in (most, starts)]
    m.add("Loop", *ends, floats(0, 0, 1), floats(7), results=3, body=onnx.parser.parse_graph(BODY))
    m.check(tmp_path)


def test_embedding_operators_match_pytorch(tmp_path):
    m = Model(13)
    table = m.random.normal(size=(9, 5)).astype(np.float32)
    ids, offsets = ints(2, 4, 4, 7, 4, 0, 8, 1, 4, 3), ints(0, 4, 4, 5, 9)
    edges = np.append(offsets, len(ids))
    expected = []
    for mode, padding in itertools.product(("sum", "mean", "max"), (None, 4)):
        given = [torch.from_numpy(each) for each in (ids, table, offsets)]
        for bags, bounds in {"offsets": offsets, "offsets_and_end": edges, "lengths": np.diff(edges)}.items():
            m.add(
                "EmbeddingBag",
                table,
                m.feed(ids),
                m.feed(bounds),
                domain="xquant",
                mode=mode,
                bags=bags,
                padding_index=padding,
            )
            expected.append(torch.nn.functional.embedding_bag(*given, mode=mode, padding_idx=padding).numpy())
    m.add("Embedding", table, m.feed(ids), domain="xquant", padding_index=4)
    expected.append(table[ids] * (ids != 4)[:, None])
    m.check(tmp_path, expected)
