"""What `tenon check` prints and writes, and how it takes bad input."""

import os
import pty
import re
import subprocess
from xml.etree import ElementTree

import pytest

import faulty
from command import TENON, tenon, tenon_json
from tree import SOURCE_DIR

TWO_CASES = ("--filter", "add/f32/short,add/f32/aligned")


def test_the_text_names_the_failure_and_a_command_that_repeats_it(tmp_path):
    folder = tmp_path / "it's a 文件夹"
    folder.mkdir()
    result = tenon(
        *faulty.flags(folder, "wrong_value"),
        "check",
        *TWO_CASES,
        "--seed",
        str(2**64 - 1),
        status=1,
    )
    failure, repeat = result.stdout.splitlines()[:2]
    assert failure.startswith("FAIL add/f32/aligned (native): wrong value in output[100]: expected")
    assert re.search(r"^native +1 +1$", result.stdout, re.MULTILINE)
    assert "FAILED: 3 passed and 1 failed" in result.stdout
    repeated = tenon("-c", repeat.removeprefix("  repeat: "), program="sh", status=1)
    assert repeated.stdout.startswith(failure)


def test_junit_holds_each_case_and_escapes_a_plugins_words(tmp_path):
    path = tmp_path / "results.xml"
    tenon(*faulty.flags(tmp_path, "lost"), "check", *TWO_CASES, "--junit", path, status=1)
    root = ElementTree.parse(path).getroot()
    assert [root.get(key) for key in ("tests", "failures", "skipped")] == ["4", "1", "1"]
    failure = root.find("testsuite[@name='add']/testcase[@name='add/f32/short']/failure")
    assert 'the <card> & its "bus"\\x1b fell off' in failure.get("message")
    assert "--filter add/f32/short" in failure.text


def test_what_a_plugin_prints_stays_out_of_the_report(tmp_path):
    assert tenon_json(*faulty.flags(tmp_path, "chatter"), "check", *TWO_CASES)["passed"] == 4


def test_a_terminal_sees_progress():
    screen, terminal = pty.openpty()
    command = [TENON, "--device", "cpu", "check", *TWO_CASES]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"% add/f32/short" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize(
    "flags",
    [["--filter", "ad"], ["--filter", ""], ["--seed", "-1"], ["--timeout", "0"], ["a.so", "b.so"]],
)
def test_wrong_usage_exits_with_2(flags):
    result = tenon("check", *flags, status=2)
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["/absent/libtenon-x.so"], "/absent/libtenon-x.so"),
        (["--device", "abacus"], "abacus"),
        (["--junit", "/absent/out.xml"], "/absent/out.xml"),
        ([faulty.LIBRARY, "--device", "cpu"], "--device faulty:INDEX"),
    ],
)
def test_what_cannot_be_checked_fails_with_the_reason(flags, named):
    result = tenon("check", *flags, status=1)
    assert result.stdout == ""
    assert named in result.stderr


def test_without_a_host_backend_it_says_so(tmp_path):
    flags = faulty.flags(tmp_path, more="[backend.cpu]\nenabled = false")
    result = tenon(*flags, "check", status=1)
    assert "host backend" in result.stderr


def test_each_op_has_the_tolerance_that_the_guide_states():
    tolerances = tenon_json("check", "--tolerances")["tolerances"]
    assert tolerances.keys() == tenon_json("--device", "cpu", "ops")["ops"].keys()
    guide = (SOURCE_DIR / "docs" / "tolerances.md").read_text()
    table = guide.split("| tolerance | ops |\n|---|---|\n")[1].split("\n\n")[0]
    rows = (line.strip("| ").split(" | ") for line in table.splitlines())
    stated = {op: rule for rule, ops in rows for op in ops.split()}
    assert stated.items() <= tolerances.items()
    # The guide gives one bound for all ops that are defined by their composition alone.
    chain = "256 eps relative + 256 eps"
    assert [op for op in tolerances.keys() - stated if not tolerances[op].startswith(chain)] == []
