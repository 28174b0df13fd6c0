"""Under mpirun, the train example learns what one process does."""

import os
import re
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file

from command import loader_plugin
from tests.examples import programs
from tests.examples.conftest import pictures  # noqa: F401
from tests.plugins.mpi.launcher import launch, output
from tree import BUILD_DIR, SOURCE_DIR

TRAIN = BUILD_DIR / "bin/train"
IN_PYTHON = sys.executable, SOURCE_DIR / "examples/train/train.py"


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


def test_the_python_example_does_so_too(data):
    flags = "--data", data, "--epochs", 2, "--batch", 64
    text = output(3, *IN_PYTHON, *flags, "--output", data / "together.safetensors")
    assert_as_alone(data, flags, text, data / "together.safetensors", 3)


@pytest.mark.parametrize(
    ("program", "named", "local_rank", "expected"),
    [
        ([TRAIN], "auto", 1, "card:1"),
        ([TRAIN], "absent, card", 3, "card:1"),
        ([TRAIN], "card:0", 1, "card:0"),
        ([TRAIN], "cpu", 1, "cpu:0"),
        (IN_PYTHON, "auto", 1, "card:1"),
    ],
)
def test_a_rank_picks_its_device_by_its_local_rank(data, program, named, local_rank, expected):
    """Only rank 0 says what it has, so it is told of another place on its machine."""
    config = data / "tenon.ini"
    card = f"library = {loader_plugin('mock')}\ndevices = 2\npriority = 1000"
    config.write_text(f"[backend.card]\n{card}\n[backend.absent]\nlibrary = ./absent.so\n")
    env = {"TENON_CONFIG": config, "TENON_DEVICE": named, "TENON_FALLBACK": "allow"}
    words = *program, "--data", data, "--epochs=1", "--output", data / "weights.safetensors"
    place = "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"
    text = output(
        local_rank + 1, "env", *(f"{name}={local_rank}" for name in place), *words, env=env
    )
    assert programs.fields(text)["device"] == expected


def two_ranks(data, *second):
    """Rank 1 has further flags."""
    words = TRAIN, "--data", data, "--epochs=1", "--output", data / "first"
    return launch(1, *words, ":", "-n", 1, *words, *second)


def test_a_rank_that_is_bound_to_one_cpu_draws_no_warning(data):
    bound = "taskset", "--cpu-list", min(os.sched_getaffinity(0))
    result = launch(1, *bound, TRAIN, "--data", data, "--output", data / "weights")
    assert result.returncode == 0
    assert "tenon: warning" not in result.stderr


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
