"""The models give the CPU's results on the backend that --device names."""

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file

from command import natively
from tests.examples import programs
from tests.examples.tiny_llama import LLAMA3_SCALING, Model, as_types


def test_training(elsewhere, pictures, tmp_path):
    data = pictures(300, 200)

    def train(name, env):
        flags = "--data", data, "--epochs", 2, "--output", tmp_path / name
        lines = programs.fields(programs.run("train", *flags, env=env).stdout)
        losses = [float(lines[f"epoch {n}"].split()[1]) for n in (1, 2)]
        return lines, losses, load_file(tmp_path / name)

    lines, losses, weights = train("there", natively(elsewhere))
    cpu_lines, cpu_losses, cpu_weights = train("here", {})
    assert lines["device"] == f"{elsewhere['TENON_DEVICE']}:0"
    assert lines["correct"] == cpu_lines["correct"]
    assert losses == pytest.approx(cpu_losses, abs=2e-5)
    for name, expected in cpu_weights.items():
        np.testing.assert_allclose(weights[name], expected, rtol=0, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("scheme", ["f32", "q8", "q4", "mxfp8", "mxfp6", "mxfp4"])
def test_gpt2(elsewhere, model, scheme):
    flags = ["--quantize", scheme] if scheme != "f32" else []
    env = elsewhere if flags else natively(elsewhere)
    assert model.ids("Who goes?", 8, *flags, env=env) == model.ids("Who goes?", 8, *flags)

    text = b"A text that fills the context, and a little more."
    lines, cpu_lines = model.score(text, *flags, env=env), model.score(text, *flags)
    assert lines["device"] == f"{elsewhere['TENON_DEVICE']}:0"
    assert float(lines["perplexity"]) == pytest.approx(float(cpu_lines["perplexity"]), rel=1e-5)


def test_gpt2_draws(elsewhere, model):
    flags = "Who goes?", 8, "--temperature", 1
    assert model.ids(*flags, env=natively(elsewhere)) == model.ids(*flags)


@pytest.mark.parametrize("form", ["folder", "gguf"])
def test_llama(elsewhere, tmp_path, form):
    if form == "gguf":
        model = Model(tmp_path, max_position_embeddings=80)
        model.write_gguf(as_types("Q4_0", attn_v="Q5_1", ffn_down="F16"))
    else:
        config = {"model_type": "mistral", "sliding_window": 9, "rope_scaling": LLAMA3_SCALING}
        model = Model(tmp_path, max_position_embeddings=80, **config)
        model.weights = {name: w.astype(ml_dtypes.bfloat16) for name, w in model.weights.items()}
        model.write_folder()
    text = b"A text that is long enough for its reading to be recorded as a program."
    assert model.ids(text, 6, env=elsewhere) == model.ids(text, 6)

    lines, cpu_lines = (model.score(text, "--cache", "f32", env=env) for env in (elsewhere, {}))
    assert lines["device"] == f"{elsewhere['TENON_DEVICE']}:0"
    assert float(lines["perplexity"]) == pytest.approx(float(cpu_lines["perplexity"]), rel=1e-5)
