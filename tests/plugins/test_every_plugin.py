"""Rules that hold for every plugin in the tree."""

import re

import pytest

from command import succeed
from tree import BUILD_DIR, SOURCE_DIR

SUFFIXES = {".c", ".h", ".cu", ".cuh", ".cl"}
PLUGINS = sorted(path.name for path in (SOURCE_DIR / "plugins").iterdir() if path.is_dir())

BY_CLASS = re.compile(
    r"TN_FAMILY_|TN_OP_COUNT|\{TN_OP_TABLE\(\w+\)\}"
    r"|\s[<>]=?\s+TN_OP_\w+|TN_OP_\w+\s+[<>]=?\s"
)
# A switch over ops, up to its own `default:`, which is indented as its cases are.
DEFAULT = re.compile(
    r"^( +)case TN_OP_\w+:.*\n(?:\1(?!\}).*\n|\n)*?\1default:.*\n *(.*)", re.MULTILINE
)
HARMLESS = {"break;", "return TN_DECLINED;"}


def guesses_at_ops(text):
    """The places where code would take an op that it has never heard of for one that it has."""
    defaults = [match[2] for match in DEFAULT.finditer(text) if match[2] not in HARMLESS]
    return BY_CLASS.findall(text) + defaults


@pytest.mark.parametrize(
    "text",
    [
        "return op <= TN_OP_ATANH ? RARE : ARITHMETIC;",
        "[TN_FAMILY_MAP] = {map},",
        "ops[] = {TN_OP_TABLE(ROW)};",
        "    case TN_OP_ABS:\n        return fabs(a);\n    default:\n        return relu(a);",
    ],
)
def test_a_guess_is_noticed(text):
    assert guesses_at_ops(text)


@pytest.mark.parametrize("plugin", PLUGINS)
def test_a_plugin_names_each_op_that_it_takes(plugin):
    sources = [p for p in (SOURCE_DIR / "plugins" / plugin).rglob("*") if p.suffix in SUFFIXES]
    assert sources
    assert [(p.name, guess) for p in sources for guess in guesses_at_ops(p.read_text())] == []


def test_no_plugin_needs_static_tls():
    """A process that has loaded many libraries, as Python does, may have none left."""
    libraries = list((BUILD_DIR / "lib" / "tenon").glob("*.so"))
    assert libraries
    for library in libraries:
        listing = succeed("readelf", "--wide", "--dynamic", "--relocs", library)
        assert "NEEDED" in listing
        assert not re.search(r"STATIC_TLS|_TPOFF|_TPREL", listing), library.name
