"""The program's files against Python's safetensors and NumPy, and against a decoder written from docs/files.md."""

import json
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import torch
from huggingface_hub import save_torch_state_dict
from program import xquant, xquant_within
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from safetensors.torch import load_file as load_torch
from safetensors.torch import save_file as save_torch

STORED = Path(__file__).parents[1] / "io" / "stored"
SCALE_TYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16, "pow2": ml_dtypes.float8_e8m0fnu}


def weights(*shape):
    return np.random.default_rng(len(shape)).normal(size=shape).astype(np.float32)


def unpack(data, count, bits, signed):
    """The codes at the start of `data`, and the bytes after them."""
    stream = np.unpackbits(data, bitorder="little")[: count * bits].reshape(count, bits)
    codes = stream @ (1 << np.arange(bits))
    return np.where(signed & (codes >= 1 << (bits - 1)), codes - (1 << bits), codes), data[-(-count * bits // 8) :]


def block_shape(options, view):
    block = [1] * len(view)
    if "tensor" in options:
        block = list(view)
    elif "channel" in options:
        block = list(view)
        block[int(options["channel"])] = 1
    elif "group" in options:
        block[int(options.get("axis", -1))] = int(options["group"])
    else:
        extents = [int(extent) for extent in options["block"].split("x")]
        block[-len(extents) :] = extents
    return block


def decode_tensor(data, entry):
    format_word, *words = entry["scheme"].split(",")
    options = dict(word.partition("=")[::2] for word in words)
    family = format_word.rstrip("0123456789")
    number = int(format_word[len(family) :])
    signed = family == "int"
    bits, levels = ((number - 1).bit_length(), number) if family == "levels" else (number, 1 << number)
    view = entry["view"]
    block = block_shape(options, view)
    grid = [-(-extent // size) for extent, size in zip(view, block, strict=True)]
    blocks = int(np.prod(grid))

    codes, data = unpack(data, int(np.prod(view)), bits, signed)
    scale_type = np.dtype(SCALE_TYPES[options.get("scale", "f32")])
    scales = np.frombuffer(data.tobytes(), scale_type, blocks).astype(np.float32)
    data = data[blocks * scale_type.itemsize :]
    zero_points = np.full(blocks, 0 if signed else levels // 2)
    if "asymmetric" in options or not (signed or "symmetric" in options):
        zero_points, data = unpack(data, blocks, bits, signed)
    assert len(data) < 8 and not data.any()

    owner = np.ravel_multi_index([i // size for i, size in zip(np.indices(view), block, strict=True)], grid).ravel()
    return ((codes - zero_points[owner]).astype(np.float32) * scales[owner]).reshape(entry["shape"])


def metadata_of(path):
    with safe_open(path, "np") as file:
        return file.metadata()


def decode(path):
    metadata = metadata_of(path)
    assert (metadata["format"], metadata["xquant.version"]) == ("xquant", "1")
    header = json.loads(metadata["xquant.header"])
    return {name: decode_tensor(t, header[name]) if name in header else t for name, t in load_file(path).items()}


def assert_same(a, b):
    assert a.keys() == b.keys()
    for name in a:
        assert (a[name].dtype, a[name].shape, a[name].tobytes()) == (b[name].dtype, b[name].shape, b[name].tobytes())


@pytest.mark.parametrize(
    "scheme",
    [
        "int8",
        "int4,group=32",
        "uint4,group=128,scale=f16",
        "int3,narrow,asymmetric,channel=-1,scale=bf16",
        "uint13,symmetric,tensor",
        "levels5,block=4x6,scale=pow2",
        "levels7,symmetric,group=5,axis=0",
        "int16",
    ],
)
def test_the_manual_is_enough_to_decode_a_file(tmp_path, scheme):
    source, small, back = (tmp_path / f"{name}.safetensors" for name in "abc")
    tensors = {"matrix": weights(701, 301), "kernel": weights(5, 7, 3, 3), "bias": weights(5), "step": np.array(7)}
    save_file(tensors, source)
    report = xquant("compress", source, small, "--scheme", scheme)
    xquant("decompress", small, back)
    restored = load_file(back)
    assert_same(decode(small), restored)

    rows = [row for row in report["tensors"] if row["scheme"]]
    assert {row["name"] for row in rows} == {"matrix", "kernel"}
    for row in rows:
        x, y = (t[row["name"]].astype(np.float64) for t in (tensors, restored))
        assert row["sqnr_db"] == pytest.approx(10 * np.log10((x**2).sum() / ((x - y) ** 2).sum()), abs=1e-3)
        assert row["largest_error"] == pytest.approx(abs(x - y).max())
        assert row["rmse"] == pytest.approx(np.sqrt(((x - y) ** 2).mean()), rel=1e-4)


def test_the_stored_files_follow_the_manual():
    answers = sorted(STORED.glob("*.restored.safetensors"))
    assert len(answers) == 5
    for answer in answers:
        assert_same(decode(STORED / answer.name.replace(".restored", "")), load_file(answer))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_each_float_type_compresses_as_its_values_do(tmp_path, dtype):
    x = torch.from_numpy(weights(300, 400)).to(dtype)
    source, small, back = (tmp_path / f"{name}.safetensors" for name in "abc")
    save_torch({"own": x, "single": x.float()}, source)
    xquant("compress", source, small, "--scheme", "uint4,group=32")
    xquant("decompress", small, back)
    y = load_torch(back)
    assert y["own"].dtype == torch.float32
    assert torch.equal(y["own"], y["single"])
    xquant("decompress", small, back, "--dtype", "original")
    assert torch.equal(load_torch(back)["own"].view(torch.uint8), y["own"].to(dtype).view(torch.uint8))


def test_other_tensors_and_any_names_come_back_unchanged(tmp_path):
    names = ["", " ", "a\0b", 'q"\\\n\x1b[2J', "权重😀", "\u202e", "xquant.header", "w.scales", "x" * 5000]
    types = [torch.bool, torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64, torch.complex64]
    types += [torch.float8_e4m3fn, torch.float8_e5m2]
    tensors = {name: torch.arange(15).reshape(3, 5).to(dtype) for name, dtype in zip(names, types, strict=True)}
    tensors |= {"mask": torch.full((3, 3), -torch.inf).triu(1), "w": torch.full((1, 3), 127.0)}
    metadata = {name: name for name in names} | {"format": "pt", "xquant.version": "9"}
    source, small, back = (tmp_path / f"{name}.safetensors" for name in "abc")
    save_torch(tensors, source, metadata)
    assert xquant("compress", source, small, "--scheme", "int8")["total"]["compressed_tensors"] == 1
    assert load_torch(small).keys() == tensors.keys()
    assert xquant("inspect", small)["metadata"] == metadata
    xquant("decompress", small, back)
    assert metadata_of(back) == metadata
    restored = load_torch(back)
    for name, tensor in tensors.items():
        assert (restored[name].dtype, restored[name].shape) == (tensor.dtype, tensor.shape)
        assert torch.equal(restored[name].view(torch.uint8), tensor.view(torch.uint8))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f2", ">f2", "<f4", ">f4", "<f8", ">f8", ">i2", "|b1", ">c8"])
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_any_npy_gives_the_result_of_the_plain_one(tmp_path, order, dtype, version):
    x = (weights(6, 5, 70) * 9).astype(dtype, order=order)
    with (tmp_path / "a.NPY").open("wb") as file:
        np.lib.format.write_array(file, x, version)
    save_file({"array": x.astype(x.dtype.newbyteorder("<"), order="C")}, tmp_path / "plain.safetensors")
    for source, small in [("a.NPY", "b.safetensors"), ("plain.safetensors", "c.safetensors")]:
        xquant("compress", tmp_path / source, tmp_path / small, "--scheme", "int4,group=32")
    assert (tmp_path / "b.safetensors").read_bytes() == (tmp_path / "c.safetensors").read_bytes()
    xquant("decompress", tmp_path / "b.safetensors", tmp_path / "back.npy")
    assert_same({"array": np.load(tmp_path / "back.npy")}, decode(tmp_path / "b.safetensors"))


def test_hugging_face_shards_give_the_result_of_one_file(tmp_path):
    tensors = {f"layer{i}": torch.from_numpy(weights(40 + i, 64)) for i in range(7)}
    save_torch_state_dict(tensors, tmp_path, max_shard_size=25_000)
    assert len(list(tmp_path.glob("model-*.safetensors"))) > 2
    index, whole = tmp_path / "model.safetensors.index.json", tmp_path / "whole.safetensors"
    save_torch(tensors, whole)
    assert xquant("compare", whole, index)["total"]["equal"]
    for source, small in (index, "a.safetensors"), (whole, "b.safetensors"):
        xquant("compress", source, tmp_path / small, "--scheme", "int8")
    assert_same(decode(tmp_path / "a.safetensors"), decode(tmp_path / "b.safetensors"))
    assert xquant("inspect", tmp_path / "a.safetensors")["metadata"] == {"format": "pt"}


@pytest.mark.parametrize("scheme", ["int4,group=32", "int16,tensor", "uint8,channel=1"])
def test_memory_follows_the_largest_tensor_and_not_the_file(tmp_path, scheme):
    x = weights(2048, 4096).astype(np.float16)
    source, small, back = (tmp_path / f"{name}.safetensors" for name in "abc")
    save_file({f"layer{i}": x for i in range(12)}, source)
    bound = 2 * x.nbytes + 64_000_000
    xquant_within(bound, "compress", source, small, "--scheme", scheme, "--threads", "8")
    xquant_within(bound, "compare", source, small, "--threads", "8")
    assert xquant_within(bound, "decompress", small, back, "--threads", "8")["total"]["output_bytes"] > 4 * bound
    with pytest.raises(subprocess.CalledProcessError):  # the limit does bind
        xquant_within(x.nbytes // 4, "decompress", small, back)
    for path in source, small, back:
        path.unlink()
