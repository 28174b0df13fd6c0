"""What the tests of the oneDNN backend share.

NumPy has loaded the system's C++ runtime by now, so each of them also shows that the plugin loads
beside that.
"""

import json

import numpy as np
import tenon

from arrays import NAMES, open_device, tensor
from comparing import assert_where


def onednn(settings="", device=""):
    config = f"[tenon]\nfallback = error\n{settings}\n[device.onednn]\n{device}\n"
    return open_device(config + "[backend.onednn]\nthreads = 2", "onednn")


def compiled(device, function, *arrays):
    """The function gets one that makes constants, and then the traced inputs."""
    with tenon.Graph(device) as graph:
        inputs = [graph.input(x.shape, tenon.DType(NAMES[x.dtype])) for x in arrays]
        return graph.compile(*function(lambda x: tensor(x, device), *inputs))


def results(device, program, *arrays):
    return [y.numpy() for y in program.run(*(tensor(x, device) for x in arrays))]


def steps_of(folder, work, device=""):
    """The name and the implementation of each step that `work` runs on a device."""
    path = folder / f"trace{len(list(folder.iterdir()))}.json"
    work(onednn(f"layers = trace\ntrace_file = {path}", device))
    events = json.loads(path.read_text())["traceEvents"]
    return [(e["name"], e["args"]["detail"]) for e in events if "detail" in e.get("args", {})]


def assert_close(got, expected):
    """NaN and the infinities are in the same places. The rest is close, for the size of its row."""
    rows = np.nan_to_num(np.abs(expected), posinf=0).reshape(len(expected), -1)
    size = 1 + rows.max(1).reshape(-1, *[1] * (expected.ndim - 1))
    with np.errstate(invalid="ignore"):
        close = (np.abs(got - expected) <= 2e-5 * size) | (got == expected)
    assert_where(close | (np.isnan(got) & np.isnan(expected)), got, expected)
