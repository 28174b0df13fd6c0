"""What the compilers made of the kernels, and building a plugin outside Tenon's tree."""

import re
import shutil
import struct

import pytest

from command import succeed, tenon_json
from installed import build_project, install_and_move
from tree import BUILD_DIR, SOURCE_DIR

KERNELS = SOURCE_DIR / "plugins" / "gpu" / "kernels"


def test_no_kernel_spills_or_keeps_an_array_in_local_memory(backend):
    folder = BUILD_DIR / "plugins" / backend
    if backend == "cuda":
        report = "".join(log.read_text() for log in folder.glob("*.bin.log"))
        found = re.findall(r"for (\w+)\n\s+(\d+) bytes stack frame, (\d+) bytes spill", report)
        local = [(name, int(frame) + int(spilled)) for name, frame, spilled in found]
    else:  # in each code object's MessagePack notes, a small number is one byte
        notes = b"".join(image.read_bytes() for image in folder.glob("*.bin"))
        found = re.findall(rb"\.name.(\w+).\.private_segment_fixed_size(.)", notes, re.DOTALL)
        local = [(name.decode(), size[0]) for name, size in found]
    some = {"arithmetic_f32", "rare_f64", "sum_f32", "softmax_f16", "norm_bf16", "fused_rare_u64"}
    assert some <= dict(local).keys()
    assert [name for name, size in local if size] == []


def code_object(bundle):
    """The last entry of a clang offload bundle."""
    at = 32
    for _ in range(struct.unpack_from("<Q", bundle, 24)[0]):
        offset, size, name_length = struct.unpack_from("<3Q", bundle, at)
        at += 24 + name_length
    return bundle[offset : offset + size]


@pytest.mark.parametrize("kernel", ["arithmetic_f32", "fused_u32"])
def test_f32_elementwise_kernels_move_128_bits(backend, cmake_cache, tmp_path, kernel):
    image = kernel.partition("_")[0]
    made = tmp_path / image
    if backend == "cuda":
        flags = ["-std=c++17", "-ptx", "-I", SOURCE_DIR / "include", "-o", made]
        succeed(cmake_cache["TENON_NVCC"], *flags, KERNELS / f"{image}.cu")
        code = made.read_text().partition(f".entry {kernel}")[2].partition(".entry")[0]
        load, store = r"ld\.global(\.nc)?\.v4\.[ubf]32", r"st\.global\.v4\.[ubf]32"
    else:
        made.write_bytes(code_object((BUILD_DIR / f"plugins/hip/{image}.bin").read_bytes()))
        tools = (
            "/opt/rocm/llvm/bin/llvm-objdump",
            *(f"llvm-objdump-{n}" for n in range(25, 14, -1)),
        )
        code = succeed(next(filter(shutil.which, tools)), f"--disassemble-symbols={kernel}", made)
        load, store = r"global_load_(dwordx4|b128)", r"global_store_(dwordx4|b128)"
    assert re.search(load, code)
    assert re.search(store, code)


def test_the_plugin_builds_alone_against_an_installed_tenon(backend, cmake_cache, tmp_path):
    prefix = install_and_move(tmp_path)
    same = ("TENON_GPU_CACHE", "TENON_WERROR", f"TENON_{backend.upper()}_ARCHITECTURES")
    flags = [f"-D{name}={cmake_cache[name]}" for name in same]
    flags += [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_INSTALL_PREFIX={prefix}"]
    build_project(SOURCE_DIR / "plugins" / backend, tmp_path / "build", *flags, targets=["install"])
    result = tenon_json("check", "--filter", "add/f32", program=prefix / "bin" / "tenon")
    assert (result["device"], result["ok"]) == (f"{backend}:0", True)
