"""`tenon check` passes a plugin's streams, and finds each mistake that is planted in them."""

import pytest

from command import tenon_json
from tree import BUILD_DIR

FAULTS = [
    ("idle_event_sync", "stream/event-sync", "not reached"),
    ("eager_query", "stream/event-query", "had not arrived"),
    ("idle_wait", "stream/event-wait", "had not arrived"),
    ("idle_wait", "stream/handover", "copies on three streams"),
    ("idle_wait", "stream/reuse", "copies on three streams"),
    ("milliseconds", "stream/event-elapsed", "elapsed gave 2000 seconds"),
    ("pinned_offset", "stream/pinned-ranges", "did not come back"),
    ("first_stream", "stream/kernels", "wrong value"),
    ("event_leak", "stream/leaks", "leak"),
]


def check(folder, fault, cases, status):
    config = folder / "tenon.ini"
    config.write_text(f"[backend.lazy]\nlibrary = {BUILD_DIR}/tests/liblazy.so\nfault = {fault}\n")
    flags = ["--config", config, "--device", "lazy"]
    return tenon_json(*flags, "check", "--filter", cases, status=status)


def test_right_streams_pass(tmp_path):
    report = check(tmp_path, "none", "stream", 0)
    assert report["ok"]
    assert report["passed"] == 11


@pytest.mark.parametrize(("fault", "case", "message"), FAULTS)
def test_a_mistake_fails_its_case(tmp_path, fault, case, message):
    failure = check(tmp_path, fault, case, 1)["failures"][0]
    assert failure["case"] == case
    assert message in failure["message"]
