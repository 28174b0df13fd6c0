"""`tenon config`."""

import pytest

from command import tenon, tenon_json, write_config


def entries(*words, **options):
    listed = tenon_json("config", *words, **options)["entries"]
    return {(e["section"], e["key"]): (e["value"], e["source"], e["line"]) for e in listed}


def test_each_value_comes_with_its_source(tmp_path):
    config = tmp_path / "a.ini"
    config.write_text("[tenon]\nfallback = allow\nlog = info\n")
    found = entries("--config", config, "--device", "CPU", env={"TENON_LOG": "error"})
    assert found["tenon", "fallback"] == ("allow", str(config), 2)
    assert found["tenon", "log"] == ("error", "TENON_LOG", None)
    assert found["tenon", "device"] == ("cpu", "--device", None)
    assert found["tenon", "host"] == ("cpu", "default", None)
    assert found["backend.cpu", "library"][1].endswith("share/tenon/backends.d/cpu.ini")
    assert f"; {config}:2\n" in tenon("config", "--config", config).stdout


def test_the_text_is_a_config_with_the_same_values(tmp_path):
    keys = "a = 'x ; y'\nb =\nc = ' x'\nd = '\"x\" # y'"
    config = write_config(tmp_path, "device = a, b:1", a=f"crashing\n{keys}")
    copy = tmp_path / "copy.ini"
    copy.write_text(tenon("--config", config, "config").stdout)
    first, second = (
        {key: value[0] for key, value in entries("--config", path).items()}
        for path in (config, copy)
    )
    assert first == second
    assert first["backend.a", "d"] == '"x" # y'


def test_a_bad_config_is_a_failure(tmp_path):
    result = tenon("--config", write_config(tmp_path, "log = loud"), "config", status=1)
    assert result.stdout == ""
    assert "tenon.ini:3: log: unknown value 'loud'" in result.stderr
    assert "--device: " in tenon("--device", "a b", "config", status=1).stderr


def plugins(config, *words):
    listed = tenon_json("--config", config, "config", *words)["plugins"]
    return {each["section"].removeprefix("backend."): each for each in listed}


def defaults(plugin):
    return {each["key"]: each["default"] for each in plugin["keys"]}


@pytest.mark.parametrize("absent", ["false", "true"])
def test_a_plugins_keys_come_with_their_defaults(tmp_path, absent):
    config = write_config(tmp_path, a=f"served\nabsent = {absent}\nlanes = 2\nspare = 3")
    plugin = plugins(config)["a"]
    assert plugin["problem"] is None
    assert defaults(plugin) == {
        "lanes": "4",
        "later": "whatever fits",
        "label": None,
        "firmware": "/default.bin",
        "spare": None,
        "mode": "safe",
        "slow_exit": "false",
        "absent": "false",
    }
    lines = [
        " ".join(each.split()) for each in tenon("--config", config, "config").stdout.split("\n")
    ]
    assert "; lanes = 4 ; default, overridden; 1 to 8; how many\\nlanes" in lines
    assert "; mode = safe ; default; fast or safe" in lines
    assert ("backend.a", "mode") not in entries("--config", config)


def test_the_cpu_shows_its_keys():
    (cpu,) = (each for each in tenon_json("config")["plugins"] if each["section"] == "backend.cpu")
    assert {"threads": "one for each CPU", "isa": "auto"}.items() <= defaults(cpu).items()
    assert all(each["accepts"] and each["summary"] for each in cpu["keys"])


def test_a_broken_plugin_spoils_only_its_own_list(tmp_path):
    broken = {name: name for name in ["crashing", "hanging", "exiting", "no_entry", "absent"]}
    config = write_config(
        tmp_path, **broken, off="crashing\nenabled = no", ok="mock", bad="mock\nloud = 7"
    )
    found = plugins(config, "--timeout", "2")
    assert "off" not in found
    for name, problem in zip(
        [*broken, "bad"],
        ["crashed with", "hung for 2 s", "ended the process", "no entry", "not found", "loud: "],
        strict=True,
    ):
        assert problem in found[name]["problem"]
    assert defaults(found["ok"])["devices"] == "1"
    assert plugins(config, "--no-plugins") == {}


def test_a_misspelt_key_of_a_plugin_is_a_warning(tmp_path):
    result = tenon("--config", write_config(tmp_path, a="served\nfirmwaer = x"), "config")
    assert "does not use the key 'firmwaer'; did you mean 'firmware'?" in result.stderr
