"""The package keeps all that released_api.txt records, and has no public name beside those.

A line of that file never goes away, and changes only to gain optional parameters. Run this file as
a script to print the lines of the package as it is now.
"""

import ast
import inspect
import pickle
import types
from pathlib import Path

import pytest
import tenon

RECORDED = Path(__file__).with_name("released_api.txt").read_text().splitlines()

# Only a function makes one of these, so their constructors are no part of the interface.
MADE_BY = {
    tenon.Program: "Graph.compile",
    tenon.Compiled: "tenon.compile",
    tenon.onnx.Model: "tenon.onnx.load",
}

# The special methods that are part of the interface, where a class has them.
OPERATORS = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
PROTOCOLS = """abs array array_namespace array_ufunc bool call complex contains copy deepcopy dlpack
    dlpack_device enter exit float getitem index int invert iter len neg pos reversed setitem"""
SPECIAL = {f"__{side}{name}__" for name in OPERATORS.split() for side in ("", "r", "i")}
SPECIAL |= {f"__{name}__" for name in PROTOCOLS.split()}


def signature_of(function):
    """The signature without annotations and without `self`."""
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(plain))


def describe_class(path, kind):
    if issubclass(kind, Exception):
        bases = [each for each in kind.__mro__[1:] if not issubclass(Exception, each)]
        yield path
        yield from (f"{path} is a {each.__name__}" for each in bases)
        return
    has_constructor = kind not in (*MADE_BY, tenon.Array, tenon.Device, tenon.Event)
    yield path + (signature_of(kind) if has_constructor else "")
    for name in sorted(set(dir(kind)) - set(dir(tuple) if issubclass(kind, tuple) else ())):
        member = getattr(kind, name, None)
        if name in SPECIAL and member is not None:
            yield f"{path}.{name}"
        elif not name.startswith("_"):
            yield f"{path}.{name}" + (signature_of(member) if callable(member) else "")


def describe(module):
    for name in sorted(dir(module)):
        path, value = f"{module.__name__}.{name}", getattr(module, name)
        if isinstance(value, types.ModuleType):
            yield from describe(value)
        elif isinstance(value, type):
            yield from describe_class(path, value)
        else:
            yield path + (signature_of(value) if callable(value) else "")


def parameters_of(line):
    """Each parameter as the ways in which a call can give it, and its default."""
    if "(" not in line:
        return set()
    listed = ast.parse(f"def f{line[line.index('(') :]}: ...").body[0].args
    ordered = [*listed.posonlyargs, *listed.args]
    defaults = [None] * (len(ordered) - len(listed.defaults)) + listed.defaults
    found = [
        (place, None if each in listed.posonlyargs else each.arg, default)
        for place, (each, default) in enumerate(zip(ordered, defaults, strict=True))
    ]
    keywords = zip(listed.kwonlyargs, listed.kw_defaults, strict=True)
    found += [(None, each.arg, default) for each, default in keywords]
    stars = {(star, None, "") for star, has in (("*", listed.vararg), ("**", listed.kwarg)) if has}
    return stars | {(*ways, default and ast.unparse(default)) for *ways, default in found}


def name_of(line):
    return line.partition("(")[0]


def broken(recorded, present):
    """The recorded lines for which some call would no longer work in the same way."""
    by_name = {name_of(line): line for line in present}

    def is_kept(old):
        new = by_name.get(name_of(old))
        if new is None or ("(" in old) != ("(" in new):
            return False
        before, after = parameters_of(old), parameters_of(new)
        return before <= after and all(default is not None for *_, default in after - before)

    return [line for line in recorded if not is_kept(line)]


@pytest.mark.parametrize(
    ("now", "is_broken"),
    [
        ("f(x, /, axis=0, *, copy=True)", False),
        ("f(array, /, axis=0, order=None, *, copy=True, out=None)", False),
        ("g(x, /, axis=0, *, copy=True)", True),
        ("f", True),
        ("f(x, /, dim=0, *, copy=True)", True),
        ("f(x, /, axis=1, *, copy=True)", True),
        ("f(x, /, *, axis=0, copy=True)", True),
        ("f(x, /, order=None, axis=0, *, copy=True)", True),
        ("f(x, /, axis=0)", True),
        ("f(x, /, axis=0, *, copy=True, seed)", True),
    ],
)
def test_each_kind_of_break_is_found(now, is_broken):
    assert bool(broken(["f(x, /, axis=0, *, copy=True)"], [now])) == is_broken


def test_all_that_was_released_is_kept():
    assert broken(RECORDED, describe(tenon)) == []


def test_nothing_is_public_without_being_recorded():
    assert sorted(set(describe(tenon)) - set(RECORDED)) == []


def test_the_keys_of_the_dicts_of_facts_are_kept():
    with tenon.Graph("cpu") as graph:
        program = graph.compile(-graph.input(1, tenon.float32))
    assert set(program.info) >= {
        "input_count", "output_count", "recorded_nodes", "nodes", "steps", "groups",
        "grouped_nodes", "cached_groups", "host_nodes", "working_bytes", "device_graph_runs",
        "precision",
    }  # fmt: skip
    stats = graph.device.memory_stats()
    assert set(stats) >= {"in_use", "cached", "peak", "limit", "allocations", "attached"}


def test_pickles_of_the_release_still_load():
    array = pickle.loads(
        b"ctenon._core\nfrom_bytes\n(C\x02\x07\x09(I2\ntctenon\nDType\n(Vuint8\ntR"
        b"ctenon._core\nget_device\n(Vcpu:0\ntRtR."
    )
    assert (array.tolist(), array.dtype, array.device) == ([7, 9], tenon.uint8, "cpu:0")
    assert b"ctenon\nQuantization\n" in pickle.dumps(tenon.Quantization("q4"), protocol=0)


@pytest.mark.parametrize("kind", MADE_BY, ids=lambda kind: kind.__name__)
def test_a_class_without_a_constructor_names_its_maker(kind):
    with pytest.raises(TypeError, match=MADE_BY[kind]):
        kind("model.onnx")


def test_a_name_of_a_submodule_is_pointed_to():
    with pytest.raises(AttributeError, match=r"use tenon\.nn\.relu"):
        tenon.relu(1)


if __name__ == "__main__":
    print(*describe(tenon), sep="\n")
