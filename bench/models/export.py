"""Exports a ResNet with PyTorch, from a folder that has timm's model.safetensors."""

import sys
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional


class ResNet(nn.Module):  # type: ignore[misc, unused-ignore]
    """Its layers are those that the checkpoint has weights for."""

    def __init__(self, weights: dict[str, torch.Tensor]) -> None:
        super().__init__()
        self.names = set(weights)
        for name, weight in weights.items():
            self.register_buffer(name.replace(".", "_"), weight)

    def weight(self, name: str) -> torch.Tensor:
        return self.get_buffer(name.replace(".", "_"))

    def layer(self, x: torch.Tensor, conv: str, norm: str, stride: int) -> torch.Tensor:
        weight = self.weight(f"{conv}.weight")
        x = functional.conv2d(x, weight, None, stride, weight.shape[-1] // 2)
        parts = ("running_mean", "running_var", "weight", "bias")
        mean, variance, scale, shift = (self.weight(f"{norm}.{part}") for part in parts)
        return functional.batch_norm(x, mean, variance, scale, shift)

    def block(self, x: torch.Tensor, name: str, stride: int) -> torch.Tensor:
        """Its first 3x3 convolution has the stride."""
        depth = 3 if f"{name}.conv3.weight" in self.names else 2
        y = x
        for n in range(1, depth + 1):
            y = self.layer(y, f"{name}.conv{n}", f"{name}.bn{n}", stride if n == depth - 1 else 1)
            y = y.relu() if n < depth else y
        if f"{name}.downsample.0.weight" in self.names:
            x = self.layer(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return (y + x).relu()

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        x = functional.max_pool2d(self.layer(image, "conv1", "bn1", 2).relu(), 3, 2, 1)
        blocks = {tuple(name.split(".")[:2]) for name in self.names if name.startswith("layer")}
        for stage, number in sorted(blocks):
            x = self.block(x, f"{stage}.{number}", 2 if number == "0" and stage != "layer1" else 1)
        x = functional.adaptive_avg_pool2d(x, 1).flatten(1)
        return functional.linear(x, self.weight("fc.weight"), self.weight("fc.bias"))


def main(folder: Path) -> None:
    model = ResNet(load_file(folder / "model.safetensors")).eval()
    example = (torch.zeros(1, 3, 224, 224),)
    torch.onnx.export(model, example, folder / "model.onnx", output_names=["logits"], verbose=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
