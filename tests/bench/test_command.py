"""The benchmarks run and report what they measured. How fast anything is plays no part here."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

from bench import report
from bench.__main__ import BENCHMARKS
from bench.ops import results
from bench.ops.rows import HALF_MATMUL_BASE, ROWS
from bench.settings import SOURCE_DIR, BenchError


def bench(*flags):
    command = [sys.executable, "-m", "bench", *flags]
    return subprocess.run(command, cwd=SOURCE_DIR, capture_output=True, text=True, check=False)


def result(row, **seconds):
    return results.Result(row, {name.replace("_", "-"): s for name, s in seconds.items()}, 1, "FMA")


SAMPLE = [
    result(ROWS[0], tenon=2, numpy=16, torch=20, numpy_tuned=4, torch_tuned=5),
    result(ROWS[1], tenon=2, torch=1, torch_tuned=1),
    result(HALF_MATMUL_BASE, tenon=2, numpy=200, numpy_tuned=200),
]


def test_rows_run_beside_numpy():
    finished = bench("--quick", "--rows", "^(add|softmax) 25", "--peers", "numpy")
    assert finished.returncode == 0, finished.stderr
    names = [line.split("|")[1].strip() for line in finished.stdout.splitlines() if "% of" in line]
    assert names == ["add 250x263", "softmax 256x256"]


def test_layers_with_constant_weights_run_without_their_peer():
    finished = bench("weights", "--quick", "--rows", "4096x64", "--peers", "none")
    assert finished.returncode == 0, finished.stderr
    assert "| linear 4096x64 by 256x64, relu, add |" in finished.stdout


def test_integer_products_run_beside_f32_without_their_peer():
    finished = bench("int8", "--quick", "--rows", "12x128x64|144x1x3x3", "--peers", "none")
    assert finished.returncode == 0, finished.stderr
    assert "| conv2d 1x144x56x56 by u8 144x1x3x3 " in finished.stdout


def test_products_run_in_each_format_without_their_peers():
    finished = bench("products", "--quick", "--rows", "^linear 1x768", "--peers", "none")
    assert finished.returncode == 0, finished.stderr
    for form in ("f32", "bf16", "f16 weight", "q8", "q4, relaxed"):
        assert f"| linear 1x768 by 3072x768, {form} " in finished.stdout


def test_convolutions_and_the_training_step_run_without_their_peers():
    finished = bench("conv", "--quick", "--rows", "960x1x3x3|training", "--peers", "none")
    assert finished.returncode == 0, finished.stderr
    assert "| 1x960x7x7 by 960x1x3x3 " in finished.stdout
    assert "| training step, 32x3x32x32 " in finished.stdout


def test_a_ratio_is_over_the_faster_peer_and_a_miss_is_marked():
    assert [row[1::2] for row in results.targets(SAMPLE)] == [
        ["2.00x", "met"],
        ["0.50x", "**missed**"],
        ["1.00x", "**missed**"],
        ["0.50x", "**missed**"],
    ]


def test_the_chart_has_two_marks_for_each_counted_row():
    marks = [e for e in ElementTree.fromstring(results.draw(SAMPLE)) if e.tag.endswith("circle")]
    plain, tuned, lowest, _ = (float(mark.get("cx")) for mark in marks[2:])
    assert plain - tuned == pytest.approx(tuned - lowest, abs=0.2)  # 8, 2 and 0.5 on a log scale


@pytest.mark.parametrize("name", BENCHMARKS)
def test_the_page_has_a_place_for_each_benchmark(name):
    page = report.PAGE.read_text()
    first = report.replace_section(page, name, "old figures")
    assert report.replace_section(first, name, "new") == report.replace_section(page, name, "new")
    with pytest.raises(BenchError):
        report.replace_section("no markers", name, "new")


@pytest.mark.parametrize("flags", [["nothing"], ["--write", "--quick"], ["--peers", "abacus"]])
def test_wrong_usage_exits_with_2(flags):
    assert bench(*flags).returncode == 2
