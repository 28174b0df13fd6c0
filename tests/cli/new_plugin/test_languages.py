"""The projects in C++ and in Rust build, conform, and keep their exceptions and panics."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import installed
from command import TENON, succeed, tenon
from tree import BUILD_DIR

# Each name is awkward in its language, and as a Debian package's.
NAMES = {"c++": "new_class-", "rust": "self--fn_2"}
STRICT = {"RUSTFLAGS": "-D warnings"}
# Debian's own, which is the oldest that is supported, and the first on the path.
CARGOS = sorted({shutil.which("cargo"), shutil.which("cargo", path="/usr/bin")} - {None})
KINDS = {"kernels": [], "graph": ["--graph"]}
CALLBACKS = {
    "kernels": [
        "list_devices",
        "allocate",
        "free",
        "upload",
        "download",
        "list_kernels",
        "add_f32",
    ],
    "graph": ["dtypes", "claim", "takes", "compile", "run", "release", "driver", "save", "load"],
}

# Code that fails in the callback which the environment names, and where a callback's body starts.
TRIPS = {
    "c++": (
        "#include <cstdlib>\n#include <stdexcept>\n#include <string>\n"
        "static void trip(const std::string &name) {\n"
        '    if (name != getenv("TRIP")) return;\n'
        '    if (!getenv("ODD")) throw std::runtime_error("tripped in " + name + " at 100%s");\n'
        '    if (getenv("ODD") == std::string("memory")) throw std::bad_alloc();\n'
        "    throw 7;\n}\n",
        r"(\b{}\([^;{{]*\)\n *\{{)",
        'trip("{}");',
    ),
    "rust": (
        "fn trip(name: &str) {\n"
        '    if std::env::var("TRIP").unwrap() != name { return; }\n'
        '    if std::env::var("ODD").is_ok() { std::panic::panic_any(7); }\n'
        '    panic!("tripped in {name} at 100%s");\n}\n',
        r"(\nfn {}\([^{{]*\{{)",
        'trip("{}");',
    ),
}


def generate(folder, language, kind):
    succeed(TENON, "new-plugin", "--language", language, *KINDS[kind], NAMES[language], folder)
    return folder


def build(source, language, *flags):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RUSTFLAGS", STRICT["RUSTFLAGS"])
        flags = ("-DCMAKE_CXX_FLAGS=-Werror", f"-DCMAKE_PREFIX_PATH={BUILD_DIR}", *flags)
        installed.build_project(source, source / "build", *flags)
    return source / "build" / f"libtenon-{NAMES[language]}.so"


def expect_a_sound_plugin(library, *flags):
    exports = succeed("nm", "--dynamic", "--defined-only", "--just-symbols", library)
    assert exports.split() == ["tn_plugin_entry"]
    report = json.loads(succeed(TENON, "--json", "check", library, *flags))
    assert report["failed"] == 0
    assert report["routes"]["native"]["passed"] > 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("language", NAMES)
def test_it_builds_passes_the_check_and_makes_a_package(language, kind, tmp_path):
    library = build(generate(tmp_path / "my 项目", language, kind), language)
    expect_a_sound_plugin(library, "--quick")
    if kind == "graph":
        env = {"TENON_COMPILE_CACHE": str(tmp_path / "cache"), "TENON_LOG": "debug"}
        runs = [tenon("check", library, "--filter", "div/f32", env=env) for _ in range(2)]
        assert "was loaded" in runs[1].stderr
        return
    succeed("cpack", "-G", "DEB", cwd=library.parent)
    (package,) = library.parent.glob("*.deb")
    assert f"./usr/lib/tenon/{library.name}" in succeed("dpkg-deb", "--contents", package)
    assert re.search(r"\btenon \(>= ", succeed("dpkg-deb", "--field", package, "Depends"))
    assert "_" not in succeed("dpkg-deb", "--field", package, "Package")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("cargo", CARGOS)
def test_each_cargo_builds_it_alone_and_offline(cargo, kind, tmp_path):
    source = generate(tmp_path / "project", "rust", kind)
    lock = (source / "Cargo.lock").read_text()
    env = {**STRICT, "PATH": f"{Path(cargo).parent}:{os.environ['PATH']}"}
    succeed(cargo, "build", "--offline", cwd=source, env=env)
    assert (source / "Cargo.lock").read_text() == lock
    expect_a_sound_plugin(source / "target/debug/libtenon_backend.so", "--filter", "add/f32")
    succeed("rustfmt", "--check", "--edition=2021", source / "src" / "lib.rs")


@pytest.fixture(scope="module")
def tripping(tmp_path_factory):
    """Gives the library of a project in which each callback starts by calling `trip`."""
    built = {}

    def library_of(language, kind):
        if (language, kind) not in built:
            source = generate(tmp_path_factory.mktemp(kind), language, kind)
            trip, start, call = TRIPS[language]
            for file in [*source.glob("*.cpp"), *source.glob("src/[lm]*.rs")]:
                text = original = file.read_text()
                for name in CALLBACKS[kind]:
                    text = re.sub(start.format(name), rf"\1{call.format(name)}", text)
                if text != original:
                    file.write_text(text + trip if language == "rust" else trip + text)
            built[language, kind] = build(source, language, "-DCMAKE_BUILD_TYPE=Debug")
        return built[language, kind]

    return library_of


def check_with_trip(library, callback, folder, **env):
    """All that a few cases print, and they reach every callback. Only Tenon may print."""
    env = {**os.environ, **env, "TENON_COMPILE_CACHE": str(folder), "TENON_LOG": "debug"}
    cases = "add/f32/queued,add/f32/short,graph/pairs/scalar"
    for name in ("none", callback) if callback == "load" else (callback,):
        result = subprocess.run(
            [TENON, "check", library, "--filter", cases],
            env={**env, "TRIP": name},
            capture_output=True,
            text=True,
            check=False,
        )
    assert result.returncode in {0, 1}
    assert "SIG" not in result.stdout + result.stderr
    assert [line for line in result.stderr.splitlines() if not line.startswith("tenon")] == []
    return result.stdout + result.stderr


@pytest.mark.parametrize(
    ("kind", "callback"), [(kind, name) for kind, names in CALLBACKS.items() for name in names]
)
@pytest.mark.parametrize("language", NAMES)
def test_a_failure_in_any_callback_becomes_an_error(language, kind, callback, tripping, tmp_path):
    output = check_with_trip(tripping(language, kind), callback, tmp_path)
    assert f"tripped in {callback} at 100%s" in output


@pytest.mark.parametrize(
    ("language", "odd", "words"),
    [
        ("c++", "int", "it is no std::exception"),
        ("c++", "memory", "std::bad_alloc"),
        ("rust", "int", "the plugin panicked at src/lib.rs:"),
    ],
)
def test_so_does_one_without_a_message(language, odd, words, tripping, tmp_path):
    assert words in check_with_trip(tripping(language, "kernels"), "add_f32", tmp_path, ODD=odd)


@pytest.mark.parametrize(
    ("language", "file", "guarded", "bare"),
    [
        ("c++", "*.cpp", r"add_kernel<add_f32>\(.*\)", "add_kernel(device, new tn_kernel)"),
        ("rust", "src/lib.rs", r"guard\(add_f32\)", "Some(add_f32)"),
    ],
)
def test_a_kernel_without_its_guard_does_not_compile(language, file, guarded, bare, tmp_path):
    (source,) = generate(tmp_path, language, "kernels").glob(file)
    source.write_text(re.sub(guarded, bare, source.read_text()))
    with pytest.raises(AssertionError, match=r"no matching function|mismatched types"):
        build(tmp_path, language)
