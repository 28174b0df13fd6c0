"""The services whose effects show only when a process ends: the call at exit, and the trace."""

import json
import subprocess

import pytest

from command import succeed, write_config
from tree import BUILD_DIR

STATICS = ["late static", "early static"]


def end(folder, way, *words, top="", keys=""):
    backends = {"a": f"served\nlabel = a\n{keys}", "b": "served\nlabel = b", "quiet": "served"}
    config = write_config(folder, top, **backends)
    program, library = BUILD_DIR / "tests" / "loader_ending", BUILD_DIR / "lib" / "libtenon.so"
    options = {"env": {"TENON_CONFIG": str(config)}, "stdin": subprocess.PIPE}
    return succeed(program, library, way, *words, **options).splitlines()


@pytest.mark.parametrize(
    ("way", "said"),
    [
        ("return", ["exit a", *STATICS]),
        ("dlclose", ["exit a", *STATICS]),
        ("compute", ["exit a", *STATICS]),
        ("second", ["exit b", "exit a", "early static", *STATICS]),
        ("release", ["destroy a", *STATICS]),
        ("release_later", ["exit a", *STATICS, "destroy a"]),
        ("fork", [*STATICS, "exit a", *STATICS]),
    ],
)
def test_the_call_at_exit_comes_once_and_before_the_statics_end(tmp_path, way, said):
    assert end(tmp_path, way) == said


def test_it_still_comes_after_many_runtimes(tmp_path):
    assert end(tmp_path, "many").count("exit a") == 1


def test_destroy_waits_for_it(tmp_path):
    said = end(tmp_path, "release_meanwhile", keys="slow_exit = true")
    assert [line for line in said if line not in STATICS] == [
        "exit begins a",
        "exit a",
        "destroy a",
    ]


def traced(folder, way, *words):
    end(folder, way, *words, top="layers = trace\ntrace_file = trace.json")
    return json.loads((folder / "trace.json").read_bytes().decode())


@pytest.mark.parametrize(
    ("way", "last"),
    [("return", ["exit"]), ("release", ["destroy"]), ("release_later", ["exit", "destroy"])],
)
def test_the_trace_has_events_from_first_to_last(tmp_path, way, last):
    trace = traced(tmp_path, way)
    events = trace["traceEvents"]
    assert [each["name"] for each in events] == ["create", "own thread", *last]
    assert {(each["ph"], each["cat"]) for each in events} == {("i", "a")}
    assert [each["tid"] == each["pid"] for each in events[:3]] == [True, False, True]
    assert trace["summary"] == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (b'"},{"\\ %s %n\n\x1b\x7f', '"},{"\\ %s %n\n\x1b\x7f'),
        ("\xe9\u20ac\U0001f600".encode(), "\xe9\u20ac\U0001f600"),
        (b"\xff\xc0\x80\xed\xa0\x80\xe2\x82", "\ufffd" * 8),
        (b"\x01" * 5000, "\x01" * 1024),
        (b"x" * 1023 + "\u20ac".encode(), "x" * 1023),
    ],
    ids=["syntax", "wide", "broken", "long", "cut"],
)
def test_text_stays_text(tmp_path, text, shown):
    events = traced(tmp_path, "return", *[text] * 6)["traceEvents"][2:-1]
    assert [each["ph"] for each in events] == ["i", "M", "X", "i", "X"]
    mark, row, span, _, again = events
    assert (
        (mark["name"], mark["args"]) == (span["name"], span["args"]) == (shown, {"detail": shown})
    )
    assert row["args"]["name"] == f"a: {shown}"
    assert row["tid"] == span["tid"] == again["tid"] != mark["tid"]
    assert span["dur"] == 1.5
    assert mark["ts"] <= span["ts"] < mark["ts"] + 10e6


def test_rows_past_the_limit_go_to_the_calling_thread(tmp_path):
    words = [word for number in range(300) for word in ("span", "", f"row {number}")]
    events = traced(tmp_path, "return", *words)["traceEvents"]
    on_own_row = [each["tid"] != each["pid"] for each in events if each["ph"] == "X"]
    assert on_own_row == [True] * 256 + [False] * 44
