"""The layers as Tenon's programs."""

from bench.graphs import rows as chains
from bench.graphs import with_tenon
from bench.graphs.with_tenon import Traced
from bench.ops.library import Way
from bench.ops.with_tenon import DEVICE, version
from bench.weights.rows import Row
from bench.weights.with_eager import calls_of, tensors_of

__all__ = ["version", "ways"]


def ways(row: Row) -> list[Way]:
    """A chain draws the same inputs as a layer does."""
    inputs, constants = tensors_of(row, DEVICE)

    def layer(*traced: Traced) -> Traced:
        return Traced(calls_of(row, [x.tensor for x in traced], constants)[1][-1])

    return with_tenon.ways(chains.Row(layer, tuple(x.shape for x in inputs)))
