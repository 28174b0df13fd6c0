"""`tenon bench` runs each row and derives its figures rightly. Speed itself plays no part."""

import pytest

import faulty
from command import tenon, tenon_json

QUICK = ("bench", "--elements", "4096", "--seconds", "0.001")


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_each_row_runs_on_the_cpu(dtype):
    report = tenon_json("--device", "cpu", *QUICK, "--dtype", dtype)
    assert report["dtype"] == dtype
    assert {row["kind"] for row in report["rows"]} == {"launch", "memory", "compute"}
    assert [row["name"] for row in report["rows"] if row["results"][0]["route"] != "native"] == []


def test_rates_follow_from_the_operands_and_the_copy():
    report = tenon_json("--device", "cpu", *QUICK, "--filter", "add/dense,matmul/square")
    copy, add, matmul = (row["results"][0] for row in report["rows"])
    assert copy["bytes_per_second"] * copy["seconds"] == pytest.approx(2 * 4 * 64 * 64)
    assert add["bytes_per_second"] * add["seconds"] == pytest.approx(3 * 4 * 64 * 64)
    assert add["share_of_copy"] == pytest.approx(add["bytes_per_second"] / copy["bytes_per_second"])
    assert matmul["flops_per_second"] * matmul["seconds"] == pytest.approx(2 * 16**3)


def test_a_second_device_gets_its_own_columns(tmp_path):
    flags = (*faulty.flags(tmp_path), *QUICK, "--beside", "cpu", "--filter", "launch,sort")
    report = tenon_json(*flags)
    assert [device["name"] for device in report["devices"]] == ["faulty:0", "cpu:0"]
    routes = [[result["route"] for result in row["results"]] for row in report["rows"]]
    assert routes == [["native", "native"], ["fallback", "native"]]
    header, launch, _ = tenon(*flags).stdout.splitlines()
    assert header.endswith("SPEED-UP")
    assert launch.startswith("launch")
    assert launch.endswith("x")


def test_a_row_that_may_not_fall_back_is_left_out(tmp_path):
    flags = (*faulty.flags(tmp_path), *QUICK, "--filter", "sort")
    (row,) = tenon_json(*flags, env={"TENON_FALLBACK": "error"})["rows"]
    assert "sort" in row["results"][0]["error"]


def test_a_device_that_fails_is_a_failure(tmp_path):
    result = tenon(*faulty.flags(tmp_path, "lost"), *QUICK, "--filter", "launch", status=1)
    assert "launch on faulty:0" in result.stderr


@pytest.mark.parametrize(
    "flags", [["--filter", "ad"], ["--dtype", "i32"], ["--elements", "3"], ["--seconds", "x"]]
)
def test_wrong_usage_exits_with_2(flags):
    result = tenon("bench", *flags, status=2)
    assert result.stdout == ""
