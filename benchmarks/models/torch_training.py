"""PyTorch's side of the training benchmark: the graph that `xquant finetune` trains, with less to do.

Batch norms are folded, and each layer's input and weight are fake-quantized. The scales are fixed, where ours are
learned, and nothing rounds the operands of an Add or a pool.
"""

from typing import Any

import torch
from measure import seconds_of
from torch import nn
from torch.nn.utils import fusion, parametrize

VERSION: str = torch.__version__


class RoundedWeight(nn.Module):  # type: ignore[misc,unused-ignore]
    def __init__(self, weight: torch.Tensor) -> None:
        super().__init__()
        self.scales = weight.detach().flatten(1).abs().amax(1).clamp(min=1e-8) / 127
        self.zero_points = torch.zeros(len(weight), dtype=torch.int32)

    def forward(self, weight: torch.Tensor) -> torch.Tensor:
        return torch.fake_quantize_per_channel_affine(weight, self.scales, self.zero_points, 0, -127, 127)


def rounded_input(_layer: nn.Module, inputs: tuple[torch.Tensor]) -> torch.Tensor:
    return torch.fake_quantize_per_tensor_affine(inputs[0], 0.05, 128, 0, 255)


class Training:
    def __init__(self, network: nn.Module, images: Any, labels: Any) -> None:  # noqa: ANN401
        torch.set_num_threads(1)
        self.network = network.eval()
        for layers in [each for each in network.modules() if isinstance(each, nn.Sequential)]:
            for i in range(1, len(layers)):
                convolution, norm = layers[i - 1], layers[i]
                if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    layers[i - 1], layers[i] = fusion.fuse_conv_bn_eval(convolution, norm), nn.Identity()
        for layer in [each for each in network.modules() if isinstance(each, nn.Conv2d | nn.Linear)]:
            parametrize.register_parametrization(layer, "weight", RoundedWeight(layer.weight))
            layer.register_forward_pre_hook(rounded_input)
        self.optimizer = torch.optim.Adam(network.parameters(), 1e-6, fused=True)
        self.images, self.labels = torch.from_numpy(images), torch.from_numpy(labels)

    def step(self) -> None:
        self.optimizer.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(self.network(self.images), self.labels))
        self.optimizer.step()

    def best_seconds(self, repeats: int) -> float:
        return min(seconds_of(self.step) for _ in range(repeats))
