"""The test NPU is a whole backend, though it has no kernel."""

import pytest

from command import QUICK_IF_SANITIZED, tenon, tenon_json
from tree import BUILD_DIR

NARROW = ["--config", BUILD_DIR / "tests" / "npu.ini"]
CONFIG = [*NARROW, "--device", "npu-wide"]


# The two have the same loops, so the large operands go through one of them.
@pytest.mark.parametrize(
    ("name", "flags"), [("npu-wide", ["--quick"]), ("npu-strided", QUICK_IF_SANITIZED)]
)
def test_it_passes_the_check(name, flags):
    report = tenon_json(*NARROW, "--device", name, "check", *flags, env={"TENON_FALLBACK": "error"})
    assert report["failed"] == 0
    assert report["routes"]["native"]["passed"] > (3000 if flags else 9000)
    assert report["routes"]["composed"]["passed"] > 500


def test_it_passes_with_f16_and_int8_alone_at_its_level():
    report = tenon_json(*NARROW, "check", *QUICK_IF_SANITIZED)
    assert report["failed"] == 0
    assert report["routes"]["native"]["passed"] > (700 if QUICK_IF_SANITIZED else 2000)
    assert report["routes"]["composed"]["passed"] > (300 if QUICK_IF_SANITIZED else 500)


def test_its_products_need_that_level():
    routes = [
        tenon_json(*NARROW, "--precision", level, "ops", "--filter", "matmul")["ops"]["matmul"]
        for level in ("relaxed", "reduced")
    ]
    assert [each["f16"] for each in routes] == ["fallback", "native"]
    assert [each.get("f32") for each in routes] == [None, "native"]


def test_it_passes_with_what_an_earlier_process_compiled(tmp_path):
    env = {"TENON_COMPILE_CACHE": str(tmp_path), "TENON_LOG": "debug"}
    flags = [*CONFIG, "check", "--quick", "--filter", "gelu/f32,sum/f16,linear/f32,silu/f32"]
    first, second = (tenon(*flags, env=env).stderr for _ in range(2))
    assert "npu-wide: compiled" in first
    assert "npu-wide: loaded" in second
    assert "npu-wide: compiled" not in second


def test_the_check_leaves_the_usual_cache_alone(tmp_path):
    env = {"TENON_COMPILE_CACHE": "auto", "XDG_CACHE_HOME": str(tmp_path)}
    tenon(*CONFIG, "check", "--quick", "--filter", "exp/f32", env=env)
    assert list(tmp_path.iterdir()) == []
    tenon(*CONFIG, "bench", "--filter", "launch", env=env)
    assert list(tmp_path.glob("tenon/*.group"))


def test_ops_marks_what_runs_as_a_graph():
    flags = [*CONFIG, "ops", "--filter", "exp,silu,sort,reshape"]
    lines = tenon(*flags).stdout.splitlines()
    column = lines[0].split().index("f32")
    assert [line.split()[column] for line in lines[1:5]] == ["g", "c", "f", "n"]
    assert "3 of the native ones run as graphs of one node (g)" in lines
    report = tenon_json(*flags)
    assert (report["graphs"], report["ops"]["exp"]["f32"]) == (3, "native")


def test_the_cpu_runs_no_eager_op_as_a_graph():
    assert tenon_json("--device", "cpu", "ops")["graphs"] == 0
