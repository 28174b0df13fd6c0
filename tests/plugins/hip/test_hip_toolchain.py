"""Finding ROCm in its layouts, and choosing the targets."""

import os
import re

import pytest

from command import succeed
from toolkits import Configured, link, script, write

RADEONS = "gfx1030;gfx1100;gfx1101;gfx1102;gfx1103;gfx1150;gfx1151;gfx1200;gfx1201"
GENERIC = "gfx10-3-generic;gfx11-generic;gfx12-generic"


def rocm(root, release=(6, 2), cards="gfx000", unknown="gfx1250", names=("hipcc", "amdclang++")):
    """AMD's layout. A compiler writes its version as its output."""
    write(root / "include/hip/hip_runtime_api.h")
    parts = zip(("MAJOR", "MINOR"), release, strict=True)
    defines = "".join(f"#define HIP_VERSION_{part} {number}\n" for part, number in parts)
    write(root / "include/hip/hip_version.h", defines)
    write(root / "lib/libamdhip64.so")
    write(root / "version", "AMD clang version 18.0.0\n")
    script(root / "lib/llvm/bin/amdgpu-arch", "exit 1")
    script(root / "bin/rocm_agent_enumerator", f"echo {cards}")
    body = f"""case "$*" in
    *--version) cat {root}/version; echo InstalledDir: {root}/lib/llvm/bin ;;
    *{unknown}*) echo "clang: error: invalid target ID '{unknown}'"; exit 1 ;;
    *' -o '*) for last; do :; done; cat {root}/version > "$last" ;;
    esac"""
    for name in names:
        if name == "hipcc":
            script(root / "bin/hipcc", body)
        else:
            link(root / "bin" / name, script(root / "lib/llvm/bin/amdllvm", body))
    return root


def command_of(made):
    return re.search(r'-DNAME=rope "-DCOMMAND=([^"]*)"', made.rules)[1].split("|")


@pytest.mark.parametrize("way", ["link", "script"])
def test_a_hipcc_outside_its_tree_gets_that_trees_headers_for_host_and_kernels(tmp_path, way):
    root = rocm(tmp_path / "rocm-6.2")
    write(tmp_path / "usr/include/hip/hip_runtime_api.h", "the distribution's")
    outside = tmp_path / "usr/bin/hipcc"
    if way == "link":
        link(outside, link(tmp_path / "alternatives/hipcc", root / "bin/hipcc"))
    else:
        script(outside, f'exec {root}/bin/hipcc "$@"')
    made = Configured(tmp_path, "hip", f"-DTENON_HIPCC={outside}")
    command = command_of(made)
    assert str(root / "bin/hipcc" if way == "link" else outside) in command
    assert command[command.index("-isystem") + 1] == f"{root}/include"
    assert f"-isystem {root}/include" in made.rules
    assert f'GPU_TOOLKIT_LIBRARIES=\\"{root}/lib\\"' in made.rules


def test_amds_compiler_never_takes_the_distributions_headers(tmp_path):
    root = rocm(tmp_path / "rocm")
    (root / "include/hip/hip_runtime_api.h").unlink()
    made = Configured(tmp_path, "hip", f"-DTENON_HIPCC={root}/bin/hipcc")
    assert "HIP's headers for" in made.said.partition("Leaving out the HIP plugin")[2]
    assert "tenon-hip" not in made.rules


def test_amdclang_comes_before_hipcc_and_runs_under_its_own_name(tmp_path):
    root = rocm(tmp_path / "rocm")
    command = command_of(Configured(tmp_path, "hip", ROCM_PATH=root))
    assert {f"{root}/bin/amdclang++", "--cuda-device-only", f"--rocm-path={root}"} <= set(command)
    assert "--genco" not in command


@pytest.mark.parametrize(
    ("release", "env", "expected"),
    [
        ((6, 2), {}, f"gfx90a;gfx942;{RADEONS};gfx906"),
        ((6, 4), {}, f"gfx90a;gfx942;{GENERIC};gfx906;gfx1151"),
        ((6, 4), {"SOURCE_DATE_EPOCH": "1"}, f"gfx90a;gfx942;{GENERIC}"),
    ],
)
def test_the_default_is_the_current_targets_and_the_machines(tmp_path, release, env, expected):
    root = rocm(tmp_path / "rocm", release, cards="gfx000 gfx906:xnack- gfx1151", unknown="gfx950")
    made = Configured(tmp_path, "hip", ROCM_PATH=root, **env)
    assert made.cache["TENON_HIP_ARCHITECTURES"] == expected
    assert ("-mcode-object-version=6" in command_of(made)) == ("generic" in expected)


def test_native_is_the_machines_cards_alone(tmp_path):
    root = rocm(tmp_path / "rocm", cards="gfx000 gfx950 gfx950")
    flags = [f"-DTENON_HIPCC={root}/bin/hipcc", "-DTENON_HIP_ARCHITECTURES=native"]
    assert "is for gfx950 -- " in Configured(tmp_path, "hip", *flags).said
    script(root / "bin/rocm_agent_enumerator", "echo gfx000")
    assert "finds a card" in Configured(tmp_path, "hip", "-DTENON_HIP=ON", status=1).said


def test_a_target_that_the_compiler_lacks_is_named(tmp_path):
    root = rocm(tmp_path / "rocm", cards="gfx1250")
    made = Configured(tmp_path, "hip", f"-DTENON_HIPCC={root}/bin/hipcc")
    assert "This machine has gfx1250, which that compiler does not know" in made.said
    made = Configured(tmp_path, "hip", "-DTENON_HIP_ARCHITECTURES=gfx90a;gfx1250")
    assert "cannot compile for gfx1250: clang: error: invalid target" in made.said
    assert "tenon-hip" not in made.rules
    made = Configured(tmp_path, "hip", "-DTENON_HIP_ARCHITECTURES=navi31", status=1)
    assert "expected entries such as" in made.said


def test_a_compiler_that_fails_on_a_kernel_is_left_out(tmp_path):
    root = rocm(tmp_path / "rocm", unknown="probe.cu")
    made = Configured(tmp_path, "hip", f"-DTENON_HIPCC={root}/bin/hipcc")
    assert "cannot compile the kernels" in made.said.partition("Leaving out the HIP plugin")[2]


def test_cached_kernels_are_those_of_the_same_compiler(tmp_path):
    root = rocm(tmp_path / "rocm")
    flags = [f"-DTENON_HIPCC={root}/bin/hipcc", "-DTENON_HIP_ARCHITECTURES=gfx90a"]
    flags += [f"-DTENON_GPU_CACHE={tmp_path}/cache"]

    def compilations(tree):
        build = Configured(tmp_path / tree, "hip", *flags).build
        commands = succeed("ninja", "-C", build, "-t", "commands", "plugin/rope.bin")
        succeed("sh", "-c", commands.splitlines()[-1])
        assert (build / "plugin/rope.bin").read_text() == (root / "version").read_text()
        return len(list((tmp_path / "cache").glob("*.log")))

    assert [compilations("first"), compilations("second")] == [1, 1]
    write(root / "version", "AMD clang version 19.0.0\n")
    assert compilations("first") == 2
    os.utime(root / "bin/hipcc", (1, 1))
    assert compilations("first") == 3
