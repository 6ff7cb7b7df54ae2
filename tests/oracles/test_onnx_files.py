"""What the onnx package and NumPy write goes through the program, and what that saves passes their checks."""

import ctypes
import os
import signal
import subprocess
from itertools import count, pairwise, product
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper, parser
from program import PROGRAM, xquant

CASES = os.environ.get("XQUANT_ONNX_CASES", "")
TYPES_AFTER_OPSET_25 = (TensorProto.FLOAT6E2M3, TensorProto.FLOAT6E3M2)
X = np.random.default_rng(0).normal(size=(2, 3, 4, 5)).astype(np.float32)


def model_of(text, opset, ir_version=None, imports=""):
    ir_version = ir_version or helper.find_min_ir_version_for([helper.make_opsetid("", opset)])
    return parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["": {opset}{imports}]>\n{text}')


def optimized(model, folder, *options):
    """The model as the program saves it, which must pass the full check."""
    source, target = folder / "in.onnx", folder / "out.onnx"
    if isinstance(model, Path):
        source = model
    else:
        onnx.save(model, source)
    xquant("optimize", source, target, *options)
    onnx.checker.check_model(target, full_check=True)
    return onnx.load(target)


def is_valid(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def run(model, **inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)


def opset_of(model):
    return next(opset.version for opset in model.opset_import if opset.domain == "")


OLDER_FORMS = [
    (10, "y = Clip<min = -0.5, max = 0.25>(x)"),
    (10, "y = Pad<pads = [0, 0, 1, 2, 0, 1, 0, 0], value = 3.0>(x)"),
    (10, 'y = Pad<pads = [0, 0, 1, 2, 0, 0, 1, 0], mode = "reflect">(x)'),
    (10, "s = Constant<value = float[4] {1, 1, 1.5, 2}>() y = Resize(x, s)"),
    (10, "s = Constant<value = float[4] {1, 1, 0.5, 0.7}>() y = Resize(x, s)"),
    (10, 's = Constant<value = float[4] {1, 1, 1.5, 0.7}>() y = Resize<mode = "linear">(x, s)'),
    (11, "r = Constant<value = float[0] {}>() s = Constant<value = float[4] {1, 1, 2, 2}>() y = Resize(x, r, s)"),
    (11, "r = Constant<value = float[0] {}>() s = Constant<value = int64[4] {2, 3, 7, 3}>() y = Resize(x, r, r, s)"),
    (13, "s = Constant<value = int64[4] {2, 3, 7, 3}>() y = Resize(x, , , s)"),
    (10, "d, mask = Dropout<ratio = 0.3>(x) y = Neg(d)"),
    (11, "u = Unsqueeze<axes = [0, -1]>(x) n = Neg(u) y = Squeeze<axes = [0, 5]>(n)"),
    (11, "a, y = Split<axis = -1, split = [2, 3]>(x)"),
    (13, "a, y = Split<axis = 2>(x)"),
    (11, "y = ReduceSum<axes = [1, -1]>(x)"),
    (13, "y = ReduceMean<axes = [2]>(x)"),
    (10, "y = ReduceMax(x)"),
    (11, "y = Softmax(x)"),
    (11, "y = LogSoftmax<axis = 2>(x)"),
    (13, "y = Softmax<axis = 1>(x)"),
    (13, "y = Softmax(x)"),
]


@pytest.mark.parametrize(("opset", "nodes"), OLDER_FORMS)
def test_a_form_means_the_same_in_every_opset(tmp_path, opset, nodes):
    model = model_of(f"g (float[n, 3, 4, 5] x) => (float[?, ?, ?, ?] y) {{ {nodes} }}", opset)
    (right,) = run(model, x=X)
    assert opset_of(optimized(model, tmp_path)) == opset
    np.save(tmp_path / "x.npy", X)
    xquant("run", tmp_path / "in.onnx", "--input", tmp_path / "x.npy", "--output", tmp_path)
    np.testing.assert_allclose(np.load(tmp_path / "output_0.npy"), right, atol=1e-5)
    for asked in (10, 11, 12, 13, 18, 23):
        saved = optimized(model, tmp_path, "--opset", str(asked))
        assert asked <= opset_of(saved) <= max(asked, opset)
        np.testing.assert_allclose(run(saved, x=X)[0], right, atol=1e-5)


@pytest.mark.skipif(not CASES, reason="XQUANT_ONNX_CASES names no folder of ONNX's cases")
@pytest.mark.parametrize("opset", [10, 13, 18, 25])
def test_every_case_is_valid_in_the_opset_chosen(tmp_path, opset):
    cases = sorted(Path(CASES).glob("*/model.onnx"))
    assert len(cases) == 397
    faults = {}
    for case in cases:
        try:
            saved = optimized(case, tmp_path, "--opset", str(opset))
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, subprocess.CalledProcessError) as e:
            faults[case.parent.name] = str(e)
            continue
        assert opset <= opset_of(saved) <= max(opset, opset_of(onnx.load(case)))
    assert faults == {}


@pytest.mark.skipif(not CASES, reason="XQUANT_ONNX_CASES names no folder of ONNX's cases")
def test_the_opset_chosen_takes_the_operators_type(tmp_path):
    """One case of each operator, with each type in place of float32 that the newest opset allows."""
    cases = {}
    for case in sorted(Path(CASES).glob("*/model.onnx")):
        graph = onnx.load(case).graph
        if graph.input and graph.input[0].type.tensor_type.elem_type == TensorProto.FLOAT:
            cases.setdefault(graph.node[0].op_type, graph)
    faults, tried = [], 0
    for (name, graph), kind in product(cases.items(), TensorProto.DataType.values()):
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 25)])
        for port in [*model.graph.input, *model.graph.output]:
            if port.type.tensor_type.elem_type == TensorProto.FLOAT:
                port.type.tensor_type.elem_type = kind
        if kind == TensorProto.UNDEFINED or not is_valid(model):
            continue
        tried += 1
        onnx.save(model, tmp_path / "in.onnx")
        xquant("optimize", tmp_path / "in.onnx", tmp_path / "out.onnx", "--opset", "10")
        if not is_valid(onnx.load(tmp_path / "out.onnx")):
            faults.append(f"{name}:{TensorProto.DataType.Name(kind)}")
    assert tried > 400
    assert " ".join(faults) == ""


def test_the_opset_stops_where_onnx_says_that_an_unknown_operator_changes(tmp_path):
    """Each revision that drops an attribute, changes a default or withdraws the operator."""
    history = {}
    for schema in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda schema: schema.since_version):
        if schema.domain == "":
            history.setdefault(schema.name, []).append(schema)
    breaks = [
        (name, new.since_version)
        for name, schemas in history.items()
        for old, new in pairwise(schemas)
        if new.since_version > 10
        and (
            new.deprecated
            or any(
                key not in new.attributes or new.attributes[key].default_value != attribute.default_value
                for key, attribute in old.attributes.items()
            )
        )
    ]
    assert len(breaks) > 20
    for name, opset in breaks:
        onnx.save(
            model_of(f"g (float[2] x) => (float[2] y) {{ y = {name}<strange = 1>(x) }}", opset - 1), tmp_path / "m.onnx"
        )
        words = [PROGRAM, "optimize", tmp_path / "m.onnx", tmp_path / "out.onnx", "--opset", str(opset)]
        assert f"changes in opset {opset}" in subprocess.run(words, capture_output=True, text=True).stderr, name


@pytest.mark.parametrize("raw", [False, True])
def test_tensors_of_every_type_keep_their_values(tmp_path, raw):
    tensors = [helper.make_tensor("words", TensorProto.STRING, [2], [b"a", "\u00e9".encode()])]
    for name, kind in TensorProto.DataType.items():
        if kind not in (TensorProto.UNDEFINED, TensorProto.STRING, *TYPES_AFTER_OPSET_25):
            values = np.array([1, -2, 0, 1, -1, 2, 1]).astype(helper.tensor_dtype_to_np_dtype(kind))
            tensors.append(
                numpy_helper.from_array(values, name) if raw else helper.make_tensor(name, kind, [7], values)
            )
    outputs = [helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims) for tensor in tensors]
    model = helper.make_model(
        helper.make_graph([], "g", [], outputs, tensors), opset_imports=[helper.make_opsetid("", 25)]
    )
    saved = {tensor.name: tensor for tensor in optimized(model, tmp_path).graph.initializer}
    assert len(saved) == 26
    for tensor in tensors:
        got, right = numpy_helper.to_array(saved[tensor.name]), numpy_helper.to_array(tensor)
        assert got.dtype == right.dtype
        assert list(got) == list(right) if got.dtype == object else got.tobytes() == right.tobytes()


@pytest.mark.parametrize("kind", TYPES_AFTER_OPSET_25)
def test_a_type_of_a_later_opset_is_refused_by_name(tmp_path, kind):
    model = model_of("g (float[2] x) => (float[2] y) { y = Neg(x) }", 25)
    model.graph.initializer.append(numpy_helper.from_array(np.ones(4, helper.tensor_dtype_to_np_dtype(kind)), "w"))
    onnx.save(model, tmp_path / "m.onnx")
    result = subprocess.run([PROGRAM, "inspect", tmp_path / "m.onnx"], capture_output=True, text=True)
    assert result.returncode == 1
    assert f'tensor "w": its element type, {kind}, is unknown' in result.stderr


def test_what_xquant_does_not_know_survives(tmp_path):
    model = model_of(
        """
        g (float[n, 3, 4, 5] x, seq(float[2]) list) => (float[n, 3, 4, 5] y, int64 count, float[?, ?, ?, ?] sums) {
            same = Identity(x)
            twice = local.Twice(same)
            y = com.microsoft.Gelu(twice)
            count = SequenceLength(list)
            zero = Constant<value = float[3, 4, 5] {%s}>()
            last, sums = Scan<num_scan_inputs = 1, body = step (float[3, 4, 5] sum, float[3, 4, 5] row) =>
                (float[3, 4, 5] next, float[3, 4, 5] seen) {
                    part = ReduceMax<axes = [0], keepdims = 0>(same)
                    next = Sum(sum, row, part)
                    seen = Identity(next)
                }>(zero, x)
        }
        <domain: "local", opset_import: ["": 13]>
        Twice (a) => (b) { b = Add(a, a) }
        """.replace("%s", ", ".join(["0"] * 60)),
        13,
        ir_version=10,
        imports=', "local": 1, "com.microsoft": 1',
    )
    model.doc_string, model.graph.doc_string, model.graph.node[1].doc_string = "model", "graph", "node"
    helper.set_model_props(model, {"labels": "cat,dog"})
    helper.set_metadata_props(model.graph.node[1], {"source": "line 1"})
    inputs = {"x": X, "list": [np.zeros(2, np.float32)] * 3}
    for options in [(), ("--opset", "18")]:
        saved = optimized(model, tmp_path, *options)
        call = next(node for node in saved.graph.node if node.op_type == "Twice")
        assert (saved.doc_string, saved.graph.doc_string, call.doc_string) == ("model", "graph", "node")
        assert (saved.metadata_props, call.metadata_props) == (model.metadata_props, model.graph.node[1].metadata_props)
        assert (saved.graph.input, saved.graph.output) == (model.graph.input, model.graph.output)
        for got, right in zip(run(saved, **inputs), run(model, **inputs), strict=True):
            np.testing.assert_allclose(got, right, atol=1e-6)


def test_nested_graphs_that_pass_outer_values_on(tmp_path):
    model = model_of(
        """
        g (float[n, 3, 4, 5] x, bool c) => (float[n, 3, 4, 5] y, float[n, 3, 4, 5] copy) {
            copy = Identity(x)
            trips = Constant<value = int64 {3}>()
            y = Loop<body = step (int64 i, bool go, float[n, 3, 4, 5] sum) => (bool on, float[n, 3, 4, 5] next) {
                on = Identity(go)
                term = If<
                    then_branch = a () => (float[n, 3, 4, 5] t) { t = Identity(x) },
                    else_branch = b () => (float[n, 3, 4, 5] t) <float k = {2}> { t = Mul(sum, k) }>(c)
                next = Add(sum, term)
            }>(trips, , x)
        }
        """,
        17,
    )
    saved = optimized(model, tmp_path)
    for flag, factor in [(True, 4), (False, 27)]:
        y, copy = run(saved, x=X, c=np.array(flag))
        np.testing.assert_allclose(y, factor * X, rtol=1e-6)
        np.testing.assert_array_equal(copy, X)


@pytest.mark.parametrize("one_file", [False, True])
def test_external_data_in_and_out(tmp_path, one_file):
    model = model_of("g (float[n, 3, 4, 5] x) => (float[n, 3, 4, 7] y) { h = MatMul(x, a) y = MatMul(h, b) }", 17)
    random = np.random.default_rng(1)
    for name, shape in [("a", (5, 333)), ("b", (333, 7))]:
        model.graph.initializer.append(numpy_helper.from_array(random.normal(size=shape).astype(np.float32), name))
    (right,) = run(model, x=X)
    source = tmp_path / "source" / "m.onnx"
    source.parent.mkdir()
    onnx.save(model, source, save_as_external_data=True, all_tensors_to_one_file=one_file, location="weights")
    np.testing.assert_allclose(run(optimized(source, tmp_path), x=X)[0], right, atol=1e-3)
    for _ in range(2):
        optimized(source, tmp_path, "--external-data")
        assert sorted(file.name for file in tmp_path.glob("out*")) == ["out.onnx", "out.onnx.data"]
        (got,) = onnxruntime.InferenceSession(tmp_path / "out.onnx").run(None, {"x": X})
        np.testing.assert_allclose(got, right, atol=1e-3)


def list_entries(directory):
    return {path.name: path.lstat().st_ino for path in directory.iterdir()}


def kill_after_changes(command, directory, change_count):
    """Sends SIGKILL at the system call that changes the directory's entries for that time. False if it exits first."""
    trace_me, run_to_system_call = 0, 24
    ptrace = ctypes.CDLL(None).ptrace
    ptrace.argtypes = [ctypes.c_long] * 4
    entries = list_entries(directory)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, preexec_fn=lambda: ptrace(trace_me, 0, 0, 0)) as process:
        while os.WIFSTOPPED(status := os.waitpid(process.pid, 0)[1]):
            previous_entries, entries = entries, list_entries(directory)
            change_count -= entries != previous_entries
            if change_count == 0:
                os.kill(process.pid, signal.SIGKILL)
            else:
                assert ptrace(run_to_system_call, process.pid, 0, 0) == 0
    assert os.waitstatus_to_exitcode(status) in (0, -signal.SIGKILL)
    return os.WIFSIGNALED(status)


@pytest.mark.parametrize("was_external", [False, True])
def test_a_kill_at_any_step_of_a_save_leaves_a_model_that_opens(tmp_path, was_external):
    def make_weights_model(value):
        model = model_of("g (float[n, 3, 4, 5] x) => (float[n, 3, 4, 7] y) { h = MatMul(x, a) y = MatMul(h, b) }", 17)
        for name, shape in [("a", (5, 64)), ("b", (64, 7))]:
            model.graph.initializer.append(numpy_helper.from_array(np.full(shape, value, np.float32), name))
        return model

    source = tmp_path / "new.onnx"
    onnx.save(make_weights_model(2), source)
    values_after_kill = []
    for change_count in count(1):
        target = tmp_path / str(change_count) / "m.onnx"
        target.parent.mkdir()
        onnx.save(make_weights_model(1), target, save_as_external_data=was_external, location="m.onnx.data")
        command = [PROGRAM, "optimize", source, target, "--external-data"]
        if not kill_after_changes(command, target.parent, change_count):
            break
        weights = [numpy_helper.to_array(tensor).ravel() for tensor in onnx.load(target).graph.initializer]
        (value,) = np.unique(np.concatenate(weights))
        (actual,) = onnxruntime.InferenceSession(target).run(None, {"x": np.ones_like(X)})
        np.testing.assert_array_equal(actual, 5 * 64 * value**2)
        values_after_kill.append(value)
    assert values_after_kill == sorted(values_after_kill)
    assert set(values_after_kill) == {1, 2}


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", ["C", "F"])
def test_numpys_archives(tmp_path, save, order):
    codes = [byte_order + kind for byte_order in "<>" for kind in ["f2", "f4", "f8", "i1", "u2", "i4", "u8", "?"]]
    arrays = {f"a{i}": np.array(np.abs(X * 9).round(), code, order=order) for i, code in enumerate(codes)}
    ports = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype.newbyteorder("=")), X.shape)
        for name, array in arrays.items()
    ]
    onnx.save(
        helper.make_model(helper.make_graph([], "g", ports, ports), opset_imports=[helper.make_opsetid("", 17)]),
        tmp_path / "m.onnx",
    )
    save(tmp_path / "data.npz", **arrays)
    xquant("run", tmp_path / "m.onnx", "--input", tmp_path / "data.npz", "--output", tmp_path)
    for i, array in enumerate(arrays.values()):
        np.testing.assert_array_equal(
            np.load(tmp_path / f"output_{i}.npy"), array.astype(array.dtype.newbyteorder("=")), strict=True
        )
