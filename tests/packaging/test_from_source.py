"""Tenon's sources inside another project, and a plugin's sources outside Tenon's."""

import shutil

from command import succeed, tenon, tenon_json
from installed import CONSUMER, assert_consumers_work, build_project, install_and_move
from tree import SOURCE_DIR

# What is tested is the build's wiring, so the kernels are compiled once and not optimised.
CHEAP = ["-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_C_FLAGS_DEBUG=-O0", "-DTENON_CPU_BASELINE_ONLY=ON"]


def test_fetch_content_from_a_git_url(tmp_path):
    repository = tmp_path / "tenon"
    shutil.copytree(SOURCE_DIR, repository, ignore=shutil.ignore_patterns("build", ".*"))
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    succeed(*git, "init", "--initial-branch=main")
    succeed(*git, "add", ".")
    succeed(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=Tenon")

    build = tmp_path / "build"
    url = f"-DTENON_URL={repository.as_uri()}"
    build_project(CONSUMER, build, url, *CHEAP, targets=["in_c", "in_cxx", "run_model"])
    assert_consumers_work(build, build / "_deps/tenon-build")
    assert not (build / "_deps/tenon-build/tests").exists()
    assert not (build / "_deps/tenon-build/python/tenon").exists()


def test_the_cpu_plugin_builds_alone_against_an_install_and_without_openblas(tmp_path):
    prefix = install_and_move(tmp_path, ["runtime", "development"])
    options = {"program": prefix / "bin/tenon"}
    assert tenon_json("--device", "cpu", "devices", status=1, **options)["chosen"] is None
    build = tmp_path / "build"
    flags = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DTENON_OPENBLAS=OFF", *CHEAP]
    build_project(SOURCE_DIR / "plugins/cpu", build, *flags)
    succeed("cmake", "--install", build, "--prefix", prefix)
    assert tenon_json("--device", "cpu", "devices", **options)["chosen"] == "cpu:0"
    assert "no OpenBLAS" in tenon("devices", **options).stdout
    assert "built without OpenBLAS" in tenon("doctor", **options).stdout
    tenon("--device", "cpu", "check", "--quick", "--filter", "matmul/f32", **options)
