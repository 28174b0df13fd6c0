"""A well-formed file whose graph makes no sense, or grows without bound, is refused by name."""

import pytest
import tenon

import onnx_files as f
from arrays import open_device
from onnx_models import run_model
from onnx_refusals import refusal

LOCAL = '<domain: "l", opset_import: ["": 21, "l": 1]>'
BRANCHES = "then_branch = t () => (a) {{ a = Neg({}) }}, else_branch = e () => (b) {{ b = Neg(x) }}"

FAULTS = {
    "cycle: value 'y' depends on itself": "y = Neg(y)",
    "cycle: value 'b' depends on itself": "a = Neg(b) b = Abs(c) c = Neg(b) y = Neg(x)",
    "the graph has a cycle": f"y = If(x) <{BRANCHES.format('z')}> z = Neg(y)",
    "value 'absent' is missing": "y = Add(x, absent)",
    "value 'y' is missing": "z = Neg(x)",
    "value 'b' is missing": f"y = If(x) <{BRANCHES.format('b')}>",
    "value 'a' is missing": f"z = If(x) <{BRANCHES.format('x')}> y = Neg(a)",
    "value 'y' is defined twice": "y = Neg(x) y = Abs(x)",
    "value 'x' is defined twice": "x = Neg(y) y = Constant <value_int = 1> ()",
    "input 1 is missing": "y = Add(x)",
    "attribute 'axis' is missing": "y = Concat(x, x)",
    "attribute 'axis': expected an int, got a float": "y = Softmax <axis = 1.5> (x)",
    "outside any function": "y = Softmax <axis: int = @k> (x)",
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_in_a_graph(tmp_path, cause):
    model = f"g (bool x) => (y) {{ {FAULTS[cause]} }}"
    assert cause in refusal(f.write(tmp_path / "m.onnx", model))


def calling_f(*functions):
    text = " ".join(["g (float x) => (y) { y = l.f(x) }", *(f"{LOCAL} {t}" for t in functions)])
    return f.parse(text, '"": 21, "l": 1')


FUNCTION_FAULTS = {
    "cycle: function 'f' calls itself": ["f (a) => (b) {b = l.h(a)}", "h (a) => (b) {b = l.f(a)}"],
    "function 'f' is defined twice": ["f (a) => (b) { b = Neg(a) }"] * 2,
    "value 'x' is missing": ["f (a) => (b) { b = Add(a, x) }"],
    "has only 0 inputs": ["f () => (b) { b = Constant <value_int = 1> () }"],
    "nested past the limit of 32": [
        f"{'f' * i} (a) => (b) {{ b = l.f{'f' * i}(a) }}" for i in range(1, 40)
    ],
}


@pytest.mark.parametrize("cause", FUNCTION_FAULTS)
def test_a_fault_in_a_function(tmp_path, cause):
    assert cause in refusal(f.write(tmp_path / "m.onnx", calling_f(*FUNCTION_FAULTS[cause])))


def function(name, nodes, inputs=("a",), rest=b""):
    body = f.field(4, list(inputs)) + f.field(5, "b") + f.field(7, nodes)
    return f.field(25, f.field(1, name) + body + rest)


def called_a_billion_times(nodes, **parts):
    """Each of 30 functions calls the one before it twice."""
    model = f.model_of([f.node("f30", "w", "y")], [f.tensor([], f.field(4, 1.0))])
    for i in range(30):
        model += function(f"f{i + 1}", [f.node(f"f{i}", "a", "t"), f.node(f"f{i}", "t", "b")])
    return model + function("f0", nodes, **parts)


def integer(name):
    return f.field(1, name) + f.field(3, 1)


def reference(name):
    return f.field(1, name) + f.field(21, "absent")


def names(count):
    return [f"__{i}" for i in range(count)]


NEG = f.node("Neg", "a", "b")
LONG = "a" * 1_000_000
EXPANSIONS = {
    "nodes": lambda: called_a_billion_times([NEG]),
    "lacking ops": lambda: called_a_billion_times([f.node("Smooth", "a", "b")]),
    "results": lambda: called_a_billion_times([f.node("Split", "a", ["b", *names(10_000)])]),
    "gaps": lambda: called_a_billion_times([f.node("Neg", ["a"] + [""] * 10_000, "b")]),
    "parameters": lambda: called_a_billion_times([NEG], inputs=["a", *names(10_000)]),
    "long names": lambda: called_a_billion_times([f.node("Neg", LONG, "b")], inputs=[LONG]),
    "long ops": lambda: called_a_billion_times([f.node(LONG, "a", "b")]),
    "attributes": lambda: called_a_billion_times([NEG + f.field(5, [*map(integer, names(500))])]),
    "references": lambda: called_a_billion_times(
        [NEG + f.field(5, [*map(reference, names(500))])],
        rest=f.field(11, [*map(integer, names(500))]),
    ),
    "opsets": lambda: called_a_billion_times(
        [NEG], rest=f.field(9, [f.field(1, name) for name in names(10_000)])
    ),
    "strings": lambda: called_a_billion_times(
        [f.node("Gelu", "a", "b", f.field(1, "approximate") + f.field(4, LONG))]
    ),
}


@pytest.mark.parametrize("what", EXPANSIONS)
def test_functions_cannot_expand_without_bound(tmp_path, what):
    assert "past the limit of" in refusal(f.write(tmp_path / "m.onnx", EXPANSIONS[what]()))


@pytest.mark.parametrize(("what", "limit"), [("results", "500000 values"), ("gaps", "2000000")])
def test_the_bound_that_they_reach_is_named(tmp_path, what, limit):
    assert f"limit of {limit}" in refusal(f.write(tmp_path / "m.onnx", EXPANSIONS[what]()))


def test_a_model_that_is_near_the_limit_before_it_expands(tmp_path):
    """The name of its producer is 100 MiB of zeros."""
    start = EXPANSIONS["nodes"]() + b"\x12" + f.varint(100 << 20)
    path = f.write(tmp_path / "m.onnx", start, size=len(start) + (100 << 20))
    assert "past the limit of 128 MiB" in refusal(path)


def test_a_cycle_through_twenty_thousand_nodes(tmp_path):
    ring = names(20_000)
    nodes = [f.node("Neg", a, b) for a, b in zip(ring[1:] + ring[:1], ring, strict=True)]
    assert "cycle" in refusal(f.write(tmp_path / "m.onnx", f.model_of(nodes, outputs=ring[:1])))


@pytest.mark.parametrize("node", ["HannWindow(n)", 'Resize(x, "", "", n)'])
def test_the_memory_limit_holds_for_tables_on_the_host(node):
    model = f.parse(f"g () => (y) <float[1] x = {{1}}, int64[1] n = {{50000000}}> {{ y = {node} }}")
    with pytest.raises(tenon.Error, match="table of 400000000 bytes is past the memory_limit"):
        run_model(model, device=open_device("[device.cpu]\nmemory_limit = 1MiB"))
