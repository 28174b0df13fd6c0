"""If, Loop, Scan and a model's own functions."""

import numpy as np
import pytest
import tenon

from onnx_files import parse
from onnx_models import COMPILED, EAGER, check_model, open_model, results_of, run_model
from tests.onnx.small_models import normal

# It doubles x until its sum passes the limit, and gives each x on the way.
DOUBLING = parse("""g (int64 most, bool go, float[2] x, float limit)
        => (float[2] y, float[n, 2] all) {
    y, all = Loop<body = b (int64 i, bool was, float[2] old)
            => (bool on, float[2] new, float[2] seen) {
        new = Add(old, old) sum = ReduceSum<keepdims = 0>(new) on = Less(sum, limit)
        seen = Identity(old) }>(most, go, x) }""")


def doubling(most, go=True, limit=100):
    values = np.array(most), np.array(go), np.float32([1, 2]), np.array(limit, np.float32)
    return dict(zip(("most", "go", "x", "limit"), values, strict=True))


@pytest.mark.parametrize("inputs", [doubling(3), doubling(50), doubling(0), doubling(5, go=False)])
def test_a_loop_ends_by_its_count_or_its_condition(inputs):
    check_model(DOUBLING, inputs)


@pytest.mark.parametrize("max_programs", [EAGER, COMPILED])
def test_the_caller_can_bound_loops(max_programs):
    counting = parse("""g (int64 most, float x) => (y) {
        y = Loop<body = b (i, go, old) => (go, new) { new = Add(old, x) }>(most, , x) }""")
    model, one = open_model(counting, None, max_programs), np.float32(1)
    assert results_of(model, {"most": 5, "x": one}, max_iterations=5) == [6]
    for most in (5, 2**62):
        with pytest.raises(tenon.Error, match="past the bound of 4 iterations"):
            results_of(model, {"most": most, "x": one}, max_iterations=4)


def test_a_run_past_its_bound_does_not_keep_later_runs_eager():
    model = open_model(
        parse("""g (float x) => (y) <int64 most = {5}> {
            y = Loop<body = b (i, go, old) => (go, new) { new = Add(old, x) }>(most, , x) }""")
    )
    with pytest.raises(tenon.Error, match=r"Loop node .* past the bound"):
        results_of(model, {"x": np.float32(1)}, max_iterations=2)
    assert results_of(model, {"x": np.float32(1)}) == [6]
    assert model.info["program_runs"] == 1


@pytest.mark.parametrize("shape", ["", "[1]"])
@pytest.mark.parametrize("condition", ['""', "go"])
def test_a_body_gets_its_counter_and_condition_in_the_shape_that_it_declares(shape, condition):
    model = parse(f"""g (float[3, 2] x, bool{shape} go) => (rows, flags) <int64 most = {{3}}> {{
        rows, flags = Loop<body = b (int64{shape} i, bool{shape} was)
                => (bool{shape} on, row, flag) {{
            on = Identity(was) row = Gather(x, i) flag = Not(was) }}>(most, {condition}) }}""")
    check_model(model, {"x": normal(3, 2), "go": np.array([True] if shape else True)})


@pytest.mark.parametrize(
    "node",
    [
        "zero = Loop<body = b (i, go) => (go, each) { each = Identity(z) }>(once)",
        "zero = Scan<num_scan_inputs = 1, body = b (item) => (item) {}>(z)",
        "zero = Scan<num_scan_inputs = 1, body = b (state, item) => (state) {}>(z, x)",
    ],
)
def test_narrow_ints_keep_their_range_through_a_body(node):
    model = parse(f"""g (float[1] x) => (y) <int4[1] z = {{0}}, float one = {{1}},
            int64 once = {{1}}, int64[1] flat = {{1}}> {{
        {node} point = Reshape(zero, flat)
        codes = QuantizeLinear(x, one, point) y = DequantizeLinear(codes, one, point) }}""")
    check_model(model, {"x": np.float32([100])}, [np.float32([7])])


def test_each_turn_of_a_loop_draws_anew():
    proto = parse("""g (float[3] x) => (y) <int64 most = {4}> {
        y = Loop<body = b (i, go) => (go, draw) { draw = RandomNormalLike(x) }>(most) }""")
    for max_programs in (EAGER, COMPILED):
        model = open_model(proto, None, max_programs)
        draws = np.reshape([results_of(model, {"x": normal(3)}) for _ in range(3)], (12, 3))
        assert len(np.unique(draws, axis=0)) == 12


def test_a_loop_that_is_too_long_to_unroll_runs_eagerly():
    model = open_model(
        parse("""g (int64 x) => (y) <int64 most = {11000}> {
            y = Loop<body = b (i, go, old) => (go, new) { new = Add(old, i) }>(most, , x) }""")
    )
    assert results_of(model, {"x": 1}) == [1 + sum(range(11000))]
    assert model.info["programs_compiled"] == 0


@pytest.mark.parametrize("outer", [True, False])
@pytest.mark.parametrize("sign", [1, -1])
def test_branches_nest_and_read_outer_values(outer, sign):
    model = parse("""g (bool outer, float[3] x) => (float[3] y) <float zero = {0}> {
        e = Exp(x)
        y = If<else_branch = f () => (float[3] same) { same = Identity(x) },
            then_branch = t () => (float[3] z) {
                s = ReduceSum<keepdims = 0>(x) inner = Greater(s, zero)
                z = If<then_branch = tt () => (float[3] a) { a = Add(e, s) },
                    else_branch = tf () => (float[3] b) { b = Mul(e, x) }>(inner) }>(outer) }""")
    check_model(model, {"outer": np.array(outer), "x": sign * np.float32([1, 2, 3])})


def test_a_branch_that_is_not_taken_may_be_faulty():
    model = parse("""g (bool c) => (y) <float[2] w = {1, 2}, int64[1] three = {3}> {
        y = If<then_branch = t () => (a) { a = Reshape(w, three) },
            else_branch = e () => (b) { b = Neg(w) }>(c) }""")
    check_model(model, {"c": False}, [np.float32([-1, -2])])
    with pytest.raises(tenon.Error, match="Reshape node that gives 'a'"):
        run_model(model, {"c": True})


def test_a_scan_takes_axes_and_directions():
    model = parse("""g (float[2] first, float[2, 5] a, float[5, 2] b)
            => (float[2] y, float[2, 5] all) {
        y, all = Scan<num_scan_inputs = 2, scan_input_axes = [-1, 0],
            scan_input_directions = [0, 1], scan_output_axes = [1], scan_output_directions = [1],
            body = b (float[2] old, float[2] p, float[2] q) => (float[2] new, float[2] seen) {
                product = Mul(old, p) new = Add(product, q) seen = Neg(new) }>(first, a, b) }""")
    check_model(model, {"first": normal(2), "a": normal(2, 5), "b": normal(5, 2)})


def test_an_old_scan_has_one_batch_size():
    model = parse(
        """g (float[a, 2] first, float[b, 4, 2] x) => (y, all) {
            y, all = Scan<num_scan_inputs = 1, body = b (float[2] old, float[2] p)
                => (float[2] new, float[2] seen) {
                    new = Add(old, p) seen = Neg(new) }>(, first, x) }""",
        '"": 8',
    )
    check_model(model, {"first": normal(3, 2), "x": normal(3, 4, 2)})
    with pytest.raises(tenon.Error, match="input 2: expected one batch size"):
        run_model(model, {"first": normal(2, 2), "x": normal(3, 4, 2)})


def test_a_body_of_the_wrong_size_is_named():
    model = parse("g (float x) => (y) { y = Loop<body = b (i, go) => (go) {}>(, , x) }")
    with pytest.raises(tenon.Error, match="expected a body with 3 inputs"):
        run_model(model, {"x": np.float32(1)})


def test_functions_nest_and_take_attributes_and_defaults():
    head = '<domain: "own", opset_import: ["": 21, "own": 1]>'
    model = parse(
        f"""g (float[4] x) => (float[4] y, float[4] z) {{
            y = own.Twice<slope = 0.5>(x) z = own.Leak(x) }}
        {head} Leak<slope: float = 0.25>(a) => (b) {{ b = LeakyRelu<alpha: float = @slope>(a) }}
        {head} Twice<slope>(a) => (c) {{
            b = own.Leak<slope: float = @slope>(a) c = own.Leak<slope: float = @slope>(b) }}""",
        '"": 21, "own": 1',
    )
    x = np.float32([-8, -4, 0, 4])
    check_model(model, {"x": x}, [np.float32([-2, -1, 0, 4])] * 2)
