"""Streams, events and pinned buffers, on the CPU or on what --device names."""

import asyncio
import copy
import gc
import io
import pickle
import threading

import ml_dtypes
import numpy as np
import pytest
import tenon

from arrays import DTYPES


@pytest.fixture(scope="module")
def first(pytestconfig):
    return tenon.get_device(pytestconfig.getoption("device") or "cpu")


def counting(device, count=4):
    return tenon.asarray(np.arange(count, dtype=np.float32), device=device, copy=True)


def test_a_stream_is_a_device_of_its_own(first):
    a = first.new_stream()
    b = a.new_stream()
    assert len({a, b, first, copy.copy(a), copy.deepcopy(a)}) == 3
    assert a.first_stream is b.first_stream is first.first_stream is first
    assert a.name.startswith(f"{first}/")
    assert (a == a.name, a == first.name, repr(a)) == (True, False, f"Device('{a.name}')")
    assert tenon.get_device(a.name) is (counting(a) + 1).device is a
    assert (a.dlpack_device, a.runtime) == (first.dlpack_device, first.runtime)
    assert a.has_streams == (first.backend != "cpu") == (a.native_stream != first.native_stream)
    with pytest.raises(tenon.DeviceMismatchError, match=r"to_device\(\)"):
        counting(a) + counting(first)


def test_a_pickle_names_the_first_stream(first):
    stream = first.new_stream()
    x, device = pickle.loads(pickle.dumps((counting(stream), stream)))
    assert x.device is device is first
    assert x.tolist() == [0, 1, 2, 3]


def test_streams_share_elements_in_the_order_of_the_calls(first):
    stream = first.new_stream()
    x = counting(first) * 2
    there = tenon.asarray(x, device=stream, copy=False)
    copies = [tenon.asarray(x, device=stream, copy=True), tenon.astype(x, x.dtype, device=stream)]
    there += 1
    doubled = x * 2
    there[0] = 9
    assert [each.tolist() for each in copies] == [[0, 2, 4, 6]] * 2
    assert (doubled.tolist(), x.tolist()) == ([2, 6, 10, 14], [9, 3, 5, 7])


def test_a_stream_is_given_back_with_its_last_array(first):
    x = counting(first.new_stream())
    assert x.device.name not in {first.new_stream().name for _ in range(300)}
    gc.collect()
    for _ in range(300):
        cycle = [first.new_stream()]
        cycle.append(cycle)
    held = []
    with pytest.raises(tenon.InvalidArgumentError, match=r"256 .*drop some"):
        held.extend(first.new_stream() for _ in range(300))
    assert len(held) > 250
    assert x.tolist() == [0, 1, 2, 3]


def test_with_sets_the_default_device_of_one_thread_or_task(first):
    usual, a, b = tenon.get_device(), first.new_stream(), first.new_stream()
    seen = []
    with a as entered:
        with b:
            made = [tenon.ones(1), tenon.asarray([1]), tenon.asarray(np.ones(1, np.float32))]
            assert {x.device for x in made} == {b}
            with pytest.raises(RuntimeError, match="entered last"):
                a.__exit__(None, None, None)
        assert entered is a is tenon.get_device() is tenon.PinnedBuffer(1).device
    assert tenon.get_device() is usual

    async def task(device):
        with device:
            await asyncio.sleep(0)
            seen.append(tenon.get_device())

    async def both():
        await asyncio.gather(task(a), task(b))

    asyncio.run(both())
    assert seen == [a, b]


def test_a_compiled_function_follows_its_stream(first):
    stream, weight = first.new_stream(), counting(first)
    ones = tenon.compile(lambda: tenon.ones(2) + 1)
    scale = tenon.compile(lambda x: x * weight.to_device(x.device))
    for step, device in enumerate([first, stream, stream, first, stream]):
        with device:
            assert ones().device is device
            assert scale(tenon.ones(4)).tolist() == [step + i for i in range(4)]
        weight += 1
    gradient = tenon.grad(lambda x: tenon.sum(x.to_device(stream) ** 2))(counting(first))
    assert (gradient.device, gradient.tolist()) == (first, [0, 2, 4, 6])


def test_to_device_takes_a_stream_of_either_device(first):
    other, stream = tenon.Runtime().device("cpu"), first.new_stream()
    x = counting(other).to_device(first, stream=stream)
    assert (x.device, (x + 1).to_device(other, stream=stream).tolist()) == (first, [1, 2, 3, 4])
    assert x.to_device(first, stream=stream) is x.to_device(first, stream=-1) is x
    with pytest.raises(tenon.DeviceMismatchError, match="expected a stream of"):
        x.to_device(first, stream=other)
    for wrong, error in [("cpu", TypeError), (True, TypeError), (-2, ValueError), (7, ValueError)]:
        with pytest.raises(error):
            x.to_device(other, stream=wrong)


def test_events_time_and_order_work(first):
    stream = first.new_stream()
    start = stream.record_event()
    x = counting(stream) + 1
    end = stream.record_event()
    first.wait_event(end)
    later = first.record_event()
    later.sync()
    assert end.query() is True
    assert start.elapsed(later) >= start.elapsed(end) > 0
    assert (end.device, repr(end), x.tolist()) == (stream, f"<Event on {stream}>", [1, 2, 3, 4])
    with pytest.raises(tenon.DeviceMismatchError):
        start.elapsed(tenon.Runtime().device("cpu").record_event())
    for wrong in (lambda: start.elapsed(1), lambda: first.wait_event(None), tenon.Event):
        with pytest.raises(TypeError):
            wrong()
    with pytest.raises(TypeError):
        pickle.dumps(start)


@pytest.mark.parametrize("name", ["f32", "f16", "bf16", "i64", "u8", "bool"])
@pytest.mark.parametrize("shape", [(2, 3), (), (0, 2)])
def test_numpy_fills_and_reads_a_pinned_buffer(first, name, shape):
    if not first.supports(dtype := tenon.DType(name)):
        dtype = tenon.float32
    up, down = (tenon.PinnedBuffer(shape, dtype, first.new_stream()) for _ in range(2))
    assert (up.shape, up.dtype, up.pinned or not up.nbytes) == (
        shape,
        dtype,
        first.has_streams or not up.nbytes,
    )
    values = np.arange(1, 1 + np.prod(shape)).reshape(shape).astype(DTYPES[dtype.short_name])
    assert not np.asarray(up).any()
    np.asarray(up)[...] = values
    x = up.upload()
    np.asarray(up)[...] = 0  # which must wait for the copy
    down.download(x.to_device(first))
    np.testing.assert_array_equal(np.asarray(down), values, strict=True)
    assert (x.device, tenon.asarray(down, device="cpu").tobytes()) == (up.device, values.tobytes())


def test_a_pinned_buffer_is_a_buffer_that_its_views_keep_alive(first):
    buffer = tenon.PinnedBuffer((2, 2), tenon.int16, first)
    assert repr(buffer) == f"PinnedBuffer((2, 2), dtype=int16, device='{first}')"
    assert io.BytesIO(b"\1\0\2\0\3\0\4\0").readinto(buffer) == buffer.nbytes == 8
    view = memoryview(buffer)
    del buffer
    assert (view.tolist(), view.strides, view.readonly) == ([[1, 2], [3, 4]], (4, 2), False)
    small = tenon.PinnedBuffer(2, tenon.bfloat16, first)
    assert np.asarray(small).dtype == ml_dtypes.bfloat16
    with pytest.raises(BufferError, match="no format for bfloat16"):
        memoryview(small)
    assert np.frombuffer(tenon.PinnedBuffer(4, tenon.float4_e2m1fn, first), np.uint8).size == 2


def test_a_copy_takes_a_view_and_refuses_what_does_not_fit(first):
    buffer = tenon.PinnedBuffer(2, device=first)
    np.asarray(buffer)[:] = [7, 8]
    x = counting(first)
    buffer.upload(out=x[::2])
    buffer.download(x[2:])
    assert (x.tolist(), np.asarray(buffer).tolist()) == ([7, 1, 8, 3], [8, 3])
    graph = tenon.Graph(first)
    for error, wrong in [
        (tenon.ShapeError, lambda: buffer.upload(x)),
        (tenon.ShapeError, lambda: buffer.download(x[None, :2])),
        (tenon.DTypeMismatchError, lambda: buffer.download(x[:2] > 0)),
        (tenon.ReadOnlyError, lambda: buffer.upload(tenon.freeze(counting(first, 2)))),
        (tenon.PhantomError, lambda: buffer.download(graph.input(2, tenon.float32))),
        (TypeError, lambda: buffer.download(np.zeros(2))),
        (TypeError, lambda: pickle.dumps(buffer)),
        (TypeError, lambda: tenon.PinnedBuffer(1, "f32", first)),
        (tenon.UnsupportedDTypeError, lambda: tenon.PinnedBuffer(1, tenon.qfloat, first)),
        (tenon.OutOfMemoryError, lambda: tenon.PinnedBuffer(2**50, device=first)),
        (tenon.ShapeError, lambda: tenon.PinnedBuffer((-1, -1), device=first)),
        (tenon.ShapeError, lambda: tenon.PinnedBuffer((2**40, 2**40), device=first)),
    ]:
        with pytest.raises(error):
            wrong()
    assert np.asarray(buffer).tolist() == [8, 3]


def test_a_compiled_function_refuses_what_its_program_would_leave_out(first):
    buffer, event = tenon.PinnedBuffer(4, device=first), first.record_event()
    for body in (
        buffer.upload,
        buffer.download,
        lambda _: first.record_event(),
        lambda _: first.wait_event(event),
        lambda _: event.sync(),
    ):
        with pytest.raises(tenon.InvalidArgumentError, match="could not repeat"):
            tenon.compile(body)(counting(first))


def test_threads_share_a_buffer_and_an_event(first):
    buffer, event, results = tenon.PinnedBuffer(64, device=first), first.record_event(), []
    np.asarray(buffer)[:] = 3

    def work():
        for _ in range(10):
            with first.new_stream() as stream:
                stream.wait_event(event)
                x = buffer.upload(tenon.empty(64))
                buffer.download(x)
                event.sync()
                results.append(float(tenon.sum(x)))

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [192] * 30
