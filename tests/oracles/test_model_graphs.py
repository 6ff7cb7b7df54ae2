"""The program runs and optimizes real models as ONNX Runtime does, and refuses what cannot run in one line."""

import filecmp
import subprocess

import models
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from program import PROGRAM, xquant, xquant_within


def reference(model, data):
    """ONNX Runtime's first output, a sample at a time, with none of its own passes."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    arrays = dict(np.load(data)) if data.suffix == ".npz" else {"image": np.load(data)}
    count = len(next(iter(arrays.values())))
    feeds = ({name: array[i : i + 1] for name, array in arrays.items()} for i in range(count))
    return np.concatenate([session.run(None, feed)[0] for feed in feeds])


def ours(model, data, folder, *options):
    xquant("run", model, "--input", data, "--output", folder, *options)
    return np.load(folder / "output_0.npy")


@pytest.mark.parametrize("name", models.MODELS)
def test_a_model_matches_before_and_after_optimize(name, tmp_path):
    model, data, optimized = models.model(name), models.samples(name), tmp_path / "optimized.onnx"
    expected = reference(model, data)
    largest = abs(expected).max()
    assert min(abs(expected[i] - expected[i - 1]).max() for i in range(len(expected))) > 1e-2 * largest

    report = xquant("optimize", model, optimized)
    assert report["nodes_after"] <= report["nodes_before"]
    onnx.checker.check_model(optimized, full_check=True)
    nodes = onnx.load(optimized).graph.node
    assert {node.domain for node in nodes} == {""}
    assert not {node.op_type for node in nodes} & {"BatchNormalization", "Identity", "Constant"}
    xquant("optimize", optimized, tmp_path / "again.onnx")
    assert filecmp.cmp(optimized, tmp_path / "again.onnx", shallow=False)

    outputs = {
        "as it is": ours(model, data, tmp_path, "--as-is", "--threads", "1"),
        "fused": ours(model, data, tmp_path, "--threads", "1"),
        "optimized": ours(optimized, data, tmp_path, "--as-is", "--threads", "1"),
        "optimized, in ONNX Runtime": reference(optimized, data),
    }
    for how, found in outputs.items():
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape), how
        print(f"{name}, {how}: {abs(found - expected).max() / largest:.1e}")
        assert abs(found - expected).max() <= 1e-4 * largest, how
    assert np.array_equal(ours(model, data, tmp_path, "--threads", "3"), outputs["fused"])


def test_eval_counts_what_numpy_does_in_less_memory_than_the_data():
    model = models.model("fashion_lenet")
    data, labels = models.data("fashion_test.npy"), models.data("fashion_test_labels.npy")
    places = (np.argsort(-reference(model, data)) == np.load(labels)[:, None]).argmax(axis=1)
    report = xquant_within(
        data.stat().st_size // 2, "eval", model, "--input", data, "--labels", labels, "--threads", "2"
    )
    assert (report["samples"], report["top1_hits"], report["top5_hits"]) == (10000, sum(places < 1), sum(places < 5))


def value(name, shape=(2,)):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def write_model(path, nodes, inputs=("x",), constants=(), ir_version=8):
    graph = helper.make_graph(nodes, "g", [value(name) for name in inputs], [value("y")], constants)
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("my.own", 1)]
    path.write_bytes(helper.make_model(graph, opset_imports=opsets, ir_version=ir_version).SerializeToString())
    return path


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_arrays_reach_their_inputs_however_numpy_saved_them(save, tmp_path):
    model = write_model(tmp_path / "m.onnx", [helper.make_node("Sub", ["a", "b"], ["y"])], inputs=("a", "b"))
    a, b = np.random.default_rng(0).integers(0, 100, (2, 5, 2))
    for types in [("f4", "f4"), (">f8", "i8"), ("f2", "u1"), (">i2", "u8")]:
        first, second = np.asfortranarray(a.astype(types[0])), b.astype(types[1])
        save(tmp_path / "named.npz", b=second, unused=a[:1], a=first)
        save(tmp_path / "in_order.npz", first, second)
        for data in ("named.npz", "in_order.npz"):
            assert np.array_equal(ours(model, tmp_path / data, tmp_path), (a - b).astype("f4"))


@pytest.mark.parametrize(("ir_version", "options", "left"), [(3, [], 1), (8, [], 2), (8, ["--freeze-defaults"], 1)])
def test_defaults_are_frozen_only_when_old_or_asked(ir_version, options, left, tmp_path):
    default = numpy_helper.from_array(np.ones(2, "f4"), "w")
    model = write_model(tmp_path / "m.onnx", [helper.make_node("Add", ["x", "w"], ["y"])], "xw", [default], ir_version)
    report = xquant("optimize", model, model, *options)
    onnx.checker.check_model(model, full_check=True)
    assert len(onnx.load(model).graph.input) == left
    assert any('"w"' in note for step in report["trace"] for note in step["notes"]) == (left == 1)


def refusal(folder, model, shape=(2,)):
    np.save(folder / "x.npy", np.zeros(shape, "f4"))
    words = [PROGRAM, "run", model, "--input", folder / "x.npy", "--output", folder / "out"]
    ended = subprocess.run(words, capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stdout, ended.stderr.count("\n")) == (1, "", 1)
    assert not (folder / "out").exists()
    return ended.stderr


def test_every_unsupported_operator_is_listed_by_node(tmp_path):
    nodes = [
        helper.make_node("Strange", ["x"], ["a"], name="one", domain="my.own"),
        helper.make_node("Relu", ["a"], ["b"], name="fine"),
        helper.make_node("StringNormalizer", ["b"], ["y"], name="two"),
    ]
    line = refusal(tmp_path, write_model(tmp_path / "m.onnx", nodes))
    assert all(part in line for part in ("m.onnx", '"one" (Strange)', '"two" (StringNormalizer)'))
    assert "fine" not in line


def test_a_cycle_and_a_missing_input_are_named(tmp_path):
    cycle = [helper.make_node("Add", ["x", "y"], ["a"], name="one"), helper.make_node("Relu", ["a"], ["y"], name="two")]
    assert "cycle" in refusal(tmp_path, write_model(tmp_path / "m.onnx", cycle)).split("m.onnx")[1]
    adding = [helper.make_node("Add", ["x", "other"], ["y"])]
    assert '"other"' in refusal(tmp_path, write_model(tmp_path / "m.onnx", adding))
    assert '"other"' in refusal(tmp_path, write_model(tmp_path / "m.onnx", adding, inputs=("x", "other")))


def test_a_wrong_shape_is_shown_beside_the_right_one(tmp_path):
    line = refusal(tmp_path, models.model("fashion_lenet"), (4, 28, 28, 1))
    assert all(part in line for part in ("x.npy", "[4, 28, 28, 1]", '"image"', "[batch, 1, 28, 28]"))


def test_a_file_cut_anywhere_is_refused(tmp_path):
    whole = models.model("fashion_lenet").read_bytes()
    for size in [0, 1, 2, 30, *np.random.default_rng(0).integers(0, len(whole), 20), len(whole) - 1]:
        (tmp_path / "cut.onnx").write_bytes(whole[:size])
        assert "cut.onnx: " in refusal(tmp_path, tmp_path / "cut.onnx", (1, 1, 28, 28))


def test_external_data_is_read_only_from_the_models_folder(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    for place in (folder / "inside.bin", tmp_path / "outside.bin"):
        place.write_bytes(np.array([1, 2], "f4").tobytes())
    (folder / "link.bin").symlink_to(tmp_path / "outside.bin")

    def reading(location):
        weight = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2], data_location=TensorProto.EXTERNAL)
        weight.external_data.add(key="location", value=location)
        return write_model(folder / "m.onnx", [helper.make_node("Add", ["x", "w"], ["y"])], constants=[weight])

    for location in ("../outside.bin", str(tmp_path / "outside.bin"), "link.bin"):
        assert "model's folder" in refusal(tmp_path, reading(location))
    assert ours(reading("inside.bin"), tmp_path / "x.npy", tmp_path).tolist() == [1, 2]
