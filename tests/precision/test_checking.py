"""`tenon check` and verify hold each kernel to the bounds of the level that it declares."""

import numpy as np
import pytest

from command import tenon, tenon_json
from tree import BUILD_DIR

# Each way of being inexact, the least level that allows it, and cases that show it.
WAYS = [
    ("fast_math", "relaxed", "exp/f32,maximum/f32"),
    ("int8", "relaxed", "linear/f32/q8"),
    ("tf32", "reduced", "matmul/f32,conv2d/f32"),
    ("bf16", "reduced", "linear/f32,softmax/f32"),
    ("f16", "reduced", "sum/f32,layer_norm/f32"),
    ("f16_sums", "reduced", "matmul/f32"),
]
BELOW = {"relaxed": "strict", "reduced": "relaxed"}


def configure(folder, does, declares, kernels="all"):
    path = folder / "tenon.ini"
    path.write_text(
        "[tenon]\ndevice = loose\nfallback = error\n[backend.loose]\n"
        f"library = {BUILD_DIR}/tests/libloose.so\n"
        f"does = {does}\ndeclares = {declares}\nkernels = {kernels}\n"
    )
    return "--config", path


@pytest.mark.parametrize(
    ("does", "level", "kernels"),
    [("fast_math", "relaxed", "basic"), ("bf16", "reduced", "basic"), ("f16", "reduced", "all")],
)
def test_a_whole_backend_passes_at_its_level(tmp_path, does, level, kernels):
    config = configure(tmp_path, does, level, kernels)
    result = tenon_json(*config, "--precision", level, "check", "--quick")
    assert (result["precision"], result["unchecked_precision"]) == (level, None)
    assert result["routes"]["native"]["passed"] > 500


@pytest.mark.parametrize(("does", "level", "cases"), WAYS)
def test_a_kernel_fails_if_it_declares_less_than_it_needs(tmp_path, does, level, cases):
    words = ["--precision", "reduced", "check", "--quick", "--filter", cases]
    assert tenon_json(*configure(tmp_path, does, level), *words)["passed"] > 0
    result = tenon_json(*configure(tmp_path, does, BELOW[level]), *words, status=1)
    assert {each["op"] for each in result["failures"]} == {
        case.partition("/")[0] for case in cases.split(",")
    }
    assert "--precision reduced" in result["failures"][0]["repeat"]


def test_an_error_of_one_in_twenty_fails_even_at_reduced(tmp_path):
    ops = ["add", "exp", "gelu", "sum", "var", "max", "softmax", "matmul", "conv2d", "layer_norm"]
    ops += ["attention", "take", "cumsum", "avg_pool2d"]
    cases = ",".join([*(f"{op}/f32" for op in ops), "graph/chains/f32"])
    config = configure(tmp_path, "wrong", "reduced")
    words = ["--precision", "reduced", "check", "--quick", "--filter", cases]
    failures = tenon_json(*config, *words, status=1)["failures"]
    assert {each["case"].partition("/")[0] for each in failures} == {*ops, "graph"}


def test_the_commands_show_the_level_and_what_it_passes_over(tmp_path):
    config = configure(tmp_path, "fast_math", "relaxed")
    assert "not checked; add --precision relaxed" in tenon(*config, "check", "-f", "assign").stdout
    assert "precision = relaxed brings them all in" in tenon(*config, "ops", "-f", "exp").stdout

    env = {"TENON_PRECISION": "reduced"}
    assert " reduced " in tenon(*config, "devices", env=env).stdout
    assert "n*" in tenon(*config, "ops", "-f", "exp", env=env).stdout.split()
    listed = tenon_json(*config, "ops", "-f", "exp,assign", env=env)
    assert listed["precision"] == "reduced"
    assert listed["levels"] == {"exp": dict.fromkeys(["f32", "f16", "bf16"], "relaxed")}


def test_the_tolerances_of_a_level_are_listed():
    listed = tenon_json("--precision", "relaxed", "check", "--tolerances")["tolerances"]
    assert (listed["exp"], listed["concat"]) == ("4096 eps relative + 8 eps", "same bits")
    tenon("--precision", "loose", "check", "--tolerances", status=2)


@pytest.mark.parametrize(("declares", "disagrees"), [("reduced", False), ("relaxed", True)])
def test_verify_judges_by_the_declared_level(tmp_path, declares, disagrees):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32))
    env = {"TENON_LAYERS": "verify", "TENON_PRECISION": "reduced"}
    words = ["op", "matmul", "a.npy", "a.npy", "-o", "out.npy"]
    result = tenon(*configure(tmp_path, "bf16", declares), *words, env=env, cwd=tmp_path)
    assert ("disagrees" in result.stderr) == disagrees
