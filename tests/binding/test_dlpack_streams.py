"""DLPack with a library that has streams of its own, on the stand-in that --device names.

The stand-in runs work only when something waits for it, so a missing wait gives wrong values.
"""

import ctypes
import sys
from ctypes import byref, c_int64, c_size_t, c_void_p

import numpy as np
import pytest
import tenon

from command import SANITIZER, succeed
from tree import BUILD_DIR

COUNT = 4
VALUES = [1, 2, 3, 4]

open_capsule = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Described(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("type", ctypes.c_int32),
        ("id", ctypes.c_int32),
        ("rank_dtype_shape_strides", c_int64 * 3),
        ("byte_offset", ctypes.c_uint64),
    )


def described(capsule):
    return Described.from_address(open_capsule(capsule, b"dltensor"))


class Other:
    """The other library, with one stream that is not ordered with the default one."""

    def __init__(self, device):
        self.device, self.is_cuda = device, device.backend == "cuda"
        (path,) = (BUILD_DIR / "sim/driver").glob("libcuda*" if self.is_cuda else "libamdhip*")
        self.driver = ctypes.CDLL(str(path))
        self.sim = ctypes.CDLL(str(BUILD_DIR / "sim/driver/libtenon-sim.so"))
        self.default = 1 if self.is_cuda else 0
        if self.is_cuda:
            card, context = ctypes.c_int(), c_void_p()
            self.call("cuDeviceGet", None, byref(card), 0)
            self.call("cuDevicePrimaryCtxRetain", None, byref(context), card)
            self.call("cuCtxPushCurrent_v2", None, context)
        stream, self.host = c_void_p(), c_void_p()
        self.call("cuStreamCreate", "hipStreamCreateWithFlags", byref(stream), 1)
        self.call("cuMemHostAlloc", "hipHostMalloc", byref(self.host), c_size_t(4 * COUNT), 0)
        self.stream = stream.value
        self.elements = (ctypes.c_float * COUNT).from_address(self.host.value)

    def call(self, on_cuda, on_hip, *arguments):
        assert getattr(self.driver, on_cuda if self.is_cuda else on_hip)(*arguments) == 0

    def queue_copy(self, address, stream, upward):
        ends = (c_void_p(address), self.host)[:: 1 if upward else -1]
        kind = () if self.is_cuda else (1 if upward else 2,)
        name = "cuMemcpyHtoDAsync_v2" if upward else "cuMemcpyDtoHAsync_v2"
        self.call(name, "hipMemcpyAsync", *ends, c_size_t(4 * COUNT), *kind, c_void_p(stream))

    def queue_read(self, capsule, stream):
        self.elements[:] = [0] * COUNT
        self.queue_copy(described(capsule).data, stream, False)

    def finish(self, stream):
        self.call("cuStreamSynchronize", "hipStreamSynchronize", c_void_p(stream))
        return list(self.elements)

    def host_waits(self):
        return self.sim.sim_host_waits()


@pytest.fixture(scope="module")
def other(pytestconfig):
    return Other(tenon.get_device(pytestconfig.getoption("device")))


def queued(device):
    """VALUES, once the device has run what this queues."""
    x = tenon.zeros(COUNT, device=device)
    device.sync()
    x += tenon.arange(1, COUNT + 1, dtype=tenon.float32, device=device)
    return x


def test_an_export_holds_back_the_consumers_stream_and_not_the_host(other):
    for stream in [None, other.default, other.stream, *([2] if other.is_cuda else [])]:
        x = queued(other.device)
        waits = other.host_waits()
        capsule = x.__dlpack__(stream=stream)
        assert other.host_waits() == waits
        other.queue_read(capsule, stream)
        assert other.finish(stream) == VALUES


def test_minus_one_orders_nothing(other):
    x = queued(other.device)
    capsule = x.__dlpack__(stream=-1)
    other.queue_read(capsule, other.stream)
    assert other.finish(other.stream) == [0] * COUNT
    other.device.hold_native(other.stream)
    other.queue_read(capsule, other.stream)
    assert other.finish(other.stream) == VALUES


def test_an_export_is_behind_a_write_on_another_of_tenons_streams(other):
    x = queued(other.device)
    there = x.to_device(other.device.new_stream())
    there *= 2
    capsule = x.__dlpack__(stream=other.stream)
    other.queue_read(capsule, other.stream)
    assert other.finish(other.stream) == [2, 4, 6, 8]


def test_the_standards_reserved_numbers_are_refused(other):
    x = queued(other.device)
    for stream in [-2, 3, 2**64, *([0] if other.is_cuda else [1, 2])]:
        with pytest.raises(ValueError, match=f"got {stream}"):
            x.__dlpack__(stream=stream)
    with pytest.raises(tenon.PluginError, match=f"^{other.device}: .*native stream"):
        x.__dlpack__(stream=2**40)  # the stand-in knows its own handles
    with pytest.raises(ValueError, match="must be None"):
        x.__dlpack__(stream=other.stream, dl_device=(1, 0))
    assert np.from_dlpack(x, device="cpu").tolist() == VALUES


def test_a_view_has_its_offset_in_its_address(other):
    x = queued(other.device)
    capsules = x.__dlpack__(), x[2:].__dlpack__()
    whole, part = map(described, capsules)
    assert (part.data - whole.data, part.byte_offset) == (8, 0)
    assert tenon.from_dlpack(Producer(x[::-1], other.device.dlpack_device)).tolist() == VALUES[::-1]


@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize("named", [False, True])
def test_a_buffer_is_not_reused_under_the_consumers_queued_work(other, named, moved):
    stream = other.stream if named else other.default
    other.device.trim()
    x = queued(other.device)
    x = x.to_device(other.device.new_stream()) if moved else x
    capsule, device = x.__dlpack__(stream=stream), x.device
    other.queue_read(capsule, stream)
    if named:
        device.wait_native(stream)
    address = described(capsule).data
    del x, capsule
    later = [tenon.full(COUNT, 9.0, device=other.device) for _ in range(3)]
    capsules = [each.__dlpack__(stream=-1) for each in later]
    # A buffer that two streams used is set aside until both are done.
    assert (address in [described(each).data for each in capsules]) != moved
    other.device.sync()
    assert other.finish(stream) == VALUES


class Producer:
    """Offers an array as memory of a DLPack device, and notes what it is asked."""

    def __init__(self, x, place, other=None):
        self.x, self.place, self.other, self.asked = x, place, other, []

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, *, stream=None, dl_device=None, max_version=None):
        self.asked.append(dl_device or stream)
        capsule = self.x.__dlpack__(stream=stream, dl_device=dl_device)
        if not dl_device:
            described(capsule).type, described(capsule).id = self.place
        return capsule


def test_an_import_gives_the_producer_its_stream(other):
    stream = other.device.new_stream()
    for device in (other.device, stream):
        producer = Producer(queued(other.device.new_stream()), device.dlpack_device)
        x = tenon.from_dlpack(producer, device=device, copy=False)
        assert (producer.asked, x.device, (x + 0).tolist()) == (
            [device.native_stream],
            device,
            VALUES,
        )
    assert tenon.from_dlpack(producer).device is other.device


def test_managed_memory_is_imported_on_cuda(other):
    producer = Producer(queued(other.device), (13, 0))
    if other.is_cuda:
        x = tenon.from_dlpack(producer)
        assert (x.device, producer.asked) == (other.device, [other.device.native_stream])
        assert (x + 0).tolist() == VALUES


def test_memory_that_no_device_holds_is_asked_for_on_the_host(other):
    producer = Producer(queued(other.device), (8, 0))
    for keywords in ({}, {"device": "cpu", "copy": False}):
        with pytest.raises(BufferError, match="DLPack type 8"):
            tenon.from_dlpack(producer, **keywords)
    assert tenon.from_dlpack(producer, device="cpu").tolist() == VALUES
    assert producer.asked == [(1, 0)]


def test_a_copy_takes_its_place_on_a_native_stream(other):
    x = tenon.zeros(COUNT, device=other.device)
    capsule = x.__dlpack__(stream=other.stream)
    other.elements[:] = VALUES
    other.queue_copy(described(capsule).data, other.stream, True)
    on_host = x.to_device("cpu", stream=other.stream)
    assert on_host.tolist() == VALUES
    capsule = (on_host * 2).to_device(other.device, stream=other.stream).__dlpack__(stream=-1)
    other.queue_read(capsule, other.stream)
    assert other.finish(other.stream) == [2, 4, 6, 8]


LATE_DELETERS = """
import ctypes, os, sys, threading, tenon

def export():
    return (tenon.ones(4, device=tenon.get_device(sys.argv[1]).new_stream()) + 1).__dlpack__()

capsules = [export() for _ in range(3)]
thread = threading.Thread(target=capsules.pop)
thread.start()
thread.join()
kept = tenon.PinnedBuffer(4, device=sys.argv[1]), tenon.get_device(sys.argv[1]).record_event()
kept[0].upload()
if os.fork() == 0:
    del capsules, kept
    os._exit(0)
print(os.wait()[1])

# This one's deleter runs from C's exit, after the plugin has seen the process end.
api, pointer = ctypes.pythonapi, ctypes.c_void_p
api.PyCapsule_GetPointer.restype = pointer
managed = api.PyCapsule_GetPointer(ctypes.py_object(capsules[0]), b"dltensor")
api.PyCapsule_SetName(ctypes.py_object(capsules[0]), None)
ctypes.CDLL(None).__cxa_atexit(pointer.from_address(managed + 56), pointer(managed), None)
tenon.Runtime().device(sys.argv[1])
"""


def test_a_deleter_may_run_on_any_thread_after_fork_and_at_exit(other):
    arguments = ["-W", "ignore", "-c", LATE_DELETERS, other.device.backend]
    assert succeed(sys.executable, *arguments, env=SANITIZER) == "0\n"
