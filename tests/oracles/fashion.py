"""Fashion-MNIST (copyright 2017 Zalando SE, MIT licence), and two small networks trained on it."""

import gzip
import os
import struct
from pathlib import Path

import torch
from torch import Tensor, nn

FOLDER = Path(os.environ.get("XQUANT_FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
BATCH = 64


def read_idx(path: Path) -> Tensor:
    """An IDX file of bytes: the rank in its fourth byte, the big-endian extents, then the values."""
    if not path.exists():
        raise FileNotFoundError(f"{path}: install Debian's dataset-fashion-mnist, or set XQUANT_FASHION_MNIST")
    data = bytearray(gzip.decompress(path.read_bytes()))
    rank = data[3]
    extents = struct.unpack_from(f">{rank}I", data, 4)
    return torch.frombuffer(data, dtype=torch.uint8, offset=4 + 4 * rank).reshape(extents)


def read_split(split: str) -> tuple[Tensor, Tensor]:
    """The images of "train" or "t10k", from 0 to 1 and of shape (count, 1, 28, 28), and their labels."""
    images = read_idx(FOLDER / f"{split}-images-idx3-ubyte.gz")
    return images.unsqueeze(1) / 255, read_idx(FOLDER / f"{split}-labels-idx1-ubyte.gz").long()


def lenet() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 6, 5, padding=2),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(6, 16, 5),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(400, 120),
        nn.ReLU(),
        nn.Linear(120, 84),
        nn.ReLU(),
        nn.Linear(84, 10),
    )


def convolution(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False), nn.BatchNorm2d(outputs)]


class InvertedResidual(nn.Module):  # type: ignore[misc,unused-ignore]
    """MobileNetV2's block: widen, filter each channel, narrow."""

    def __init__(self, inputs: int, wide: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.adds_input = stride == 1 and inputs == outputs
        self.layers = nn.Sequential(
            *convolution(inputs, wide, 1),
            nn.ReLU6(),
            *convolution(wide, wide, 3, stride, groups=wide),
            nn.ReLU6(),
            *convolution(wide, outputs, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x) if self.adds_input else self.layers(x)


def mobilenet() -> nn.Module:
    return nn.Sequential(
        *convolution(1, 16, 3, stride=2),
        nn.ReLU6(),
        InvertedResidual(16, 32, 32, stride=2),
        InvertedResidual(32, 64, 32, stride=1),
        InvertedResidual(32, 96, 64, stride=2),
        InvertedResidual(64, 128, 64, stride=1),
        *convolution(64, 192, 1),
        nn.ReLU6(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(192, 10),
    )


def trained(network: nn.Module, epochs: int, learning_rate: float) -> nn.Module:
    images, labels = read_split("train")
    network.to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    steps = -(-len(images) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, learning_rate, epochs=epochs, steps_per_epoch=steps)
    for _ in range(epochs):
        for batch in torch.randperm(len(images)).split(BATCH):
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(network(images[batch]), labels[batch]))
            optimizer.step()
            schedule.step()
    return network.to(memory_format=torch.contiguous_format)


def trained_lenet() -> nn.Module:
    torch.manual_seed(0)
    return trained(lenet(), epochs=5, learning_rate=5e-3)


def trained_mobilenet() -> nn.Module:
    torch.manual_seed(0)
    return trained(mobilenet(), epochs=3, learning_rate=1e-2)
