"""The schemes that have codes, calculated from their definitions in <tenon/scheme.h>."""

from dataclasses import dataclass

import numpy as np
import tenon

from arrays import DTYPES

F32 = np.float32
GROUP = 256
NL4 = F32([-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113])


@dataclass(frozen=True)
class Format:
    scheme: str
    block: int
    bits: int = 0
    scale_dtype: str = "none"

    def apply(self, x):
        return tenon.op("quantize", x, **vars(self))


def draw_format(t, blocks):
    scheme = t.pick("centered", "affine", "nested", "nl4")
    bits = 4 if scheme == "nl4" else t.between(2, 8)
    if scheme == "nested":
        return Format(scheme, t.pick(16, 32), bits, "u8")
    return Format(scheme, t.pick(*blocks), bits, t.pick("f16", "f32"))


def by_block(values, block, length):
    return values[..., np.arange(length) // block] if block else values


def ranges(x, block):
    """The least and the greatest element of each block, where either zero is +0."""
    if block == 0:
        return x.min() + F32(0), x.max() + F32(0)
    starts = np.arange(0, x.shape[-1], block)
    return (each.reduceat(x, starts, axis=-1) + F32(0) for each in (np.minimum, np.maximum))


def best_lines(x, form):
    low, high = ranges(x, form.block)
    if form.scheme in ("affine", "nested"):
        scales, offsets = (high - low) / F32(2**form.bits - 1), low
    else:
        far = np.where(high > -low, high, low)
        scales = far / F32(-127 if form.scheme == "nl4" else -(2 ** (form.bits - 1))) + F32(0)
        offsets = np.zeros_like(scales)
    return np.where(np.isfinite(low) & np.isfinite(high), [scales, offsets], F32(np.nan))


def store_lines(lines, form):
    """The scales as a tensor holds them, and the scale and offset of each block."""
    stored = lines.astype(DTYPES[form.scale_dtype])
    stored = np.where(np.isfinite(stored).all(0), stored, np.nan).astype(stored.dtype)
    if form.scheme != "affine":
        return stored[0], stored.astype(F32)
    pairs = np.moveaxis(stored, 0, -1)
    return pairs.reshape(*pairs.shape[:-2], -1), stored.astype(F32)


def store_records(lines, form):
    room, blocks = GROUP // form.block, lines.shape[-1]
    padded = np.zeros((*lines.shape[:-1], -(-blocks // room) * room), F32)
    padded[..., :blocks] = lines
    grouped = padded.reshape(*lines.shape[:-1], -1, room)
    steps = np.abs(grouped).max(-1, keepdims=True) / F32(127)
    steps = np.where(np.isfinite(steps[:1]), steps, F32(np.nan))
    factors = np.where(steps > 0, np.clip(np.rint(grouped / steps), -127, 127), 0).astype(np.int8)
    records = np.concatenate([part.view(np.uint8) for part in (*steps, *factors)], -1)
    kept = (factors * steps).reshape(padded.shape)[..., :blocks]
    return records.reshape(*lines.shape[1:-1], -1), kept


def pack_planes(codes, bits):
    planes, place = [], 0
    for width in (width for width in (8, 4, 2, 1) if bits & width):
        digits = codes[..., None] >> np.arange(place, place + width) & 1
        planes.append(np.packbits(digits.reshape(*codes.shape[:-1], -1), -1, "little"))
        place += width
    return np.concatenate(planes, -1)


def quantize(x, form):
    """The stored values, the stored scales, and the elements."""
    x, length = x.astype(F32), x.shape[-1]
    store = store_records if form.scheme == "nested" else store_lines
    stored, lines = store(best_lines(x, form), form)
    scales, offsets = (by_block(each, form.block, length) for each in lines)
    ratios = np.where(scales != 0, (x - offsets) / scales, F32(0))
    zero = 2 ** (form.bits - 1) if form.scheme == "centered" else 0
    if form.scheme == "nl4":
        codes = (ratios[..., None] > (NL4[:-1] + NL4[1:]) / 2).sum(-1)
    else:
        codes = np.clip(np.rint(ratios) + zero, 0, 2**form.bits - 1)
    codes = np.where(np.isnan(scales), 0, codes).astype(np.int64)
    elements = (NL4[codes] if form.scheme == "nl4" else (codes - zero).astype(F32)) * scales
    elements = elements + offsets if form.scheme in ("affine", "nested") else elements
    return pack_planes(codes, form.bits), stored, elements
