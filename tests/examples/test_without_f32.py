"""The examples on devices that have neither f32 nor their index dtypes."""

import numpy as np
import pytest
from safetensors.numpy import load_file

from tests.examples import programs
from tests.examples.tiny_llama import as_types
from tree import BUILD_DIR


@pytest.fixture(params=["npu", "half", "half-basic"])
def narrow(request):
    config = BUILD_DIR / "tests" / f"{request.param.partition('-')[0]}.ini"
    return {"TENON_CONFIG": config, "TENON_DEVICE": request.param, "TENON_PRECISION": "reduced"}


@pytest.mark.parametrize("flags", [[], ["--eager"]], ids=str)
def test_training(narrow, pictures, tmp_path, flags):
    flags = "--data", pictures(600, 200), "--epochs", 3, "--output", tmp_path / "weights", *flags
    cpu_lines, lines = (
        programs.fields(programs.run("train", *flags, env=env).stdout) for env in ({}, narrow)
    )
    for name in ("epoch 1", "epoch 3"):
        assert float(lines[name][5:]) == pytest.approx(float(cpu_lines[name][5:]), rel=0.005)
    assert int(lines["correct"].split()[0]) >= int(cpu_lines["correct"].split()[0]) - 4
    assert load_file(tmp_path / "weights")["hidden.weight"].dtype == np.float32


def test_verify_finds_nothing_wrong_in_training(narrow, pictures, tmp_path):
    env = narrow | {"TENON_LAYERS": "verify"}
    flags = "--data", pictures(130, 20), "--epochs", 1, "--output", tmp_path / "weights"
    for way in ([], ["--eager"]):
        assert "verify:" not in programs.run("train", *flags, *way, env=env, cwd=tmp_path).stderr


def test_knn(narrow, pictures):
    data = pictures(300, 200)
    cpu_correct, correct = (
        int(
            programs.fields(programs.run("knn", "--data", data, env=env).stdout)["correct"].split()[
                0
            ]
        )
        for env in ({}, narrow)
    )
    assert abs(correct - cpu_correct) <= 2


@pytest.mark.parametrize("flags", [[], ["--quantize", "q8"]], ids=str)
def test_gpt2(narrow, model, flags):
    text = b"A text that fills the context, and a little more."
    lines, cpu_lines = model.score(text, *flags, env=narrow), model.score(text, *flags)
    assert lines["device"] == f"{narrow['TENON_DEVICE']}:0"
    assert float(lines["perplexity"]) == pytest.approx(float(cpu_lines["perplexity"]), rel=0.01)
    for way in ([], ["--eager"]):
        assert model.ids("Who goes?", 8, *flags, *way, env=narrow) == model.ids(
            "Who goes?", 8, *flags
        )


@pytest.mark.parametrize("kind", ["BF16", "Q8_0"])
def test_llama(narrow, llama, kind):
    text = b"A text that fills the context, and a little more."
    llama.write_gguf(as_types(kind))
    lines, cpu_lines = llama.score(text, env=narrow), llama.score(text)
    assert lines["device"] == f"{narrow['TENON_DEVICE']}:0"
    assert float(lines["perplexity"]) == pytest.approx(float(cpu_lines["perplexity"]), rel=0.01)
    expected = llama.continued(llama.tokenizer.of_bytes(b"Who goes?"), 5)
    scores = np.sort(llama.logits(expected[:-1])[-5:])
    assert min(scores[:, -1] - scores[:, -2]) > 0.04  # no choice is a tie in f16
    for way in ([], ["--eager"]):
        assert llama.ids("Who goes?", 5, *way, env=narrow) == expected
