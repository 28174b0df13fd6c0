"""The execution provider, in the sessions of ONNX Runtime's own package."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

from command import succeed
from tree import BUILD_DIR, SOURCE_DIR

NAME = "TenonExecutionProvider"
LIBRARY = BUILD_DIR / "lib" / "libtenon-onnxruntime.so"
TENON = "a partition"
FOREIGN = "com.microsoft.SampleOp"  # It copies its input, and Tenon lacks it.
FUSES_CAPTURES = int(ort.__version__.split(".")[1]) >= 27


@pytest.fixture(scope="module", autouse=True)
def _registered():
    ort.set_default_logger_severity(4)
    ort.register_execution_provider_library("tenon", str(LIBRARY))
    yield
    ort.unregister_execution_provider_library("tenon")


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def model_of(graph, opset=18, **weights):
    head = f'<ir_version: 10, opset_import: ["" : {opset}, "com.microsoft" : 1]>'
    model = onnx.parser.parse_model(f"{head} main {graph}")
    model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in weights.items())
    return model


def open_session(model, settings=None, **options):
    settings = settings or ort.SessionOptions()
    settings.intra_op_num_threads = 1
    devices = [device for device in ort.get_ep_devices() if device.ep_name == NAME]
    settings.add_provider_for_devices(devices, {"device": "cpu", **options})
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return ort.InferenceSession(source, settings, enable_fallback=False)


def assert_same(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        if isinstance(wanted, list):
            assert_same(result, wanted)
        elif wanted.dtype.kind == "f":
            np.testing.assert_allclose(result, wanted, rtol=1e-4, atol=1e-5, strict=True)
        else:
            np.testing.assert_array_equal(result, wanted, strict=True)


@pytest.fixture
def kernels(tmp_path):
    """Compares each feed's results with ONNX Runtime's own, and lists the kernels that ran."""

    def run(model, *feeds, **options):
        settings = ort.SessionOptions()
        settings.intra_op_num_threads = 1
        alone = ort.InferenceSession(model.SerializeToString(), settings, ["CPUExecutionProvider"])
        settings.enable_profiling = True
        settings.profile_file_prefix = str(tmp_path / "profile")
        session = open_session(model, settings, **options)
        for feed in feeds * 2:
            assert_same(session.run(None, feed), alone.run(None, feed))
        with open(session.end_profiling()) as file:
            ran = {e["name"]: e["args"] for e in json.load(file) if "provider" in e.get("args", {})}
        return [TENON if each["provider"] == NAME else each["op_name"] for each in ran.values()]

    return run


ENCODER = model_of(
    """(int64[B, T] ids, int64[B, T] mask) => (float[B, T, 256] y, int64[2] size) {
        size = Shape(ids)
        heads = Constant<value_ints = [4, 64]>()
        split = Concat<axis = 0>(size, heads)
        x = Gather(table, ids)
        projected = MatMul(x, weight)
        parts = Reshape(projected, split)
        q = Transpose<perm = [0, 2, 1, 3]>(parts)
        k = Transpose<perm = [0, 2, 3, 1]>(parts)
        scores = MatMul(q, k)
        axes = Constant<value_ints = [1, 2]>()
        wide = Unsqueeze(mask, axes)
        kept = Cast<to = 9>(wide)
        low = Constant<value_float = -1e4>()
        masked = Where(kept, scores, low)
        shares = Softmax(masked)
        mixed = MatMul(shares, q)
        turned = Transpose<perm = [0, 2, 1, 3]>(mixed)
        whole = Shape(x)
        merged = Reshape(turned, whole)
        y = LayerNormalization(merged, gain)
    }""",
    table=floats(100, 256),
    weight=floats(256, 256) / 64,
    gain=floats(256),
)


def tokens(batch, length):
    ids = np.random.default_rng(length).integers(0, 100, (batch, length))
    return {"ids": ids, "mask": (ids % 5 != 0).astype(np.int64)}


def test_an_encoder_with_its_shape_ops_is_one_partition(kernels):
    assert kernels(ENCODER, tokens(1, 7), tokens(3, 4)) == [TENON]


def test_a_residual_network_is_one_partition(kernels):
    model = model_of(
        """(float[N, 16, 8, 8] x) => (float[N, 10] y) {
            a = Conv<pads = [1, 1, 1, 1]>(x, filters)
            b = BatchNormalization(a, gain, shift, shift, variance)
            c = Add(b, x)
            d = Relu(c)
            e = MaxPool<kernel_shape = [2, 2], auto_pad = "SAME_UPPER">(d)
            f = GlobalAveragePool(e)
            g = Flatten(f)
            y = Gemm<transB = 1, alpha = 0.5>(g, head)
        }""",
        filters=floats(16, 16, 3, 3) / 12,
        gain=floats(16),
        shift=floats(16, seed=1),
        variance=np.ones(16, np.float32),
        head=floats(10, 16),
    )
    assert kernels(model, {"x": floats(2, 16, 8, 8)}) == [TENON]


def test_a_node_that_tenon_lacks_stays_and_the_log_says_why(kernels, capfd):
    model = model_of(f"""(float[N] x) => (float[N] y) {{
        a = Sin(x) b = {FOREIGN}(a) c = Cos(a) y = Add(b, c) }}""")
    assert kernels(model, {"x": floats(5)}, log="info") == [TENON, "SampleOp", TENON]
    log = capfd.readouterr().err
    assert re.search(f"leaves SampleOp .*unsupported: op {FOREIGN}", log)
    assert "takes 3 of 4 nodes in 2 partitions on cpu:0" in log


@pytest.mark.parametrize("seed", range(8))
def test_a_tangled_graph_has_the_fewest_partitions_that_make_no_cycle(kernels, seed):
    random = np.random.default_rng(seed)
    lines, needed, foreign = ["v0 = Sin(x)"], [1], [False]
    for i in range(1, 24):
        foreign.append(random.random() < 0.3)
        reads = random.integers(max(0, i - 5), i, 1 if foreign[i] else 2)
        op = FOREIGN if foreign[i] else "Mean"
        lines.append(f"v{i} = {op}({', '.join(f'v{each}' for each in reads)})")
        needed.append(max(needed[each] + (foreign[each] and not foreign[i]) for each in reads))
    outputs = ", ".join(f"float[3] v{i}" for i in range(24))
    model = model_of(f"(float[3] x) => ({outputs}) {{ {' '.join(lines)} }}")
    ran = kernels(model, {"x": floats(3)})
    assert (ran.count(TENON), set(ran)) == (max(needed), {TENON, "SampleOp"})


def test_values_that_cannot_cross_keep_both_of_their_ends_with_onnx_runtime(kernels):
    model = model_of("""(float[4] x) => (seq(float[1]) parts, string[4] text, float[4] y) {
        a = Sin(x)
        parts = SplitToSequence(a)
        whole = Cast<to = 7>(a)
        text = Cast<to = 8>(whole)
        inner = SplitToSequence(x)
        y = ConcatFromSequence<axis = 0>(inner) }""")
    assert sorted(kernels(model, {"x": floats(4) * 9})) == ["Cast", "SplitToSequence", TENON]


def test_every_kind_of_input_and_output_crosses(kernels):
    model = model_of(
        """(float[N] x, bool flag, float16[2] half, uint8[2] bytes, float[2] given)
            => (float[N] y, float[N] same, bool other, float16[2] twice, uint8[2] sum, float[2] z) {
            y = Neg(x) same = Identity(x) other = Not(flag) twice = Add(half, half)
            sum = Add(bytes, bytes) z = Abs(given) }""",
        given=floats(2),
    )
    feed = {"flag": np.array(True), "half": np.float16([1, 2]), "bytes": np.uint8([3, 4])}
    feeds = {"x": floats(0), **feed}, {"x": floats(6)[::2], "given": floats(2, seed=1), **feed}
    assert kernels(model, *feeds) == [TENON]


def test_a_weight_that_both_sides_read_outlives_the_loading(kernels):
    model = model_of(
        """(float[200, 200] x) => (float[200, 200] y) {
            a = MatMul(x, w) b = com.microsoft.CDist<metric = "euclidean">(a, w) y = Add(b, w) }""",
        w=floats(200, 200),
    )
    assert kernels(model, {"x": floats(200, 200) / 8}) == [TENON, "CDist", TENON]


def test_weights_in_another_file_are_read(tmp_path):
    model = onnx.load_from_string(ENCODER.SerializeToString())
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="weights")
    feed = tokens(2, 3)
    expected = ort.InferenceSession(ENCODER.SerializeToString()).run(None, feed)
    assert_same(open_session(tmp_path / "model.onnx").run(None, feed), expected)


def test_a_buffer_that_the_caller_rewrites_is_read_anew():
    session = open_session(
        model_of("(float[8, 256] x, float[256, 256] w) => (float[8, 256] y) { y = MatMul(x, w) }")
    )
    x, w = floats(8, 256) / 16, floats(256, 256)
    for _ in range(4):
        w *= -0.5
        assert_same(session.run(None, {"x": x, "w": w}), [x @ w])


def looping(inner):
    return model_of(
        f"""(float[3] x, int64 count, bool flag) => (float[3] y) {{
            step = Sin(x)
            total = Loop(count, "", x) <body = again (int64 i, bool go, float[3] before)
                => (bool on, float[3] after) {{
                on = Identity(go) scaled = Mul(before, w) moved = {inner}(scaled)
                after = Add(moved, step) }}>
            y = If(flag) <then_branch = yes () => (float[3] a) {{ a = Cos(total) }},
                          else_branch = no () => (float[3] b) {{ b = Mul(total, w) }}>
        }}""",
        w=floats(3),
    )


TRIPS = [{"x": floats(3), "count": np.array(n), "flag": np.array(n > 2)} for n in (0, 2, 3)]


def test_control_flow_joins_the_partition_with_all_that_it_captures(kernels):
    ran = kernels(looping("Tanh"), *TRIPS)
    assert ran == [TENON] if FUSES_CAPTURES else {TENON, "Loop", "If"} <= set(ran)


def test_a_loop_with_a_foreign_node_stays_and_tenon_takes_the_rest_of_its_body(kernels):
    ran = set(kernels(looping(FOREIGN), *TRIPS))
    assert ran == {TENON, "Loop", "SampleOp"} if FUSES_CAPTURES else {TENON, "Loop"} <= ran


def test_a_body_that_captures_nothing_may_have_a_foreign_node(kernels):
    model = model_of(f"""(float[3] x, int64 count) => (float[3] y) {{
        total = Loop(count, "", x) <body = again (int64 i, bool go, float[3] before)
            => (bool on, float[3] after) {{
            on = Identity(go) moved = {FOREIGN}(before) after = Cos(moved) }}>
        y = Sin(total) }}""")
    assert {TENON, "Loop", "SampleOp"} <= set(
        kernels(model, {"x": floats(3), "count": np.array(2)})
    )


def test_a_body_that_onnx_runtime_expands_late_is_left_whole(kernels):
    model = model_of(f"""(seq(float[3]) x, bool flag) => (seq(float[3]) y) {{
        y = SequenceMap(x) <body = each (float[3] item) => (float[3] result) {{
            moved = Sin(item)
            result = If(flag) <else_branch = no () => (float[3] a) {{ a = Cos(moved) }},
                               then_branch = yes () => (float[3] b) {{ b = {FOREIGN}(moved) }}> }}>
        }}""")
    assert "Loop" in kernels(model, {"x": [floats(3), floats(3, seed=1)], "flag": np.array(False)})


def test_threads_share_a_session():
    session, feeds = open_session(ENCODER), [tokens(1, 2 + i % 3) for i in range(12)]
    alone = ort.InferenceSession(ENCODER.SerializeToString())
    with ThreadPoolExecutor(4) as pool:
        for feed, results in zip(
            feeds, pool.map(lambda f: session.run(None, f), feeds), strict=True
        ):
            assert_same(results, alone.run(None, feed))


def test_a_failed_run_names_the_node_and_the_session_goes_on():
    session, feed = open_session(ENCODER), tokens(1, 3)
    before = session.run(None, feed)
    with pytest.raises(InvalidArgument, match=r"Tenon: .*100"):
        session.run(None, {**feed, "ids": np.array([[1, 100, 2]])})
    assert_same(session.run(None, feed), before)


def test_the_config_chooses_a_device_with_memory_of_its_own(kernels, capfd):
    config = str(BUILD_DIR / "tests" / "npu.ini")
    assert kernels(
        ENCODER, tokens(2, 5), config=config, device="npu-wide", precision="strict", log="info"
    ) == [TENON]
    assert "in 1 partition on npu-wide:0" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"device": "nowhere"}, "nowhere"),
        ({"precison": "reduced"}, "precison"),
        ({"backend.cpu.threads": "many"}, "threads"),
        ({"config": "absent.ini"}, "absent.ini"),
    ],
)
def test_a_bad_option_fails_the_session(options, words):
    with pytest.raises(Exception, match=f"(?s)Tenon: .*{words}"):
        open_session(ENCODER, **options)


def test_it_exports_two_functions_and_links_nothing_of_onnx_runtime():
    exports = succeed("nm", "--dynamic", "--defined-only", "--just-symbols", LIBRARY).split()
    assert exports == ["CreateEpFactories", "ReleaseEpFactory"]
    assert not re.search("NEEDED.*onnx", succeed("readelf", "--dynamic", LIBRARY))


def test_the_example_in_the_manual_runs(tmp_path, monkeypatch):
    page = (SOURCE_DIR / "docs" / "onnxruntime.md").read_text()
    code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1].replace("PREFIX", str(BUILD_DIR))
    monkeypatch.chdir(tmp_path)
    onnx.save(ENCODER, "model.onnx")
    ort.unregister_execution_provider_library("tenon")
    names = {"inputs": tokens(1, 3)}
    exec(code, names)
    assert names["session"].get_providers()[0] == NAME
    assert names["outputs"][0].shape == (1, 3, 256)
