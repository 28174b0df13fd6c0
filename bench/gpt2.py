"""The gpt2 example with the real model, beside Hugging Face transformers and llama.cpp."""

import math
import os
import statistics
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from safetensors import safe_open

from bench import processes, report
from bench.language import gguf_files, race
from bench.language.peer import Peer
from bench.settings import BUILD_DIR, SOURCE_DIR, BenchError, Settings
from bench.turns import chosen

MODEL = Path(os.environ.get("TENON_GPT2_DIR", SOURCE_DIR / "build" / "gpt2"))
TEXT = Path(__file__).with_name("gpt2_text.txt")
TOKENS = 64
PROMPTS = (
    "The old lighthouse keeper",
    'def mean(values):\n    """It\'s the sum over the count."""\n\treturn',
    "Утром мы пошли на рынок, и там",
    "東京の天気は晴れです。明日は",
    "Pizza night 🍕🎉 at the café, 100% sure we'll",
)
SCHEMES = ("f32", "q8", "q4", "mxfp4")
WAYS = (*SCHEMES, *(f"{scheme}, eager" for scheme in SCHEMES))
PEER = "transformers, f32"
LLAMA_CPP_KINDS = {"f32": "F32", "q8": "Q8_0", "q4": "Q4_0"}

Targets = list[list[str]]


@dataclass
class Figures:
    tokens: list[list[int]] = field(default_factory=list)
    speeds: list[float] = field(default_factory=list)
    peak: float = 0
    perplexity: float = 0

    def add(self, tokens: list[int], speed: float, peak: float) -> None:
        self.tokens.append(tokens)
        self.speeds.append(speed)
        self.peak = max(self.peak, peak)

    def speed_over(self, other: "Figures") -> float:
        return statistics.median(a / b for a, b in zip(self.speeds, other.speeds, strict=True))


def command(way: str) -> processes.Command:
    scheme, _, eager = way.partition(", ")
    flags = ([] if scheme == "f32" else ["--quantize", scheme]) + (["--eager"] if eager else [])
    return [BUILD_DIR / "bin" / "gpt2", "--model", MODEL, *flags]


def measure(prompts: tuple[str, ...], variables: Mapping[str, str]) -> dict[str, Figures]:
    results = {name: Figures() for name in (PEER, *WAYS)}
    with closing(Peer("transformers", variables, MODEL)) as peer:
        for prompt in prompts:
            results[PEER].add(**peer.ask(text=prompt, wanted=TOKENS))
            for way in WAYS:
                flags: processes.Command = ["--prompt", prompt, "--tokens", TOKENS, "--ids"]
                finished, peak = processes.run_for_peak([*command(way), *flags], variables)
                speed = processes.figure(r"decoding: .* (\S+) tokens/s", finished.stderr)
                if way == "f32" and f"decoding: {TOKENS - 1} " not in finished.stderr:
                    raise BenchError(f"expected {TOKENS} tokens after '{prompt}', but it ended")
                results[way].add(list(map(int, finished.stdout.split())), speed, peak)
        results[PEER].perplexity = peer.ask(text=TEXT.read_text(encoding="utf-8"))["perplexity"]
    for scheme in SCHEMES:
        finished = processes.run([*command(scheme), "--perplexity", TEXT], variables)
        results[scheme].perplexity = processes.figure(r"perplexity: (\S+)", finished.stdout)
        results[f"{scheme}, eager"].perplexity = results[scheme].perplexity  # scoring is eager
    return results


def weights_size() -> float:
    """In MB as f32, without the attention masks that the file also holds."""
    with safe_open(MODEL / "model.safetensors", "numpy") as file:
        names = [name for name in list(file.keys()) if not name.endswith(".attn.bias")]
        return sum(4 * int(math.prod(file.get_slice(name).get_shape())) for name in names) / 1e6


def beside_transformers(settings: Settings, variables: Mapping[str, str]) -> tuple[str, Targets]:
    prompts = PROMPTS[-1:] if settings.quick else PROMPTS
    results = measure(prompts, variables)
    peer, f32, q8 = results[PEER], results["f32"], results["q8"]
    if not math.isclose(peer.perplexity, f32.perplexity, rel_tol=1e-4):
        raise BenchError(f"expected the perplexity {peer.perplexity}, got {f32.perplexity}")

    figures = report.table(
        ["library", "tokens/s", "over Tenon's f32", "peak resident", "perplexity", "change"],
        [
            [
                name if name == PEER else f"Tenon, {name}",
                f"{statistics.median(each.speeds):.1f}",
                f"{each.speed_over(f32):.2f}x",
                f"{each.peak:.0f} MB",
                f"{each.perplexity:.2f}",
                f"{each.perplexity / f32.perplexity - 1:+.2%}",
            ]
            for name, each in results.items()
        ],
    )
    equal = sum(ours == theirs for ours, theirs in zip(f32.tokens, peer.tokens, strict=True))
    size, drift = weights_size(), abs(q8.perplexity / f32.perplexity - 1)
    alike = sum(results[each].tokens == results[f"{each}, eager"].tokens for each in SCHEMES)
    rows = [
        report.at_least("prompts with the tokens of transformers", equal, len(prompts), "{:.0f}"),
        report.at_least("schemes whose tokens are those of eager", alike, len(SCHEMES), "{:.0f}"),
        report.at_least("f32 speed over transformers", f32.speed_over(peer), 1.3, "{:.2f}x"),
        report.at_most(f"f32 peak over the weights' {size:.0f} MB", f32.peak / size, 1.2, "{:.2f}"),
        report.at_least("q8 speed over f32", q8.speed_over(f32), 2, "{:.2f}x"),
        report.at_most("q8 change in perplexity", drift, 0.01, "{:.2%}"),
    ]
    return figures, rows


def beside_llama_cpp(
    schemes: list[str], settings: Settings, variables: Mapping[str, str]
) -> tuple[str, Targets]:
    results, rows, rounds = [], [], 1 if settings.quick else 5
    with closing(Peer("llama_cpp", variables, settings.threads)) as peer:
        for scheme in schemes:
            kind = LLAMA_CPP_KINDS[scheme]
            peer.ask(method="load", path=gguf_files.gpt2(MODEL, kind, peer))
            tokens = peer.ask(method="tokenize", text=PROMPTS[0])
            course = race.Course("decoding", PROMPTS[0], tokens, TOKENS)
            result = race.run(course, command(scheme), peer, variables, rounds)
            results.append((f"{scheme} beside {kind}", result))
            level = "strict" if scheme == "f32" else "relaxed"
            name = f"{scheme} speed over llama.cpp, {level}"
            rows.append(report.at_least(name, result.ratio(level), 0.95, "{:.2f}x"))
        version = peer.ask(method="version")
    return f"{race.table('decoding', results)}\n\n{version}.", rows


def run(settings: Settings) -> str:
    """The rows are "transformers" and "llama.cpp SCHEME"."""
    schemes = [each for each in LLAMA_CPP_KINDS if chosen(settings.rows, f"llama.cpp {each}")]
    parts = []
    with processes.environment(settings) as variables:
        if chosen(settings.rows, "transformers"):
            parts.append(beside_transformers(settings, variables))
        if schemes:
            parts.append(beside_llama_cpp(schemes, settings, variables))
    if not parts:
        raise BenchError(f"'{settings.rows}' matches no row")
    targets = report.targets(row for _, rows in parts for row in rows)
    return "\n\n".join([*(figures for figures, _ in parts), targets])
