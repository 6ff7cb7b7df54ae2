"""Language models compressed by the program are as accurate as llama-quantize's, and run in llama.cpp."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import gguf
import pytest
from language_models import (
    GPT2,
    SMOLLM2,
    TEXT,
    compute_logits,
    download_model,
    get_reference,
    load_gguf_model,
    write_gguf,
)
from program import xquant, xquant_within

TOOLS = Path(sys.executable).parent
# llama-quantize's Q4_K means the mix Q4_K_M. Without its upgrades of hidden layers, Q4_K_S is the program's q4_k.
UNMIXED_Q4_K = [word for name in ("attn_v", "attn_qkv", "ffn_down") for word in ("--tensor-type", f"{name}=q4_k")]
LLAMA_ARGUMENTS = {"q4_0": ([], "q4_0"), "q4_k": (UNMIXED_Q4_K, "q4_k_s")}


def run_tool(name, *arguments):
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    command = [TOOLS / name, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", env=one_thread, check=False)
    assert result.returncode == 0, result.stderr[-2000:]
    return result.stdout + result.stderr


def compute_llama_perplexity(model):
    """Over the second halves of 2 chunks of 256 tokens."""
    text = model.with_name("text.txt")
    text.write_text(TEXT)
    log = run_tool("llama-perplexity", "-m", model, "-f", text, "-c", "256", "-b", "256", "--chunks", "2", "-t", "1")
    return float(re.search(r"PPL = ([\d.]+)", log).group(1))


def read_tensors(path):
    return {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}


def assert_same_types(actual, expected):
    """Outside the K formats, whose searches differ, the bytes are equal too."""
    assert {name: t.tensor_type for name, t in actual.items()} == {name: t.tensor_type for name, t in expected.items()}
    for name, tensor in actual.items():
        assert tensor.tensor_type.name.endswith("_K") or tensor.data.tobytes() == expected[name].data.tobytes(), name


@pytest.fixture(scope="module", params=[GPT2, SMOLLM2])
def repository(request):
    return request.param


@pytest.fixture(scope="module")
def source(repository, tmp_path_factory):
    path = tmp_path_factory.mktemp(repository.split("/")[1]) / "f16.gguf"
    write_gguf(download_model(repository), path)
    yield path
    shutil.rmtree(path.parent)


@pytest.mark.parametrize("scheme", LLAMA_ARGUMENTS)
def test_the_default_is_within_5_percent_of_llama_quantize(repository, source, scheme):
    ours, theirs = source.with_name("ours.gguf"), source.with_name("theirs.gguf")
    options, file_type = LLAMA_ARGUMENTS[scheme]
    run_tool("llama-quantize", *options, source, theirs, file_type, "1")
    bound = 2 * max(row["bytes"] for row in xquant("inspect", source)["tensors"]) + 64_000_000
    xquant_within(bound, "compress", source, ours, "--scheme", scheme)
    our_tensors, their_tensors = read_tensors(ours), read_tensors(theirs)
    assert_same_types(our_tensors, their_tensors)

    metadata = xquant("inspect", theirs)["metadata"]
    if (repository, scheme) == (SMOLLM2, "q4_k"):  # llama-quantize records the request, although most rows fell back
        metadata["general.file_type"] = gguf.LlamaFileType.MOSTLY_Q5_0
    assert xquant("inspect", ours)["metadata"] == metadata

    reference = get_reference(repository)
    divergences = []
    for path, tensors in (ours, our_tensors), (theirs, their_tensors):
        logits = compute_logits(load_gguf_model(download_model(repository), tensors), reference.tokens)
        divergences.append(reference.compute_kl_divergence(logits))
        perplexity = reference.compute_perplexity(logits)
        print(f"{repository}, {scheme}, {path.stem}: {path.stat().st_size} B, KL {divergences[-1]:.4f}, {perplexity=}")
    assert 0 < divergences[0] <= 1.05 * divergences[1]


def test_pure_gives_the_bytes_of_llama_quantize_pure(source):
    ours, theirs = source.with_name("ours.gguf"), source.with_name("theirs.gguf")
    run_tool("llama-quantize", "--pure", source, theirs, "q4_0", "1")
    xquant("compress", source, ours, "--scheme", "q4_0", "--pure")
    assert_same_types(read_tensors(ours), read_tensors(theirs))


def test_compressed_and_decompressed_models_run_in_llama_cpp(source):
    small, back = source.with_name("ours.gguf"), source.with_name("back.gguf")
    xquant("compress", source, small, "--scheme", "q4_0")
    xquant("decompress", small, back, "--dtype", "f16")
    original, compressed, decompressed = map(compute_llama_perplexity, (source, small, back))
    print(f"perplexity: {original} in f16, {compressed} in q4_0, {decompressed} after decompress")
    assert original < 30
    assert compressed < 1.3 * original
    assert decompressed == pytest.approx(compressed, rel=0.03)  # llama.cpp rounds activations only for blocks
