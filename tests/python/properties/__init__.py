"""A rule for each op: it draws one random call, and says what NumPy makes of it."""

from properties import (
    creation,
    elementwise,
    gradients,
    indexing,
    int8,
    layout,
    networks,
    quantized,
    reductions,
    sampling,
    windows,
)
from properties.trial import RULES, Trial

__all__ = [
    "RULES",
    "Trial",
    "creation",
    "elementwise",
    "gradients",
    "indexing",
    "int8",
    "layout",
    "networks",
    "quantized",
    "reductions",
    "sampling",
    "windows",
]
