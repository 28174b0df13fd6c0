"""Under mpirun, the train example learns what one process does."""

import re

import numpy as np
import pytest
from safetensors.numpy import load_file

from tests.examples import programs
from tests.examples.conftest import pictures  # noqa: F401
from tests.plugins.mpi.launcher import launch, output
from tree import BUILD_DIR

TRAIN = BUILD_DIR / "bin/train"


@pytest.fixture
def data(pictures):  # noqa: F811
    """Batches of 128 leave a last one of 2, which is less than an image for each of 3 ranks."""
    return pictures(258, 101)


def losses(text):
    return [float(loss) for loss in re.findall("loss (.*)", text)]


def assert_as_alone(data, flags, text, path, count):
    alone = programs.run("train", *flags, "--output", data / "alone").stdout
    assert len(text.splitlines()) == len(alone.splitlines()) + 1
    assert programs.fields(text)["ranks"] == f"{count}, with equal weights"
    assert programs.fields(text)["correct"] == programs.fields(alone)["correct"]
    assert losses(text) == pytest.approx(losses(alone), abs=2e-5)
    for name, expected in load_file(data / "alone").items():
        np.testing.assert_allclose(load_file(path)[name], expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("count", "way"), [(2, []), (3, []), (3, ["--eager"]), (4, ["--batch=51"])]
)
def test_ranks_learn_what_one_process_does(data, count, way):
    flags = "--data", data, "--epochs", 2, *way
    text = output(count, TRAIN, *flags, "--output", data / "together")
    assert_as_alone(data, flags, text, data / "together", count)


def two_ranks(data, *second):
    """Rank 1 has further flags."""
    words = TRAIN, "--data", data, "--epochs=1", "--output", data / "first"
    return launch(1, *words, ":", "-n", 1, *words, *second)


def test_only_rank_0_saves(data):
    assert two_ranks(data, "--output", data / "second").returncode == 0
    assert (data / "first").exists()
    assert not (data / "second").exists()


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("--data=absent", "train: rank 1: absent/train-images"),
        ("--seed=7", "the ranks disagree on --seed: one has 1, and another 7"),
    ],
)
def test_the_error_of_any_rank_is_shown(data, flag, complaint):
    result = two_ranks(data, flag)
    assert result.returncode == 1
    assert complaint in result.stderr
    assert not (data / "first").exists()


def test_ranks_that_round_differently_are_noticed(data):
    """Eager code takes Adam's step by another formula than the recorded step does."""
    assert "ranks: 2, whose weights differed" in two_ranks(data, "--eager").stdout


def test_one_rank_gives_the_bytes_of_no_launcher(data):
    output(1, TRAIN, "--data", data, "--output", data / "launched")
    programs.run("train", "--data", data, "--output", data / "alone")
    assert (data / "launched").read_bytes() == (data / "alone").read_bytes()
