"""The ONNX models that the live tests and the benchmark run, and their data. Each file is made once, then kept.

    python tests/oracles/models.py [--folder FOLDER] [MODEL]...

Needs torch, torchvision, timm, transformers, onnxscript and scikit-learn, and Debian's dataset-fashion-mnist and
espeak-ng.
"""

import argparse
import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics

import fashion
import numpy as np
import task_models
import torch
from torch import Tensor, nn

FOLDER = Path(os.environ.get("XQUANT_MODELS", Path(__file__).parents[2] / "build/downloads/models"))
SAMPLES = 8
CALIBRATION_SAMPLES = 256
MINILM = "Xenova/all-MiniLM-L6-v2"
TOKENS = 32

Recipe = Callable[[Path], None]  # Writes the file at that path, and whatever belongs beside it.


def photos(count: int, seed: int) -> Tensor:
    """Random crops of scikit-learn's two photographs, in ImageNet's size and normalisation."""
    from sklearn.datasets import load_sample_images
    from torchvision.transforms import v2

    originals = [torch.tensor(image).permute(2, 0, 1) for image in load_sample_images().images]
    vary = v2.Compose(
        [
            v2.RandomResizedCrop(224, scale=(0.05, 1.0)),
            v2.RandomHorizontalFlip(),
            v2.ToDtype(torch.float32, scale=True),
            v2.RandomChannelPermutation(),
            v2.ColorJitter(brightness=0.3, contrast=0.3),
            v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ]
    )
    torch.manual_seed(seed)
    return torch.stack([vary(originals[i % len(originals)]) for i in range(count)])


def write_photos(path: Path, count: int, seed: int) -> None:
    np.save(path, photos(count, seed).numpy())


def write_sentences(path: Path, first: int, count: int) -> None:
    """Sentences of Python's language reference, as MiniLM's tokens. The shorter ones are padded."""
    from transformers import AutoTokenizer

    prose = " ".join(" ".join(topics[topic] for topic in sorted(topics)).split())
    sentences = list(dict.fromkeys(re.findall(r"(?<=\. )[A-Z][a-z ,]{30,200}\.", prose)))
    chosen = [sentences[i] for i in np.random.default_rng(0).permutation(len(sentences))[first : first + count]]
    if len(chosen) != count:
        raise ValueError(f"there are only {len(sentences)} sentences")
    tokenizer = AutoTokenizer.from_pretrained(MINILM)
    tokens = tokenizer(chosen, padding="max_length", truncation=True, max_length=TOKENS, return_token_type_ids=True)
    arrays = {name: np.array(values, np.int64) for name, values in tokens.items()}
    np.savez(path, allow_pickle=False, **arrays)


def write_fashion(path: Path, split: str, labels: bool = False, count: int | None = None) -> None:
    np.save(path, fashion.read_split(split)[labels][:count].numpy())


def resnet18() -> nn.Module:
    import timm

    return timm.create_model("resnet18.a1_in1k", pretrained=True)


def untrained(name: str) -> nn.Module:
    """With its first batch-norm statistics, an untrained MobileNet gives nearly zero for every input."""
    import torchvision

    torch.manual_seed(0)
    network = torchvision.models.get_model(name)
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None  # The mean over the batches.
    with torch.no_grad():
        for batch in photos(32, seed=2).split(8):
            network.train()(batch)
    return network


@dataclass(frozen=True)
class Export:
    network: Callable[[], nn.Module]
    dynamo: bool
    opset: int
    open_batch: bool = True
    fold_batch_norm: bool = True
    sample: tuple[int, ...] = (3, 224, 224)

    def __call__(self, path: Path) -> None:
        batch = {0: "batch"}
        options: dict[str, object]
        if self.dynamo:
            options = {"dynamic_shapes": (batch,) if self.open_batch else None, "verbose": False}
        else:
            options = {
                "dynamic_axes": {"image": batch, "logits": batch} if self.open_batch else None,
                "do_constant_folding": self.fold_batch_norm,
            }
        # Tracing takes an extent of 1 for a fixed one.
        example = torch.zeros(2 if self.open_batch else 1, *self.sample)
        torch.onnx.export(
            self.network().eval(),
            (example,),
            path,
            input_names=["image"],
            output_names=["logits"],
            dynamo=self.dynamo,
            opset_version=self.opset,
            **options,
        )


def write_minilm(path: Path) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download(MINILM, "onnx/model.onnx"), path)


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    samples: str
    calibration: str


def on_photos(export: Export) -> Model:
    return Model(export, "photos.npy", "photos_calibration.npy")


def on_fashion(network: Callable[[], nn.Module], fold_batch_norm: bool) -> Model:
    export = Export(network, dynamo=False, opset=17, fold_batch_norm=fold_batch_norm, sample=(1, 28, 28))
    return Model(export, "fashion.npy", "fashion_calibration.npy")


mobilenet_v2 = partial(untrained, "mobilenet_v2")
mobilenet_v3 = partial(untrained, "mobilenet_v3_small")

# The dynamo exporter puts the weights in a second file, NAME.onnx.data.
MODELS = {
    "resnet18_torchscript": on_photos(Export(resnet18, dynamo=False, opset=17)),
    "resnet18_dynamo": on_photos(Export(resnet18, dynamo=True, opset=20, open_batch=False)),
    "mobilenet_v2_torchscript": on_photos(
        Export(mobilenet_v2, dynamo=False, opset=10, open_batch=False, fold_batch_norm=False)
    ),
    "mobilenet_v2_dynamo": on_photos(Export(mobilenet_v2, dynamo=True, opset=20)),
    "mobilenet_v3_torchscript": on_photos(Export(mobilenet_v3, dynamo=False, opset=14, fold_batch_norm=False)),
    "mobilenet_v3_dynamo": on_photos(Export(mobilenet_v3, dynamo=True, opset=18, open_batch=False)),
    "minilm": Model(write_minilm, "sentences.npz", "sentences_calibration.npz"),
    "fashion_lenet": on_fashion(fashion.trained_lenet, fold_batch_norm=True),
    "fashion_mobilenet": on_fashion(fashion.trained_mobilenet, fold_batch_norm=False),
}

# Only the accuracy tests run these.
TASK_MODELS = {
    "distilbert_sst2": Model(task_models.write_sentiment_classifier, "reviews.npz", "reviews_calibration.npz"),
    "whisper_encoder": Model(task_models.write_speech_encoder, "speech.npz", "speech_calibration.npz"),
    "mel_front_end": Model(task_models.write_mel_front_end, "audio.npz", "audio_calibration.npz"),
}
ALL_MODELS = MODELS | TASK_MODELS

DATA: dict[str, Recipe] = {
    "reviews.npz": partial(task_models.write_reviews, first=0, count=200),
    "reviews_calibration.npz": partial(task_models.write_reviews, first=200, count=128),
    "audio.npz": partial(task_models.write_waveforms, first=0, count=16),
    "audio_calibration.npz": partial(task_models.write_waveforms, first=16, count=32),
    "speech.npz": partial(task_models.write_speech_features, first=0, count=2),
    "speech_calibration.npz": partial(task_models.write_speech_features, first=2, count=8),
    "photos.npy": partial(write_photos, count=SAMPLES, seed=0),
    "photos_calibration.npy": partial(write_photos, count=CALIBRATION_SAMPLES, seed=1),
    "sentences.npz": partial(write_sentences, first=0, count=SAMPLES),
    "sentences_calibration.npz": partial(write_sentences, first=SAMPLES, count=CALIBRATION_SAMPLES),
    "fashion.npy": partial(write_fashion, split="t10k", count=SAMPLES),
    "fashion_calibration.npy": partial(write_fashion, split="train", count=CALIBRATION_SAMPLES),
    "fashion_train.npy": partial(write_fashion, split="train"),
    "fashion_train_labels.npy": partial(write_fashion, split="train", labels=True),
    "fashion_test.npy": partial(write_fashion, split="t10k"),
    "fashion_test_labels.npy": partial(write_fashion, split="t10k", labels=True),
}


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def made(path: Path, recipe: Recipe) -> Path:
    """The file appears last and whole, so that a run that was stopped leaves nothing that passes for it."""
    with locked(path):
        if not path.exists():
            torch.set_num_threads(1)  # The order of a sum, and so the weights, would depend on the number of threads.
            with tempfile.TemporaryDirectory(dir=path.parent, prefix=".making") as scratch:
                recipe(Path(scratch) / path.name)
                for file in sorted(Path(scratch).iterdir(), key=lambda file: file.name == path.name):
                    file.replace(path.with_name(file.name))
    return path


def model(name: str, folder: Path = FOLDER) -> Path:
    return made(folder / f"{name}.onnx", ALL_MODELS[name].recipe)


def data(name: str, folder: Path = FOLDER) -> Path:
    return made(folder / name, DATA[name])


def samples(name: str) -> Path:
    """A few inputs for the model of that name."""
    return data(ALL_MODELS[name].samples)


def calibration(name: str) -> Path:
    """Other inputs, enough to calibrate it."""
    return data(ALL_MODELS[name].calibration)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"of {', '.join(ALL_MODELS)}; by default, all")
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - set(ALL_MODELS):
        parser.error(f"no model is called {', '.join(sorted(unknown))}")

    chosen = arguments.models or list(ALL_MODELS)
    needed = [file for name in chosen for file in (ALL_MODELS[name].samples, ALL_MODELS[name].calibration)]
    for file in dict.fromkeys(needed if arguments.models else DATA):
        print(data(file, arguments.folder), flush=True)
    for name in chosen:
        print(model(name, arguments.folder), flush=True)


if __name__ == "__main__":
    main()
