"""Arrays and models on any of Tenon's backends.

This module is a namespace of the Array API standard, with compile(), value_and_grad(), files and
ONNX models beside it.
"""

from tenon import _core, _native
from tenon._native import *  # noqa: F403

__version__ = _core.version
__array_api_version__ = "2025.12"

# The rest is imported when one of its names is first used, so that a short script starts quickly.
# Each of these has an __all__, and they are tried in this order.
_PARTS = (
    "_asarray",
    "_creation",
    "_constants",
    "_data_types",
    "_manipulation",
    "_statistics",
    "_searching",
    "_utilities",
    "_products",
    "_taking",
    "_sorting",
    "_inspection",
    "_elementwise",
    "_dlpack",
    "_sets",
    "_graphs",
    "_quantizing",
    "_files",
    "_gradients",
    "_compiling",
    "_collectives",
)
_SUBMODULES: tuple[str, ...] = ("nn", "onnx", "random")

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenon import nn as nn
    from tenon import onnx as onnx
    from tenon import random as random
    from tenon._asarray import *  # noqa: F403
    from tenon._collectives import *  # noqa: F403
    from tenon._compiling import *  # noqa: F403
    from tenon._constants import *  # noqa: F403
    from tenon._creation import *  # noqa: F403
    from tenon._data_types import *  # noqa: F403
    from tenon._dlpack import *  # noqa: F403
    from tenon._elementwise import *  # noqa: F403
    from tenon._files import *  # noqa: F403
    from tenon._gradients import *  # noqa: F403
    from tenon._graphs import *  # noqa: F403
    from tenon._inspection import *  # noqa: F403
    from tenon._manipulation import *  # noqa: F403
    from tenon._products import *  # noqa: F403
    from tenon._quantizing import *  # noqa: F403
    from tenon._searching import *  # noqa: F403
    from tenon._sets import *  # noqa: F403
    from tenon._sorting import *  # noqa: F403
    from tenon._statistics import *  # noqa: F403
    from tenon._taking import *  # noqa: F403
    from tenon._utilities import *  # noqa: F403
else:

    def _import(name: str) -> object:
        return __import__(f"{__name__}.{name}", fromlist=["__name__"])

    def _publish(part: object) -> None:
        for name in part.__all__:
            globals()[name] = value = getattr(part, name)
            if isinstance(value, type):
                value.__module__ = __name__  # so that no pickle or message names a private module

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return _import(name)
        if name == "__all__":
            names = [each for part in _PARTS for each in _import(part).__all__]
            return [*_native.__all__, *names, *_SUBMODULES]
        if not name.startswith("_") or name.startswith("__array_"):
            for part in map(_import, _PARTS):
                _publish(part)
                if name in part.__all__:
                    return globals()[name]
            for module in map(_import, ("nn", "random")):
                if name in module.__all__:
                    raise AttributeError(
                        f"module 'tenon' has no attribute {name!r}; use {module.__name__}.{name}"
                    )
        raise AttributeError(f"module 'tenon' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__", "__array_api_version__"]


del TYPE_CHECKING
