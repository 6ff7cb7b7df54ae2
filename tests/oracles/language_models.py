"""Small language models, their GGUF form, and how far a compressed one's predictions are from the original's."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from pydoc_data.topics import topics

import gguf
import torch
from huggingface_hub import snapshot_download
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel

GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"  # most of its rows hold 576 values, so q4_k falls back
TEXT = " ".join((topics["objects"] + topics["execmodel"] + topics["exceptions"]).split())  # from Python's manual
SEQUENCE_COUNT, SEQUENCE_LENGTH = 4, 512


def download_model(repository: str) -> Path:
    files = ["model.safetensors", "*.json", "*.txt"]
    return Path(snapshot_download(repository, allow_patterns=files, ignore_patterns=["onnx/*", "openvino/*"]))


def load_model(directory: Path) -> PreTrainedModel:
    model, loading_info = AutoModelForCausalLM.from_pretrained(directory, dtype=torch.float32, output_loading_info=True)
    assert not loading_info["missing_keys"]
    return model


def compute_logits(model: PreTrainedModel, tokens: Tensor) -> Tensor:
    with torch.no_grad():
        return torch.cat([model(sequence[None]).logits for sequence in tokens])


@dataclass(frozen=True)
class Reference:
    """The float model's predictions on TEXT."""

    tokens: Tensor
    log_probabilities: Tensor

    def compute_perplexity(self, logits: Tensor) -> float:
        losses = [torch.nn.functional.cross_entropy(a[:-1], b[1:]) for a, b in zip(logits, self.tokens, strict=True)]
        return float(torch.stack(losses).mean().exp())

    def compute_kl_divergence(self, logits: Tensor) -> float:
        """Returns the mean over all tokens, in nats."""
        pairs = zip(self.log_probabilities, logits, strict=True)
        total = sum(float((expected.exp() * (expected - actual.log_softmax(-1))).sum()) for expected, actual in pairs)
        return total / (SEQUENCE_COUNT * SEQUENCE_LENGTH)


@lru_cache(maxsize=1)
def get_reference(repository: str) -> Reference:
    directory = download_model(repository)
    tokens = AutoTokenizer.from_pretrained(directory)(TEXT, return_tensors="pt", verbose=False).input_ids
    tokens = tokens[0, : SEQUENCE_COUNT * SEQUENCE_LENGTH].reshape(SEQUENCE_COUNT, SEQUENCE_LENGTH)
    return Reference(tokens, compute_logits(load_model(directory), tokens).log_softmax(-1))


def get_gguf_views(model: PreTrainedModel) -> dict[str, Tensor]:
    """Maps each GGUF name to a view of the parameter whose elements, in row-major order, are the GGUF tensor's."""
    config = model.config
    is_gpt2 = config.model_type == "gpt2"
    names = gguf.get_tensor_name_map(
        gguf.MODEL_ARCH.GPT2 if is_gpt2 else gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers
    )
    views = {}
    for name, parameter in model.named_parameters():
        view = parameter.data
        if is_gpt2 and ".c_" in name and view.ndim == 2:
            view = view.T
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # llama.cpp interleaves the halves of each head
            view = view.view(-1, 2, config.head_dim // 2, config.hidden_size).transpose(1, 2)
        views[names.get_name(name, try_suffixes=(".weight", ".bias"))] = view
    return views


def write_gguf(directory: Path, path: Path) -> None:
    """Writes a GPT-2 or Llama model as an f16 GGUF that llama.cpp runs."""
    model = load_model(directory)
    config = model.config
    is_gpt2 = config.model_type == "gpt2"
    writer = gguf.GGUFWriter(path, config.model_type)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_head_count(config.num_attention_heads)
    if is_gpt2:
        writer.add_feed_forward_length(4 * config.hidden_size)
        writer.add_layer_norm_eps(config.layer_norm_epsilon)
    else:
        writer.add_feed_forward_length(config.intermediate_size)
        writer.add_head_count_kv(config.num_key_value_heads)
        writer.add_layer_norm_rms_eps(config.rms_norm_eps)
        writer.add_rope_freq_base(config.rope_parameters["rope_theta"])

    vocabulary = AutoTokenizer.from_pretrained(directory).get_vocab()
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2" if is_gpt2 else "smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    gguf.SpecialVocab(directory, load_merges=True).add_to_gguf(writer)

    for name, view in get_gguf_views(model).items():
        values = view.flatten(0, -2) if view.ndim > 2 else view
        is_float32 = values.ndim == 1 or name == "position_embd.weight"
        writer.add_tensor(name, values.to(torch.float32 if is_float32 else torch.float16).contiguous().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def load_gguf_model(directory: Path, tensors: dict[str, gguf.ReaderTensor]) -> PreTrainedModel:
    """Returns the model in `directory`, with the weights that the gguf package decodes from `tensors`."""
    model = load_model(directory)
    for name, view in get_gguf_views(model).items():
        view.copy_(torch.tensor(gguf.dequantize(tensors[name].data, tensors[name].tensor_type)).view(view.shape))
    return model
