"""GGUF files made byte by byte, so that any field can be wrong."""

import struct

U8, I8, U16, I16, U32, I32, F32, BOOL, STRING, ARRAY, U64, I64, F64 = range(13)


def string(text):
    data = text if isinstance(text, bytes) else text.encode()
    return struct.pack("<Q", len(data)) + data


def pair(key, kind, value):
    return string(key) + struct.pack("<I", kind) + value


def array(kind, count, items=b""):
    return struct.pack("<IQ", kind, count) + items


def description(name, shape, kind=0, offset=0):
    """The shape is row-major."""
    fields = struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape[::-1], kind, offset)
    return string(name) + fields


def gguf_bytes(pairs=(), tensors=(), data=b"", version=3, counts=None, alignment=32):
    head = b"GGUF" + struct.pack("<IQQ", version, *(counts or (len(tensors), len(pairs))))
    head += b"".join(pairs) + b"".join(tensors)
    return head + bytes(-len(head) % alignment if data else 0) + data
