"""An array's repr, which is its str laid out as NumPy lays out a repr."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tenon._core import Array

_PREFIX = "Array("
_LINE_WIDTH = 75
_ROW = re.compile(r"\[([^][]*)\]")


def describe(x: Array) -> str:
    facts = f"dtype={x.dtype}, device='{x.device}')"
    if x.traced:
        return f"{_PREFIX}traced, shape={x.shape}, {facts}"
    if x.dtype.name == "qfloat":
        return f"{_PREFIX}quantized, shape={x.shape}, {facts}"
    text = str(x[None])[1:-1] if x.ndim == 0 else str(x)
    if "..." in text or (x.size == 0 and x.ndim > 1):
        facts = f"shape={x.shape}, {facts}"
    body = _with_commas(text, x.ndim) if x.ndim and x.size else text.strip()
    lines = f"{_PREFIX}{body},"
    fits = len(lines.rpartition("\n")[2]) + 1 + len(facts) <= _LINE_WIDTH
    return lines + (" " if fits else "\n" + " " * len(_PREFIX)) + facts


def _with_commas(text: str, rank: int) -> str:
    words = [word for row in _ROW.findall(text) for word in row.split() if word != "..."]
    pad = _padding(words, rank)
    # Between the rows, each line gets a comma and the prefix's indent.
    pieces = _ROW.split(text)
    for index, piece in enumerate(pieces):
        if index % 2:
            pieces[index] = _wrap([w if w == "..." else pad(w) for w in piece.split()], rank)
        else:
            pieces[index] = re.sub("\n+", rf",\g<0>{' ' * len(_PREFIX)}", piece)
    return "".join(pieces)


def _padding(words: list[str], rank: int) -> Callable[[str], str]:
    """Floats are aligned at their points, and anything else at its right end."""
    after = max((len(word) - word.index(".") for word in words if "." in word), default=0)

    def extend(word: str) -> str:
        return word.ljust(word.index(".") + after) if "." in word else word

    width = 5 if rank and words[0] in ("True", "False") else max(len(extend(w)) for w in words)
    return lambda word: extend(word).rjust(width)


def _wrap(words: list[str], rank: int) -> str:
    indent = len(_PREFIX) + rank
    room = _LINE_WIDTH - indent - rank - 1
    lines = [words[0]]
    for word in words[1:]:
        if len(lines[-1]) + 2 + len(word) > room:
            lines.append(word)
        else:
            lines[-1] += ", " + word
    return "[" + (",\n" + " " * indent).join(lines) + "]"


def array___format__(x: Array, format_spec: str, /) -> str:
    if not format_spec:
        return str(x)
    if x.ndim:
        raise TypeError("only an array of rank 0 takes a format")
    return format(x.item(), format_spec)
