"""The llama example with SmolLM2, beside llama.cpp and transformers."""

import os
import statistics
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from bench import processes, report
from bench.gpt2 import PROMPTS, TEXT, TOKENS
from bench.language import gguf_files, race
from bench.language.peer import Peer
from bench.ops.suite import show_progress
from bench.settings import BUILD_DIR, SOURCE_DIR, BenchError, Settings
from bench.turns import chosen

MODEL = Path(os.environ.get("TENON_LLAMA_DIR", SOURCE_DIR / "build" / "llama"))
KINDS = ("F16", "Q8_0", "Q4_0", "Q4_K_M")
PROMPT_TOKENS, DECODED_TOKENS = 512, 128
MARKS = {"decoding": 1.25, "prompt": 1.4}
# A scheme, with its bits where it has a choice, and what it takes for a weight in blocks of 32.
SCHEMES = {
    "q8": 9,
    "centered 8": 8.5,
    "mxfp8": 8.25,
    "affine 6": 7,
    "nested 6": 6.75,
    "centered 6": 6.5,
    "mxfp6": 6.25,
    "affine 5": 6,
    "nested 5": 5.75,
    "centered 5": 5.5,
    "affine 4": 5,
    "q4": 5,
    "nested 4": 4.75,
    "nl4": 4.5,
    "centered 4": 4.5,
    "mxfp4": 4.25,
    "affine 3": 4,
}


def command(model: Path, *flags: str | Path) -> processes.Command:
    return [BUILD_DIR / "bin" / "llama", "--model", model, *flags]


@dataclass
class Run:
    """The rows are "KIND decoding", "KIND prompt", "KIND perplexity", "KIND memory", "transformers"
    and "scheme SCHEME"."""

    settings: Settings
    variables: Mapping[str, str]
    races: dict[str, dict[str, race.Result]] = field(default_factory=dict)
    perplexities: list[list[str]] = field(default_factory=list)
    memories: list[list[str]] = field(default_factory=list)
    targets: list[list[str]] = field(default_factory=list)

    def starts(self, row: str) -> bool:
        wanted = chosen(self.settings.rows, row)
        show_progress(row if wanted else "")
        return wanted

    def score(self, model: Path, level: str, *flags: str) -> tuple[float, float]:
        """The count of tokens, and the perplexity."""
        words = command(model, "--perplexity", TEXT, *flags)
        lines = processes.run(words, race.at_level(level, self.variables)).stdout
        return processes.figure(r"tokens: (\d+)", lines), processes.figure(
            r"perplexity: (\S+)", lines
        )

    def compare_perplexity(self, file: Path, tokens: list[int], peer: Peer) -> None:
        """llama.cpp's is the lower one of its two ways to compute attention."""
        ways = race.ATTENTIONS.values()
        theirs = min(peer.ask(method="perplexity", tokens=tokens, flash=flash) for flash in ways)
        line, changes = [file.stem, f"{theirs:.3f}"], []
        for level in race.LEVELS:
            count, ours = self.score(file, level)
            if count != len(tokens):
                raise BenchError(f"expected llama.cpp's {len(tokens)} tokens, got {count:.0f}")
            changes.append(ours / theirs - 1)
            line += [f"{ours:.3f}", f"{changes[-1]:+.2%}"]
        self.perplexities.append(line)
        name = f"{file.stem} perplexity over llama.cpp's"
        self.targets.append(report.at_most(name, changes[0], 0.01, "{:+.2%}"))

    def measure_memory(self, file: Path, long_prompt: str) -> None:
        size, variables = file.stat().st_size / 1e6, race.at_level("relaxed", self.variables)
        short, long = (
            processes.run_for_peak(command(file, "--no-stop", "--prompt", text), variables)[1]
            for text in (PROMPTS[0], long_prompt)
        )
        line = [file.stem, f"{size:.0f} MB", f"{short:.0f} MB", f"{short / size:.2f}"]
        self.memories.append([*line, f"{long:.0f} MB"])
        name = f"{file.stem} peak resident over the file"
        self.targets.append(report.at_most(name, short / size, 1.35, "{:.2f}"))

    def measure_file(self, kind: str, peer: Peer) -> None:
        file = gguf_files.smollm(MODEL, kind, peer)
        peer.ask(method="load", path=file)
        tokens = peer.ask(method="tokenize", text=TEXT.read_text(encoding="utf-8"))
        long_prompt = peer.ask(method="detokenize", tokens=tokens[:PROMPT_TOKENS])
        short_tokens = peer.ask(method="tokenize", text=PROMPTS[0])
        for course in (
            race.Course("decoding", PROMPTS[0], short_tokens, DECODED_TOKENS),
            race.Course("prompt", long_prompt, tokens[:PROMPT_TOKENS], 1),
        ):
            if self.starts(f"{kind} {course.phase}"):
                rounds = 1 if self.settings.quick else 5
                result = race.run(course, command(file, "--no-stop"), peer, self.variables, rounds)
                self.races.setdefault(course.phase, {})[kind] = result
        if self.starts(f"{kind} perplexity"):
            self.compare_perplexity(file, tokens, peer)
        if self.starts(f"{kind} memory"):
            self.measure_memory(file, long_prompt)

    def speed_tables(self) -> list[str]:
        for phase, results in self.races.items():
            ratios = [each.ratio("relaxed") for each in results.values()]
            mean, name = statistics.geometric_mean(ratios), f"{phase} over llama.cpp's"
            self.targets += [
                report.at_least(f"{name}, geometric mean", mean, MARKS[phase], "{:.2f}x"),
                report.at_least(f"{name}, lowest", min(ratios), 1, "{:.2f}x"),
            ]
        return [race.table(phase, list(each.items())) for phase, each in self.races.items()]

    def beside_llama_cpp(self) -> list[str]:
        figures = (*MARKS, "perplexity", "memory")
        rows = self.settings.rows
        kinds = [kind for kind in KINDS if any(chosen(rows, f"{kind} {each}") for each in figures)]
        if not kinds:
            return []
        with closing(Peer("llama_cpp", self.variables, self.settings.threads)) as peer:
            for kind in kinds:
                self.measure_file(kind, peer)
            version = peer.ask(method="version")
        parts = self.speed_tables()
        if self.perplexities:
            levels = [word for each in race.LEVELS for word in (f"Tenon, {each}", f"{each} change")]
            parts.append(report.table(["perplexity", "llama.cpp", *levels], self.perplexities))
        if self.memories:
            header = ["memory", "file", "peak resident", "over the file", "after a long prompt"]
            parts.append(report.table(header, self.memories))
        return [*parts, f"{version}."]

    def compare_with_transformers(self) -> None:
        prompts, equal = PROMPTS[:1] if self.settings.quick else PROMPTS, 0
        with closing(Peer("transformers", self.variables, MODEL)) as peer:
            for prompt in prompts:
                words = command(MODEL, "--prompt", prompt, "--tokens", str(TOKENS), "--ids")
                ours = list(map(int, processes.run(words, self.variables).stdout.split()))
                equal += ours == peer.ask(text=prompt, wanted=TOKENS)["tokens"]
        name = "prompts with the tokens of transformers"
        self.targets.append(report.at_least(name, equal, len(prompts), "{:.0f}"))

    def scheme_table(self) -> list[str]:
        found = {}
        for name in SCHEMES:
            if self.starts(f"scheme {name}"):
                scheme, _, bits = name.partition(" ")
                flags = ["--quantize", scheme, *(["--bits", bits] if bits else [])]
                found[name] = self.score(MODEL, "strict", *flags)[1]
        if not found:
            return []
        plain = self.score(MODEL, "strict")[1]
        lines = [
            [name, f"{SCHEMES.get(name, 16):g}", f"{value:.2f}", f"{value / plain - 1:+.1%}"]
            for name, value in ({"none (bf16)": plain} | found).items()
        ]
        return [report.table(["scheme and bits", "bits per weight", "perplexity", "change"], lines)]


def run(settings: Settings) -> str:
    with processes.environment(settings) as variables:
        measured = Run(settings, variables)
        parts = measured.beside_llama_cpp()
        if measured.starts("transformers"):
            measured.compare_with_transformers()
        parts += measured.scheme_table()
    show_progress("")
    parts += [report.targets(measured.targets)] if measured.targets else []
    if not parts:
        raise BenchError(f"'{settings.rows}' matches no row")
    return "\n\n".join(parts)
