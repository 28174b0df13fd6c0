"""What a module bench.ops.with_NAME gives: version(), and ways(row), a list of Way."""

from collections.abc import Callable
from typing import Any, NamedTuple

from bench.ops.rows import Array


class Way(NamedTuple):
    """One way to compute a row. Where a library has several, its fastest counts."""

    repeat: Callable[[int], None]
    result: Callable[[], Array]


def python_way(function: Callable[[], Any], to_numpy: Callable[[Any], Array]) -> Way:
    def repeat(calls: int) -> None:
        for _ in range(calls):
            function()

    return Way(repeat, lambda: to_numpy(function()))
