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


def processor() -> str:
    text = Path("/proc/cpuinfo").read_text(encoding="utf-8")
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", text, re.MULTILINE))
    if "model name" not in facts:
        return platform.machine()
    flags = facts.get("flags", "").split()
    vectors = "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else "no AVX2"
    model = f"family {facts.get('cpu family')}, model {facts.get('model')}"
    return f"{facts['model name']} ({model}, {vectors})"


def replace_section(page: str, name: str, text: str) -> str:
    begin, end = f"<!-- {name} -->\n", f"<!-- /{name} -->"
    before, found_begin, rest = page.partition(begin)
    _, found_end, after = rest.partition(end)
    if not (found_begin and found_end):
        raise BenchError(f"{PAGE}: expected the lines {begin.strip()} and {end}")
    return f"{before}{begin}{text}\n{end}{after}"


def write_section(name: str, text: str) -> None:
    page = replace_section(PAGE.read_text(encoding="utf-8"), name, text)
    PAGE.write_text(page, encoding="utf-8")
