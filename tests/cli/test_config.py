"""`tenon config`."""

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
