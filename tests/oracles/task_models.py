"""A sentiment classifier, a speech encoder and its front end, which 8 bits serve badly, and data for their tasks.

The reviews are generated from templates, so their labels follow from the words. Speech needs Debian's espeak-ng.
"""

import io
import itertools
import subprocess
import wave
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
WHISPER = "openai/whisper-tiny"
REVIEW_TOKENS = 24
SAMPLE_RATE = 16_000

SUBJECTS = ["the film", "this comedy", "the script", "her performance", "the ending", "the whole show", "its score"]
ADJECTIVES = [
    ["dull", "lifeless", "a mess", "tedious", "forgettable", "clumsy", "painful to watch", "a waste of time"],
    ["moving", "witty", "a delight", "gripping", "memorable", "graceful", "a joy to watch", "well worth the time"],
]
TEMPLATES = [
    "{subject} is {adjective} .",
    "by the second hour , {subject} turns out to be {adjective} .",
    "i expected it to be {opposite} , but {subject} is {adjective} .",
    "whatever the critics say , i found {subject} {adjective} .",
]


def make_reviews(first: int, count: int) -> tuple[list[str], NDArray[np.int64]]:
    """Returns reviews [first, first + count) of a fixed shuffle, and their labels (1 is positive)."""
    cases = list(itertools.product(TEMPLATES, SUBJECTS, range(len(ADJECTIVES[0])), (0, 1)))
    chosen = [cases[index] for index in np.random.default_rng(0).permutation(len(cases))[first : first + count]]
    reviews = [
        template.format(subject=subject, adjective=ADJECTIVES[label][index], opposite=ADJECTIVES[1 - label][index])
        for template, subject, index, label in chosen
    ]
    return reviews, np.array([label for *_, label in chosen])


def write_reviews(path: Path, first: int, count: int) -> None:
    from transformers import AutoTokenizer

    reviews, _ = make_reviews(first, count)
    tokens = AutoTokenizer.from_pretrained(SENTIMENT)(reviews, padding="max_length", max_length=REVIEW_TOKENS)
    arrays = {name: np.array(tokens[name], np.int64) for name in ("input_ids", "attention_mask")}
    np.savez(path, allow_pickle=False, **arrays)


def synthesize_speech(text: str) -> NDArray[np.float32]:
    command = ["espeak-ng", "--stdout", text]
    with wave.open(io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout)) as file:
        rate, samples = file.getframerate(), np.frombuffer(file.readframes(file.getnframes()), np.int16)
    positions = np.arange(0, len(samples), rate / SAMPLE_RATE)
    return np.asarray(np.interp(positions, np.arange(len(samples)), samples / 32768), np.float32)


def write_speech_features(path: Path, first: int, count: int) -> None:
    """Each clip speaks four reviews."""
    from transformers import WhisperFeatureExtractor

    clips = [synthesize_speech(" ".join(make_reviews(4 * index, 4)[0])) for index in range(first, first + count)]
    features = WhisperFeatureExtractor.from_pretrained(WHISPER)(clips, sampling_rate=SAMPLE_RATE).input_features
    np.savez(path, features=np.asarray(features, np.float32))


def write_waveforms(path: Path, first: int, count: int) -> None:
    """One second of each review, at gains that span 30 dB."""
    clips = np.stack([synthesize_speech(review)[:SAMPLE_RATE] for review in make_reviews(first, count)[0]])
    gains = 10 ** np.random.default_rng(first).uniform(-1.5, 0, (count, 1))
    np.savez(path, audio=np.asarray(clips * gains, np.float32))


class MelFrontEnd(nn.Module):  # type: ignore[misc,unused-ignore]
    """Whisper's log-mel spectrogram, with the Fourier transform as a convolution."""

    def __init__(self) -> None:
        from transformers import WhisperFeatureExtractor

        super().__init__()
        basis = torch.fft.rfft(torch.diag(torch.hann_window(400))).T
        self.basis = nn.Parameter(torch.cat([basis.real, basis.imag])[:, None])
        self.filters = nn.Parameter(torch.tensor(WhisperFeatureExtractor().mel_filters, dtype=torch.float32))

    def forward(self, audio: Tensor) -> tuple[Tensor]:
        squares = nn.functional.conv1d(audio[:, None], self.basis, stride=160).transpose(1, 2) ** 2
        return (((squares[..., :201] + squares[..., 201:]) @ self.filters).clamp(min=1e-10).log10(),)


class FirstOutput(nn.Module):  # type: ignore[misc,unused-ignore]
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.network(*inputs)[0]


def export_network(network: nn.Module, inputs: dict[str, Tensor], output_name: str, path: Path) -> None:
    torch.onnx.export(
        FirstOutput(network).eval(),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=[output_name],
        dynamic_axes={name: {0: "batch"} for name in [*inputs, output_name]},
        dynamo=False,
        opset_version=17,
    )


def write_sentiment_classifier(path: Path) -> None:
    from transformers import AutoModelForSequenceClassification

    network = AutoModelForSequenceClassification.from_pretrained(SENTIMENT, attn_implementation="eager")
    ones = torch.ones(2, REVIEW_TOKENS, dtype=torch.int64)
    export_network(network, {"input_ids": ones, "attention_mask": ones.triu().flip(1)}, "logits", path)


def write_speech_encoder(path: Path) -> None:
    from transformers import WhisperModel

    network = WhisperModel.from_pretrained(WHISPER, attn_implementation="eager").encoder
    export_network(network, {"features": torch.zeros(2, 80, 3000)}, "states", path)


def write_mel_front_end(path: Path) -> None:
    export_network(MelFrontEnd(), {"audio": torch.zeros(2, SAMPLE_RATE)}, "log_mel", path)
