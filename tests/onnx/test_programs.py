"""When a model runs as a program, and that either way gives the same results."""

import ctypes
from ctypes import byref, c_bool, c_char_p, c_int32, c_int64, c_uint32, c_void_p

import numpy as np
import pytest
from tenon import OutOfRangeError, ShapeError, op

import c_abi
from arrays import open_device, tensor
from onnx_files import parse
from onnx_models import (
    COMPILED,
    EAGER,
    assert_same,
    check_model,
    open_model,
    results_of,
    run_model,
    run_peer,
)
from tests.onnx.small_models import MODELS, normal

DOUBLE = parse("g (float[n] x) => (float[n] y) { y = Add(x, x) }")


def counts(model):
    info = model.info
    return info["programs_compiled"], info["program_runs"], info["eager_runs"]


def run_lengths(model, lengths):
    for length in lengths:
        x = normal(length)
        assert_same(results_of(model, {"x": x}), [2 * x])
    return counts(model)


@pytest.mark.parametrize("name", MODELS)
def test_a_small_model_agrees_with_the_peer(name):
    check_model(*MODELS[name])


@pytest.mark.parametrize("name", MODELS)
def test_only_a_shape_from_computed_values_keeps_a_model_eager(name):
    model = open_model(MODELS[name][0])
    results_of(model, MODELS[name][1])
    assert counts(model) == ((0, 0, 1) if name == "voice" else (1, 1, 0))


def test_the_first_shape_and_one_that_returns_get_programs():
    assert run_lengths(open_model(DOUBLE), [3, 3, 4, 4, 4, 3]) == (2, 5, 1)


def test_programs_are_bounded_and_a_long_cycle_does_not_compile_again():
    assert run_lengths(open_model(DOUBLE, max_programs=2), [1, 2, 3, 4] * 50) == (2, 99, 101)


def test_an_idle_program_gives_way():
    assert run_lengths(open_model(DOUBLE, max_programs=1), [1] + [2] * 200)[0] == 2


def test_programs_can_be_turned_off():
    assert run_lengths(open_model(DOUBLE, max_programs=EAGER), [3, 3]) == (0, 0, 2)


def test_a_growing_cache_compiles_once():
    proto, inputs = MODELS["merged_decoder"]
    model = open_model(proto)
    inputs = inputs | {"cached": np.array([False])}
    for token in range(20):
        results = results_of(model, inputs)
        assert_same(results, run_peer(proto, inputs))
        inputs = {"ids": np.array([[token]]), "past": results[1], "cached": np.array([True])}
    assert counts(model) == (1, 1, 19)


def test_values_that_steer_a_model_are_part_of_its_key():
    model = open_model(
        parse("""g (float[6] x, int64[1] rows) => (float[r, c] y) <int64[1] rest = {-1}> {
            shape = Concat<axis = 0>(rows, rest) y = Reshape(x, shape) }""")
    )
    for rows in (2, 3, 3, 2, 3):
        x = normal(6)
        assert_same(results_of(model, {"x": x, "rows": [rows]}), [x.reshape(rows, -1)])
    assert counts(model) == (2, 4, 1)


@pytest.mark.parametrize("max_programs", [EAGER, COMPILED])
def test_no_output_shares_storage(cpu, max_programs):
    proto = parse("""g (float[2] x) => (a, b, c, d, w) <float[2] w = {5, 6}> {
        a = Identity(x) b = Neg(x) c = Identity(b) d = Transpose(b) }""")
    model, x = open_model(proto, cpu, max_programs), tensor(np.float32([1, 2]), cpu)
    for _ in range(2):
        results = model.run({"x": x}).values()
        for result, values in zip(results, ([1, 2], *[[-1, -2]] * 3, [5, 6]), strict=True):
            assert result.numpy().tolist() == values
            op("assign", result, tensor(np.float32(9), cpu))


@pytest.mark.parametrize("max_programs", [EAGER, COMPILED])
def test_random_ops_draw_anew_and_a_seed_repeats_the_series(max_programs):
    def series(attributes):
        draw = f"RandomNormal<shape = [4000], mean = 3.0, scale = 2.0{attributes}>()"
        model = open_model(parse(f"g () => (a, b) {{ a = {draw} b = {draw} }}"), None, max_programs)
        return np.array([*results_of(model), *results_of(model)])

    draws = series("")
    np.testing.assert_allclose(np.cov(draws), 4 * np.eye(4), atol=0.6)
    np.testing.assert_allclose(draws.mean(1), 3, atol=0.25)
    assert not np.array_equal(draws, series(""))
    assert np.array_equal(series(", seed = 5.0"), series(", seed = 5.0"))


def test_a_default_is_not_folded_into_the_runs_that_replace_it():
    model = open_model(
        parse("g (float[1] x, float[1] w) => (y) <float[1] w = {1}> { v = Neg(w) y = Add(x, v) }")
    )
    for w in (None, 5, 6, None, 7):
        given = {"w": np.float32([w])} if w else {}
        assert_same(results_of(model, {"x": np.float32([0])} | given), [np.float32([-(w or 1)])])
    assert counts(model) == (2, 4, 1)


def test_a_wrong_declared_shape_of_an_output_is_no_fault():
    proto = parse("g (float[n] x) => (float[7, 7] y) { y = Neg(x) }")
    check_model(proto, {"x": np.float32([1, 2])}, [np.float32([-1, -2])])


def test_a_failure_names_its_node_and_the_model_goes_on():
    model = open_model(parse("g (float[3] x, int64[2] i) => (y) { y = Gather(x, i) }"))
    x = np.float32([4, 5, 6])
    with pytest.raises(OutOfRangeError):
        results_of(model, {"x": x, "i": [0, 3]})
    assert results_of(model, {"x": x, "i": [0, -1]})[0].tolist() == [4, 6]
    with pytest.raises(ShapeError, match=r"^Reshape node that gives 'y'"):
        run_model(
            parse("g (float[3] x, int64[1] s) => (y) { y = Reshape(x, s) }"), {"x": x, "s": [2]}
        )


Progress = ctypes.CFUNCTYPE(c_bool, c_void_p, c_int64, c_int64)


class RunOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("max_iterations", c_int64),
        ("progress", Progress),
        ("context", c_void_p),
    )


class NamedTensor(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("tensor", c_void_p))


def run_with_progress(model, x, progress):
    """The status of tn_onnx_run, which Python hides. The model has one input and one output."""
    options = RunOptions(ctypes.sizeof(RunOptions), 0, Progress(lambda _, *n: progress(*n)))
    given, output = NamedTensor(b"x", x.address), c_void_p()
    many = (c_void_p, c_int32)
    run = c_abi.function("tn_onnx_run", c_int32, c_abi.Handle, *many, *many, c_void_p)
    status = run(model, byref(given), 1, byref(output), 1, byref(options))
    c_abi.function("tn_release", None, c_void_p)(output)
    c_abi.function("tn_clear_error", None)()
    return c_abi.status_name(status)


def test_progress_is_reported_and_can_stop_a_run(cpu):
    model = open_model(parse("g (float[1] x) => (y) { a = Neg(x) y = Abs(a) }"), cpu, EAGER)
    seen, x = [], tensor(np.float32([1]), cpu)
    assert run_with_progress(model, x, lambda *counted: not seen.append(counted)) == "TN_OK"
    assert seen == [(0, 2), (1, 2), (2, 2)]
    assert run_with_progress(model, x, lambda done, _: done < 1) == "TN_DECLINED"


def test_the_debug_log_lists_a_program(capfd):
    run_model(*MODELS["text_encoder"], open_device("[tenon]\nlog = debug"))
    listing = capfd.readouterr().err
    for fused in ("layer_norm(", "attention(", "gelu("):
        assert fused in listing


def test_an_exported_phase_of_a_negative_mean_is_plus_pi():
    model = parse("""g (float[1, 40] x) => (float[1, 5] phase)
        <int64 step = {5}, int64 size = {20}, int64 i0 = {0}, int64 i1 = {1}, float zero = {0},
            float pi = {3.14159265}> {
        s = STFT(x, step, , size) first = Gather<axis = 2>(s, i0)
        re = Gather<axis = 2>(first, i0) im = Gather<axis = 2>(first, i1) ratio = Div(im, re)
        a = Atan(ratio) up = Add(a, pi) down = Sub(a, pi) above = Greater(im, zero)
        left = Less(re, zero) turned = Where(above, up, down) phase = Where(left, turned, a) }""")
    check_model(model, {"x": normal(1, 40) / 9 - 1}, [np.full((1, 5), np.pi, np.float32)])
