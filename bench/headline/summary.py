"""The README's table of figures, and the sentences that name each loss."""

import statistics
import textwrap
from collections.abc import Sequence

from bench import report
from bench.headline import comparisons
from bench.headline.comparisons import Comparison, show

MOST_NAMED = 3  # Of more losses than this in one row, only the worst is named.
CLOSE = 1e-4  # Results that lie closer together than this agree.


def rows(page: str) -> dict[str, dict[str, Comparison]]:
    """The rows of the table, by their peer."""
    onnx = {f"ONNX models, {what}": each for what, each in comparisons.models(page).items()}
    onnx["single layers"] = comparisons.joined(comparisons.layers(page).values())
    onnx["image classifiers on the oneDNN backend"] = comparisons.onednn(page)
    llama = {
        f"{title} at `{level}`": comparisons.language(page, name, phase, level)
        for title, name, phase in (
            ("SmolLM2-135M, decoding", "llama", "decoding"),
            ("SmolLM2-135M, reading a prompt", "llama", "prompt"),
            ("GPT-2, decoding", "gpt2", "decoding"),
        )
        for level in ("strict", "relaxed")
    }
    return {"ONNX Runtime": onnx, "llama.cpp": llama}


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def table(peer: str, found: dict[str, Comparison]) -> str:
    lines = [
        [
            title,
            show(statistics.median(each.ratios.values())),
            show(each.ratios[each.worst]),
            f"{len(each.losses)} of {len(each.ratios)}",
        ]
        for title, each in found.items()
    ]
    return report.table([f"against {peer}", "median", "worst", "cases lost"], lines)


def loss(peer: str, title: str, found: Comparison) -> str:
    cases = [f"`{name}` ({show(found.ratios[name])})" for name in found.losses]
    if len(cases) > MOST_NAMED:
        return f'In the row "{title}", {peer} wins {len(cases)} cases, by most on {cases[0]}.'
    return f'In the row "{title}", {peer} wins on {listed(cases)}.'


def losses_of_quality(page: str) -> list[str]:
    sentences = []
    changes = comparisons.perplexity_changes(page)
    if worse := [f"{file} (by up to {x:.2f}%)" for file, x in changes.items() if x > 0]:
        sentences.append(f"SmolLM2's perplexity is worse than llama.cpp's for {listed(worse)}.")
    distances = comparisons.distances(page)
    if far := [f"`{model}` ({x:.2g})" for model, x in distances.items() if x > CLOSE]:
        sentences.append(
            f"The results of {listed(far)} lie far from ONNX Runtime's, relative to their norm. "
            "[The page on ONNX](docs/onnx.md#results) explains why."
        )
    return sentences


def text(page: str) -> str:
    """The Markdown that stands in the README."""
    peers = rows(page)
    sentences = [
        loss(peer, title, each)
        for peer, found in peers.items()
        for title, each in found.items()
        if each.losses
    ]
    wrapper = textwrap.TextWrapper(
        120, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
    )
    bullets = "\n".join(map(wrapper.fill, sentences + losses_of_quality(page)))
    tables = [table(peer, found) for peer, found in peers.items()]
    return "\n\n".join(tables + ["These are the losses:", bullets] * bool(bullets))
