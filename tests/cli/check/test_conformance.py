"""`tenon check` passes on backends that are right, and leaves nothing that they claim untried."""

import collections
import shutil

import pytest

import faulty
from command import QUICK_IF_SANITIZED, tenon, tenon_json
from tree import BUILD_DIR


@pytest.fixture(scope="module")
def ops():
    return tenon_json("--device", "cpu", "ops")["ops"]


def test_each_op_has_a_sample_that_can_call_it():
    tried = {name.split("/")[0] for name in tenon_json("check", "--quick", "--list")["cases"]}
    tolerances = tenon_json("check", "--tolerances")["tolerances"]
    untried = sorted(tolerances.keys() - tried)
    assert not untried, f"no row of cli/check/calls/samples.c has the attributes of {untried}"
    assert [op for op, tolerance in tolerances.items() if tolerance == "unknown"] == []


def test_each_op_and_dtype_has_a_case_with_a_name_of_its_own(ops):
    names = tenon_json("check", "--list")["cases"]
    assert [name for name, count in collections.Counter(names).items() if count > 1] == []
    covered = {tuple(name.split("/")[:2]) for name in names}
    covered |= {(name.split("/")[0], "qfloat") for name in names if "/q8/" in name}
    packed = {"f6e2m3", "f6e3m2", "f4e2m1"}
    claimed = {(op, dtype) for op, dtypes in ops.items() for dtype in dtypes.keys() - packed}
    assert claimed - covered - {("full", "bool")} == set()
    assert len({name.rsplit("/", 1)[0] for name in names if name.endswith("/boundaries")}) == 19**2


def test_the_cpu_passes(tmp_path, ops):
    config = tmp_path / "tenon.ini"
    config.write_text("[backend.cpu]\nthreads = 3\n")
    report = tenon_json("--config", config, "--device", "cpu", "check", "--timeout", "120")
    assert ops.keys() <= report["ops"].keys()
    assert (report["skipped"], report["routes"]["fallback"]["passed"]) == (0, 0)


def test_a_plugin_with_no_kernel_passes(tmp_path, ops):
    report = tenon_json(
        *faulty.flags(tmp_path, "no_kernels"), "check", "--timeout", "120", *QUICK_IF_SANITIZED
    )
    assert ops.keys() <= report["ops"].keys()
    assert report["routes"]["fallback"]["passed"] > 10_000
    assert [report["routes"][route]["passed"] for route in ("native", "composed")] == [0, 0]


def test_a_device_with_one_dtype_passes(tmp_path):
    flags = faulty.flags(tmp_path, "f32_only")
    report = tenon_json(*flags, "check", "--filter", "memory/*s,add,lt,argmax,sum,cast,take")
    assert report["ops"]["add"]["passed"] > 10
    assert report["ops"]["lt"]["passed"] > 10  # the host holds the bools that it cannot store
    assert report["skipped"] == 0


def test_a_library_is_checked_without_a_config():
    cases = ("--filter", "add/f32/short,add/f64/short,neg/f32/short")
    report = tenon_json("check", faulty.LIBRARY.name, *cases, cwd=faulty.LIBRARY.parent)
    assert report["device"] == "faulty:0"
    passed = {route: counts["passed"] for route, counts in report["routes"].items()}
    assert passed == {"device": 2, "native": 1, "composed": 0, "fallback": 2}


@pytest.mark.parametrize("name", ["faulty", "cpus"])
def test_a_library_gets_its_section_without_a_warning(tmp_path, name):
    library = shutil.copy(faulty.LIBRARY, tmp_path / f"libtenon-{name}.so")
    config = tmp_path / "tenon.ini"
    config.write_text(f"[backend.{name}]\nfault = wrong_value\n")
    result = tenon("--config", config, "check", library, "--filter", "add/f32/aligned", status=1)
    assert "wrong value in output[100]" in result.stdout
    assert result.stderr == ""


def test_the_host_library_is_checked_under_another_name():
    library = BUILD_DIR / "lib" / "tenon" / "libtenon-cpu.so"
    report = tenon_json("check", library, "--filter", "exp/f32/short")
    assert (report["device"], report["reference"]) == ("candidate:0", "cpu:0")


def test_what_would_fall_back_is_no_failure_where_that_is_forbidden(tmp_path):
    flags = (
        *faulty.flags(tmp_path, "declines"),
        "check",
        "--filter",
        "add/*/short,add/f32/aligned",
    )
    allowed = tenon_json(*flags)
    assert (allowed["routes"]["native"]["passed"], allowed["skipped"]) == (1, 0)
    assert allowed["routes"]["fallback"]["passed"] == 12

    forbidden = tenon_json(*flags, env={"TENON_FALLBACK": "error"})
    assert forbidden["routes"]["fallback"]["passed"] == 0
    assert [skip["case"] for skip in forbidden["skips"]] == ["add/f32/aligned"]
