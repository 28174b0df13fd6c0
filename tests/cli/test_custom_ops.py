"""The command, on custom ops that have a composition."""

import numpy as np
import pytest

from command import loader_plugin, tenon, tenon_json


def config(folder, keys="", name="vendor", library=None):
    path = folder / "tenon.ini"
    path.write_text(f"[backend.{name}]\nlibrary = {library or loader_plugin('vendor')}\n{keys}\n")
    return ["--config", path]


def test_op_runs_it_without_the_hardware_and_finds_the_plugin_by_its_file(tmp_path):
    (tmp_path / "libtenon-vendor.so").symlink_to(loader_plugin("vendor"))
    flags = config(tmp_path, "absent = true", "card", "./libtenon-vendor.so")
    x = np.linspace(-2, 2, 6)
    np.save(tmp_path / "x.npy", x)
    words = ["op", "vendor.swiglu", "x.npy", "x.npy", "beta=3", "-o", "y.npy"]
    tenon(*flags, "--device", "cpu", *words, cwd=tmp_path)
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), x * x / (1 + np.exp(-3 * x)), 1e-14)


def test_ops_shows_its_routes(tmp_path):
    flags = config(tmp_path, "relaxed = true\n[device.vendor]\nprecision = relaxed")
    own = tenon_json(*flags, "--device", "vendor", "ops", "--filter", "vendor.*")
    assert own["ops"]["vendor.swiglu"] == {"f32": "native"} | dict.fromkeys(
        ["f64", "f16", "bf16"], "fallback"
    )
    assert own["levels"] == {op: {"f32": "relaxed"} for op in ["vendor.swiglu", "vendor.lookup"]}
    other = tenon_json(*flags, "--device", "cpu", "ops", "--filter", "vendor.*")["ops"]
    assert list(other) == ["vendor.swiglu", "vendor.thrice", "vendor.lookup"]
    assert other["vendor.thrice"]["i32"] == other["vendor.swiglu"]["f16"] == "composed"
    assert "vendor.swiglu" not in tenon_json(*flags, "--device", "cpu", "ops")["ops"]


def check(folder, keys, status):
    words = ["--device", "vendor", "check", "--filter", "custom/f32"]
    return tenon(*config(folder, keys), *words, status=status).stdout


@pytest.mark.parametrize(
    "keys", ["", "graphs = true", "relaxed = true\n[device.vendor]\nprecision = relaxed"]
)
def test_check_passes_a_correct_one(tmp_path, keys):
    words = ["--device", "vendor", "check", "--filter", "custom/f32"]
    counts = tenon_json(*config(tmp_path, keys), *words)["ops"]["custom"]
    assert counts == {"passed": 8, "failed": 0, "skipped": 0, "not_run": 0}


@pytest.mark.parametrize(
    ("keys", "finding"),
    [
        ("fault = beta", "): wrong value in output 0"),
        ("fault = tail", "1 of "),
        ("fault = shape", "but the composition gives"),
        ("fault = beta\ngraphs = true", ") in a program: wrong value"),
    ],
)
def test_check_finds_a_wrong_one(tmp_path, keys, finding):
    report = check(tmp_path, keys, 1)
    assert "vendor.swiglu(f32 [" in report
    assert finding in report
