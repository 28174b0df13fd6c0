"""From `tenon new-plugin` to a program that runs on the new backend, all outside the checkout."""

import json
import re
import shutil
import tarfile
from types import SimpleNamespace

import pytest

import outsider
from command import succeed, tenon
from tree import SOURCE_DIR


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    prefix = outsider.install(folder)
    source, build = folder / "acme 项目", folder / "build"
    succeed(prefix / "bin" / "tenon", "new-plugin", "acme", source)
    outsider.build_plugin(source, build, prefix)
    return SimpleNamespace(prefix=prefix, build=build, tenon=prefix / "bin" / "tenon")


def test_the_library_exports_one_symbol_and_needs_none_of_tenons(made):
    library = made.build / "libtenon-acme.so"
    symbols = succeed("nm", "--dynamic", "--format=just-symbols", library).split()
    assert [name for name in symbols if name.startswith("tn_")] == ["tn_plugin_entry"]


def test_it_passes_the_check_that_its_project_runs(made):
    output = succeed("ctest", "--test-dir", made.build, "--verbose", "-R", "strict")
    assert f'{made.prefix}/bin/tenon "check"' in output.replace("\\ ", " ")
    assert "acme:0 (acme device) against cpu:0" in output
    assert "PASSED" in output


def test_its_project_checks_each_precision_level(made):
    tests = json.loads(succeed("ctest", "--test-dir", made.build, "--show-only=json-v1"))["tests"]
    for test, level in zip(tests, ["strict", "relaxed", "reduced"], strict=True):
        assert f"precision {level}" in succeed(*test["command"], "--filter", "add/f32/short")


def test_its_debian_package_depends_on_this_version_of_tenon(made, tmp_path):
    succeed("cpack", "-G", "DEB", "-B", tmp_path, cwd=made.build)
    depends = succeed("dpkg-deb", "--field", next(tmp_path.glob("*.deb")), "Depends")
    version = succeed(made.tenon, "--version").split()[1]
    assert f"tenon (>= {version})" in depends


def code_of(page):
    guide = (SOURCE_DIR / "docs" / page).read_text()
    return "".join(re.findall(r"^```c\n(.*?)^```", guide, re.DOTALL | re.MULTILINE))


def test_the_guides_kernels_pass_the_check(made, tmp_path):
    succeed(made.tenon, "new-plugin", "guide", tmp_path)
    kernels = code_of("plugins.md")
    source = tmp_path / "guide.c"
    before, rest = source.read_text().split("static tn_status list_kernels")
    source.write_text(before + kernels + rest[rest.index("const tn_plugin *tn_plugin_entry") :])
    outsider.build_plugin(tmp_path, tmp_path / "build", made.prefix)

    library, cases = tmp_path / "build" / "libtenon-guide.so", "max/f32,mul*/f32,square/f32"
    report = json.loads(succeed(made.tenon, "--json", "check", library, "--filter", cases))
    ran = {route for route, counts in report["routes"].items() if counts["passed"]}
    assert ran == {"device", "native", "composed"}


def expect_a_sound_graph_backend(made, folder, ops):
    """It passes the whole check, and then passes with what it compiled for these ops."""
    library = folder / "build" / "libtenon-npu.so"
    env = {"TENON_COMPILE_CACHE": str(folder / "cache"), "TENON_LOG": "debug"}
    report = json.loads(succeed(made.tenon, "--json", "check", library, "--quick", env=env))
    assert report["failed"] == 0
    assert report["routes"]["native"]["passed"] > 0
    env["TENON_FALLBACK"] = "error"
    again = tenon("check", library, "--filter", ",".join(ops), program=made.tenon, env=env)
    assert "was loaded" in again.stderr


def test_a_backend_of_graphs_builds_and_passes_the_check(made, tmp_path):
    succeed(made.tenon, "new-plugin", "--graph", "npu", tmp_path)
    assert "list_kernels" not in (tmp_path / "npu.c").read_text()
    assert "#include" not in (tmp_path / "README.md").read_text()
    outsider.build_plugin(tmp_path, tmp_path / "build", made.prefix)
    # It claims only some broadcasts, and its programs still need no fallback for the others.
    expect_a_sound_graph_backend(made, tmp_path, ["add", "div", "graph"])


def test_so_does_that_of_the_guide(made, tmp_path):
    succeed(made.tenon, "new-plugin", "--graph", "npu", tmp_path)
    source = tmp_path / "npu.c"
    text = source.read_text()
    start, end = text.index("static tn_dtype_set dtypes"), text.index("const tn_plugin *tn_plugin")
    source.write_text(f"#include <math.h>\n{text[:start]}{code_of('plugin-graphs.md')}{text[end:]}")
    (tmp_path / "build").mkdir()
    library = tmp_path / "build" / "libtenon-npu.so"
    succeed("cc", "-shared", "-fPIC", f"-I{made.prefix}/include", source, "-o", library, "-lm")
    expect_a_sound_graph_backend(made, tmp_path, ["exp", "sqrt"])


def test_knn_gives_the_cpus_answer_on_it_by_config_alone(made, tmp_path):
    prefix = shutil.copytree(made.prefix, tmp_path / "prefix", symlinks=True)
    succeed("cmake", "--install", made.build, "--prefix", prefix)
    device, answer = outsider.knn(prefix)
    assert device == "cpu:0"

    config = tmp_path / "tenon.ini"
    config.write_text("[tenon]\ndevice = acme\n")
    assert outsider.knn(prefix, TENON_CONFIG=config) == ("acme:0", answer)


def test_its_package_works_under_a_prefix_of_its_own(made, tmp_path):
    succeed("cpack", "-B", tmp_path, cwd=made.build)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as package:
        top = package.getnames()[0].split("/")[0]
    succeed("tar", "-xf", package.name, cwd=tmp_path)
    drop_ins = tmp_path / top / "share" / "tenon" / "backends.d"
    command = made.tenon, "--device", "acme", "--json", "check", "--filter", "add/f32"
    report = json.loads(succeed(*command, env={"TENON_BACKENDS_PATH": drop_ins}))
    assert report["device"] == "acme:0"
    assert report["routes"]["native"]["passed"] > 20
