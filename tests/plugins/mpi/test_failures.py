"""A rank that misbehaves gives the others an error that names the cause, and nothing hangs."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.plugins.mpi.launcher import SURVIVE, launch
from tree import BUILD_DIR

FINALISED = "MPI has been finalised"

# For each story of failures.c: its ranks, whether the job succeeds (None where that is for the
# launcher to say), and the lines of rank 0.
STORIES = {
    "disagree": (2, True, [r"TN_ERR_PEER: .*i32 \[2\].*i32 \[3\]", "receive.*all_gather"]),
    "be_late": (4, True, ["TN_ERR_PEER: .*rank 1 did not come within the timeout of 1 s"]),
    "never_start": (2, None, ["TN_ERR_PEER: .*timeout of 1 s: a rank never came"]),
    "never_join": (2, None, ["TN_ERR_PEER: .*a rank never came .* timeout of 1 s"]),
    "exit_early": (2, True, ["TN_ERR_PEER: .*rank 1 has exited"]),
    "die": (2, None, ["TN_ERR_PEER: .*rank 1"]),
    "die_last": (2, None, ["done"]),
    "work_on_alone": (2, True, ["done"]),
    "own_mpi": (2, True, ["started MPI for one thread", FINALISED, FINALISED]),
    "share_mpi": (2, True, ["child of fork"]),
}


@pytest.fixture(scope="module")
def launches():
    """The stories mostly sleep, so several run at once."""

    def tell(story):
        flags = SURVIVE if story.startswith("die") else []
        return launch(STORIES[story][0], BUILD_DIR / "tests/mpi_failures", story, flags=flags)

    with ThreadPoolExecutor(4) as pool:
        yield {story: pool.submit(tell, story) for story in reversed(STORIES)}


@pytest.mark.parametrize("story", STORIES)
def test_a_story_ends_as_it_should(launches, story):
    _, succeeds, patterns = STORIES[story]
    result = launches[story].result()
    report = result.stdout + result.stderr
    assert result.returncode not in (124, 137), f"it hung\n{report}"
    assert "is false" not in report
    assert "Segmentation" not in report
    if succeeds is not None:
        assert (result.returncode == 0) == succeeds, report
    lines = re.findall("^rank 0: (.*)", result.stdout, re.MULTILINE)
    assert len(lines) == len(patterns), report
    for line, pattern in zip(lines, patterns, strict=True):
        assert re.search(pattern, line), report


def test_a_missing_mpi_library_is_named(tmp_path):
    """The plugin's copy asks for a library that no machine has."""
    plugin = (BUILD_DIR / "lib/tenon/libtenon-mpi.so").read_bytes()
    (tmp_path / "libtenon-mpi.so").write_bytes(re.sub(rb"libmpi(?=\w*\.so)", b"libMPI", plugin))
    config = tmp_path / "tenon.ini"
    config.write_text("[tenon]\ncollectives = ./libtenon-mpi.so\n")
    result = launch(2, BUILD_DIR / "tests/mpi_results", env={"TENON_CONFIG": config})
    assert result.returncode == 1
    assert re.search(r"libMPI\w*\.so.*cannot open shared object file", result.stderr)
