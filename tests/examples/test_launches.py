"""Each token of gpt2 and of llama is one launch, on the backend that --device names."""

import re

import pytest


def launches(stderr):
    """Of the NPU's groups; or of device graphs, and of kernels outside them."""
    if counts := re.search(r"launched: (\d+) graphs, (\d+) kernels", stderr):
        return int(counts[1]), int(counts[2])
    return len(re.findall(r"launched \d+ nodes", stderr)), 0


@pytest.fixture
def counted(elsewhere):
    return elsewhere | {"TENON_LOG": "debug", "TENON_SIM_COUNTS": "1"}


def more_launches(shorter, longer):
    pairs = zip(launches(shorter.stderr), launches(longer.stderr), strict=True)
    return [after - before for before, after in pairs]


@pytest.mark.parametrize("flags", [[], ["--quantize", "q4"], ["--temperature", 1]], ids=str)
def test_each_token_is_one_launch(counted, model, flags):
    runs = [model.run("--prompt", "Who?", "--tokens", n, *flags, env=counted) for n in (6, 11)]
    assert "decoding: 10 tokens" in runs[1].stderr
    assert more_launches(*runs) == [5, 0]


def test_eager_code_makes_many(counted, model):
    runs = [model.run("--prompt", "Who?", "--tokens", n, "--eager", env=counted) for n in (6, 7)]
    assert sum(more_launches(*runs)) > 20


def test_each_token_of_llama_is_one_launch(counted, llama):
    llama.write_folder()
    runs = [llama.run("--prompt", "Who?", "--tokens", n, "--no-stop", env=counted) for n in (6, 11)]
    assert more_launches(*runs) == [5, 0]
