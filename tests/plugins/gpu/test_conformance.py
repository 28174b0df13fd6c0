"""`tenon check`, knn and the two commands of ./dev, with nothing falling back to the CPU."""

import os

import numpy as np
import pytest

from command import QUICK_IF_SANITIZED, succeed, tenon, tenon_json
from tree import BUILD_DIR, SOURCE_DIR

DEV = SOURCE_DIR / "dev"
IN_THIS_TREE = {"TENON_BUILD_DIR": str(BUILD_DIR), "TENON_FALLBACK": "error"}

# The ops that reach BLAS, and the others whose kernels work in warps.
PRODUCTS = ["matmul*", "linear", "conv*", "attention"]
IN_WARPS = [
    "sum",
    "var",
    "argmax",
    "cumsum",
    "softmax",
    "*_norm",
    "cross_entropy",
    "argsort",
    "topk",
]


def in_f32(ops):
    return ",".join(f"{op}/f32" for op in ops)


def repeats_cuda(backend):
    """Both plugins have the same kernels, so the long cases of those run for one of them."""
    return backend == "hip" and (BUILD_DIR / "lib/tenon/libtenon-cuda.so").exists()


def check(backend, *flags, blas="blas", **env):
    path = f"{BUILD_DIR}/sim/driver:{BUILD_DIR}/sim/{blas}"
    env = {**env, "LD_LIBRARY_PATH": path, "TENON_FALLBACK": "error"}
    result = tenon_json("--device", backend, "check", *flags, env=env)
    assert (result["failed"], result["skipped"], result["not_run"]) == (0, 0, 0)
    assert result["routes"]["fallback"]["passed"] == 0
    return result["passed"]


def test_check_passes_with_blas(backend):
    if repeats_cuda(backend):
        assert check(backend, "--quick") > 10_000
        # What differs is the library of the products, and the width of a warp.
        assert check(backend, "--filter", in_f32(PRODUCTS + IN_WARPS)) > 1000
    else:
        assert check(backend, *QUICK_IF_SANITIZED) > (10_000 if QUICK_IF_SANITIZED else 20_000)


def test_products_pass_without_it(backend):
    flags = "--seed", "2", "--filter"
    assert (
        check(
            backend,
            *flags,
            ",".join([*PRODUCTS, "attention_*", "graph"]),
            "--quick",
            blas="no-blas",
        )
        > 1000
    )
    if not repeats_cuda(backend):
        assert check(backend, *flags, in_f32(PRODUCTS), blas="no-blas") > 500


@pytest.mark.parametrize("seed", ["2", "105", "136", "155"])
def test_long_products_by_weights_with_offsets_pass(backend, seed):
    """With blocks of one sign, the reference's own sums would drift too far at these seeds."""
    cases = "linear/f32/affine*/drawn-large,linear/f32/nested*/drawn-large"
    assert check(backend, "--seed", seed, "--filter", cases, blas="no-blas") >= 16


def test_check_passes_on_each_architecture_that_was_built(backend, cmake_cache):
    """These have warps of 32 lanes, no rocBLAS kernels, or no bf16 in cuBLAS."""
    for entry in cmake_cache[f"TENON_{backend.upper()}_ARCHITECTURES"].split(";"):
        target = f"sm_{entry.partition('-')[0]}" if backend == "cuda" else entry
        ops = "matmul/bf16,matmul/f32,sum/f32,argmax/f32,cumsum/f32,softmax/f32"
        assert check(backend, "--filter", ops, TENON_SIM_TARGETS=f"{target} " * 4) > 100


@pytest.mark.parametrize(
    ("level", "key", "rounds", "declared"),
    [
        ("relaxed", "", False, None),
        ("reduced", "", True, "reduced"),
        ("reduced", "tf32 = false", False, None),
        ("strict", "tf32 = true", True, None),
    ],
)
def test_tf32_follows_its_key_and_else_the_level(backend, tmp_path, level, key, rounds, declared):
    config = tmp_path / "tenon.ini"
    config.write_text(f"[tenon]\ndevice = {backend}\nprecision = {level}\n[backend.cuda]\n{key}\n")
    is_cuda = backend == "cuda"
    np.save(tmp_path / "a.npy", np.eye(64, dtype=np.float32) * np.float32(1 + 2**-12))
    tenon("--config", config, "op", "matmul", "a.npy", "a.npy", "-o", "out.npy", cwd=tmp_path)
    assert (np.load(tmp_path / "out.npy")[0, 0] == 1) == (rounds and is_cuda)
    levels = tenon_json("--config", config, "ops", "--filter", "matmul")["levels"]
    by_blas = {"f32": declared, "qfloat": declared}  # a quantized matrix's pieces go there too
    assert levels == ({"matmul": by_blas} if declared and is_cuda else {})


def test_products_pass_the_check_at_reduced(backend):
    ops = "matmul/f32,linear/f32,conv2d/f32,graph/products"
    assert check(backend, "--quick", "--filter", ops, TENON_PRECISION="reduced") > 100


def test_every_op_is_native_in_every_dtype(backend):
    report = tenon_json("--device", backend, "ops")
    ops = report["ops"]
    assert report["graphs"] == 0  # eager ops go to kernels, though it takes graphs too
    assert len(ops) > 100
    assert ops["take"].pop("qfloat") == "composed"  # the core takes rows of bytes and scales
    for name in ("mish", "dropout"):  # their compositions define them
        assert set(ops.pop(name).values()) == {"composed"}
    for name in ("matmul_int8", "conv2d_int8"):  # on the device's own products of i32
        assert set(ops.pop(name).values()) == {"composed"}
    for name in ("conv", "conv_transpose", "max_pool", "avg_pool"):  # on the 2-D ops
        assert set(ops.pop(name).values()) == {"composed"}
    for name in ("resize", "grid_sample", "batch_norm", "group_norm", "gather_nd", "scatter_nd"):
        assert set(ops.pop(name).values()) == {"composed"}
    for name in ("log10", "hypot", "logaddexp"):
        assert set(ops.pop(name).values()) == {"composed"}
    assert set(ops.pop("searchsorted").values()) == {"composed"}
    assert [name for name, routes in ops.items() if set(routes.values()) != {"native"}] == []


@pytest.mark.parametrize("flags", [[], ["--no-blas"]])
def test_knn_gives_the_cpus_answer(backend, flags):
    expected = succeed(BUILD_DIR / "bin" / "knn", "--limit", "12", env={"TENON_DEVICE": "cpu"})
    printed = succeed(DEV, "sim", backend, *flags, "knn", "--limit", "12", env=IN_THIS_TREE)
    assert printed.splitlines()[::2] == [f"device: {backend}:0", expected.splitlines()[-1]]


def test_gpu_check_writes_one_report_and_fails_if_a_part_does(backend, tmp_path):
    report = tmp_path / "report.md"
    flags = ["--device", backend, "--report", report, "--only", "bench", "--only", "knn"]
    flags += ["--elements", "4096", "--dtypes", "f32", "--rows", "relu", "--data", os.devnull]
    tenon("gpu-check", *flags, program=DEV, env=IN_THIS_TREE, status=1)
    for part in (f"({backend}:0)", "| relu | 64x64 |", "% |", "## knn: FAILED"):
        assert part in report.read_text()


def test_gpu_check_compares_programs_with_eager_code(backend, tmp_path):
    report = tmp_path / "report.md"
    flags = ["--device", backend, "--report", report, "--only", "graphs", "--elements", "4096"]
    tenon("gpu-check", *flags, program=DEV, env=IN_THIS_TREE)
    rows = [line.split(" | ") for line in report.read_text().splitlines() if line[:2] == "| "]
    found = {row[0][2:]: (row[-2], row[-1][:-2]) for row in rows[1:]}
    assert found["gelu, spelled out"] == ("1 of 9", "no")
    assert found["12 layers on one row"][1] == "yes"
