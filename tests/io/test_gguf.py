"""GGUF files that the gguf package writes, against what that package reads from them."""

import ctypes
from contextlib import contextmanager
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_uint32, c_void_p
from pathlib import Path

import gguf
import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type
from gguf import GGUFValueType as Value
from numpy.testing import assert_array_equal
from tenon import Error, ReadOnlyError, UnsupportedDTypeError, load, op, quantized_parts, save

from arrays import DTYPES, open_device, tensor
from c_abi import Handle, adopt, check, function, made, options
from command import is_printable, tenon, tenon_json
from files import take

# The scheme, bits and block that each type becomes, and where the f16 fields of a block are.
BLOCK_TYPES = {
    "Q4_0": ("centered", 4, 32, [0]),
    "Q4_1": ("affine", 4, 32, [0, 2]),
    "Q5_0": ("centered", 5, 32, [0]),
    "Q5_1": ("affine", 5, 32, [0, 2]),
    "Q8_0": ("centered", 8, 32, [0]),
    "Q2_K": ("nested", 2, 16, [80, 82]),
    "Q3_K": ("nested", 3, 16, [108]),
    "Q4_K": ("nested", 4, 32, [0, 2]),
    "Q5_K": ("nested", 5, 32, [0, 2]),
    "Q6_K": ("nested", 6, 16, [208]),
    "IQ4_NL": ("nl4", 4, 32, [0]),
    "MXFP4": ("mxfp4", 4, 32, []),
}


def random_blocks(kind, shape):
    """Random bytes in which each scale is finite. Some scales are subnormal, and the first is 0."""
    elements, size = gguf.GGML_QUANT_SIZES[Type[kind]]
    rng = np.random.default_rng([Type[kind], *shape])
    blocks = rng.integers(0, 256, (np.prod(shape) // elements, size), np.uint8)
    for at in BLOCK_TYPES[kind][3] if kind in BLOCK_TYPES else []:
        blocks[(blocks[:, at + 1] & 0x7C) == 0x7C, at + 1] ^= 0x40
        blocks[:1, at : at + 2] = 0
    if kind == "MXFP4":
        blocks[:, 0] %= 253
    return blocks.reshape(*shape[:-1], shape[-1] // elements * size)


def write(path, tensors, describe=lambda writer: None, **options):
    """A tensor is an array, or the name of a type and its bytes."""
    writer = gguf.GGUFWriter(path, "test", **options)
    describe(writer)
    for name, each in tensors.items():
        kind, data = each if isinstance(each, tuple) else (None, each)
        writer.add_tensor(name, data, raw_dtype=kind and Type[kind])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def assert_same_elements(weight, kind, blocks):
    ours = op("dequantize", weight).numpy()
    theirs = gguf.quants.dequantize(blocks, Type[kind])
    if kind in ("Q3_K", "Q6_K"):
        # The package multiplies by a centered code, so its zeros can be negative. A product plus
        # an offset that cancels it is always +0.
        ours, theirs = ours + np.float32(0), theirs + np.float32(0)
    assert_array_equal(ours.view(np.uint32), theirs.view(np.uint32), strict=True)


def stored_bytes(weight):
    return sum(part.nbytes for part in quantized_parts(weight))


@pytest.mark.parametrize("kind", BLOCK_TYPES)
def test_a_block_type_has_the_elements_that_the_package_gives(tmp_path, cpu, kind):
    """The last two are converted in several pieces: of whole rows, and of parts of a row."""
    unit = gguf.GGML_QUANT_SIZES[Type[kind]][0]
    shapes = [(unit,), (2, 5, 3 * unit), (230, 2048 + unit), (2, 2**19 + unit)]
    blocks = {str(shape): random_blocks(kind, shape) for shape in shapes}
    path = write(tmp_path / "a", {name: (kind, data) for name, data in blocks.items()})
    for name, weight in take(path, blocks, cpu).items():
        assert_same_elements(weight, kind, blocks[name])
        assert stored_bytes(weight) <= 1.35 * blocks[name].nbytes
    for listed, shape in zip(tenon_json("inspect", path)["tensors"], shapes, strict=True):
        assert (listed["scheme"], listed["bits"], listed["block"]) == BLOCK_TYPES[kind][:3]
        assert (listed["stored_dtype"], listed["axis"]) == (kind, len(shape) - 1)
        assert (tuple(listed["shape"]), listed["bytes"]) == (shape, blocks[str(shape)].nbytes)


def test_block_types_pass_through_safetensors_unchanged(tmp_path, cpu):
    blocks = {kind: random_blocks(kind, (3, 512)) for kind in BLOCK_TYPES}
    path = write(tmp_path / "a", {kind: (kind, data) for kind, data in blocks.items()})
    save(tmp_path / "b", take(path, blocks, cpu))
    for kind, weight in take(tmp_path / "b", blocks, cpu).items():
        assert_same_elements(weight, kind, blocks[kind])


@pytest.mark.parametrize("kind", ["Q5_1", "MXFP4"])
def test_a_block_type_loads_on_a_twin_and_in_isolation(tmp_path, cpu, kind):
    blocks = random_blocks(kind, (3, 64))
    path = write(tmp_path / "a", {"w": (kind, blocks)})
    assert_same_elements(load(path, open_device("[tenon]\nisolate = cpu")), kind, blocks)
    twin = function("tn_device_autodiff", c_void_p, Handle)(cpu)
    where = options(cpu)
    where.device = twin
    loaded = adopt(function("tn_load", c_void_p, c_char_p, c_void_p)(bytes(path), byref(where)))
    assert function("tn_tensor_device", c_void_p, Handle)(loaded) == twin
    assert_same_elements(loaded, kind, blocks)


def mapped_kilobytes(path):
    """How much of this process's mappings of the file is resident; None if it has none."""
    total, is_ours = None, False
    for line in Path("/proc/self/smaps").read_text().splitlines():
        if not line.split()[0].endswith(":"):
            is_ours = line.endswith(str(path))
        elif is_ours and line.startswith("Rss:"):
            total = (total or 0) + int(line.split()[1])
    return total


def test_converted_data_does_not_stay_resident_beside_its_copy(tmp_path, cpu):
    """Reading a small plain tensor must not bring in the blocks around it either."""
    tensors = {}
    for layer in range(8):
        tensors[f"norm{layer}"] = np.ones(256, np.float32)
        tensors[f"w{layer}"] = ("Q4_K", random_blocks("Q4_K", (512, 2048)))
    path = write(tmp_path / "a", tensors)
    taken = take(path, tensors, cpu)
    assert all(taken[f"norm{layer}"].numpy().sum() == 256 for layer in range(8))
    assert not mapped_kilobytes(path)
    with pytest.raises(ReadOnlyError):
        op("assign", taken["norm0"], taken["norm1"])


@pytest.mark.parametrize("alignment", [None, 8, 4096])
def test_plain_types_are_used_in_place(tmp_path, cpu, alignment):
    numbers = np.random.default_rng(1).normal(0, 40, (2, 3, 5))
    arrays = {
        t: numbers.astype(DTYPES[t]) for t in ["f64", "f32", "f16", "i8", "i16", "i32", "i64"]
    }
    halves = numbers.astype(DTYPES["bf16"])
    path = write(
        tmp_path / "a",
        arrays | {"bf16": ("BF16", halves.view(np.uint8))},
        lambda writer: alignment and writer.add_custom_alignment(alignment),
    )
    arrays["bf16"] = halves
    taken = take(path, arrays, cpu)
    for name, each in taken.items():
        assert_array_equal(each.numpy(), arrays[name], strict=True)
    assert mapped_kilobytes(path) > 0
    with pytest.raises(ReadOnlyError):
        op("assign", taken["f32"], tensor(arrays["f32"], cpu))


def test_each_other_type_is_listed_and_refused_by_name(tmp_path, cpu):
    plain = {"F16", "BF16", "F32", "F64", "I8", "I16", "I32", "I64"}
    kinds = [kind.name for kind in Type if kind.name not in BLOCK_TYPES.keys() | plain]
    blocks = {kind: (kind, random_blocks(kind, (2, 256))) for kind in kinds}
    path = write(tmp_path / "a", blocks | {"ok": np.float32([1, 2])})
    for kind, listed in zip(kinds, tenon_json("inspect", path)["tensors"], strict=False):
        assert (listed["dtype"], listed["shape"], listed["supported"]) == (kind, [2, 256], False)
        assert listed["bytes"] == (0 if kind == "Q8_1" else blocks[kind][1].nbytes)
        with pytest.raises(UnsupportedDTypeError, match=f"/a: .* no dtype '{kind}'"):
            take(path, [kind], cpu)
    assert take(path, ["ok"], cpu)["ok"].numpy().tolist() == [1, 2]


@contextmanager
def opened(path):
    """The tn_file itself, since the package gives an array of metadata as a list."""
    file = made(function("tn_file_open", c_void_p, c_char_p)(bytes(path)))
    try:
        yield file
    finally:
        function("tn_file_close", None, c_void_p)(file)


class MetadataArray(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("dtype", c_int32),
        ("count", c_int64),
        ("numbers", c_void_p),
        ("strings", POINTER(c_void_p)),
        ("lengths", POINTER(c_int64)),
    )


def read_array(file, key):
    array = MetadataArray(ctypes.sizeof(MetadataArray))
    call = function("tn_file_metadata_array", c_int32, c_void_p, c_char_p, c_void_p)
    check(call(file, key.encode(), byref(array)))
    if array.count < 0:
        return None
    if not array.dtype:
        return [ctypes.string_at(array.strings[i], array.lengths[i]) for i in range(array.count)]
    name = function("tn_dtype_name", c_char_p, c_int32)(array.dtype).decode()
    dtype = np.dtype(DTYPES[name])
    assert array.numbers % dtype.itemsize == 0
    return np.frombuffer(ctypes.string_at(array.numbers, array.count * dtype.itemsize), dtype)


def read_text(file, key):
    return function("tn_file_metadata", c_char_p, c_void_p, c_char_p)(file, key.encode()).decode()


INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def test_scalars_are_text(tmp_path):
    values = {
        f"{dtype} {value}": (value, Value[dtype.upper()], str(value))
        for dtype in INTEGERS
        for value in (np.iinfo(dtype).min, 7, np.iinfo(dtype).max)
    } | {
        "yes": (True, Value.BOOL, "true"),
        "no": (False, Value.BOOL, "false"),
        "epsilon": (1e-5, Value.FLOAT32, "1e-05"),
        "base": (100000.0, Value.FLOAT32, "100000"),
        "tenth": (0.1, Value.FLOAT64, "0.1"),
        "low": (-np.inf, Value.FLOAT32, "-inf"),
        "\u00e9": ("a\n\u4e2d" * 30000, Value.STRING, "a\n\u4e2d" * 30000),
    }

    def describe(writer):
        for key, (value, kind, _) in values.items():
            writer.add_key_value(key, value, kind)

    with opened(write(tmp_path / "a", {}, describe)) as file:
        for key, (_, _, text) in values.items():
            assert read_text(file, key) == text
            assert read_array(file, key) is None
        assert read_array(file, "absent") is None


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_come_back_exactly(tmp_path, dtype):
    numbers = np.frombuffer(np.random.default_rng(2).bytes(2400), dtype)
    numbers = [
        *numbers[np.isfinite(numbers)],
        np.finfo(dtype).max,
        np.finfo(dtype).smallest_subnormal,
    ]

    def describe(writer):
        for index, number in enumerate(numbers):
            writer.add_key_value(str(index), float(number), Value[dtype.upper()])

    with opened(write(tmp_path / "a", {}, describe)) as file:
        back = [float(read_text(file, str(index))) for index in range(len(numbers))]
    assert_array_equal(np.array(back).astype(dtype), numbers)


def test_arrays_keep_their_types(tmp_path):
    arrays = {
        dtype: np.array([np.iinfo(dtype).min, 1, np.iinfo(dtype).max], dtype) for dtype in INTEGERS
    }
    arrays |= {dtype: np.array([0.1, 0, -3], dtype) for dtype in ("float32", "float64", "bool")}
    words = [b"", b"a\0b", b"\xff", *(b"word %d" % i for i in range(20000))]

    def describe(writer):
        writer.add_key_value("words", words, Value.ARRAY, Value.STRING)
        writer.add_array("nested", [[1, 2], [3]])
        for dtype, array in arrays.items():
            writer.add_key_value(dtype, array.tolist(), Value.ARRAY, Value[dtype.upper()])

    path = write(tmp_path / "a", {}, describe)
    with opened(path) as file:
        for dtype, array in arrays.items():
            assert_array_equal(read_array(file, dtype), array, strict=True)
        assert read_array(file, "words") == words
        assert read_text(file, "words") == "[20003 x string]"
        with pytest.raises(Error, match=r"/a: metadata key 'nested': .* got one of arrays"):
            read_array(file, "nested")
    listed = tenon_json("inspect", path)["metadata"]
    assert listed["int8"] == "[3 x i8] -128, 1, 127"
    assert listed["nested"] == "[2 x array]"
    assert listed["words"].endswith('"a\\u0000b", "\ufffd", "word 0", "word 1", "word 2", ...')


def test_inspect_shows_the_types_and_escapes_the_text(tmp_path):
    path = write(
        tmp_path / "a",
        {"w": ("Q4_K", random_blocks("Q4_K", (2, 256)))},
        lambda writer: writer.add_array("k\x1b", ["\u202e\x9b"]),
    )
    text = tenon("inspect", path).stdout
    assert text.startswith("gguf, 1 tensor, 288 B\n")
    assert "w     Q4_K   [2, 256]  288 B  nested, 4 bits, block 32, axis 1" in text
    assert "general.architecture = test" in text
    assert is_printable(text)


@pytest.fixture
def parts(tmp_path):
    tensors = {f"t{i}": np.float32([i]) for i in range(4)}
    tensors["q"] = ("Q8_0", random_blocks("Q8_0", (2, 32)))
    write(tmp_path / "m.gguf", tensors, split_max_tensors=2)
    return [tmp_path / f"m-0000{i}-of-00003.gguf" for i in (1, 2, 3)]


def test_a_split_file_opens_by_its_first_part(cpu, parts):
    taken = take(parts[0], ["t0", "t3", "q"], cpu)
    assert [taken[name].numpy()[0] for name in ("t0", "t3")] == [0, 3]
    assert_same_elements(taken["q"], "Q8_0", random_blocks("Q8_0", (2, 32)))
    listing = tenon_json("inspect", parts[0])
    assert [each["name"] for each in listing["tensors"]] == ["t0", "t1", "t2", "t3", "q"]
    assert listing["metadata"]["general.architecture"] == "test"
    assert [each["name"] for each in tenon_json("inspect", parts[1])["tensors"]] == ["t2", "t3"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda p: p[2].unlink(), "part 'm-00003-of-00003.gguf': cannot open the file"),
        (lambda p: p[1].write_bytes(p[1].read_bytes()[:-40]), "part 'm-00002.*truncated"),
        (lambda p: p[1].write_bytes(p[2].read_bytes()), "expected part 2 of 3, got part 3 of 3"),
        (lambda p: p[1].write_bytes(p[1].read_bytes().replace(b"t2", b"t1")), "duplicate .* 't1'"),
    ],
)
def test_a_bad_part_is_named(cpu, parts, spoil, cause):
    spoil(parts)
    with pytest.raises(Error, match=f"m-00001-of-00003.gguf: .*{cause}"):
        take(parts[0], [], cpu)


def test_a_first_part_needs_its_name(tmp_path, cpu, parts):
    with pytest.raises(Error, match=r"first of 3 parts.* ends in -00001-of-00003\.gguf"):
        take(parts[0].rename(tmp_path / "m.gguf"), [], cpu)
