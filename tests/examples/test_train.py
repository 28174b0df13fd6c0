"""The train example learns what an independent NumPy implementation does."""

import re

import numpy as np
import pytest
from safetensors.numpy import load_file
from tenon import op

import idx_files
from tests.examples import programs

NAMES = ["hidden.weight", "hidden.bias", "output.weight", "output.bias"]


def read(folder, part):
    images, labels = idx_files.read(folder, part)
    return images.reshape(len(images), -1) / 255, labels


def forward(weights, x):
    hidden = np.maximum(x @ weights[0].T + weights[1], 0)
    return hidden, hidden @ weights[2].T + weights[3]


def loss_and_gradients(weights, x, labels):
    hidden, logits = forward(weights, x)
    shares = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    outer = (shares - np.eye(10)[labels]) / len(x)
    inner = outer @ weights[2] * (hidden > 0)
    loss = -np.log(shares[np.arange(len(x)), labels]).sum()
    return loss, [inner.T @ x, inner.sum(0), outer.T @ hidden, outer.sum(0)]


def train_in_numpy(folder, epochs, seed, cpu):
    """The weights and each epoch's loss. Only the random numbers come from Tenon."""
    seeds = iter(range(seed << 32, (seed + 1) << 32))

    def uniform(*shape):
        return op("uniform", device=cpu, shape=shape, seed=next(seeds)).numpy().astype(np.float64)

    images, labels = read(folder, "train")
    pixels = images.shape[1]
    weights = [(2 * uniform(*shape) - 1) / pixels**0.5 for shape in ((256, pixels), (256,))]
    weights += [(2 * uniform(*shape) - 1) / 16 for shape in ((10, 256), (10,))]
    means, squares, step, losses = [0] * 4, [0] * 4, 0, [0] * epochs
    for epoch in range(epochs):
        order = uniform(len(images)).argsort(kind="stable")
        for batch in np.split(order, range(128, len(order), 128)):
            loss, gradients = loss_and_gradients(weights, images[batch], labels[batch])
            losses[epoch] += loss / len(order)
            step += 1
            for i, gradient in enumerate(gradients):
                means[i] = 0.9 * means[i] + 0.1 * gradient
                squares[i] = 0.999 * squares[i] + 0.001 * gradient**2
                spread = np.sqrt(squares[i] / (1 - 0.999**step)) + 1e-8
                weights[i] -= 0.001 * means[i] / (1 - 0.9**step) / spread
    return weights, losses


def answer(weights, folder):
    images, labels = read(folder, "t10k")
    return f"{(forward(weights, images)[1].argmax(1) == labels).sum()} of {len(labels)}"


@pytest.fixture
def data(pictures):
    """The last batch of each part is short."""
    return pictures(300, 200)


@pytest.mark.parametrize(
    ("flags", "epochs", "seed"),
    [([], 5, 1), (["--eager"], 5, 1), (["--epochs=2", "--seed=9"], 2, 9)],
)
def test_it_agrees_with_numpy(data, cpu, tmp_path, flags, epochs, seed):
    result = programs.run("train", "--data", data, *flags, cwd=tmp_path)
    weights, losses = train_in_numpy(data, epochs, seed, cpu)
    saved = load_file(tmp_path / "fashion-mnist.safetensors")
    assert set(saved) == set(NAMES)
    for name, expected in zip(NAMES, weights, strict=True):
        np.testing.assert_allclose(saved[name], expected, rtol=0, atol=1e-5, err_msg=name)
    assert list(map(float, re.findall(r"loss (.*)", result.stdout))) == pytest.approx(
        losses, abs=1e-5
    )
    ending = (
        rf"weights: fashion-mnist.safetensors\ntime: [\d.]+ s\ncorrect: {answer(weights, data)}\n"
    )
    assert re.fullmatch(rf"device: cpu:0\n(epoch \d: loss .*\n)+{ending}", result.stdout)
    assert result.stderr == ""


@pytest.mark.parametrize("count", [1, 128, 129])
def test_the_recorded_step_learns_as_eager_code_does_from_any_number_of_images(pictures, count):
    data = pictures(count, 10)
    for name, flags in (("replayed", []), ("eager", ["--eager"])):
        programs.run("train", "--data", data, "--output", data / name, *flags)
    for name, expected in load_file(data / "eager").items():
        np.testing.assert_allclose(load_file(data / "replayed")[name], expected, rtol=0, atol=1e-5)


def test_it_learns_real_images(tmp_path):
    for part, count in (("train", 2000), ("t10k", 500)):
        images, labels = idx_files.read(idx_files.FASHION_MNIST, "t10k")
        some = slice(count) if part == "train" else slice(-count, None)
        idx_files.write(tmp_path, part, images[some], labels[some])
    output = tmp_path / "weights"
    result = programs.run("train", "--data", tmp_path, "--epochs", 3, "--output", output)
    correct = programs.fields(result.stdout)["correct"]
    assert correct == answer([load_file(output)[name] for name in NAMES], tmp_path)
    assert int(correct.split()[0]) > 330


@pytest.mark.parametrize("way", [[], ["--eager"]])
def test_device_memory_does_not_grow_with_the_epochs(data, tmp_path, way):
    """Were each step to leak only its gradients, these epochs would take 5.7 MB."""
    config = tmp_path / "tenon.ini"
    config.write_text("[backend.cpu]\nthreads = 2\n[device.cpu]\nmemory_limit = 3MiB\n")
    flags = "--data", data, "--epochs", 40, *way
    assert (
        "epoch 40"
        in programs.run("train", *flags, cwd=tmp_path, env={"TENON_CONFIG": config}).stdout
    )


def test_a_default_dtype_changes_nothing(data, tmp_path):
    config = tmp_path / "tenon.ini"
    config.write_text("[device.cpu]\nfloat_dtype = bf16\nint_dtype = i8\n")
    for name, env in (("plain", {}), ("changed", {"TENON_CONFIG": config})):
        programs.run("train", "--data", data, "--output", tmp_path / name, env=env)
    assert (tmp_path / "plain").read_bytes() == (tmp_path / "changed").read_bytes()


def test_bad_input_is_named_and_leaves_the_old_weights(data, tmp_path):
    output, absent = tmp_path / "weights", tmp_path / "absent"
    output.write_text("old")
    assert str(absent) in programs.complaint("train", "--data", absent, "--output", output)
    assert str(absent) in programs.complaint("train", "--data", data, "--output", absent / "file")
    flags = "--data", data, "--output", output
    assert "abacus" in programs.complaint("train", *flags, env={"TENON_DEVICE": "abacus"})
    idx_files.write(data, "t10k", np.zeros((3, 5, 5)), np.zeros(3))
    assert "expected test images of 36 pixels, got 25" in programs.complaint("train", *flags)
    assert output.read_text() == "old"


@pytest.mark.parametrize("flag", ["--epochs=0", "--epochs=many", "--output", "extra"])
def test_wrong_usage_exits_with_2(flag):
    result = programs.run("train", flag, status=2)
    assert result.stdout == ""
    assert "Usage: train" in result.stderr
