""".npz files, as NumPy and other archivers write them."""

import io
import struct
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from tenon import Error, FormatError, UnsupportedDTypeError, load

from command import tenon, tenon_json
from files import take

RNG = np.random.default_rng(5)
ARRAYS = {
    "matrix": RNG.normal(size=(3, 4)).astype(np.float32),
    "layer/\u00e9.npy": np.asfortranarray(RNG.normal(size=(2, 3, 4))),
    "swapped": np.arange(5, dtype=">i2"),
    "flags": np.array([True, False]),
    "scalar": np.uint64(7),
    "empty": np.zeros((0, 3), np.float16),
    "chunks": np.arange(1_200_000, dtype=np.int32) // 1000,
    "noise": RNG.integers(0, 256, 200_000, np.uint8),
    "zeros": np.zeros(9_000_000, np.uint8),
}
SAVERS = pytest.mark.parametrize("save", [np.savez, np.savez_compressed])


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def archive(members, method=zipfile.ZIP_DEFLATED, comment=b""):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as file:
        file.comment = comment
        for name, data in members.items():
            file.writestr(name, data)
    return buffer.getvalue()


def written(tmp_path, contents):
    (tmp_path / "a.npz").write_bytes(contents)
    return tmp_path / "a.npz"


def assert_holds(path, arrays, cpu):
    assert [each["name"] for each in tenon_json("inspect", path)["tensors"]] == list(arrays)
    for name, tensor in take(path, arrays, cpu).items():
        expected = np.asarray(arrays[name])
        expected = expected.astype(expected.dtype.newbyteorder("="))
        assert_array_equal(tensor.numpy(), expected, strict=True)


@SAVERS
def test_arrays_come_back(tmp_path, cpu, save):
    save(tmp_path / "a.npz", **ARRAYS)
    assert_holds(tmp_path / "a.npz", ARRAYS, cpu)


@SAVERS
def test_zip64_records_are_followed(tmp_path, cpu, monkeypatch, save):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    arrays = {name: ARRAYS[name] for name in ("matrix", "flags")}
    save(tmp_path / "a.npz", **arrays)
    contents = bytearray((tmp_path / "a.npz").read_bytes())
    assert b"PK\6\6" in contents
    contents[-14:-2] = b"\xff" * 12  # as in an archive that the plain end record cannot describe
    assert_holds(written(tmp_path, contents), arrays, cpu)


@SAVERS
def test_an_archive_that_was_written_to_a_pipe_is_read(tmp_path, cpu, save):
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    pipe = Pipe()
    save(pipe, ARRAYS["matrix"])
    assert b"PK\7\x08" in pipe.getvalue()
    assert_holds(written(tmp_path, pipe.getvalue()), {"arr_0": ARRAYS["matrix"]}, cpu)


def test_what_other_archivers_add_is_passed_over(tmp_path, cpu):
    members = {"m/": b"", "m/x.npy": npy([1.5]), "README": b"hi", "__MACOSX/m/._x.npy": b"\0\5"}
    path = written(tmp_path, archive(members, comment=b"PK\5\6" + b"z" * 60000))
    assert load(path, cpu).numpy().tolist() == [1.5]
    assert load(written(tmp_path, archive(members) + bytes(99)), cpu).numpy().tolist() == [1.5]


def test_an_empty_archive_has_no_tensors(tmp_path):
    np.savez(tmp_path / "a.npz")
    assert tenon("inspect", tmp_path / "a.npz").stdout == "npz, 0 tensors, 0 B\n"


@SAVERS
def test_other_dtypes_are_listed_and_refused_when_taken(tmp_path, cpu, save):
    others = {
        "<U2": np.array(["ab"]),
        "|O": np.array([{}], object),
        "structured": np.zeros(2, [("a]'\"\\", "f4", (2,)), ("b", [("c", "i1")])]),
    }
    save(tmp_path / "a.npz", x=[1], **others)
    listed = tenon_json("inspect", tmp_path / "a.npz")["tensors"]
    assert [each["dtype"] for each in listed if not each["supported"]] == list(others)
    assert take(tmp_path / "a.npz", ["x"], cpu)["x"].numpy().tolist() == [1]
    with pytest.raises(UnsupportedDTypeError, match=r"tensor '<U2': .* no dtype '<U2'"):
        take(tmp_path / "a.npz", ["<U2"], cpu)


X = npy(np.arange(8, dtype=np.uint8))
FIELDS = {"flags": 8, "checksum": 16, "packed": 20, "size": 24, "offset": 42}


def lying(contents, **fields):
    """Changes fields of the last record in the directory."""
    contents = bytearray(contents)
    for name, value in fields.items():
        at = contents.rindex(b"PK\1\2") + FIELDS[name]
        struct.pack_into("<H" if name == "flags" else "<I", contents, at, value)
    return bytes(contents)


def with_end(contents, at, layout, *values):
    contents = bytearray(contents)
    struct.pack_into(layout, contents, len(contents) - 22 + at, *values)
    return bytes(contents)


DEFLATED = archive({"x.npy": X})
STORED = archive({"x.npy": X}, zipfile.ZIP_STORED)
LIES = [
    (lying(DEFLATED, size=2**32 - 2), "member 'x.npy': .* compressed bytes cannot unpack to"),
    (lying(STORED, size=999), "member 'x.npy': .* stored bytes cannot unpack to"),
    (lying(STORED, size=999, packed=999), "member 'x.npy': .* overlaps"),
    (lying(STORED, offset=2**31), "member 'x.npy': .* overlaps"),
    (lying(STORED, offset=1), "member 'x.npy': .* not where the directory puts it"),
    (lying(archive({"x.npy": X, "y.npy": X}), offset=0), "overlaps the next one"),
    (lying(STORED, flags=1), "member 'x.npy': it is encrypted"),
    (lying(DEFLATED, checksum=1), "tensor 'x': .* checksum does not match"),
    (STORED.replace(b"\5\6\7", b"\5\6\0"), "tensor 'x': .* checksum does not match"),
    (lying(DEFLATED, packed=20), "compressed data is corrupt: it is cut short"),
    (DEFLATED[:35] + b"\7" + DEFLATED[36:], "compressed data is corrupt: invalid block type"),
    (lying(archive({"x.npy": X[:-1]}), size=len(X)), "tensor 'x': .* unpacks to 135"),
    (lying(archive({"x.npy": X + bytes(10**6)}), size=len(X)), "tensor 'x': .* unpacks to more"),
    (archive({"x.npy": X + bytes(10**6)}), "needs 8 bytes of data, and it holds 1000008"),
    (archive({"x.npy": X.replace(b"(8,), }" + b" " * 9, b"(8000000000,), }")}), "truncated"),
    (archive({"x.npy": b"not an array at all"}), "member 'x.npy': expected a .npy file"),
    (archive({"x.npy": X}, zipfile.ZIP_BZIP2), r"method 12 \(bzip2\)"),
    (archive({"x.npy": X, "y.npy": X}).replace(b"y.npy", b"x.npy"), "duplicate tensor name 'x'"),
    (with_end(STORED, 10, "<H", 60000), "too short for its count of members"),
    (with_end(STORED, 10, "<H", 0), "too long for its count of members"),
    (with_end(STORED, 12, "<I", 2**31), "its directory lies outside the file"),
    (with_end(STORED, 4, "<H", 1), "one volume of several"),
]


@pytest.mark.parametrize(("contents", "cause"), LIES, ids=[cause for _, cause in LIES])
def test_a_lie_is_named(tmp_path, cpu, contents, cause):
    with pytest.raises(FormatError, match=f"/a.npz: .*{cause}"):
        take(written(tmp_path, contents), ["x"], cpu)


def test_a_file_is_refused_wherever_it_is_cut(tmp_path, cpu):
    for length in range(8, len(DEFLATED)):
        with pytest.raises(FormatError, match=r"/a.npz: the file is truncated"):
            load(written(tmp_path, DEFLATED[:length]), cpu)


def test_a_large_directory_is_refused_unread(tmp_path, cpu):
    path, size = written(tmp_path, STORED[:-22]), 100_000_001
    with path.open("r+b") as file:
        file.seek(size + len(STORED))
        file.write(with_end(STORED, 12, "<I", size)[-22:])
    with pytest.raises(FormatError, match="at most 1000000 members and 100000000 bytes"):
        take(path, [], cpu)


def test_headers_cannot_unpack_without_bound(tmp_path, cpu):
    header = b"{'descr': '|u1', 'fortran_order': False, 'shape': (0,)}".ljust(2**20)
    member = b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header
    path = written(tmp_path, archive({f"{i}.npy": member for i in range(97)}))
    with pytest.raises(Error, match="at most 100000000 bytes in all"):
        take(path, [], cpu)
