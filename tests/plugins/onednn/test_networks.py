"""The benchmark's networks, on small images: one strict group, with the CPU's results."""

from collections import Counter

import numpy as np
import pytest
from tenon import op

from bench.onednn.networks import NETWORKS
from bench.onednn.rows import Row
from bench.onednn.spellings import SPELLINGS, TenonOps
from tests.plugins.onednn.backend import assert_close, compiled, onednn, results, steps_of

ROWS = [Row("ResNet-18", 2, spelling, 32) for spelling in SPELLINGS]
ROWS += [Row(name, 2, SPELLINGS[2], 32) for name in NETWORKS if "ResNet" not in name]


def program_of(row, device):
    def network(tensor, images):
        return [row.record(TenonOps(row.spelling, op, tensor), images)]

    return compiled(device, network, row.images())


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_a_network_is_one_group_and_lets_nan_through(cpu, row):
    device, spoiled = onednn(), row.images().copy()
    spoiled[1, 2, 20, 9] = np.nan
    program = program_of(row, device)
    assert (program.info["steps"], program.info["groups"], program.info["host_nodes"]) == (1, 1, 0)
    (expected,) = results(cpu, program_of(row, cpu), row.images())
    assert_close(*results(device, program, row.images()), expected)
    expected[1] = np.nan
    assert_close(*results(device, program, spoiled), expected)


def test_a_resnet_has_a_step_for_each_layer_and_no_other(tmp_path):
    """Every relu and every add is a post-op, and few activations change layout. How few is oneDNN's
    choice: without blocked activations there would be two reorders for each layer.
    """
    row = Row("ResNet-18", spelling=SPELLINGS[2], side=64)
    steps = steps_of(
        tmp_path, lambda device: results(device, program_of(row, device), row.images())
    )
    names = [name for name, _ in steps]
    inner = Counter(names[names.index("conv2d") : names.index("linear")])
    assert inner.pop("reorder", 0) < 10
    assert inner == Counter(conv2d=20, max_pool2d=1, mean=1)
    assert "the slow path" not in dict(steps).values()
