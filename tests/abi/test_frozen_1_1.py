"""A plugin that was built from the headers of ABI 1.1 works in this release."""

import numpy as np
import pytest
import tenon
from tenon import op

from arrays import open_device, tensor
from command import tenon as command
from command import tenon_json
from tree import BUILD_DIR

SECTION = f"[backend.frozen]\nlibrary = {BUILD_DIR}/tests/libtenon-frozen-1.1.so\n"


@pytest.fixture
def frozen(tmp_path):
    core = f"[tenon]\nlog = info\nfallback = error\ncompile_cache = {tmp_path}/cache\n"
    return lambda: open_device(core + SECTION, "frozen")


def test_its_kernel_and_its_nodes_pass_the_check(tmp_path):
    config = tmp_path / "tenon.ini"
    config.write_text(f"{SECTION}firmware = card.bin\n")
    flags = "--config", config, "--device", "frozen"
    report = tenon_json(*flags, "check", "--quick", "--filter", "memory,linear/f32,leaky_relu/f32")
    assert report["ops"].keys() == {"memory", "linear", "leaky_relu"}
    said = command(*flags, "devices", env={"TENON_LOG": "info"}).stderr
    assert f"the firmware is {tmp_path}/card.bin" in said
    assert "the file to start the card with" in command(*flags, "config").stdout


def test_it_hears_of_the_exit(tmp_path):
    config = tmp_path / "tenon.ini"
    config.write_text(f"[tenon]\nlog = info\ndevice = frozen\n{SECTION}")
    said = command(
        program=BUILD_DIR / "tests/save_files", env={"TENON_CONFIG": config}, cwd=tmp_path
    )
    assert said.stderr.count("called at_exit") == 1


def test_its_groups_are_compiled_once_and_then_loaded(frozen, capfd):
    for expected in ("called compile", "called load"):
        device = frozen()
        graph = tenon.Graph(device)
        x = graph.input(2, tenon.float32)
        graph.output(op("leaky_relu", op("leaky_relu", x, alpha=0.5), alpha=0.25))
        (y,) = graph.compile().run(tensor(np.float32([-8, 3]), device))
        assert y.numpy().tolist() == [-1, 3]
        assert capfd.readouterr().err.count(expected) == 1


def test_its_weight_is_packed_once(frozen, capfd):
    device = frozen()
    x, weight = tensor(np.float32([[1, 2]]), device), tensor(np.float32([[3, 4], [5, 6]]), device)
    for _ in range(4):
        assert op("linear", x, weight).numpy().tolist() == [[11, 17]]
    assert capfd.readouterr().err.count("called fill") == 1


def test_its_streams_wait_for_each_other(frozen, capfd):
    device = frozen()
    x = op("leaky_relu", tensor(np.float32([-2]), device), alpha=0.5)
    y = op("leaky_relu", x.to_device(device.new_stream()), alpha=0.5)
    assert y.numpy().tolist() == [-0.5]
    assert "called wait_event" in capfd.readouterr().err


def test_its_engine_serves_its_device(frozen, capfd):
    device = frozen()
    id = tenon.Communicator.make_id(device)
    with tenon.Communicator(device, id=id, rank=0, rank_count=1) as world:
        assert world.engine == "frozen-link"
        assert world.all_reduce(tensor(np.float32([1, 2]), device)).numpy().tolist() == [1, 2]
    assert "called leave\n" in capfd.readouterr().err
