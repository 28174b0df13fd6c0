"""Communicators, as <tenon/collective.h> has them."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

from tenon import _core
from tenon._core import Array, Device
from tenon._graphs import Graph, Owner

__all__ = ["Communicator", "LaunchInfo", "launch_info"]

Reduction: TypeAlias = Literal["sum", "prod", "min", "max", "mean"]

_REDUCTIONS = ("sum", "prod", "max", "min", "mean")  # in the order of tn_reduce_op, from 1
_ALL_REDUCE, _ALL_GATHER, _REDUCE_SCATTER, _BROADCAST, _SEND, _RECEIVE = range(6)


class LaunchInfo(NamedTuple):
    """How a launcher, such as mpirun, started this process. Without one, it is rank 0 of 1."""

    launched: bool
    rank: int
    rank_count: int
    local_rank: int  # among the ranks on this machine, by which each can pick a device


def launch_info() -> LaunchInfo:
    """Reads the launcher's environment variables. It loads no library."""
    return LaunchInfo(*_core.launch_describe())


def _reduction(name: object) -> int:
    if not isinstance(name, str) or name not in _REDUCTIONS:
        kind = ValueError if isinstance(name, str) else TypeError
        raise kind(f"expected one of {', '.join(map(repr, _REDUCTIONS))}, got {name!r}")
    return _REDUCTIONS.index(name) + 1


def _rank(number: int) -> int:
    if abs(number := operator.index(number)) >= 2**31:
        raise _core.InvalidArgumentError(f"expected a rank or a count of ranks, got {number}")
    return number


def _expect_array(x: object) -> None:
    if not isinstance(x, Array):
        raise TypeError(f"expected a tenon.Array, got {type(x).__name__}")


class Communicator(Owner):
    """Joins one device in each of several processes or threads, which are its ranks.

    Every rank makes the same calls in the same order, with the same dtype and shape.
    """

    __slots__ = ("_device", "_facts")

    def __init__(
        self,
        device: Device | str | None = None,
        *,
        engine: str | None = None,
        timeout: float | None = None,
        id: bytes | None = None,
        rank: int | None = None,
        rank_count: int | None = None,
        in_step: bool = False,
    ) -> None:
        """Waits for every rank. Without an id, those are the processes that a launcher started.

        `in_step` promises that all ranks compile in the same calls, so that a program on a device's
        own engine compares its collectives only in its first run.
        """
        if not (id is None) == (rank is None) == (rank_count is None):
            raise TypeError("expected id, rank and rank_count together, or none of them")
        if id is not None and not isinstance(id, bytes | bytearray | memoryview):
            raise TypeError(f"expected the id as bytes, got {type(id).__name__}")
        if timeout is not None and not timeout > 0:
            raise ValueError(f"expected a timeout above 0 seconds, got {timeout}")
        self._device = _core.get_device(device)
        self._handle = _core.communicator_new(
            self._device,
            engine,
            timeout or 0,
            None if id is None else bytes(id),
            0 if rank is None else _rank(rank),
            0 if rank_count is None else _rank(rank_count),
            in_step,
        )
        self._facts = _core.communicator_info(self._handle)

    @staticmethod
    def make_id(device: Device | str | None = None, *, engine: str | None = None) -> bytes:
        """What ranks that no launcher started meet by. One makes it, and hands it to the rest."""
        return _core.communicator_make_id(_core.get_device(device), engine)

    @property
    def device(self) -> Device:
        """The device that its arrays are on, and whose stream does its work."""
        return self._device

    @property
    def rank(self) -> int:
        """This rank's number, from 0."""
        return self._facts[0]

    @property
    def rank_count(self) -> int:
        """The number of ranks."""
        return self._facts[1]

    @property
    def engine(self) -> str:
        """The name of the engine, such as 'mpi'."""
        return self._facts[2]

    @property
    def through_host(self) -> bool:
        """Whether the engine works on host memory."""
        return self._facts[3]

    @property
    def timeout(self) -> float:
        """The seconds that a call waits for the other ranks."""
        return self._facts[4]

    @property
    def address(self) -> int:
        """The address of its tn_communicator, for ctypes. It is valid until this is closed."""
        self._open()
        return self._facts[5]

    def _run(
        self, operation: int, x: Array, argument: object = 0, convert: Callable[[Any], int] = _rank
    ) -> Array:
        """Tells the others of a refused argument, or this rank's next call would meet theirs."""
        handle, number = self._open(), -1  # which is no peer, so that a bad peer tells nobody
        try:
            number = convert(argument)
            _expect_array(x)
        except (TypeError, ValueError) as error:
            if not (isinstance(x, Array) and x.traced):
                reason = str(error).encode(errors="replace").replace(b"\0", b" ")
                _core.collective_withdraw(handle, operation, number, reason)
            raise
        return _core.collective(self, handle, x, operation, number)

    def all_reduce(self, x: Array, /, reduction: Reduction = "sum") -> Array:
        """The reduction of all ranks' arrays, element by element. Every rank gets the same bits."""
        return self._run(_ALL_REDUCE, x, reduction, _reduction)

    def all_gather(self, x: Array, /) -> Array:
        """All ranks' arrays, joined along axis 0 in the order of the ranks."""
        return self._run(_ALL_GATHER, x)

    def reduce_scatter(self, x: Array, /, reduction: Reduction = "sum") -> Array:
        """This rank's part of all_reduce's result. The number of ranks must divide axis 0."""
        return self._run(_REDUCE_SCATTER, x, reduction, _reduction)

    def broadcast(self, x: Array, /, root: int = 0) -> Array:
        """The array of rank `root`. Of the other ranks' only the dtype and the shape are read."""
        return self._run(_BROADCAST, x, root)

    def send(self, x: Array, /, peer: int) -> None:
        """Sends the array to one rank. It may wait until that rank receives it."""
        self._run(_SEND, x, peer)

    def receive(self, like: Array, /, peer: int) -> Array:
        """A new array from one rank, with the dtype and the shape of `like`."""
        return self._run(_RECEIVE, like, _rank(peer))

    def barrier(self, graph: Graph | None = None) -> None:
        """Waits until every rank has called it and finished its work. A Graph records it."""
        if graph is not None and not isinstance(graph, Graph):
            raise TypeError(f"expected a tenon.Graph, got {type(graph).__name__}")
        _core.barrier(self, self._open(), None if graph is None else graph._open())

    def __repr__(self) -> str:
        place = f"rank {self.rank} of {self.rank_count} on {self.device}"
        return f"<Communicator: {place}, by {self.engine}>"
