"""The parts of the llama benchmark that need no peer, on a tiny model."""

import os
import subprocess
import sys

import numpy as np
import pytest

from bench.gpt2 import TEXT
from bench.language import gguf_files, race
from bench.settings import SOURCE_DIR
from tests.examples.tiny_llama import Model
from tests.examples.tiny_tokenizers import ByteLevel


def test_its_gguf_file_holds_the_model_of_the_folder(tmp_path):
    tokenizer = ByteLevel("smollm")
    tokenizer.json["model"]["merges"] = tokenizer.metadata["merges"]
    model = Model(tmp_path, tokenizer, bos_token_id=tokenizer.begin)
    model.weights = {name: values.astype(np.float16) for name, values in model.weights.items()}
    text = b"In the year 1234, there were 2 of them."
    expected = model.write_folder().score(text)

    model.path = gguf_files.made_once(
        tmp_path / "gguf" / "F16.gguf", lambda part: gguf_files.write_smollm(tmp_path, part)
    )
    found = model.score(text, "--cache", "f32")
    assert found["tokens"] == expected["tokens"]
    assert float(found["perplexity"]) == pytest.approx(float(expected["perplexity"]), rel=1e-5)


def test_a_row_of_the_schemes_runs_alone(tmp_path):
    model = Model(tmp_path, num_hidden_layers=1, max_position_embeddings=64).write_folder()
    finished = subprocess.run(
        [sys.executable, "-m", "bench", "llama", "--rows", "scheme affine 5"],
        cwd=SOURCE_DIR,
        env=os.environ | {"TENON_LLAMA_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    rows = [line.split("|") for line in finished.stdout.splitlines() if "%" in line]
    assert [row[1].strip() for row in rows] == ["none (bf16)", "affine 5"]
    expected = model.score(TEXT.read_bytes(), "--quantize", "affine", "--bits", 5)["perplexity"]
    assert float(rows[1][3]) == pytest.approx(float(expected), abs=0.01)


def test_a_ratio_is_over_the_better_attention_of_llama_cpp():
    speeds = {"flash": [1, 1, 9], "plain": [2, 4, 4], "relaxed": [6, 4, 8], "strict": [1, 2, 3]}
    result = race.Result(speeds)
    assert result.best_attention == "plain"
    assert [result.ratio(level) for level in race.LEVELS] == [2, 0.5]
