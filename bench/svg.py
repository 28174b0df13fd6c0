"""The elements that the charts are made of."""

from collections.abc import Iterable
from xml.sax.saxutils import escape

INK, BLUE, ORANGE = "#222", "#1f6fb2", "#c8570c"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    """Words whose middle is at the height y."""
    return f'<text x="{x:.1f}" y="{y + 4}" text-anchor="{anchor}">{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    return f'<path d="M{x1:.1f} {y1}L{x2:.1f} {y2}" stroke="{colour}"/>'


def document(title: str, width: int, height: int, parts: Iterable[str]) -> str:
    """A chart on a white ground of its own, so that it reads on a dark page too."""
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="{INK}">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<g font-size="14" font-weight="bold">{text(width / 2, 16, title, "middle")}</g>',
    ]
    return "\n".join([*head, *parts, "</svg>\n"])
