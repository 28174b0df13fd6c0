"""The graph cases of `tenon check` pass on backends that are right, and find each planted fault.

For a longer search: pytest tests/cli/check/test_graphs.py --rounds 20 --seed 7 -k replay
"""

import pytest

import faulty
from command import tenon, tenon_json
from tree import BUILD_DIR

TESTS = BUILD_DIR / "tests"
REMOTE = f"library = {TESTS}/libremote.so\n"
NPU = "dtypes = all\nlaunch_us = 0\ncompile_us = 0\n"

# The keys of a backend, and those of [tenon]. The CPU, OpenCL and the GPUs run the whole check in
# tests of their own.
BACKENDS = {
    "cpu-baseline": (f"library = {BUILD_DIR}/lib/tenon/libtenon-cpu.so\nisa = baseline", ""),
    "npu": (f"library = {TESTS}/libtenon-npu.so\n{NPU}", "compile_cache = cache"),
    "npu-strided": (f"library = {TESTS}/libtenon-npu-strided.so\n{NPU}", "fallback = error"),
    "frozen": (f"library = {TESTS}/libtenon-frozen-1.0.so", ""),
    "frozen-alone": (f"library = {TESTS}/libtenon-frozen-1.0.so", "fallback = error"),
    "remote": (REMOTE + "kernels = true\ncopy = true", ""),
    "remote-few-dtypes": (REMOTE + "kernels = true\nfew_dtypes = true", "fallback = error"),
    "remote-verified": (REMOTE + "kernels = true", "layers = verify"),
    "npu-verified": (f"library = {TESTS}/libtenon-npu.so\n{NPU}", "layers = verify"),
    "f32-only": (f"library = {faulty.LIBRARY}\nfault = f32_only", ""),
    "interpreter": (f"library = {faulty.GRAPH_LIBRARY}", ""),
}


@pytest.mark.parametrize("backend", BACKENDS)
def test_replay_equals_eager(tmp_path, pytestconfig, backend):
    keys, settings = BACKENDS[backend]
    config = tmp_path / "tenon.ini"
    config.write_text(f"[tenon]\ndevice = tested\n{settings}\n[backend.tested]\n{keys}\n")
    rounds = pytestconfig.getoption("rounds")
    for each in range(rounds):
        seed = str(pytestconfig.getoption("seed") * rounds + each)
        flags = ["--filter", "graph", "--seed", seed, *(["--quick"] if rounds == 1 else [])]
        printed = tenon("--config", config, "check", *flags, "--timeout", "120", cwd=tmp_path)
        assert int(printed.stdout.split("PASSED: ")[1].split()[0]) > 40
        assert "verify" not in printed.stderr


# The fault, the cases of which some must fail, what their message says, and cases that must pass.
FAULTS = [
    ("stale_input", "chains/f32", "of run 2", None),
    ("same_address", "chains/f32", "wrong value", None),
    ("ignores_offset", "chains/f32", "wrong value", None),
    ("ignores_view_offset", "views/f32", "wrong value", "pairs/op"),
    ("ignores_strides", "views/f32", "wrong value", None),
    ("baked_state", "chains/f32", "of run 3", "pairs/op"),
    ("drops_write", "state/f32", "wrong value", "pairs/op"),
    ("early_write", "aliases/f32", "wrong value", "pairs/op"),
    ("one_output", "chains/f32", "of run 1", "pairs/op"),
    ("small_grid", "large-chains/f32/1", "wrong value", "chains/f32"),
    ("short_fraction", "chains/f32", "wrong value", "chains/i32"),
    ("donates_input", "pairs/op", "the buffer of input 0", None),
    ("shared_scratch", "threads", "on one of 4 threads", "pairs/op"),
    ("run_leak", "leaks", "runs kept", "pairs/op"),
    ("program_leak", "leaks", "programs kept", "pairs/op"),
    ("crash", "pairs/op", "SIGSEGV", None),
    ("key_lacks_op", "pairs/op", "in the second graph", "pairs/scalar"),
    ("key_lacks_dtype", "pairs/dtype", "in the second graph", "pairs/op"),
    ("key_lacks_scalar", "pairs/close-scalar", "in the second graph", "pairs/op"),
    ("key_lacks_attribute", "pairs/alpha", "in the second graph", "pairs/op"),
    ("key_lacks_strides", "pairs/strides", "in the second graph", "pairs/op"),
    ("key_lacks_offset", "pairs/offset", "in the second graph", "pairs/op"),
    ("key_lacks_offset", "pairs/destination", "in the second graph", "pairs/op"),
    ("key_lacks_wiring", "pairs/operand-order", "in the second graph", "pairs/op"),
    ("key_lacks_constants", "pairs/constant", "in the second graph", "pairs/nothing/together"),
    ("key_samples_constants", "pairs/last-element", "in the second graph", "pairs/constant"),
]


def flags_for(folder, fault):
    return *faulty.flags(folder, fault, library=faulty.GRAPH_LIBRARY), "check", "--filter"


@pytest.mark.parametrize(("fault", "failing", "message", "passing"), FAULTS)
def test_a_fault_fails_the_cases_that_are_meant_for_it(tmp_path, fault, failing, message, passing):
    report = tenon_json(*flags_for(tmp_path, fault), f"graph/{failing}", status=1)
    assert any(message in failure["message"] for failure in report["failures"])
    if passing:
        assert tenon_json(*flags_for(tmp_path, fault), f"graph/{passing}")["passed"] > 2


def test_a_failure_shows_the_program_and_how_to_repeat_it(tmp_path):
    flags = *flags_for(tmp_path, "stale_input"), "graph/chains", "--seed", "5"
    failure = tenon_json(*flags, status=1)["failures"][-1]
    assert "group on faulty:0" in failure["program"]
    assert failure["repeat"].endswith(f"--filter {failure['case']} --seed 5")
    printed = tenon("-c", failure["repeat"], program="sh", status=1).stdout
    assert f"FAIL {failure['case']} (device): {failure['message']}" in printed
    assert all(line in printed for line in failure["program"].splitlines())


def test_a_crash_costs_the_graph_cases_one_process(tmp_path):
    report = tenon_json(*flags_for(tmp_path, "crash"), "graph", status=1)
    assert report["failed"] == 1
    assert report["ops"]["graph"]["not_run"] > 100
