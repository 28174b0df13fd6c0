"""Figures as Markdown, and their place in docs/performance.md."""

import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from bench.settings import DOCS, BenchError

PAGE = DOCS / "performance.md"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Padded, so that it reads on a terminal too. The first column is text, the rest figures."""
    lines = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    pads = [str.ljust] + [str.rjust] * (len(widths) - 1)
    cells = (zip(pads, line, widths, strict=True) for line in lines)
    return "\n".join(
        "| " + " | ".join(pad(cell, width) for pad, cell, width in line) + " |" for line in cells
    )


def read_column(text: str, first_heading: str, heading: str) -> dict[str, str]:
    """The cells of one column of a table in the text that are not empty, by their row's name."""
    for found in re.findall(r"(?:^\|.*\n?)+", text, re.MULTILINE):
        header, _, *rows = (
            [cell.strip() for cell in line.split("|")[1:-1]] for line in found.splitlines()
        )
        if header[0] == first_heading and heading in header:
            column = header.index(heading)
            return {row[0]: row[column] for row in rows if row[column]}
    raise BenchError(f"expected a table with the columns '{first_heading}' and '{heading}'")


def targets(rows: Iterable[Sequence[str]]) -> str:
    """A table of rows from at_most and at_least."""
    return table(["figure", "measured", "target", "result"], rows)


def at_most(name: str, value: float, limit: float, form: str) -> list[str]:
    return [name, form.format(value), "≤ " + form.format(limit), verdict(value <= limit)]


def at_least(name: str, value: float, limit: float, form: str) -> list[str]:
    return [name, form.format(value), "≥ " + form.format(limit), verdict(value >= limit)]


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def duration(seconds: float) -> str:
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    value = seconds * scale
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def seconds(text: str) -> float:
    """The inverse of duration."""
    value, unit = text.split()
    return float(value) * {"µs": 1e-6, "ms": 1e-3, "s": 1}[unit]


def processor() -> str:
    text = Path("/proc/cpuinfo").read_text(encoding="utf-8")
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", text, re.MULTILINE))
    if "model name" not in facts:
        return platform.machine()
    flags = facts.get("flags", "").split()
    vectors = "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else "no AVX2"
    model = f"family {facts.get('cpu family')}, model {facts.get('model')}"
    return f"{facts['model name']} ({model}, {vectors})"


def split_at_section(page: str, name: str) -> tuple[str, str, str]:
    """The page up to and with the section's first marker, the section, and the rest."""
    begin, end = f"<!-- {name} -->\n", f"<!-- /{name} -->"
    before, found_begin, rest = page.partition(begin)
    section, found_end, after = rest.partition(end)
    if not (found_begin and found_end):
        raise BenchError(f"expected the lines {begin.strip()} and {end} in the page")
    return before + begin, section, end + after


def read_section(page: str, name: str) -> str:
    return split_at_section(page, name)[1]


def replace_section(page: str, name: str, text: str) -> str:
    before, _, after = split_at_section(page, name)
    return f"{before}{text}\n{after}"


def write_section(name: str, text: str) -> None:
    page = replace_section(PAGE.read_text(encoding="utf-8"), name, text)
    PAGE.write_text(page, encoding="utf-8")
