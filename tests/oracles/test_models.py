"""Real checkpoints go through the program within its memory bound, then load and run in their own framework."""

import shutil

import gguf
import onnxruntime
import pytest
import timm
import torch
from language_models import GPT2, compute_logits, download_model, get_reference, load_model
from models import FOLDER, made
from program import xquant, xquant_within
from safetensors import safe_open
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer
from sklearn.datasets import load_sample_images

SCHEMES = ["int8", "int4,group=32"]
SENTENCES = [
    "A man is playing a guitar on the street.",
    "Someone makes music outdoors.",
    "The bank raised its interest rates again this year.",
    "Borrowing money has become more expensive.",
]
MINILM, RESNET = "sentence-transformers/all-MiniLM-L6-v2", "timm/resnet18.a1_in1k"
SENSITIVE_TENSORS = {
    MINILM: {f"embeddings.{name}_embeddings.weight" for name in ("word", "position", "token_type")},
    RESNET: {"fc.weight"},
    GPT2: {"wte.weight", "wpe.weight"},
    "google-t5/t5-small": {
        "shared.weight",
        "encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight",
        "decoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight",
        "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight",
    },
    "openai/whisper-tiny": {
        "model.decoder.embed_tokens.weight",
        "model.decoder.embed_positions.weight",
        "model.encoder.embed_positions.weight",
    },
}
# KL divergence in nats. With --pure, the 4-bit schemes exceed 2.
MAX_GPT2_DIVERGENCE = {"int8": 0.06, "int4,group=32": 0.2, "q4_0": 0.15}


@pytest.fixture
def round_trip(tmp_path, scheme):
    """Returns the directory of a model, and that of a copy whose weights have been compressed and decompressed."""

    def run(repository, small_name="small.safetensors"):
        original = download_model(repository)
        restored = shutil.copytree(original, tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))
        source, small, back = original / "model.safetensors", tmp_path / small_name, restored / "model.safetensors"
        bound = 2 * max(row["bytes"] for row in xquant("inspect", source)["tensors"]) + 64_000_000
        report = xquant_within(bound, "compress", source, small, "--scheme", scheme, "--threads", "4")
        xquant_within(bound, "decompress", small, back, "--threads", "4")
        check_weights(repository, source, back, scheme)
        if small.suffix == ".safetensors":
            with safe_open(small, "pt") as file:
                assert set(file.keys()) == {row["name"] for row in report["tensors"]}
        return original, restored

    yield run
    shutil.rmtree(tmp_path)


def round_weight(x, scheme, is_sensitive):
    """`x` is [outputs, inputs, ...]."""
    if scheme == "q4_0":
        block_type = gguf.GGMLQuantizationType.Q4_0
        return torch.from_numpy(gguf.dequantize(gguf.quantize(x.contiguous().numpy(), block_type), block_type))
    highest_code = 127 if scheme == "int8" or is_sensitive else 7
    rows = x.flatten(1) if scheme == "int8" or x.shape[-1] < 32 else x.flatten(0, -2)
    blocks = []
    for block in rows.split(rows.shape[1] if scheme == "int8" else 32, dim=1):
        scale = (block.abs().amax(1, keepdim=True) / highest_code).clamp(min=torch.finfo().tiny)
        blocks.append((block / scale).round() * scale)
    return torch.cat(blocks, 1).reshape(x.shape)


def check_weights(repository, source, back, scheme):
    """So whatever the model loses, it loses to the scheme."""
    before, after = load_file(source), load_file(back)
    assert before.keys() == after.keys()
    for name, x in before.items():
        is_sensitive = name in SENSITIVE_TENSORS[repository]
        if not x.is_floating_point() or x.ndim < 2 or name.endswith(".attn.bias"):
            assert torch.equal(after[name], x), name
        elif scheme == "q4_0" and is_sensitive:  # the gguf package cannot encode Q6_K
            assert (after[name] - x).norm() < 0.025 * x.norm(), name
        elif repository == GPT2 and ".c_" in name:  # Conv1D
            assert torch.equal(after[name].T, round_weight(x.T, scheme, is_sensitive)), name
        else:
            assert torch.equal(after[name], round_weight(x, scheme, is_sensitive)), name


@pytest.mark.parametrize("scheme", ["int4,group=32"])
@pytest.mark.parametrize("repository", ["google-t5/t5-small", "openai/whisper-tiny"])
def test_only_the_sensitive_tensors_of_an_encoder_decoder_get_more_bits(round_trip, repository):
    round_trip(repository)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_minilm_still_pairs_sentences(round_trip, scheme):
    folders = round_trip(MINILM)
    before, after = (
        SentenceTransformer(str(f), device="cpu").encode(SENTENCES, convert_to_tensor=True) for f in folders
    )
    cosine = torch.cosine_similarity(before, after).min().item()
    print(f"MiniLM, {scheme}: least cosine of the embeddings {cosine:.4f}")
    assert not torch.equal(before, after)
    assert cosine > (0.99 if scheme == "int8" else 0.9)
    assert (after @ after.T).fill_diagonal_(-1).argmax(1).tolist() == [1, 0, 3, 2]


@pytest.mark.parametrize("scheme", SCHEMES)
@torch.no_grad()
def test_resnet_still_sees_photos(round_trip, scheme):
    photos = torch.stack([torch.tensor(photo) for photo in load_sample_images().images]).permute(0, 3, 1, 2) / 255
    batch = (torch.nn.functional.interpolate(photos, size=224, mode="area") - 0.45) / 0.225
    folders = round_trip(RESNET)
    before, after = (
        timm.create_model("resnet18", checkpoint_path=f / "model.safetensors").eval()(batch) for f in folders
    )
    correlation = torch.corrcoef(torch.cat([after, before]))[:2, 2:]
    print(f"ResNet-18, {scheme}: correlation of the logits {correlation.diagonal().mean():.4f}")
    assert not torch.equal(before, after)
    assert correlation.argmax(1).tolist() == [0, 1]  # each photo is still told from the other
    assert correlation.diagonal().mean() > (0.99 if scheme == "int8" else 0.75)


def assert_gpt2_accuracy(logits, scheme, label):
    reference = get_reference(GPT2)
    original = reference.compute_perplexity(reference.log_probabilities)
    perplexity, divergence = reference.compute_perplexity(logits), reference.compute_kl_divergence(logits)
    print(f"GPT-2, {scheme}, {label}: perplexity {original:.2f} before, {perplexity:.2f} after; KL {divergence:.4f}")
    assert 0 < divergence < MAX_GPT2_DIVERGENCE[scheme]
    assert perplexity < original * (1.06 if scheme == "int8" else 1.2)


@pytest.mark.parametrize(
    ("scheme", "extension"), [*((scheme, "safetensors") for scheme in MAX_GPT2_DIVERGENCE), ("q4_0", "gguf")]
)
def test_gpt2_still_predicts_text(round_trip, scheme, extension):
    _, restored = round_trip(GPT2, f"small.{extension}")
    assert_gpt2_accuracy(compute_logits(load_model(restored), get_reference(GPT2).tokens), scheme, extension)


class LogitsOnly(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, tokens):
        return self.model(tokens, use_cache=False).logits


def export_gpt2(path):
    network, example = LogitsOnly(load_model(download_model(GPT2))).eval(), get_reference(GPT2).tokens[:1]
    torch.onnx.export(network, (example,), path, input_names=["tokens"], opset_version=18, verbose=False)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_gpt2_still_predicts_text_in_onnx_runtime(scheme, tmp_path):
    small = tmp_path / "small.onnx"
    report = xquant("compress", made(FOLDER / "gpt2.onnx", export_gpt2), small, "--scheme", scheme)
    assert sum(50257 in row["shape"] for row in report["tensors"]) == 1  # the tied table is stored once
    assert small.stat().st_size < (130e6 if scheme == "int8" else 102e6)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(small, options)
    outputs = (session.run(None, {"tokens": sequence[None].numpy()})[0] for sequence in get_reference(GPT2).tokens)
    assert_gpt2_accuracy(torch.cat([torch.from_numpy(output) for output in outputs]), scheme, "onnx")
