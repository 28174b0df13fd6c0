"""The Fourier transforms, the windows and the mel filters."""

import numpy as np
import pytest
import tenon

from onnx_models import Constant, check_node, floats, node_model, run_model


def as_complex(x):
    return np.float64(x[..., 0]) + (1j * np.float64(x[..., 1]) if x.shape[-1] == 2 else 0)


def as_pairs(z):
    return np.float32(np.stack([z.real, z.imag], -1))


@pytest.mark.parametrize("inverse", [0, 1])
@pytest.mark.parametrize("parts", [1, 2])
@pytest.mark.parametrize("length", [1, 2, 67, 400, 521, 2 * 521, 8192])
def test_each_method_of_the_transform(length, parts, inverse):
    x = floats(2, length, parts)
    expected = (np.fft.ifft if inverse else np.fft.fft)(as_complex(x))
    check_node("DFT", x, inverse=inverse, expected=[as_pairs(expected)])


@pytest.mark.parametrize("length", [3, 8, 11])
@pytest.mark.parametrize("axis", [0, 1, -2])
def test_axes_lengths_and_halves(axis, length):
    x, given = floats(5, 6, 7, 2), (np.int64(length), np.int64(axis))
    z, place = as_complex(x), axis % 4
    check_node("DFT", x, *given, expected=[as_pairs(np.fft.fft(z, length, place))])
    half = as_pairs(np.fft.rfft(z.real, length, place))
    check_node("DFT", x[..., :1], *given, onesided=1, expected=[half])
    real = np.float32(np.fft.irfft(z, length, place))[..., None]
    check_node("DFT", x, *given, onesided=1, inverse=1, expected=[real])


@pytest.mark.parametrize("attributes", [{}, {"axis": 2}, {"axis": 2, "onesided": 1}])
def test_the_axis_as_an_attribute(attributes):
    check_node("DFT", floats(2, 4, 8, 1), opset=17, **attributes)


@pytest.mark.parametrize(("parts", "onesided"), [(1, 1), (1, 0), (2, 0)])
@pytest.mark.parametrize(("length", "step"), [(20, 5), (16, 23), (400, 160)])
def test_short_time_transforms(length, step, parts, onesided):
    x, window = floats(2, 1000, parts), np.float32(np.hanning(length))
    frames = np.lib.stride_tricks.sliding_window_view(as_complex(x), length, 1)[:, ::step]
    transform = np.fft.rfft if onesided else np.fft.fft
    for operands, expected in [((window,), frames * window), ((None, np.int64(length)), frames)]:
        expected = [as_pairs(transform(expected))]
        check_node("STFT", x, np.int64(step), *operands, onesided=onesided, expected=expected)


@pytest.mark.parametrize("shape", [(2, 100), (2, 100, 1)])
def test_a_short_time_transform_agrees_with_the_peer(shape):
    window = Constant(np.float32(np.hanning(16)))
    check_node("STFT", floats(*shape), Constant(np.int64(4)), window, Constant(np.int64(16)))


@pytest.mark.parametrize("attributes", [{}, {"periodic": 0}, {"output_datatype": 11}])
@pytest.mark.parametrize("op", ["HannWindow", "HammingWindow", "BlackmanWindow"])
def test_windows(op, attributes):
    check_node(op, np.int32(101), **attributes)


def mel_operands(bins=20, length=400, rate=16000, low=30, high=7600):
    return np.int64(bins), np.int64(length), np.int64(rate), np.float32(low), np.float32(high)


@pytest.mark.parametrize("changes", [{}, {"bins": 80, "low": 0, "high": 8000}, {"length": 33}])
def test_mel_filters(changes):
    check_node("MelWeightMatrix", *mel_operands(**changes))


@pytest.mark.parametrize(
    ("op", "operands", "cause"),
    [
        ("DFT", [floats(2, 4, 3)], "a last axis of size 1 or 2"),
        ("DFT", [floats(2, 4, 1), np.int64(0)], "dft_length is 0"),
        ("DFT", [floats(2, 4, 1), np.int64(2**40)], "dft_length is 1099511627776"),
        ("DFT", [floats(2, 4, 1), None, np.int64(-1)], "holds the parts of a number"),
        ("STFT", [floats(1, 9, 1), np.int64(0), floats(4)], "frame_step is 0"),
        ("STFT", [floats(1, 9, 1), np.int64(1), floats(10)], "but the signal only 9"),
        ("STFT", [floats(1, 9, 1), np.int64(1), floats(4), np.int64(5)], "window has shape"),
        ("HannWindow", [np.int64(-1)], "size is -1"),
        ("MelWeightMatrix", mel_operands(high=20000), "half of the sample rate"),
        ("MelWeightMatrix", mel_operands(low=np.nan), "must rise"),
        ("MelWeightMatrix", mel_operands(rate=0), "sample_rate is 0"),
    ],
)
def test_misfits(op, operands, cause):
    with pytest.raises(tenon.Error, match=cause):
        run_model(*node_model(op, *operands))
