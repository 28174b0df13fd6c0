"""The CPU plugin passes the check on an emulated processor that has no AVX."""

import json

from command import TENON, succeed


def test_the_cpu_passes_on_qemu64():
    words = TENON, "--json", "--device", "cpu", "check", "--quick", "--timeout", "120"
    report = json.loads(succeed("qemu-x86_64", "-cpu", "qemu64", *words))
    assert "baseline" in report["model"]
    passed = {route: counts["passed"] for route, counts in report["routes"].items()}
    assert passed["native"] + passed["device"] > 10_000  # views and empty tensors need no kernel
    assert passed["native"] > 5 * passed["device"]
