"""`tenon devices`."""

from command import is_printable, tenon, tenon_json, write_config


def test_the_cpu_is_found_without_any_config():
    result = tenon_json("devices", "--device", "cpu")
    assert [each["name"] for each in result["devices"] if each["chosen"]] == ["cpu:0"]


def test_each_device_that_opens_is_listed_and_the_chosen_one_marked(tmp_path):
    config = write_config(
        tmp_path,
        "device = a:2",
        a="mock\ndevices = 3\nstuck = 1",
        b="no_entry",
        c="mock\nfault = no_driver",
        d="mock\n[device.d]\nfloat_dtype = f16\n[backend.cpu]\npriority = -1",
    )
    result = tenon("--config", config, "devices")
    assert [line[:5] for line in result.stdout.splitlines()[1:]] == [
        "  a:0",
        "* a:2",
        "  d:0",
        "  cpu",
    ]
    assert "backend b: " in result.stderr
    assert "backend c" not in result.stderr
    assert tenon_json("--config", config, "devices")["devices"][2] == {
        "name": "d:0",
        "backend": "d",
        "index": 0,
        "model": "Mock",
        "uuid": "GPU-Ab-0",
        "memory_bytes": 0,
        "host_memory": False,
        "float_dtype": "f16",
        "precision": "strict",
        "isolated": False,
        "int_dtype": "i32",
        "chosen": False,
    }


def test_it_fails_if_no_device_can_be_chosen(tmp_path):
    config = write_config(tmp_path, "device = gpu", gpu="mock\nfault = no_driver", other="mock")
    result = tenon("--config", config, "devices", status=1)
    assert "the mock driver is not installed" in result.stderr
    assert "  other:0" in result.stdout
    assert tenon_json("--config", config, "devices", status=1)["chosen"] is None


def test_a_plugins_text_is_escaped(tmp_path):
    config = write_config(tmp_path, a='mock\nmodel = x\x1b[2J\t"\u202e\x9b\udcff\u00e9')
    text = tenon("--config", config, "devices").stdout
    assert is_printable(text)
    assert 'x\\x1b[2J\\t"\\u202e\\u009b\ufffd\u00e9' in text
    model = tenon_json("--config", config, "devices")["devices"][0]["model"]
    assert model == 'x\x1b[2J\t"\u202e\x9b\ufffd\u00e9'
