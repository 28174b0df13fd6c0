"""The oneDNN backend passes the conformance suite at each precision level."""

import platform

import pytest

from command import QUICK_IF_SANITIZED, tenon_json

LEVELS = ["strict", "relaxed", "reduced"]


def report_of(level, *words, **env):
    return tenon_json("--device", "onednn", "--precision", level, *words, env=env)


@pytest.mark.parametrize("level", LEVELS)
def test_it_passes_the_check(level):
    """What falls back is the CPU backend's work, and is left out."""
    report = report_of(
        level, "check", "--timeout", "300", *QUICK_IF_SANITIZED, TENON_FALLBACK="error"
    )
    assert report["device"] == "onednn:0"
    assert report["routes"]["native"]["passed"] > (500 if QUICK_IF_SANITIZED else 2000)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86's instruction sets")
@pytest.mark.parametrize(("isa", "level"), [("SSE41", "relaxed"), ("AVX", "strict")])
def test_its_older_code_passes_too(isa, level):
    words = "check", "--timeout", "300", "--quick", "--filter", "*/f32"
    report = report_of(level, *words, TENON_FALLBACK="error", ONEDNN_MAX_CPU_ISA=isa)
    assert f"({isa.lower()}," in report["model"]
    assert report["routes"]["native"]["passed"] > 100


def test_it_is_chosen_only_by_name():
    assert tenon_json("devices")["chosen"] == "cpu:0"
