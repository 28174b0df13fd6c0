"""A plugin for ROCm 5 also loads on runtimes that would not record its launches."""

from command import tenon
from tree import BUILD_DIR


def test_a_runtime_before_5_6_runs_programs_without_device_graphs():
    env = {"TENON_DEVICE": "hip", "TENON_LOG": "info", "TENON_SIM_COUNTS": "1"}
    env["TENON_SIM_VERSION"] = "50500000"
    done = tenon("1", program=BUILD_DIR / "bench" / "gpu_graphs", env=env)
    assert "the HIP runtime is older than 5.6" in done.stderr
    assert "launched: 0 graphs" in done.stderr
