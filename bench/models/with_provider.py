"""The models in ONNX Runtime with Tenon's provider, which must take every node."""

import numpy as np
import onnxruntime

from bench.models.rows import Row
from bench.models.with_onnxruntime import opened, version
from bench.ops.library import Way
from bench.settings import BUILD_DIR

__all__ = ["version", "ways"]

LIBRARY = BUILD_DIR / "lib" / "libtenon-onnxruntime.so"
onnxruntime.register_execution_provider_library("tenon", str(LIBRARY))
DEVICES = [d for d in onnxruntime.get_ep_devices() if d.ep_name == "TenonExecutionProvider"]


def ways(row: Row) -> list[Way]:
    if not row.provided:
        return []
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices(DEVICES, {})
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return [row.way(opened(row, options), np.asarray)]
