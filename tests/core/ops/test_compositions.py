"""Plain loops for a few ops, with the core's preparation and compositions, conform."""

from command import QUICK_IF_SANITIZED, tenon_json
from tree import BUILD_DIR


def test_the_conformance_suite_passes_without_a_fallback(tmp_path):
    config = tmp_path / "tenon.ini"
    config.write_text(
        "[tenon]\ndevice = remote\nfallback = error\n"
        f"[backend.remote]\nlibrary = {BUILD_DIR}/tests/libremote.so\nkernels = true\n"
    )
    report = tenon_json(
        "--config", config, "check", "--filter", "*/f32,*/bf16", *QUICK_IF_SANITIZED
    )
    assert report["failed"] == 0
    assert report["routes"]["composed"]["passed"] > (300 if QUICK_IF_SANITIZED else 1000)
