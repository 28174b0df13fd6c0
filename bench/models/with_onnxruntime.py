"""The models in ONNX Runtime, with its defaults and Tenon's count of threads."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime

from bench.models.rows import Row
from bench.ops.library import Way

__all__ = ["opened", "version", "ways"]


def version() -> str:
    return f"ONNX Runtime {onnxruntime.__version__}"


def opened(row: Row, options: Any = None) -> Callable[[], Any]:
    options = options or onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(row.path, options)
    return row.work(lambda inputs: session.run(None, inputs), np.asarray)


def ways(row: Row) -> list[Way]:
    return [row.way(opened(row), np.asarray)]
