"""train.c in Python: the same network, optimiser and seeds, with one compiled step."""

import argparse
import gzip
import math
import struct
import time
from dataclasses import dataclass
from pathlib import Path

import tenon
from tenon import Array, nn

HIDDEN, CLASSES, BATCH = 256, 10, 128
RATE, EPSILON, DECAY, SQUARES_DECAY = 0.001, 1e-8, 0.9, 0.999

Weights = dict[str, Array]


@dataclass
class Training:
    """All that a step writes to."""

    weights: Weights
    sums: Weights
    squares: Weights
    count: Array  # of the steps, decayed as each of the two sums is
    loss_sum: Array


def read_idx(path: Path) -> Array:
    data = gzip.decompress(path.read_bytes())
    shape = struct.unpack_from(f">{data[3]}I", data, 4)
    return tenon.from_bytes(memoryview(data)[4 + 4 * len(shape) :], shape, tenon.uint8)


def read(folder: Path, part: str) -> tuple[Array, Array]:
    images = read_idx(folder / f"{part}-images-idx3-ubyte.gz")
    labels = read_idx(folder / f"{part}-labels-idx1-ubyte.gz")
    return tenon.reshape(images, (len(images), -1)), labels


def initial(pixels: int, seed: int) -> Training:
    def uniform(shape: tuple[int, ...], inputs: int, number: int) -> Array:
        x = tenon.random.uniform(shape, seed=seed + number, dtype=tenon.float32)
        return (x - 0.5) * (2 / math.sqrt(inputs))

    weights = {
        "hidden.weight": uniform((HIDDEN, pixels), pixels, 0),
        "hidden.bias": uniform((HIDDEN,), pixels, 1),
        "output.weight": uniform((CLASSES, HIDDEN), HIDDEN, 2),
        "output.bias": uniform((CLASSES,), HIDDEN, 3),
    }
    sums = {name: tenon.zeros_like(w) for name, w in weights.items()}
    squares = {name: tenon.zeros_like(w) for name, w in weights.items()}
    count, loss_sum = (tenon.zeros(shape, dtype=tenon.float32) for shape in [(2,), ()])
    return Training(weights, sums, squares, count, loss_sum)


def forward(weights: Weights, images: Array) -> Array:
    x = tenon.astype(images, tenon.float32) / 255
    x = nn.relu(nn.linear(x, weights["hidden.weight"], weights["hidden.bias"]))
    return nn.linear(x, weights["output.weight"], weights["output.bias"])


def loss_of(weights: Weights, images: Array, labels: Array) -> Array:
    return nn.cross_entropy(forward(weights, images), labels)


def accumulate(total: Array, decay: float, term: Array | float) -> Array:
    new = total * decay + term
    total[...] = new
    return new


@tenon.compile
def step(state: Training, images: Array, labels: Array, indices: Array) -> None:
    """Adam on the images with these indices. It writes in place, and reads nothing back."""
    steps = accumulate(state.count[:1], DECAY, 1.0)
    root = tenon.sqrt(accumulate(state.count[1:], SQUARES_DECAY, 1.0))
    size, epsilon = root / steps * RATE, root * EPSILON

    batch = tenon.take(images, indices, axis=0), tenon.take(labels, indices, axis=0)
    loss, gradients = tenon.value_and_grad(loss_of)(state.weights, *batch)
    state.loss_sum += loss * len(indices)
    for name, gradient in gradients.items():
        total = accumulate(state.sums[name], DECAY, gradient)
        squares = accumulate(state.squares[name], SQUARES_DECAY, tenon.square(gradient))
        state.weights[name] -= total / (tenon.sqrt(squares) + epsilon) * size


@tenon.compile
def count_correct(weights: Weights, images: Array, labels: Array) -> Array:
    return tenon.sum(tenon.argmax(forward(weights, images), axis=1) == labels)


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a small network on Fashion-MNIST.")
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--output", type=Path, default="fashion-mnist.safetensors")
    asked = parser.parse_args()

    device = tenon.get_device()
    began = time.perf_counter()
    images, labels = read(asked.data, "train")
    test_images, test_labels = read(asked.data, "t10k")
    print(f"device: {device.name}")
    seed = asked.seed << 32
    state = initial(images.shape[1], seed)
    for epoch in range(1, asked.epochs + 1):
        order = tenon.random.permutation(len(images), seed=seed + 3 + epoch)
        for start in range(0, len(images), BATCH):
            step(state, images, labels, order[start : start + BATCH])
        loss = float(state.loss_sum) / len(images)
        state.loss_sum[...] = 0
        tenon.save(asked.output, state.weights)
        print(f"epoch {epoch}: loss {loss:.5f}", flush=True)

    batches = (slice(start, start + BATCH) for start in range(0, len(test_images), BATCH))
    hits = [count_correct(state.weights, test_images[at], test_labels[at]) for at in batches]
    correct = sum(map(int, hits))
    print(f"weights: {asked.output}\ntime: {time.perf_counter() - began:.2f} s")
    print(f"correct: {correct} of {len(test_images)}")


if __name__ == "__main__":
    main()
