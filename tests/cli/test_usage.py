"""Flags, help and exit statuses, which every command shares."""

import re
import subprocess

import pytest

from command import TENON, is_printable, tenon, tenon_json, write_config


def test_every_command_has_help():
    overview = tenon("--help").stdout
    names = re.findall(r"^  ([a-z][a-z-]*) ", overview, re.MULTILINE)
    assert {"devices", "doctor", "config", "op", "inspect"} <= set(names)
    for name in names:
        text = tenon(name, "--help").stdout
        assert text.startswith(f"Usage: tenon {name}")
        assert "--json" in text
    assert tenon("help", "op").stdout == tenon("-h", "op").stdout == tenon("op", "-h").stdout


def test_the_version_is_printed():
    assert re.fullmatch(r"tenon \d+\.\d+\.\d+\n", tenon("--version").stdout)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "expected a command"),
        (["devcies"], "unknown command 'devcies'; expected one of devices"),
        (["devices", "--jsn"], "unknown flag '--jsn'"),
        (["devices", "cpu"], "unexpected argument 'cpu'"),
        (["devices", "--config"], "expected FILE after --config"),
        (["--json=yes", "devices"], "--json takes no value"),
        (["inspect"], "expected 'tenon inspect FILE'"),
        (["doctor", "--timeout", "soon"], "expected seconds"),
        (["doctor", "--timeout=nan"], "expected seconds"),
        (["\x1b[2J"], r"unknown command '\x1b[2J'"),
    ],
)
def test_wrong_usage_is_status_2(words, message):
    result = tenon(*words, status=2)
    assert result.stdout == ""
    assert message in result.stderr
    assert "--help" in result.stderr
    assert is_printable(result.stderr)


def test_flags_may_come_before_or_after_the_command(tmp_path):
    config = write_config(tmp_path, a="mock", b="mock")
    before = tenon_json("--config", config, "--device", "b", "devices")
    assert before["chosen"] == "b:0"
    assert tenon_json("devices", "--device=b", f"--config={config}") == before


def test_two_dashes_end_the_flags():
    assert "--json: cannot open" in tenon("inspect", "--", "--json", status=1).stderr


def test_a_result_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        result = subprocess.run([TENON, "config"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert "No space left" in result.stderr
