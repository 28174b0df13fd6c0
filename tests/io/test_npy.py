""".npy files, against NumPy."""

import io
import re
import struct

import ml_dtypes
import numpy as np
import pytest
import tenon

from arrays import tensor

DTYPES = ["?", "f2", "f4", "f8", *(f"{sign}{size}" for sign in "iu" for size in (1, 2, 4, 8))]
SHAPES = [(), (0,), (1,), (7,), (2, 3), (3, 0, 2), (2, 3, 4), (1,) * 16, (10**9, 0, *(1,) * 9)]


def random_array(dtype, shape):
    """Any bits, so NaNs with payloads too."""
    dtype = np.dtype(dtype)
    size = int(np.prod(shape)) * dtype.itemsize
    data = np.random.default_rng(1).integers(0, 2 if dtype.kind == "b" else 256, size, np.uint8)
    return data.view(dtype).reshape(shape)


def assert_same_bits(tensor, array):
    got = tensor.numpy()
    assert (got.dtype, got.shape) == (array.dtype, array.shape)
    assert got.tobytes() == array.tobytes()


def npy_bytes(array, **options):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, **options)
    return stream.getvalue()


def with_header(text, data=bytes(range(6))):
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(text)) + text.encode() + data


@pytest.fixture
def read(tmp_path, cpu):
    def from_bytes(contents):
        (tmp_path / "a.npy").write_bytes(contents)
        return tenon.load(tmp_path / "a.npy", cpu)

    return from_bytes


@pytest.mark.parametrize("dtype", DTYPES)
def test_files_go_both_ways_bit_for_bit(read, tmp_path, dtype):
    for shape in SHAPES:
        array = random_array(dtype, shape)
        tensor = read(npy_bytes(array))
        assert_same_bits(tensor, array)
        tenon.save(tmp_path / "b.npy", tensor)
        assert (tmp_path / "b.npy").read_bytes() == npy_bytes(array)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_version_order_and_byte_order_is_read(read, dtype):
    array = random_array(dtype, (2, 3, 4))
    swapped = array.byteswap().view(array.dtype.newbyteorder(">"))
    for stored in (np.asfortranarray(array), swapped, np.asfortranarray(swapped)):
        for version in (1, 2, 3):
            assert_same_bits(read(npy_bytes(stored, version=(version, 0))), array)


@pytest.mark.parametrize(
    "header",
    [
        "{'shape': (2, 3), 'fortran_order': False, 'descr': '|u1'}",
        "{'descr': '|u1', 'fortran_order': False, 'shape': (2L, 3L), }\n",
        '{"descr":"u1","shape":(2,3,),"fortran_order":False}',
        "{ u'descr' : u'<u1' ,\n\t'fortran_order' : False , 'shape' : ( 2 , 3 ) }" + " " * 70000,
    ],
    ids=["key order", "Python 2", "compact", "spread"],
)
def test_a_header_may_be_spelt_in_other_ways(read, header):
    assert_same_bits(read(with_header(header)), np.arange(6, dtype=np.uint8).reshape(2, 3))


def test_data_after_the_array_is_left_alone_as_numpy_does(read):
    array = random_array("f4", (3,))
    assert_same_bits(read(npy_bytes(array) + npy_bytes(array[:1])), array)


@pytest.mark.parametrize(
    ("dtype", "name"),
    [
        (object, "object"),
        ([("a", "f4"), ("b", "i2")], "structured"),
        ("V4", "void"),
        (ml_dtypes.bfloat16, "void"),
        ("c8", "complex"),
        ("U3", "string"),
        ("M8[s]", "datetime"),
        (np.longdouble, "'<f16'"),
    ],
)
def test_other_dtypes_are_refused_by_name(read, dtype, name):
    with pytest.raises(tenon.UnsupportedDTypeError, match=f"a.npy: .*{name}"):
        read(npy_bytes(np.zeros(2, dtype)))


def shaped(shape, descr="|u1"):
    return with_header(f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (shaped("(7,)"), "needs 7 bytes of data, and it holds 6"),
        (shaped(f"({2**50},)"), "truncated"),
        (shaped(f"({2**32}, {2**32})"), "overflows"),
        (shaped(f"({2**61},)", "<f8"), "overflows"),
        (shaped(f"({2**64 + 1},)"), "below 2^63"),
        (shaped("(-1,)"), "not negative"),
        (shaped("(6)"), "a comma"),
        (shaped("(2 3)"), "a comma"),
        (shaped("(2.0, 3)"), "a comma"),
        (shaped("[6]"), "a tuple"),
        (shaped((1,) * 17), "a rank of at most 16, got 17"),
        (shaped((1,) * 65), "a rank above 64"),
        (shaped("(6,)", "|b1"), "bool"),
        (shaped("(6,), 'shape': (3,)"), "duplicate key 'shape'"),
        (shaped("(6,), 'x': 1"), "unknown key 'x'"),
        (shaped("(6,)} {"), "only padding"),
        (with_header("{'descr': '|u1', 'shape': (6,)}"), "lacks the key 'fortran_order'"),
        (with_header("{'fortran_order': 0}"), "True or False"),
        (with_header("{'descr"), "closing quote"),
        (with_header(" " * (2**20 + 1)), "at most 1048576 bytes"),
        (b"\x93NUMPY\4\0" + bytes(8), "got 4.0"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff{}", "truncated"),
        (b"1,2,3\n4,5,6\n", "starts with the magic"),
        (b"PK\3\4\x14\0\0\0\0\0", "a ZIP archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_file_is_refused_with_its_path_and_the_cause(read, contents, cause):
    with pytest.raises(tenon.Error, match=f"a.npy: .*{re.escape(cause)}"):
        read(contents)


def test_a_file_cut_anywhere_is_refused(read):
    whole = npy_bytes(random_array("i2", (2, 3)))
    for size in range(len(whole)):
        with pytest.raises(tenon.FormatError):
            read(whole[:size])


def test_a_view_larger_than_a_chunk_is_saved_in_logical_order(tmp_path, cpu):
    array = random_array("u4", (1, 2_200_000, 2))
    view = tenon.op("permute", tensor(array, cpu), axes=[0, 2, 1])
    tenon.save(tmp_path / "a.npy", view)
    assert np.array_equal(np.load(tmp_path / "a.npy"), array.transpose(0, 2, 1))


@pytest.mark.parametrize("order", ["C", "F"])
def test_an_array_larger_than_a_chunk_is_read(tmp_path, cpu, order):
    array = np.arange(1_100_000 * 2, dtype=">u4").reshape(-1, 2, order=order)
    np.save(tmp_path / "a.npy", array)
    tenon.save(tmp_path / "b.npy", tenon.load(tmp_path / "a.npy", cpu))
    assert np.array_equal(np.load(tmp_path / "b.npy"), array)
