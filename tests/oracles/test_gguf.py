"""The program's GGUF files against Python's gguf package, in both directions."""

import subprocess

import gguf
import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type
from gguf import GGUFValueType as Value
from program import PROGRAM, xquant, xquant_within
from safetensors.numpy import load_file, save_file

CODED = ["q8_0", "q4_0", "q4_1", "q5_0", "q5_1", "iq4_nl", "mxfp4", "q4_k", "q5_k", "q6_k"]
FILE_TYPES = {"mxfp4": "MXFP4_MOE", "q4_k": "Q4_K_S", "q5_k": "Q5_K_S"}
SCALARS = {
    Value.UINT8: 255,
    Value.INT8: -128,
    Value.UINT16: 65535,
    Value.INT16: -32768,
    Value.UINT32: 2**32 - 1,
    Value.INT32: -(2**31),
    Value.UINT64: 2**64 - 1,
    Value.INT64: -(2**63),
    Value.FLOAT32: 0.375,
    Value.FLOAT64: 1e-300,
    Value.BOOL: True,
    Value.STRING: 'a\0"\n权重😀',
}


def weights(*shape):
    return np.random.default_rng(len(shape)).normal(size=shape).astype(np.float32)


def write(path, tensors, alignment=None, **options):
    """A tensor is an array, or its bytes and their type."""
    writer = gguf.GGUFWriter(path, "llama", **options)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    for kind, value in SCALARS.items():
        writer.add_key_value(f"one.{kind.name}", value, kind)
        writer.add_key_value(f"many.{kind.name}", [value] * 3, Value.ARRAY, kind)
    writer.add_array("nested", [[1, 2], [3]])
    if alignment:
        writer.add_custom_alignment(alignment)
    for name, tensor in tensors.items():
        data, kind = tensor if isinstance(tensor, tuple) else (tensor, None)
        writer.add_tensor(name, data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def keys_of(path):
    fields = gguf.GGUFReader(path).fields
    return {name: b"".join(map(bytes, field.parts)) for name, field in fields.items() if not name.startswith("GGUF.")}


def tensors_of(path):
    return {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}


def values_of(tensor):
    return gguf.dequantize(tensor.data, tensor.tensor_type)


def refusal(*words):
    ended = subprocess.run([PROGRAM, *words], capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stdout, ended.stderr.count("\n")) == (1, "", 1)
    return ended.stderr


@pytest.mark.parametrize(("scheme", "alignment"), list(zip(CODED, [None, 8, 64, 4096, None] * 2, strict=True)))
def test_python_reads_what_is_compressed(tmp_path, scheme, alignment):
    x = weights(3, 101, 512)
    compressed = {
        "single.weight": x,
        "half.weight": x.astype(np.float16),
        "brain.weight": (gguf.quantize(x, Type.BF16), Type.BF16),
    }
    copied = {
        "bias": weights(5),
        "steps": np.arange(6, dtype=np.int16).reshape(2, 3),
        "odd.weight": weights(4, 50),
        "query": x,
    }
    source = write(tmp_path / "a.gguf", copied | compressed, alignment)
    small, back = tmp_path / "b.gguf", tmp_path / "c.gguf"
    rows = {row["name"]: row for row in xquant("compress", source, small, "--scheme", scheme)["tensors"]}
    xquant("decompress", small, back)

    before, between, after = map(tensors_of, (source, small, back))
    assert list(before) == list(between) == list(after)
    for name in compressed:
        assert (between[name].tensor_type.name, after[name].tensor_type) == (scheme.upper(), Type.F32)
        assert np.array_equal(values_of(between[name]), after[name].data)
        assert abs(values_of(before[name]) - after[name].data).max() == pytest.approx(rows[name]["largest_error"])
        assert rows[name]["sqnr_db"] > 17
    for name, array in copied.items():
        assert after[name].data.dtype == array.dtype
        assert np.array_equal(after[name].data, array)

    file_type = gguf.LlamaFileType["MOSTLY_" + FILE_TYPES.get(scheme, scheme.upper())]
    for path, expected in (small, file_type), (back, gguf.LlamaFileType.ALL_F32):
        kept, keys = keys_of(source), keys_of(path)
        assert list(keys) == [*kept, "general.quantization_version"]
        assert [name for name in kept if kept[name] != keys[name]] == ["general.file_type"]
        fields = gguf.GGUFReader(path).fields
        assert fields["general.file_type"].contents() == expected
        assert fields["general.quantization_version"].contents() == gguf.GGML_QUANT_VERSION


@pytest.mark.parametrize("kind", [Type.Q8_0, Type.Q4_0, Type.Q4_1, Type.Q5_0, Type.Q5_1, Type.MXFP4])
def test_what_python_compressed_is_read(tmp_path, kind):
    blocks = gguf.quantize(weights(7, 96), kind)
    xquant("decompress", write(tmp_path / "a.gguf", {"w": (blocks, kind)}), tmp_path / "b.npy")
    assert np.array_equal(np.load(tmp_path / "b.npy"), gguf.dequantize(blocks, kind))


def test_inspect_gives_every_value_and_type(tmp_path):
    report = xquant("inspect", write(tmp_path / "a.gguf", {"w": weights(2, 3)}))
    assert list(report["metadata"]) == list(report["metadata_types"]) == list(keys_of(tmp_path / "a.gguf"))
    for kind, value in SCALARS.items():
        name = kind.name.lower().replace("uint", "u").replace("int", "i").replace("float", "f")
        assert [report["metadata"][f"{count}.{kind.name}"] for count in ("one", "many")] == [value, [value] * 3]
        assert [report["metadata_types"][f"{count}.{kind.name}"] for count in ("one", "many")] == [name, name + "[]"]
    assert report["metadata"]["nested"] == [[1, 2], [3]]
    assert report["tensors"][0]["shape"] == [2, 3]


def test_every_block_type_is_listed_and_carried(tmp_path):
    # The package's size for Q8_1, a type that no model stores, is not ggml's.
    sizes = {kind: size for kind, size in gguf.GGML_QUANT_SIZES.items() if size[0] > 1 and kind != Type.Q8_1}
    random = np.random.default_rng(1)
    tensors = {kind.name: (random.integers(0, 256, (3, 2 * n), np.uint8), kind) for kind, (_, n) in sizes.items()}
    source, small = write(tmp_path / "a.gguf", tensors | {"w.weight": weights(2, 32)}), tmp_path / "b.gguf"
    listed = [(row["dtype"], row["shape"], row["bytes"]) for row in xquant("inspect", source)["tensors"]]
    assert listed[:-1] == [(kind.name, [3, 2 * block], 6 * n) for kind, (block, n) in sizes.items()]
    xquant("compress", source, small, "--scheme", "q4_0")
    carried = tensors_of(small)
    for name, (data, kind) in tensors.items():
        assert (carried[name].tensor_type, carried[name].data.tobytes()) == (kind, data.tobytes())
    assert 'tensor "Q2_K": xquant does not decode Q2_K' in refusal("decompress", small, tmp_path / "c.gguf")


def test_safetensors_go_there_and_back(tmp_path):
    source, small, back = tmp_path / "a.safetensors", tmp_path / "b.gguf", tmp_path / "c.safetensors"
    tensors = {"w": weights(5, 64), "step": np.array(7), "bias": weights(3).astype(np.float16)}
    save_file(tensors, source, {"format": "pt"})
    xquant("compress", source, small, "--scheme", "q8_0")
    assert list(keys_of(small)) == ["general.architecture", "general.quantization_version", "general.file_type"]
    blocks = gguf.quantize(tensors["w"], Type.Q8_0)
    assert np.array_equal(tensors_of(small)["w"].data, blocks)
    xquant("decompress", small, back)
    restored = load_file(back)
    for name, array in (tensors | {"w": gguf.dequantize(blocks, Type.Q8_0)}).items():
        np.testing.assert_array_equal(restored[name], array, strict=True)


def test_a_conv1d_weight_is_stored_transposed_under_another_name(tmp_path):
    source, small, back = tmp_path / "a.safetensors", tmp_path / "b.gguf", tmp_path / "c.safetensors"
    weight = weights(64, 200)
    save_file({"h.0.mlp.c_fc.weight": weight}, source)
    assert "convert_hf_to_gguf.py" in xquant("compress", source, small, "--scheme", "q4_0")["total"]["notes"][0]
    blocks = gguf.quantize(weight.T.copy(), Type.Q4_0)
    assert np.array_equal(tensors_of(small)["h.0.mlp.c_fc.weight.xq_T"].data, blocks)
    xquant("decompress", small, back)
    assert np.array_equal(load_file(back)["h.0.mlp.c_fc.weight"], gguf.dequantize(blocks, Type.Q4_0).T)


def test_big_endian_and_split_files_are_refused(tmp_path):
    tensors = {"a": weights(2, 32), "b": weights(2, 32)}
    assert "is big-endian" in refusal("inspect", write(tmp_path / "a.gguf", tensors, endianess=gguf.GGUFEndian.BIG))
    write(tmp_path / "split.gguf", tensors, split_max_tensors=1)
    for part in "12":
        assert "one of the 2 parts" in refusal("inspect", tmp_path / f"split-0000{part}-of-00002.gguf")


@pytest.mark.parametrize("scheme", ["q4_0", "q6_k"])
def test_memory_follows_the_largest_tensor_and_not_the_file(tmp_path, scheme):
    x = weights(2048, 4096).astype(np.float16)
    source = write(tmp_path / "a.gguf", {f"layer{i}.weight": x for i in range(12)})
    small, back = tmp_path / "b.gguf", tmp_path / "c.gguf"
    bound = 2 * x.nbytes + 64_000_000
    xquant_within(bound, "compress", source, small, "--scheme", scheme, "--threads", "8")
    xquant_within(bound, "compare", source, small, "--threads", "8")
    assert xquant_within(bound, "decompress", small, back, "--threads", "8")["total"]["output_bytes"] > 4 * bound
    for path in source, small, back:
        path.unlink()
