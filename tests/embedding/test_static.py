"""Programs that link the installed archives."""

import os
import re
import shlex
import shutil

import pytest

from command import succeed, tenon
from installed import build_project, install_and_move
from products import PRODUCT, paths_used, run_product
from tree import BUILD_DIR

PACKAGES = ["tenon-io", "tenon-onnx", "tenon-cpu"]
ARCHIVES = [f"{name}-static" for name in PACKAGES]
THREADS = "[backend.cpu]\nthreads = 3"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install_and_move(tmp_path_factory.mktemp("static"), ["runtime", "development", "static"])


def link(prefix, program, query, *flags, compiler="cc", source="product.c"):
    env = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    found = shlex.split(succeed("pkg-config", "--cflags", "--libs", *query, env=env))
    result = tenon("-DLINKED", PRODUCT / source, *flags, *found, "-o", program, program=compiler)
    return result.stderr


@pytest.fixture(scope="module")
def static(prefix):
    program = prefix.parent / "product"
    assert link(prefix, program, ["--static", *PACKAGES], "-static") == ""
    return program


def globals_of(archive):
    return set(re.findall(r" [A-Za-z] (\S+)", succeed("nm", "-g", "--defined-only", archive)))


def test_an_archive_holds_machine_code_and_only_the_symbols_of_its_api(prefix):
    for name in ("tenon", "tenon-io", "tenon-onnx"):
        exported = succeed("nm", "-D", "--defined-only", "-j", prefix / f"lib/lib{name}.so")
        assert globals_of(prefix / f"lib/lib{name}.a") == set(re.findall(r"(tn_\w+)@", exported))
        assert "lto" not in succeed("readelf", "-SW", prefix / f"lib/lib{name}.a")
    assert globals_of(prefix / "lib/libtenon-cpu.a") == {"tn_linked_cpu"}


@pytest.mark.parametrize("config", [[], [THREADS]], ids=["ordinary", "sealed"])
def test_a_static_program_runs_in_an_empty_chroot(static, tmp_path, config):
    shutil.copy(static, tmp_path)
    as_root = [] if os.geteuid() == 0 else ["unshare", "--map-root-user"]
    chroot = shutil.which("chroot", path=f"{os.defpath}:/usr/sbin:/sbin")
    assert run_product(tmp_path, *as_root, chroot, ".", "/product", *config) == ""
    assert sorted(os.listdir(tmp_path)) == ["model.onnx", "product", "x.safetensors"]


def test_sealed_it_touches_no_path_that_was_not_named(static, tmp_path):
    paths = paths_used(tmp_path, static, THREADS)
    others = {path for path in paths if path[0] == "/" and not path.startswith(str(tmp_path))}
    # The C library asks for its own program's path, and a save names its draft by its descriptor.
    own = rf"{re.escape(str(static))}|/proc/self(/exe|/fd/\d+)?"
    assert "model.onnx" in paths
    assert not [path for path in others if not re.fullmatch(own, path)]


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        (f"library = {BUILD_DIR}/lib/tenon/libtenon-cpu.so", "fully static program cannot load"),
        ("library = acme", "no folder of plugins"),
        ("[tenon]\nisolate = cpu", "it is linked into the program"),
        ("library = /a.so\n[tenon]\nisolate = cpu", "the static library has no helper process"),
    ],
    ids=["path", "name", "isolated", "isolated file"],
)
def test_what_a_static_program_cannot_do_is_refused(static, tmp_path, config, reason):
    assert reason in run_product(tmp_path, static, f"[backend.cpu]\n{config}", status=1)


def test_with_a_shared_c_library_it_loads_plugins_too(prefix, tmp_path):
    assert link(prefix, tmp_path / "product", ARCHIVES) == ""
    assert "tenon" not in succeed("readelf", "--dynamic", tmp_path / "product")
    plugin = f"{BUILD_DIR}/lib/tenon/libtenon-cpu.so"
    config = f"[tenon]\ndevice = other\n[backend.other]\nlibrary = {plugin}"
    assert plugin in paths_used(tmp_path, tmp_path / "product", config)


def test_the_shared_core_takes_the_backends_archive(prefix, tmp_path):
    assert link(prefix, tmp_path / "product", PACKAGES) == ""
    assert run_product(tmp_path, tmp_path / "product", THREADS) == ""


TOOLCHAINS = [("cc", "-static-pie"), ("cc", "-static -fuse-ld=gold -flto -Wl,--gc-sections")]
if shutil.which("clang") and shutil.which("ld.lld"):
    TOOLCHAINS.append(("clang", "-static -fuse-ld=lld"))


@pytest.mark.parametrize(("compiler", "flags"), TOOLCHAINS)
def test_other_toolchains_and_a_program_with_the_same_names(prefix, tmp_path, compiler, flags):
    names = ["config_load", "arena_free", "cblas_dgemm", "json_object", "inflate", "pb_read"]
    own = tmp_path / "own.c"
    own.write_text("".join(f"void {name}(void) {{ __builtin_trap(); }}\n" for name in names))
    link(prefix, tmp_path / "product", ARCHIVES, own, *flags.split(), compiler=compiler)
    assert run_product(tmp_path, tmp_path / "product", THREADS) == ""


def test_cmake_links_them_into_a_program_and_into_a_shared_library(prefix, tmp_path):
    build_project(PRODUCT, tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    for name in ("static", "through_library"):
        assert run_product(tmp_path, tmp_path / name, THREADS) == ""


def test_scaffolded_backends_link_in_side_by_side(prefix, tmp_path):
    archives = []
    for name, language in [("in-c", "c"), ("in_cxx", "c++"), ("in_rust", "rust")]:
        tenon("new-plugin", name, tmp_path / name, "--language", language)
        flags = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DBUILD_ARCHIVE=ON", "-DCMAKE_BUILD_TYPE=Debug"]
        build_project(tmp_path / name, tmp_path / name / "build", *flags)
        archives.append(tmp_path / name / f"build/libtenon-{name}.a")
        assert globals_of(archives[-1]) == {f"tn_linked_{name.replace('-', '_')}"}
    program = tmp_path / "backends"
    link(
        prefix, program, ["tenon-cpu-static"], "-static", *archives, "-lstdc++", source="backends.c"
    )
    lines = succeed(program, env={"TENON_FALLBACK": "error"}).splitlines()
    assert lines == ["cpu 0 6", "in-c -10 6", "in_cxx -10 6", "in_rust -10 6"]


def test_the_compile_cache_tells_two_builds_of_a_linked_backend_apart(prefix, tmp_path):
    tenon("new-plugin", "acme", tmp_path / "acme", "--graph")
    program, counts = tmp_path / "cached", []
    for build_id in ("0x01", "0x02", "none"):
        flags = [tmp_path / "acme/acme.c", f"-Wl,--build-id={build_id}"]
        link(prefix, program, ["tenon-static"], *flags, source="cached.c")
        counts += [succeed(program, cwd=tmp_path).strip() for _ in range(2)]
    assert counts == ["0 of 1", "1 of 1", "0 of 1", "1 of 1", "0 of 1", "0 of 1"]
