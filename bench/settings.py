"""What one run of the benchmarks was asked for, and where its programs are."""

import os
from dataclasses import dataclass
from pathlib import Path

SOURCE_DIR = Path(__file__).resolve().parents[1]
BUILD_DIR = Path(os.environ.get("TENON_BUILD_DIR", SOURCE_DIR / "build" / "release"))
PROGRAMS = BUILD_DIR / "bench"
MODELS_DIR = Path(os.environ.get("TENON_ONNX_DIR", SOURCE_DIR / "build" / "onnx"))
DOCS = SOURCE_DIR / "docs"
TORCH_PYTHON = Path(os.environ.get("TENON_TORCH_ENV", SOURCE_DIR / "build/torch")) / "bin/python"


@dataclass(frozen=True)
class Settings:
    threads: int
    quick: bool
    write: bool
    rows: str
    peers: tuple[str, ...]
    cpu_options: tuple[str, ...]

    @property
    def config(self) -> str:
        """The text of Tenon's config file."""
        keys = "\n".join([f"threads = {self.threads}", *self.cpu_options])
        return f"[tenon]\ndevice = cpu\nfallback = error\n[backend.cpu]\n{keys}\n"


class BenchError(Exception):
    """A benchmark could not give a figure that means something."""
