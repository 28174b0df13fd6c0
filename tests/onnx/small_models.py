"""Small models with the structure of real ones, as exporters spell them.

A name such as `q_8x16` is a random weight of that shape, and `codes_8x16` one of bytes.
"""

import re

import numpy as np
from onnx import numpy_helper

from onnx_files import parse

RANDOM = np.random.default_rng(0)
WHOLE = {
    "i0": 0,
    "i1": 1,
    "i2": 2,
    "l0": [0],
    "l1": [1],
    "l2": [2],
    "last": [-1],
    "end": [2**63 - 1],
}
REAL = {"half": 0.5, "one": 1, "two": 2, "root2": 2**0.5, "eps": 1e-5, "low": -3e38, "zero": 0}


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def with_weights(text, opset, **constants):
    model = parse(text, f'"": {opset}, "com.microsoft": 1')
    arrays = {name: np.array(value) for name, value in WHOLE.items()}
    arrays |= {name: np.array(value, np.float32) for name, value in REAL.items()}
    arrays |= {name: np.asarray(value) for name, value in constants.items()}
    for name, kind, dims in sorted(set(re.findall(r"\b(([a-z]+)_([\dx]+))\b", text))):
        shape = [int(dim) for dim in dims.split("x")]
        arrays[name] = normal(*shape) / np.float32(np.prod(shape[1:]) ** 0.5 + 1)
        if kind == "codes":
            arrays[name] = RANDOM.integers(-60, 60, shape).astype(np.int8).view(np.uint8) ^ 128
    used = set(re.findall(r"\w+", text))
    model.graph.initializer.extend(
        numpy_helper.from_array(array, name) for name, array in arrays.items() if name in used
    )
    return model


def gelu(x, y):
    return f"""{y}a = Div({x}, root2) {y}b = Erf({y}a) {y}c = Add({y}b, one)
        {y}d = Mul({x}, {y}c) {y} = Mul({y}d, half)"""


def heads(x, y, order="0, 2, 1, 3"):
    """Four heads of four, by a shape that is computed."""
    return f"""{y}s = Shape({x}) {y}b = Gather({y}s, l0) {y}n = Concat<axis = 0>({y}b, last, fours)
        {y}r = Reshape({x}, {y}n) {y} = Transpose<perm = [{order}]>({y}r)"""


def text_encoder():
    text = f"""g (int64[b, n] ids, int64[b, n] mask) => (float[b, n, 16] y) {{
        s = Shape(ids) n = Gather(s, l1) places = Slice(places_1x32x16, l0, n, l1)
        words = Gather(words_50x16, ids) e = Add(words, places)
        m = ReduceMean<axes = [-1]>(e) c = Sub(e, m) p = Pow(c, two) v = ReduceMean<axes = [-1]>(p)
        w = Add(v, eps) r = Sqrt(w) u = Div(c, r) t = Mul(u, gain_16) x = Add(t, shift_16)
        qx = MatMul(x, q_16x16) kx = MatMul(x, k_16x16) vx = MatMul(x, v_16x16)
        {heads("qx", "qh")} {heads("kx", "kh", "0, 2, 3, 1")} {heads("vx", "vh")}
        wide = Unsqueeze<axes = [1, 2]>(mask) kept = Cast<to = 1>(wide) hidden = Sub(one, kept)
        bias = Mul(hidden, low) dots = MatMul(qh, kh) scaled = Div(dots, two)
        scores = Add(scaled, bias) shares = Softmax<axis = 3>(scores) mixed = MatMul(shares, vh)
        back = Transpose<perm = [0, 2, 1, 3]>(mixed) xs = Shape(x) joined = Reshape(back, xs)
        up = MatMul(joined, up_16x32) h = Add(bias_32, up) {gelu("h", "act")}
        down = MatMul(act, down_32x16) y = Add(down, x) }}"""
    inputs = {"ids": RANDOM.integers(0, 50, (2, 7)), "mask": np.tri(2, 7, 5, np.int64)}
    return with_weights(text, 11, fours=[4, 4]), inputs


def quantized_layers():
    """The integer ops, QDQ and MatMulNBits."""
    text = """g (int64[b, n] ids) => (float[b, n, 8] y) {
        rows = Gather(codes_50x16, ids) e = DequantizeLinear(rows, step, middle)
        q, scale, point = DynamicQuantizeLinear(e)
        sums = MatMulInteger(q, codes_16x32, point, middle)
        real = Cast<to = 1>(sums) both = Mul(scale, step) h = Mul(real, both)
        hq = QuantizeLinear(h, step, middle) hd = DequantizeLinear(hq, step, middle)
        w = DequantizeLinear<axis = 1>(codes_32x32, steps, middles) u = MatMul(hd, w)
        y = com.microsoft.MatMulNBits<K = 32, N = 8, bits = 4, block_size = 16>(
            u, codes_8x2x8, scales_16) }"""
    step, middle = np.float32(1 / 64), np.uint8(128)
    each = {"steps": np.full(32, step), "middles": np.full(32, middle)}
    model = with_weights(text, 21, step=step, middle=middle, **each)
    return model, {"ids": RANDOM.integers(0, 50, (2, 5))}


def classifier():
    text = """g (float[b, 3, 20, 20] image) => (float[b, 10] y) {
        c = Conv<strides = [2, 2], pads = [2, 2, 2, 2]>(image, stem_8x3x5x5)
        variance = Exp(spread_8) n = BatchNormalization(c, gain_8, shift_8, mean_8, variance)
        r = Relu(n) x = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(r)
        a = Conv<pads = [1, 1, 1, 1]>(x, a_8x8x3x3, a_8) ar = Relu(a)
        d = Conv<group = 8, auto_pad = "SAME_UPPER">(ar, d_8x1x2x2) s = Add(d, x) sr = HardSwish(s)
        g = GlobalAveragePool(sr) f = Flatten(g) y = Gemm<transB = 1>(f, fc_10x8, fc_10) }"""
    return with_weights(text, 17), {"image": normal(2, 3, 20, 20)}


def sound_encoder():
    text = f"""g (float[b, 6, n] mel) => (float[b, m, 16] y) {{
        a = Conv<pads = [1, 1]>(mel, a_16x6x3, a_16) {gelu("a", "first")}
        b = Conv<pads = [1, 1], strides = [2]>(first, b_16x16x3, b_16) {gelu("b", "second")}
        t = Transpose<perm = [0, 2, 1]>(second) p = Add(t, places_12x16)
        y = LayerNormalization(p, gain_16, shift_16) }}"""
    return with_weights(text, 17), {"mel": normal(1, 6, 24)}


def merged_decoder():
    """One branch starts the cache, and the other lets it grow."""
    text = f"""g (int64[b, n] ids, float[b, 4, p, 4] past, bool[1] cached)
            => (float[b, n, 50] logits, float[b, 4, t, 4] present) {{
        x = Gather(words_50x16, ids) kx = MatMul(x, k_16x16) {heads("kx", "kh")} {heads("x", "qh")}
        present = If<then_branch = t () => (float[b, 4, t, 4] grown) {{
            grown = Concat<axis = 2>(past, kh) }},
            else_branch = e () => (float[b, 4, t, 4] begun) {{ begun = Identity(kh) }}>(cached)
        keys = Transpose<perm = [0, 1, 3, 2]>(present) dots = MatMul(qh, keys)
        size = Shape<start = 2>(dots) all = ConstantOfShape<value = float[1] {{-3e38}}>(size)
        n = Gather(size, i0) total = Gather(size, i1) seen = Sub(total, n) first = Add(seen, i1)
        mask = Trilu(all, first) scores = Add(dots, mask) shares = Softmax(scores)
        mixed = MatMul(shares, present) back = Transpose<perm = [0, 2, 1, 3]>(mixed)
        xs = Shape(x) joined = Reshape(back, xs) words = Transpose(words_50x16)
        logits = MatMul(joined, words) }}"""
    inputs = {"ids": np.array([[3, 9]]), "past": normal(1, 4, 5, 4), "cached": np.array([True])}
    return with_weights(text, 17, fours=[4, 4]), inputs


def voice():
    """Its length follows from durations that it computes."""
    text = """g (int64[1, n] ids, float[2] scales) => (float[1, 1, t] y) {
        e = Gather(sounds_50x8, ids) x = Transpose<perm = [0, 2, 1]>(e)
        padded = Pad(x, around) logs = Conv<dilations = [2]>(padded, d_1x8x3)
        pace = Gather(scales, i1) raw = Exp(logs) paced = Mul(raw, pace) durations = Ceil(paced)
        sum = ReduceSum<keepdims = 0>(durations) frames = Range(zero, sum, one)
        ends = CumSum(durations, i2) starts = Sub(ends, durations) column = Unsqueeze(frames, l1)
        before = Less(column, ends) after = GreaterOrEqual(column, starts) on = And(before, after)
        path = Cast<to = 1>(on) spread = MatMul(path, e) z = Transpose<perm = [0, 2, 1]>(spread)
        noise = RandomNormalLike(z) level = Gather(scales, i0) quiet = Mul(noise, level)
        noisy = Add(z, quiet) loud = Greater(noisy, half) where = NonZero(loud)
        places = Transpose(where) picked = GatherND(noisy, places) soft = Softplus(picked)
        bent = ScatterND(noisy, places, soft) act = LeakyRelu<alpha = 0.1>(bent)
        up = ConvTranspose<strides = [4], pads = [2, 2]>(act, up_8x4x8, up_4)
        out = Conv<pads = [3, 3]>(up, out_1x4x7) y = Tanh(out) }"""
    inputs = {"ids": RANDOM.integers(0, 50, (1, 6)), "scales": np.array([0, 2], np.float32)}
    return with_weights(text, 15, around=[0, 0, 2, 0, 0, 2]), inputs


def styled_voice():
    """A recurrent layer, a loop over a sequence, an instance norm and a spectrum."""
    text = """g (float[n, 1, 4] x, int64[n] counts) => (float[1, f, 5, 2] y) {
        both = LSTM<hidden_size = 3, direction = "bidirectional">(x, w_2x12x4, r_2x12x3, b_2x24)
        rows = Reshape(both, sixes) parts = SplitToSequence(rows) n = SequenceLength(parts)
        none = SequenceEmpty() yes = Cast<to = 9>(i1)
        list = Loop<body = b (int64 i, bool go, seq(float) so) => (bool on, seq(float) more) {
            on = Identity(go) part = SequenceAt(parts, i) count = Gather(counts, i)
            height = Unsqueeze(count, l0) size = Concat<axis = 0>(height, l1)
            many = Expand(part, size) more = SequenceInsert(so, many) }>(n, yes, none)
        long = ConcatFromSequence<axis = 0>(list) t = Transpose(long) c = Unsqueeze(t, l0)
        normed = InstanceNormalization(c, gain_6, shift_6)
        wide = Resize<mode = "linear">(normed, , stretch)
        mirrored = Pad<mode = "reflect">(wide, edge)
        wave = Sin(mirrored) signal = ReduceSum<keepdims = 0>(wave, l1)
        column = Unsqueeze(signal, l2) y = STFT(column, i2, window_8) }"""
    stretch = np.array([1, 1, 3], np.float32)
    model = with_weights(text, 20, sixes=[-1, 6], stretch=stretch, edge=[0, 0, 2, 0, 0, 1])
    return model, {"x": normal(4, 1, 4), "counts": np.array([2, 1, 3, 2])}


KINDS = [text_encoder, quantized_layers, classifier, sound_encoder, merged_decoder, voice]
MODELS = {make.__name__: make() for make in [*KINDS, styled_voice]}
