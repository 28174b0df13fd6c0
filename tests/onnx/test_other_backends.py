"""`tenon run` gives ONNX Runtime's results on the backend that --device names."""

import pytest
from safetensors.numpy import load_file, save_file

from command import natively, tenon
from onnx_files import write
from onnx_models import assert_same, run_peer
from tests.onnx.small_models import MODELS


@pytest.mark.parametrize("name", MODELS)
def test_a_small_model(elsewhere, tmp_path, name):
    model, inputs = MODELS[name]
    given, made = tmp_path / "in.safetensors", tmp_path / "out.safetensors"
    save_file(inputs, given)
    path = write(tmp_path / "model.onnx", model)
    tenon("run", path, "-i", given, "-o", made, env=natively(elsewhere))
    results = load_file(made)
    assert_same([results[port.name] for port in model.graph.output], run_peer(model, inputs))
