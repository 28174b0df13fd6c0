"""No part of the tree includes one above it, and no headers include each other."""

import graphlib
import re

import pytest

from binding import SOURCE_DIR

FLOORS = ["base", "config", "runtime", "tensor", "ops"]
LAYER_HEADERS = {"autodiff", "trace", "verify", "layers.h"}


def includes_of(path):
    return re.findall(r'^#include ["<](.+?)[">]', path.read_text(), re.MULTILINE)


def public_headers_behind(name):
    names = [each for each in includes_of(SOURCE_DIR / "include" / name) if "tenon/" in each]
    return {name}.union(*map(public_headers_behind, names))


def includes_under(folder):
    files = sorted((SOURCE_DIR / folder).rglob("*.[ch]"))
    assert files
    return {path: includes_of(path) for path in files}


@pytest.mark.parametrize("floor", FLOORS)
def test_a_floor_of_the_core_includes_none_above_it(floor):
    above = set(FLOORS[FLOORS.index(floor) + 1 :]) | LAYER_HEADERS | {"tolerance"}
    for path, names in includes_under(f"core/{floor}").items():
        assert not {name.split("/")[0] for name in names} & above, path


def test_the_core_knows_no_layer_by_name():
    names = re.findall(r'= \{"(\w+)"', (SOURCE_DIR / "layers" / "layers.c").read_text())
    folders = {path.parent.name for path in (SOURCE_DIR / "layers").glob("*/*.c")}
    assert set(names) == folders - {"tolerance"}  # verify uses it, and it is no layer itself
    words = re.compile(rf"(?<![a-z])({'|'.join(names)}|custom_gradient)(?![a-z])", re.IGNORECASE)
    for path in includes_under("core"):
        code = re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)
        assert not words.findall(code), path


@pytest.mark.parametrize("folder", ["io", "cli", "plugins", "examples"])
def test_everything_else_uses_the_public_headers_alone(folder):
    for path, names in includes_under(folder).items():
        assert not [name for name in names if (SOURCE_DIR / "core" / name).exists()], path
        if folder == "plugins":
            public = {name for name in names if name.startswith("tenon/")}
            assert public <= public_headers_behind("tenon/plugin.h"), path


def test_the_headers_of_the_library_have_no_cycle():
    graph = {
        str(path.relative_to(SOURCE_DIR / root)): names
        for root in ["include", "core", "layers"]
        for path, names in includes_under(root).items()
    }
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(graph)
