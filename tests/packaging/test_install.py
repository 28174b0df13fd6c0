"""Programs build and run against an install that was moved."""

import re
import shlex

import pytest

from command import succeed, tenon
from installed import CONSUMER, assert_consumers_work, build_project, install_and_move
from tree import BUILD_DIR, SOURCE_DIR


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install_and_move(tmp_path_factory.mktemp("install"), name="moved here")


def test_no_installed_file_points_back_to_where_it_came_from(prefix):
    for file in [*prefix.glob("lib/cmake/tenon/*"), *prefix.glob("lib/pkgconfig/*")]:
        for origin in (SOURCE_DIR, BUILD_DIR, prefix.parent):
            assert str(origin) not in file.read_text(), file
    for file in [prefix / "bin/tenon", *prefix.glob("lib/**/*.so")]:
        for folders in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", succeed("readelf", "-d", file)):
            to_lib = "../.." if file.parent.name == "isolate" else "../lib"
            assert folders == f"$ORIGIN/{to_lib}", file


def test_the_core_links_only_the_c_library_and_inih(prefix):
    needed = re.findall(r"NEEDED.*\[(\w+)", succeed("readelf", "-d", prefix / "lib/libtenon.so"))
    assert "libinih" in needed
    assert set(needed) <= {"libc", "libm", "libdl", "libpthread", "libinih", "ld"}


def test_the_libraries_export_only_their_api(prefix):
    for name in ("libtenon.so", "libtenon-io.so", "libtenon-onnx.so"):
        symbols = succeed("nm", "-D", "--defined-only", "-j", prefix / "lib" / name).split()
        others = [symbol for symbol in symbols if not symbol.startswith("tn_")]
        assert len(symbols) > 1
        assert others == ["TENON_0"]  # the name of the symbols' version


def test_find_package(prefix, tmp_path):
    build_project(CONSUMER, tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert_consumers_work(tmp_path, prefix)


@pytest.mark.parametrize("tree", ["install", "build"])
def test_pkg_config(prefix, tmp_path, tree):
    root = prefix if tree == "install" else BUILD_DIR
    env = {"PKG_CONFIG_PATH": str(root / "lib/pkgconfig")}
    for compiler, source, package in [
        ("cc", "in_c.c", "tenon-io"),
        ("cc", "run_model.c", "tenon-onnx"),
        ("c++", "in_cxx.cpp", "tenon"),
    ]:
        flags = shlex.split(succeed("pkg-config", "--cflags", "--libs", package, env=env))
        succeed(compiler, CONSUMER / source, "-o", tmp_path / source.split(".")[0], *flags)
    assert_consumers_work(tmp_path, root.resolve())


@pytest.mark.parametrize("standard", ["c++11", "c++20"])
def test_options_are_values_in_cxx(prefix, tmp_path, standard):
    flags = [f"-std={standard}", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{prefix}/include"]
    library = [prefix / "lib/libtenon.so", f"-Wl,-rpath,{prefix}/lib"]
    succeed("c++", *flags, CONSUMER / "options.cpp", *library, "-o", tmp_path / "options")
    assert succeed(tmp_path / "options", env={"TENON_DEVICE": "cpu"}) == ""


def test_a_licence_is_found_beside_a_library_that_no_package_owns(tmp_path):
    for name in ("Acme", "Lost"):
        (tmp_path / name / "lib").mkdir(parents=True)
        (tmp_path / name / "lib/lib.a").touch()
    (tmp_path / "Acme/LICENSE").write_text("Terms of Acme; all of them")
    (tmp_path / "LICENSE").write_text("Terms of another project")
    (tmp_path / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.22)
        project(p NONE)
        include("{SOURCE_DIR}/cmake/Notices.cmake")
        tenon_notices(c p Acme Acme/lib/lib.a Lost Lost/lib/lib.a Shared libshared.so.1)""")
    result = tenon("-S", tmp_path, "-B", tmp_path / "build", "-G", "Ninja", program="cmake")
    assert re.findall(r"TENON_\w+_LICENSE", result.stderr) == ["TENON_LOST_LICENSE"]
    notices = (tmp_path / "build/share/doc/p/copyright").read_text()
    assert re.findall(r"parts of (\w+)", notices) == ["Acme", "Lost"]
    assert re.findall(r"Terms.*", notices) == ["Terms of Acme; all of them"]


@pytest.mark.parametrize(("language", "standard"), [("c", "c11"), ("c++", "c++11")])
def test_each_header_stands_alone(prefix, language, standard):
    headers = sorted(prefix.glob("include/tenon/*.h"))
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-std={standard}"]
    succeed("cc", *flags, "-I", prefix / "include", "-x", language, *headers)


def test_the_manual_page_describes_every_command_and_flag(prefix):
    page = prefix / "share/man/man1/tenon.1"
    result = tenon("-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0", page, program="groff")
    assert result.stderr == ""
    for name in re.findall(r"^  ([a-z][a-z-]*) ", tenon("--help").stdout, re.MULTILINE):
        assert f"tenon {name}" in result.stdout
        for flag in re.findall(r"--[a-z-]+", tenon(name, "--help").stdout):
            assert flag in result.stdout
