"""The README's figures and their chart say what docs/performance.md says, losses included."""

import re
from xml.etree import ElementTree

import pytest

from bench import report
from bench.headline import chart, comparisons, files, summary
from bench.language import race
from bench.models import suite as models
from bench.settings import BenchError

PAGE = report.PAGE.read_text()
SVG = "{http://www.w3.org/2000/svg}"


def with_table(name, table):
    """The page as a new measurement would leave it, since the first table of a name counts."""
    return report.replace_section(PAGE, name, f"{table}\n\n{report.read_section(PAGE, name)}")


def bars(page, kind):
    """Each label with the left and the right end of its bar."""
    found = []
    for group in ElementTree.fromstring(chart.draw(page)).iterfind(f"{SVG}g[@class='{kind}']"):
        box, label = group
        left = float(box.get("x"))
        found.append((label.text, left, left + float(box.get("width"))))
    return found


def sentences(page):
    return " ".join(summary.text(page).split())


@pytest.mark.parametrize("path", [files.README, files.CHART], ids=lambda path: path.name)
def test_a_file_agrees_with_the_page(path):
    assert path.read_text() == files.contents(PAGE)[path], "run python3 -m bench.headline"


def test_a_measured_loss_to_llama_cpp_reaches_the_readme_and_the_chart():
    speeds = {"relaxed": [700.0], "strict": [14.0], "flash": [100.0], "plain": [90.0]}
    page = with_table("llama", race.table("prompt", [("Q2", race.Result(speeds))]))
    assert "reading a prompt at `strict` | 0.14 | 0.14 | 1 of 1 |" in sentences(page)
    assert "reading a prompt at `relaxed` | 7.0 | 7.0 | 0 of 1 |" in sentences(page)
    assert "llama.cpp wins on `Q2` (0.14)." in sentences(page)

    [loss] = [ends for label, *ends in bars(page, "loss") if label == "0.14"]
    [win] = [ends for label, *ends in bars(page, "win") if label == "7.0"]
    assert loss[1] - loss[0] == pytest.approx(win[1] - win[0], rel=0.03)  # 1/7 and 7
    assert f'd="M{loss[1]:.1f} ' in chart.draw(page)  # the bar ends on its column's line
    assert f'd="M{win[0]:.1f} ' in chart.draw(page)


def test_a_measured_start_is_read_so_that_less_is_better(monkeypatch):
    seconds_and_megabytes = {"tenon": [2.0, 100.0], "onnxruntime": [1.0, 400.0]}
    monkeypatch.setattr(models, "figures", lambda _, __, name, ___: seconds_and_megabytes[name])
    table, _ = models.starts({0: models.ROWS[0]}, {}, 1)
    found = comparisons.models(with_table("models", table))
    assert found["loading and the first run"].ratios == {"MiniLM 1x128": 0.5}
    assert found["peak memory"].ratios == {"MiniLM 1x128": 4}


def test_layers_are_compared_with_onnx_runtime_alone_and_across_units():
    rows = [["a", "2.00 ms", "500 µs", "1 µs"], ["b", "1.00 s", "", "1 µs"]]
    page = with_table("conv", report.table(["work", "Tenon", "ONNX Runtime", "PyTorch"], rows))
    assert comparisons.layers(page)["convolutions"].ratios == {"a": pytest.approx(0.25)}
    assert "`a` (0.25)" in sentences(page)


def test_the_chart_names_a_new_machine_and_version():
    section = report.read_section(PAGE, "models")
    section = re.sub(r"Measured on .*", "Measured on an abacus, threads: 3.", section)
    section = re.sub(r"ONNX Runtime [\d.]+", "ONNX Runtime 9.9.", section)
    drawn = chart.draw(report.replace_section(PAGE, "models", section))
    assert ">ONNX Runtime 9.9, on 3 threads of an abacus<" in drawn


@pytest.mark.parametrize("lost", ["strict ratio", "Measured on", "llama-cpp-python 0"])
def test_a_page_that_lacks_a_column_a_machine_or_a_version_is_refused(lost):
    with pytest.raises(BenchError):
        files.contents(PAGE.replace(lost, ""))
