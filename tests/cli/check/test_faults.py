"""`tenon check` finds each kind of fault, blames the right case, and goes on."""

import pytest

import faulty
from command import tenon, tenon_json

FILTER = "memory/*-ranges,add/f32,take/f32"

# The fault, a case that must fail, what its message says, and a case that must still pass.
FAULTS = [
    ("wrong_value", "add/f32/small/dense", "wrong value in output[1, 0, 5]", "add/f32/short"),
    ("imprecise", "add/f32/small/dense", "wrong value", "take/f32/rows/dense"),
    ("loses_nan", "add/f32/special", "expected nan", "add/f32/small/dense"),
    ("skips_tail", "add/f32/short", "7 of 7 are wrong", "add/f32/aligned"),
    ("small_grid", "add/f32/large", "output[65535]", "add/f32/aligned"),
    ("ignores_strides", "add/f32/small/transposed", "wrong value", "add/f32/small/offset"),
    ("ignores_offset", "add/f32/small/offset", "wrong value", "add/f32/small/transposed"),
    ("ignores_output_offset", "add/f32/small/dense", "underrun", "add/f32/queued"),
    ("overrun", "add/f32/short", "overrun: the kernel wrote to byte 1 after", "take/f32/last"),
    ("underrun", "add/f32/short", "underrun: the kernel wrote to byte 1 before", "take/f32/last"),
    ("writes_input", "add/f32/short", "stray write: 1 elements of input 0", "take/f32/last"),
    ("unchecked_index", "take/f32/index-past-end", "expected TN_ERR_INDEX", "take/f32/last"),
    (
        "whole_blocks",
        "dequantize/f32/q8/short-block",
        "wrong value",
        "dequantize/f32/q8/small/dense",
    ),
    ("missing_sync", "add/f32/short", "wrong value", "take/f32/last"),
    ("eager_upload", "add/f32/queued", "queued without a sync", "add/f32/small/dense"),
    ("idle_sync", "add/f32/queued", "queued without a sync", "add/f32/small/dense"),
    ("idle_host_sync", "add/f32/queued", "missing sync", "add/f32/small/dense"),
    ("lazy_upload", "memory/download-ranges", "after an upload", "device/open"),
    ("upload_offset", "memory/upload-ranges", "after uploads of ranges", "add/f32/short"),
    ("download_offset", "memory/download-ranges", "from offset", "add/f32/short"),
    ("shared_state", "add/f32/threads", "on one of 4 threads", "add/f32/queued"),
    ("kernel_leak", "add/f32/leaks", "leak: each of 320 calls kept", "take/f32/leaks"),
    ("buffer_leak", "memory/leaks", "leak", "memory/upload-ranges"),
    ("wrong_status", "memory/exhaustion", "expected TN_ERR_OUT_OF_MEMORY", "memory/upload-ranges"),
    ("crash", "add/f32/small/dense", "SIGSEGV", "take/f32/last"),
    ("hang", "add/f32/small/dense", "hung for 2 s", "take/f32/last"),
    ("exits", "add/f32/small/dense", "ended the process with status 0", "take/f32/last"),
    ("lost", "add/f32/small/dense", "TN_ERR_DEVICE_LOST", "take/f32/last"),
    ("crash_at_close", "device/close", "SIGABRT", "take/f32/last"),
]


def check(folder, fault, *flags):
    timeout = ("--timeout", "2") if "hang" in fault else ()
    status = 0 if fault == "none" else 1
    return tenon_json(*faulty.flags(folder, fault), "check", *timeout, *flags, status=status)


@pytest.mark.parametrize(("fault", "failing", "message", "passing"), FAULTS, ids=lambda v: v[:24])
def test_a_fault_fails_its_case_alone(tmp_path, fault, failing, message, passing):
    report = check(tmp_path, fault, "--filter", f"{failing},{passing}")
    assert not report["ok"]
    assert [failure["case"] for failure in report["failures"]] == [failing]
    assert message in report["failures"][0]["message"]
    named = {failing, passing, "device/open", "device/close"}
    assert report["passed"] == len(named) - 1

    repeated = tenon("-c", report["failures"][0]["repeat"], program="sh", status=1)
    assert f"FAIL {failing} " in repeated.stdout


def test_without_a_fault_the_same_cases_pass(tmp_path):
    cases = {case for _, failing, _, passing in FAULTS for case in (failing, passing)}
    report = check(tmp_path, "none", "--filter", ",".join(cases))
    assert (report["failures"], report["passed"]) == ([], len(cases))


def test_a_crash_costs_its_op_one_process(tmp_path):
    report = check(tmp_path, "crash", "--filter", FILTER, "--quick")  # take/f32/reused calls add
    assert [failure["op"] for failure in report["failures"]] == ["add"]
    assert report["ops"]["add"]["not_run"] > 10
    assert report["ops"]["take"]["passed"] > 10


def test_hangs_in_the_memory_functions_end_the_run(tmp_path):
    report = check(tmp_path, "upload_hangs", "--filter", FILTER)
    assert [failure["op"] for failure in report["failures"]] == [None, None]
    assert report["ops"]["take"]["not_run"] > 10


def test_a_crash_while_opening_is_reported(tmp_path):
    report = check(tmp_path, "crash_at_open")
    assert report["passed"] == 0
    assert [failure["case"] for failure in report["failures"]] == ["device/open"]
    assert "SIGABRT" in report["failures"][0]["message"]


def test_a_seed_fixes_the_data_whatever_the_filter(tmp_path):
    def message(*flags):
        failures = check(tmp_path, "wrong_value", *flags)["failures"]
        return next(each["message"] for each in failures if each["case"] == "add/f32/aligned")

    alone = message("--filter", "add/f32/aligned", "--seed", "7")
    assert alone == message("--filter", "add/f32/[as]*", "--seed", "7")
    assert alone != message("--filter", "add/f32/aligned", "--seed", "8")
