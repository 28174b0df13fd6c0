"""The command keeps every subcommand and flag in released_flags.txt, and has none beside those.

A line of that file never changes or goes away. Run this file as a script to print the lines of the
command as it is now.
"""

import re
from pathlib import Path

from command import tenon

RECORDED = set(Path(__file__).with_name("released_flags.txt").read_text().splitlines())
FLAG = re.compile(r"^  (?:(-\w), )?(--[\w-]+)( \S+)?  ", re.MULTILINE)


def flags_in(text):
    """Each spelling of each flag in a help text, with VALUE after it if it takes one."""
    return [
        spelling + (" VALUE" if value else "")
        for short, long, value in FLAG.findall(text.partition("\nFlags:\n")[2])
        for spelling in (long, short)
        if spelling
    ]


def describe():
    overview = tenon("--help").stdout
    shared = flags_in(overview)
    yield from (f"tenon {flag}" for flag in shared)
    for name in re.findall(r"^  ([a-z][a-z-]*) ", overview, re.MULTILINE):
        yield f"tenon {name}"
        own = [flag for flag in flags_in(tenon(name, "--help").stdout) if flag not in shared]
        yield from (f"tenon {name} {flag}" for flag in own)


def test_all_that_was_released_is_kept():
    assert sorted(RECORDED - set(describe())) == []


def test_no_flag_is_offered_without_being_recorded():
    assert sorted(set(describe()) - RECORDED) == []


if __name__ == "__main__":
    print(*describe(), sep="\n")
