"""`tenon ops` says how a device runs each op."""

import faulty
from command import tenon, tenon_json


def test_each_route_is_told_apart_by_dtype(tmp_path):
    report = tenon_json(*faulty.flags(tmp_path), "ops")
    assert report["device"] == "faulty:0"
    assert (report["ops"]["add"]["f32"], report["ops"]["add"]["f64"]) == ("native", "fallback")
    assert report["ops"]["exp"].keys() == {"f64", "f32", "f16", "bf16"}
    routes = [route for dtypes in report["ops"].values() for route in dtypes.values()]
    assert report["counts"] == {route: routes.count(route) for route in report["counts"]}


def test_without_a_host_backend_an_op_is_unsupported(tmp_path):
    flags = faulty.flags(tmp_path, more="[backend.cpu]\nenabled = false")
    assert tenon_json(*flags, "ops")["ops"]["exp"]["f32"] == "unsupported"


def test_the_table_has_a_column_for_each_dtype_that_the_device_stores(tmp_path):
    result = tenon(*faulty.flags(tmp_path, "f32_only"), "ops", "--filter", "add,exp,shl")
    assert [line.split() for line in result.stdout.splitlines()[:4]] == [
        ["OP", "f32"],
        ["exp", "f"],
        ["add", "n"],
        ["shl", "."],
    ]
    assert "faulty:0: 1 native (n), 0 composed (c), 1 fallback (f)" in result.stdout


def test_an_unknown_op_is_wrong_usage_and_an_unknown_device_a_failure():
    assert "'ad'" in tenon("--device", "cpu", "ops", "--filter", "ad", status=2).stderr
    result = tenon("--device", "abacus", "ops", status=1)
    assert result.stdout == ""
    assert "abacus" in result.stderr
