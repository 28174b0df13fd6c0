"""examples/train/train.py learns what the C program does, in a step that copies nothing back."""

import runpy
import sys

import numpy as np
import tenon

import idx_files
from tests.examples import programs
from tree import SOURCE_DIR


def test_it_agrees_with_the_c_program(tmp_path, monkeypatch, capsys):
    random = np.random.default_rng(1)
    for part in ("train", "t10k"):
        images, labels = random.integers(0, 256, (300, 6, 6)), random.integers(0, 10, 300)
        idx_files.write(tmp_path, part, images, labels)
    flags = ["--data", str(tmp_path), "--epochs", "3", "--seed", "5", "--output"]
    in_c = programs.fields(programs.run("train", *flags, tmp_path / "c").stdout)
    monkeypatch.setattr(sys, "argv", ["train.py", *flags, str(tmp_path / "python")])
    example = runpy.run_path(SOURCE_DIR / "examples/train/train.py", run_name="__main__")

    assert programs.fields(capsys.readouterr().out)["correct"] == in_c["correct"]
    learned = tenon.load_all(tmp_path / "python")
    for name, expected in tenon.load_all(tmp_path / "c").items():
        np.testing.assert_allclose(learned[name], expected, rtol=0, atol=1e-5, err_msg=name)
    assert [program.info["output_count"] for program in example["step"].programs] == [0, 0]
