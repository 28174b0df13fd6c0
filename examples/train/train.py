"""train.c in Python: the same network, optimiser and seeds, with one compiled step.

Under mpirun each process learns from its share of a batch, and the ranks add up their gradients.
"""

import argparse
import gzip
import itertools
import math
import struct
import time
from dataclasses import dataclass
from pathlib import Path

import tenon
from tenon import Array, Communicator, Device, nn

HIDDEN, CLASSES, BATCH, LARGEST_SCALED_BATCH = 256, 10, 128, 8192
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
    rate: float


def read_idx(path: Path) -> Array:
    data = gzip.decompress(path.read_bytes())
    shape = struct.unpack_from(f">{data[3]}I", data, 4)
    return tenon.from_bytes(memoryview(data)[4 + 4 * len(shape) :], shape, tenon.uint8)


def read(folder: Path, part: str) -> tuple[Array, Array]:
    images = read_idx(folder / f"{part}-images-idx3-ubyte.gz")
    labels = read_idx(folder / f"{part}-labels-idx1-ubyte.gz")
    return tenon.reshape(images, (len(images), -1)), labels


def initial(pixels: int, seed: int, batch: int) -> Training:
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
    rate = RATE * math.sqrt(min(batch, LARGEST_SCALED_BATCH) / BATCH)
    return Training(weights, sums, squares, count, loss_sum, rate)


def forward(weights: Weights, images: Array) -> Array:
    x = tenon.astype(images, tenon.float32) / 255
    x = nn.relu(nn.linear(x, weights["hidden.weight"], weights["hidden.bias"]))
    return nn.linear(x, weights["output.weight"], weights["output.bias"])


def loss_of(weights: Weights, images: Array, labels: Array, weight: float) -> Array:
    loss = nn.cross_entropy(forward(weights, images), labels)
    return loss if weight == 1 else loss * weight


def own_device() -> Device:
    """The ranks on a machine take its devices in turn, unless the config names one."""
    local_rank = tenon.launch_info().local_rank
    if local_rank == 0 or ":" in tenon.default_runtime().config()["tenon", "device"]:
        return tenon.get_device()
    scout = tenon.Runtime()  # the devices that it opens close with it
    backend = scout.device().backend
    try:
        return tenon.get_device(f"{backend}:{local_rank}")
    except tenon.NoDeviceError:
        names = [device.name for device in scout.devices() if device.backend == backend]
        return tenon.get_device(names[local_rank % len(names)])


def share(world: Communicator, size: int) -> range:
    """This rank's part of `size` items, which may be empty."""
    return range(size * world.rank // world.rank_count, size * (world.rank + 1) // world.rank_count)


def sum_over_ranks(world: Communicator, arrays: list[Array]) -> list[Array]:
    """One all-reduce serves them all."""
    if world.rank_count == 1:
        return arrays
    sums = world.all_reduce(tenon.concat([tenon.reshape(x, (-1,)) for x in arrays]))
    ends = itertools.accumulate(x.size for x in arrays)
    return [
        tenon.reshape(sums[end - x.size : end], x.shape)
        for x, end in zip(arrays, ends, strict=True)
    ]


def equalize(world: Communicator, weights: Weights) -> bool:
    """Gives every rank the weights of rank 0, and says whether any had others."""
    differed = False
    for weight in weights.values() if world.rank_count > 1 else ():
        first = world.broadcast(weight)
        here = tenon.any((weight != first) & ~(tenon.isnan(weight) & tenon.isnan(first)))
        if world.all_reduce(here, "max"):
            weight[...] = first
            differed = True
    return differed


def accumulate(total: Array, decay: float, term: Array | float) -> Array:
    new = total * decay + term
    total[...] = new
    return new


@tenon.compile
def step(state: Training, world: Communicator, data: tuple[Array, Array], order: Array) -> None:
    """Adam on the images with these indices. It writes in place, and reads nothing back."""
    steps = accumulate(state.count[:1], DECAY, 1.0)
    root = tenon.sqrt(accumulate(state.count[1:], SQUARES_DECAY, 1.0))
    size, epsilon = root / steps * state.rate, root * EPSILON

    # A rank that is left without an image still takes the step, with one that counts for nothing.
    own = share(world, len(order))
    indices = order[own.start : max(own.stop, own.start + 1)]
    batch = tenon.take(data[0], indices, axis=0), tenon.take(data[1], indices, axis=0)
    loss, gradients = tenon.value_and_grad(loss_of)(state.weights, *batch, len(own) / len(order))
    *sums, loss = sum_over_ranks(world, [*gradients.values(), loss])
    state.loss_sum += loss * len(order)
    for name, gradient in zip(gradients, sums, strict=True):
        total = accumulate(state.sums[name], DECAY, gradient)
        squares = accumulate(state.squares[name], SQUARES_DECAY, tenon.square(gradient))
        state.weights[name] -= total / (tenon.sqrt(squares) + epsilon) * size


@tenon.compile
def count_correct(weights: Weights, images: Array, labels: Array) -> Array:
    return tenon.sum(tenon.argmax(forward(weights, images), axis=1) == labels)


def train(asked: argparse.Namespace, world: Communicator) -> None:
    def say(text: str) -> None:
        if world.rank == 0:
            print(text, flush=True)

    began = time.perf_counter()
    images, labels = read(asked.data, "train")
    test_images, test_labels = read(asked.data, "t10k")
    facts = [asked.epochs, asked.seed, asked.batch, len(images), len(test_images)]
    all_facts = world.all_gather(tenon.asarray([facts], dtype=tenon.int64))
    if tenon.any(all_facts != all_facts[0]):
        raise SystemExit(f"train: the ranks' epochs, seeds, batches or images differ:\n{all_facts}")
    say(f"device: {world.device.name}")
    seed = asked.seed << 32
    state = initial(images.shape[1], seed, asked.batch)
    differed = False
    for epoch in range(1, asked.epochs + 1):
        order = tenon.random.permutation(len(images), seed=seed + 3 + epoch)
        for start in range(0, len(images), asked.batch):
            step(state, world, (images, labels), order[start : start + asked.batch])
        loss = float(state.loss_sum) / len(images)
        state.loss_sum[...] = 0
        differed |= equalize(world, state.weights)
        if world.rank == 0:
            tenon.save(asked.output, state.weights)
        say(f"epoch {epoch}: loss {loss:.5f}")

    own = share(world, len(test_images))
    batches = (slice(start, min(start + BATCH, own.stop)) for start in own[::BATCH])
    hits = [count_correct(state.weights, test_images[at], test_labels[at]) for at in batches]
    correct = int(world.all_reduce(tenon.asarray(sum(map(int, hits)))))
    if world.rank_count > 1:
        set_equal = "whose weights differed, and were set to rank 0's"
        say(f"ranks: {world.rank_count}, {set_equal if differed else 'with equal weights'}")
    say(f"weights: {asked.output}\ntime: {time.perf_counter() - began:.2f} s")
    say(f"correct: {correct} of {len(test_images)}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a small network on Fashion-MNIST.")
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--batch", type=int, default=BATCH, help="on all ranks together")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--output", type=Path, default="fashion-mnist.safetensors")
    asked = parser.parse_args()
    if asked.batch < 1:
        parser.error(f"--batch: expected 1 or more, got {asked.batch}")
    with own_device() as device:
        train(asked, Communicator(device))


if __name__ == "__main__":
    main()
