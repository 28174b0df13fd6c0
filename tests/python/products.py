"""Runs tests/embedding/product/product.c, as it is linked in one way or another."""

import re

import onnx
from onnx import TensorProto, helper

from command import tenon
from tree import SOURCE_DIR

PRODUCT = SOURCE_DIR / "tests" / "embedding" / "product"
OUTPUT = f"{512**3} {512**3} 6 -3\n"


def write_model(folder):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [3]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "negate", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, folder / "model.onnx")


def run_product(folder, *command, **options):
    """Checks its results, and gives what it wrote to stderr."""
    write_model(folder)
    result = tenon(*command[1:], program=command[0], cwd=folder, **options)
    assert result.stdout == ("" if options.get("status") else OUTPUT)
    return result.stderr


def paths_used(folder, *command, calls="%file", **options):
    """Every path that the program and its children give to such system calls."""
    log = folder / "calls.log"
    stderr = run_product(folder, "strace", "-f", f"--trace={calls}", "-o", log, *command, **options)
    assert stderr == ""
    paths = set(re.findall(r'^\d+ +\w+\([^"\n]*"([^"]+)"', log.read_text(), re.MULTILINE))
    # The C library's malloc asks this once, when a thread's heap shrinks.
    return paths - {"/proc/sys/vm/overcommit_memory"}
