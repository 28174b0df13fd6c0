"""The libraries export their headers' functions and nothing else, and a plugin one symbol."""

import re

import pytest

from command import succeed
from tree import BUILD_DIR, SOURCE_DIR

HEADERS = SOURCE_DIR / "include" / "tenon"
IO_HEADER = HEADERS / "io.h"
ONNX_HEADER = HEADERS / "onnx.h"
ENTRY = "tn_plugin_entry"


def exports(library):
    return set(succeed("nm", "--dynamic", "--defined-only", "--just-symbols", library).split())


def declared(headers):
    text = "".join(header.read_text() for header in headers)
    return set(re.findall(r"^TN_API [^;(]*?(\w+)\(", text, re.MULTILINE)) - {ENTRY}


@pytest.mark.parametrize(
    ("name", "headers"),
    [
        ("libtenon.so", set(HEADERS.glob("*.h")) - {IO_HEADER, ONNX_HEADER}),
        ("libtenon-io.so", [IO_HEADER]),
        ("libtenon-onnx.so", [ONNX_HEADER]),
    ],
)
def test_a_library_exports_its_headers_under_one_version(name, headers):
    library = BUILD_DIR / "lib" / name
    assert exports(library) == {"TENON_0", *(f"{each}@@TENON_0" for each in declared(headers))}
    assert f"soname: [{name}.0]" in succeed("readelf", "--dynamic", library)


def test_a_plugin_exports_its_entry_and_needs_nothing_of_tenon():
    plugins = list((BUILD_DIR / "lib" / "tenon").glob("*.so"))
    assert "libtenon-cpu.so" in [plugin.name for plugin in plugins]
    for plugin in plugins:
        assert exports(plugin) == {ENTRY}, plugin
        assert " tn_" not in succeed("nm", "--dynamic", "--undefined-only", plugin), plugin


def test_nothing_needs_static_thread_local_space():
    """A late dlopen, such as Python's, finds that space used up."""
    libraries = list((BUILD_DIR / "lib").rglob("*.so"))
    assert {"libtenon.so", "libtenon-io.so", "libtenon-cpu.so"} <= {each.name for each in libraries}
    for library in libraries:
        assert "STATIC_TLS" not in succeed("readelf", "--dynamic", library), library
        assert not re.search(r"_TPOFF|_TPREL", succeed("readelf", "-rW", library)), library


def test_the_core_stays_under_a_megabyte(tmp_path):
    succeed("strip", "-o", tmp_path / "stripped", BUILD_DIR / "lib" / "libtenon.so")
    assert (tmp_path / "stripped").stat().st_size < 1_000_000


def test_no_run_path_names_the_working_directory():
    files = [*BUILD_DIR.glob("lib/**/libtenon*.so"), BUILD_DIR / "bin" / "tenon"]
    files += BUILD_DIR.glob("lib/tenon/isolate/tenon-isolate")
    paths = [
        re.findall(r"PATH\).*\[(.*)\]", succeed("readelf", "--dynamic", file)) for file in files
    ]
    folders = {folder for found in paths for path in found for folder in path.split(":")}
    assert "$ORIGIN/../lib" in folders
    assert all(folder.startswith(("$ORIGIN", "/")) for folder in folders), folders
