"""`tenon doctor`."""

import pytest

import faulty
from command import loader_plugin, tenon, tenon_json, write_config


def backends(report):
    return {each["name"]: each for each in report["backends"]}


def test_absent_hardware_and_a_disabled_backend_are_no_failure(tmp_path):
    config = write_config(
        tmp_path, gpu="mock\nfault = no_driver", off="crashing\nenabled = false", ok="mock"
    )
    report = tenon_json("--config", config, "doctor")
    states = {name: each["state"] for name, each in backends(report).items()}
    assert states == {"gpu": "no_device", "off": "disabled", "ok": "ready"}
    assert (report["ok"], report["chosen"]) == (True, "ok:0")
    text = tenon("--config", config, "doctor").stdout
    for part in ("gpu: no device", "driver is not installed", "ok:0 works", "chosen device: ok:0"):
        assert part in text


@pytest.mark.parametrize(
    ("plugin", "reason"),
    [
        ("crashing", "crashed with SIGABRT (Aborted) while loading"),
        ("exiting", "ended the process with status 0 while loading"),
        ("mock\nfault = crash", "crashed with SIGABRT (Aborted) while using bad:0"),
        ("needy", "a dependency is missing"),
        ("mock\nfault = forget", "gives back other bytes"),
    ],
)
def test_a_broken_plugin_is_named_and_the_rest_are_examined(tmp_path, plugin, reason):
    config = write_config(tmp_path, bad=plugin, good="mock")
    result = tenon("--config", config, "doctor", status=1)
    assert reason in result.stdout
    assert str(loader_plugin(plugin.split()[0])) in result.stdout
    assert "backend bad is broken" in result.stderr
    found = backends(tenon_json("--config", config, "doctor", status=1))
    assert (found["bad"]["state"], found["good"]["state"]) == ("broken", "ready")
    assert found["bad"]["advice"]


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("none", 0, "faulty:0 works: Faulty One; ran add on f32"),
        ("no_kernels", 0, "faulty:0 works: Faulty One; ran no kernel"),
        ("skips_tail", 1, "where 6 is right"),
        ("lost", 1, "fell off"),
        ("crash", 1, "SIGSEGV (Segmentation fault) while running add on f32, on faulty:0"),
    ],
)
def test_it_runs_a_kernel(tmp_path, fault, status, words):
    flags = faulty.flags(tmp_path, fault, "[tenon]\ndiscover = false")
    assert words in tenon(*flags, "doctor", status=status).stdout


def test_a_plugin_that_hangs_is_named(tmp_path):
    config = write_config(tmp_path, bad="hanging", good="mock")
    report = tenon_json("--config", config, "doctor", "--timeout", "2", status=1)
    assert backends(report)["bad"]["reason"] == "the plugin hung for 2 s while loading"
    assert report["chosen"] == "good:0"


def test_it_fails_if_no_device_can_be_chosen(tmp_path):
    config = write_config(tmp_path, "device = a:1", a="mock")
    result = tenon("--config", config, "doctor", status=1)
    assert "no device can be chosen" in result.stderr
    assert "there is no device a:1" in result.stderr


def test_a_bad_config_is_reported_in_json_too(tmp_path):
    report = tenon_json("--config", write_config(tmp_path, "oops = 1"), "doctor", status=1)
    assert not report["ok"]
    assert "tenon.ini:3: unknown key 'oops'" in report["error"]


def test_a_warning_is_shown_once(tmp_path):
    config = write_config(tmp_path, a="mock\ndevcies = 2")
    assert tenon("--config", config, "doctor").stderr.count("devcies") == 1
