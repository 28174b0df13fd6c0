"""Under mpirun the ranks are processes, each on its own GPU, and MPI carries only the id."""

import re

import pytest

from tests.examples import programs
from tests.examples.conftest import pictures  # noqa: F401
from tests.plugins.mpi.launcher import launch
from tree import BUILD_DIR


@pytest.fixture
def train(backend, pictures, tmp_path):  # noqa: F811
    """Trains on two ranks. Batches of 16 give a program three runs."""
    data = pictures(48, 10)
    flags = "--data", data, "--epochs", 1, "--batch", 16

    def run(keys="", **env):
        config = tmp_path / "tenon.ini"
        config.write_text(f"[tenon]\nlog = info\n[backend.{backend}]\n{keys}\n")
        env = {"TENON_CONFIG": config, "TENON_DEVICE": backend, **env}
        return launch(2, BUILD_DIR / "bin/train", *flags, "--output", data / "together", env=env)

    def check(result):
        assert result.returncode == 0, result.stderr
        assert programs.fields(result.stdout)["ranks"] == "2, with equal weights"
        alone = programs.run("train", *flags, "--output", data / "alone").stdout
        losses = [
            [float(loss) for loss in re.findall("loss (.*)", text)]
            for text in (result.stdout, alone)
        ]
        assert len(losses[0]) == 1
        assert losses[0] == pytest.approx(losses[1], abs=1e-4)

    return run, check


def test_train_learns_what_one_process_does(train):
    run, check = train
    result = run()
    check(result)
    assert "through the host" not in result.stderr


def test_without_the_library_mpi_serves_and_a_warning_says_so(train):
    run, check = train
    result = run("collective_library = off")
    check(result)
    assert re.search("through the host, by engine mpi.*`collective_library` is off", result.stderr)


def test_two_ranks_on_one_gpu_are_told_what_to_do(train):
    run, _ = train
    result = run(TENON_SIM_DEVICES="1")
    assert result.returncode == 1
    assert "two are on one GPU" in result.stderr
    assert "`collectives = mpi`" in result.stderr


def test_the_ranks_of_a_check_take_a_gpu_each(backend):
    words = BUILD_DIR / "bin/tenon", "check", "--filter", "collective/broadcast"
    result = launch(2, *words, env={"TENON_DEVICE": backend})
    assert result.returncode == 0, result.stdout + result.stderr
    assert len(re.findall(r"PASSED: [1-9]\d* passed", result.stdout)) == 2
