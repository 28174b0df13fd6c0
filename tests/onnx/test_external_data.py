"""Weights in other files, which cannot lie outside the model's folder."""

import os
import resource
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import onnx_files as f
from command import tenon

DATA = np.float32([1, 2, 3, 4]).tobytes()
OUTSIDE = "leads outside the model's folder"
SNAPSHOT = "hub/models--a--b/snapshots/0123/onnx"
BLOBS = "hub/models--a--b/blobs"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TENON_DEVICE", "cpu")
    put("model/data", DATA)
    put("model-beside/data", DATA)


def put(path, contents):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return f.write(path, contents)


def link(path, target):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    os.symlink(os.path.relpath(target, Path(path).parent), path)
    return path


def model(path="model/m.onnx", size=4, **keys):
    return put(path, f.model_of_weight(f.tensor([size], f.external(**keys))))


def weight_of(path, **options):
    output = Path("y.npy").absolute()
    tenon("run", path, "-o", output, **options)
    return np.load(output).tolist()


def refusal(path):
    return tenon("run", path, "-o", "y.npy", status=1).stderr


def test_offsets_lengths_and_subfolders():
    put("model/a..b/odd", b"x" + DATA)
    assert weight_of(model(location="data")) == [1, 2, 3, 4]
    assert weight_of("m.onnx", cwd="model") == [1, 2, 3, 4]
    assert weight_of(model(size=2, location="./data", offset=4, length=8)) == [2, 3]
    assert weight_of(model(location="a..b/odd", offset=1, checksum="ignored")) == [1, 2, 3, 4]


def test_aligned_weights_are_used_where_they_lie():
    with open("model/huge", "wb") as file:
        file.seek(2**32)
        file.write(DATA)
    weights = [
        f.tensor([2**28 + 1, 4], f.external(location="huge")),
        f.tensor([], f.field(7, 2**28), f.INT64, "row"),
    ]
    assert weight_of(
        put("model/m.onnx", f.model_of([f.node("Gather", ["w", "row"], "y")], weights))
    ) == [1, 2, 3, 4]
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss < 2**21  # KiB


def test_more_files_than_the_process_may_keep_open():
    names = [f"w{i}" for i in range(100)]
    weights = [f.tensor([300], f.external(location=name), name=name) for name in names]
    for i, name in enumerate(names):
        put(name, np.full(300, i, np.float32).tobytes())
    path = put("m.onnx", f.model_of([], weights, names))

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))

    tenon("run", path, "-o", "y.safetensors", preexec_fn=limit)
    outputs = load_file("y.safetensors")
    assert [outputs[name][-1] for name in names] == list(range(100))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"location": "absent"}, "external data 'absent': cannot open the file"),
        ({"location": "folder"}, "got a directory"),
        ({"location": "pipe"}, "got a pipe"),
        ({"location": "empty"}, "cut short: expected 16 bytes from offset 0, but it has 0"),
        ({"location": "data\0x"}, "has a NUL"),
        ({"location": "a/" * 3000}, "past the limit"),
        ({"offset": 0}, "has no location"),
        ({"location": "data", "offset": 4}, "expected 16 bytes from offset 4, but it has 16"),
        ({"location": "data", "offset": 2**64 - 8}, "cut short"),
        ({"location": "data", "offset": 2**64}, "number of bytes as its offset"),
        ({"location": "data", "offset": -4}, "number of bytes as its offset, got '-4'"),
        ({"location": "data", "length": "16x"}, "number of bytes as its length"),
        ({"location": "data", "length": 12}, "needs 16 bytes of f32, but its length has 12"),
    ],
)
def test_a_bad_place_is_named(keys, cause):
    put("model/empty", b"")
    os.mkdir("model/folder")
    os.mkfifo("model/pipe")
    message = refusal(model(**keys))
    assert "model/m.onnx: tensor 'w': " in message
    assert cause in message


def test_no_path_leads_outside():
    link("model/link", "model-beside/data")
    link("model/folder", "model-beside")
    link("model/chain", "model/link")
    absolute = Path("model-beside/data").absolute()
    for location in ("../model-beside/data", absolute, "link", "folder/data", "chain", "folder/.."):
        assert OUTSIDE in refusal(model(location=location))


def test_links_may_lead_to_the_folder_and_within_it():
    link("model/link", "model/data")
    model(location="link")
    assert weight_of(link("shortcut", "model") + "/m.onnx") == [1, 2, 3, 4]


def test_a_linked_model_reaches_only_its_own_data_in_the_real_folder():
    path = link("view/m.onnx", model(location="data"))
    link("view/data", put("model/secret", DATA))
    assert OUTSIDE in refusal(path)
    os.remove("view/data")
    link("view/data", "model/data")
    assert weight_of(path) == [1, 2, 3, 4]


@pytest.mark.parametrize("shared", ["", "data", "data model"])
def test_the_cache_of_hugging_face(shared):
    """A repository's blob may itself be a link into the store that all repositories share."""
    model("model/model", location="data")
    for name, prefix in [("model", "aa"), ("data", "bb")]:
        contents = Path("model", name).read_bytes()
        if name in shared:
            link(f"{BLOBS}/{prefix}1", put(f"hub/blobs/{prefix}/{prefix}2", contents))
        else:
            put(f"{BLOBS}/{prefix}1", contents)
        link(f"{SNAPSHOT}/{name}", f"{BLOBS}/{prefix}1")
    assert weight_of(f"{SNAPSHOT}/model") == [1, 2, 3, 4]
    os.remove(f"{BLOBS}/bb1")
    link(f"{BLOBS}/bb1", put("hub/token", DATA))
    assert OUTSIDE in refusal(f"{SNAPSHOT}/model")


def test_only_a_model_among_the_blobs_reaches_them():
    link(f"{SNAPSHOT}/data", put(f"{BLOBS}/bb", DATA))
    assert OUTSIDE in refusal(model(f"{SNAPSHOT}/m.onnx", location="data"))
