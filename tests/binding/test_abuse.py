"""No call crashes the interpreter. Each script has a process of its own, which must end well."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import tenon

from command import SANITIZER


def run(script, folder, *arguments):
    environment = os.environ | SANITIZER | {"PYTHONPATH": str(Path(tenon.__file__).parents[1])}
    command = [sys.executable, "-X", "faulthandler", "-W", "ignore", "-c", script, *arguments]
    done = subprocess.run(
        command, env=environment, cwd=folder, capture_output=True, text=True, timeout=200
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


WRONG_ARGUMENTS = """
import inspect, random, sys, types
import tenon
from tenon import _core

class Hostile:
    def __index__(self): raise KeyError
    def __len__(self): return 3
    def __getitem__(self, index): return [self, self, self][index]
    def __fspath__(self): return 1
    def __dlpack__(self, **_): return self
    def __dlpack_device__(self): return (1, 0)

loop = []
loop.append(loop)
x = tenon.asarray([[1.0, 2.0], [3.0, 4.0]])
arrays = [x, x[0], x[0, 0], x[:0], x > 2, tenon.asarray([1, 0]), tenon.asarray(b"ab"),
          tenon.astype(x, tenon.float4_e2m1fn), tenon.quantize(tenon.ones((2, 32)), "q8"),
          tenon.empty((0, 2**62)), tenon.reshape(x, [1] * 15 + [4])]
tenon.compile(lambda x: arrays.append(x + 1))(x)
tenon.grad(lambda x: arrays.append(x * 2) or tenon.sum(x))(x)
others = [None, True, 0, 1, -1, 2, 2**62, -2**63, 2**64, 0.5, float("nan"), 1j, "", "a\\0b",
          "\\udcff", "sum", b"ab", (), (0,), (1, 0), (-1, -1), (2**62, 2**62), (1,) * 17, [x, x],
          [[1], 2], loop, {}, {"a": x}, {1: 2}, ..., slice(None, None, 0), tenon.float32,
          tenon.bool, tenon.qfloat, x.device, x.device.runtime, Hostile(), object(), int]
parallel = [x.device.new_stream(), x.device.record_event(), tenon.PinnedBuffer((2, 2)),
            tenon.Communicator()]
others += parallel
targets = [getattr(module, name) for module in (tenon, _core) for name in dir(module)]
targets += [getattr(module, name) for module in targets if isinstance(module, types.ModuleType)
            for name in getattr(module, "__all__", ())]
owners = [x, arrays[8], x.device, x.device.runtime, x.dtype, *parallel]
targets += [getattr(each, name) for each in owners
            for name in dir(each) if name not in ("__init_subclass__", "__class__")]
targets = [each for each in targets if callable(each) and each is not _core.from_address]
choose = random.Random(int(sys.argv[1]))
succeeded = 0
for target in dict.fromkeys(targets):
    try:
        names = list(inspect.signature(target).parameters)
    except ValueError:
        names = []
    for _ in range(40):
        def pick():
            return choose.choice(arrays if choose.random() < 0.5 else others)
        arguments = [pick() for _ in range(choose.randint(0, min(len(names), 3) or 2))]
        keywords = {name: pick() for name in names[len(arguments):] if choose.random() < 0.3}
        try:
            target(*arguments, **keywords)
            succeeded += 1
        except SystemError:
            raise
        except Exception:
            pass
print(succeeded)
"""


def test_wrong_arguments_raise(tmp_path, pytestconfig):
    for seed in range(pytestconfig.getoption("rounds")):
        seed += pytestconfig.getoption("seed")
        assert int(run(WRONG_ARGUMENTS, tmp_path, str(seed))) > 500


HUGE = [
    lambda: tenon.asarray([[[[0] * 10**5] * 10**5] * 10**5] * 10**5),
    lambda: tenon.asarray(range(10**15)),
    lambda: tenon.op("zeros", shape=[2**40, 2**40]),
    lambda: tenon.op("zeros", shape=[2**70]),
    lambda: tenon.op("zeros", shape=range(10**15)),
    lambda: tenon.op("broadcast_to", tenon.asarray(1.0), shape=[2**62]).tobytes(),
    lambda: tenon.op("broadcast_to", tenon.asarray(1.0), shape=[2**50]) + 1,
    lambda: tenon.op("empty", shape=[2**50, 0]).tolist(),
    lambda: tenon.asarray(1)[(None,) * 17],
]


@pytest.mark.parametrize("make", HUGE, ids=range(len(HUGE)))
def test_what_is_huge_is_refused(make):
    with pytest.raises((MemoryError, ValueError)):
        make()


OUTLIVING = """
import atexit, gc, sys, threading
import tenon

device = tenon.Runtime().device("cpu")
x = tenon.asarray([1.0, 2.0], device=device)
borrowed = tenon.asarray(bytearray(b"ab"))
view, capsule = tenon._core.from_capsule(x.__dlpack__(), device), x.__dlpack__()
big = tenon.op("ones", shape=[300, 300])
tenon.set_default_runtime(tenon.Runtime())
del device, tenon
for name in [name for name in sys.modules if name.startswith("tenon")]:
    sys.modules.pop(name).__dict__.clear()
gc.collect()
print(x + x, x[[1]].tolist(), view[1])

import tenon
print(tenon.add(x, 1), isinstance(x, tenon.Array))

class Late:
    def __del__(self, x=x, print=print):
        print(x * x)

late = Late()
late.cycle = late
atexit.register(lambda: print(borrowed + 1))

def work():
    while True:
        big @ big

threading.Thread(target=work, daemon=True).start()
"""


def test_arrays_outlive_their_runtime_and_the_module(tmp_path):
    lines = run(OUTLIVING, tmp_path).splitlines()
    assert lines[:3] == ["[2. 4.] [2.0] 2.0", "[2. 3.] True", "[98 99]"]


# Each array keeps the one before it alive. The stack is small, so that a short chain would fill it.
ROUND_TRIPS = """
import threading
import numpy, tenon

def work():
    memory = bytearray(4)
    x = tenon.asarray(memory)
    for _ in range(10_000):
        x = tenon.asarray(numpy.from_dlpack(x))
    del x
    memory.clear()  # which fails while the first array still has it
    print("freed")

threading.stack_size(1 << 19)
threading.Thread(target=work).start()
"""


def test_a_long_chain_of_shared_arrays_is_freed(tmp_path):
    assert run(ROUND_TRIPS, tmp_path) == "freed\n"


THREADS_AND_FORK = """
import os, sys, threading
import tenon

sys.setswitchinterval(1e-5)
results, stop = [], threading.Event()

def work(seed):
    ones = tenon.op("ones", shape=[200, 200])
    while not stop.is_set() or len(results) < 40:
        shared = tenon.asarray(bytearray([seed] * 5000))
        results.append((ones @ ones)[seed, 0].item() + shared[[0]].item() - seed)
        tenon.Runtime().device("cpu")

threads = [threading.Thread(target=work, args=[seed]) for seed in range(4)]
for thread in threads:
    thread.start()
x = tenon.op("ones", shape=[300, 300])
x @ x
for _ in range(int(sys.argv[1])):
    child = os.fork()
    if child == 0:
        os._exit((x @ x)[0, 0].item() != 300)
    assert os.waitpid(child, 0)[1] == 0
stop.set()
for thread in threads:
    thread.join()
print(set(results))
"""


def test_threads_and_forks_get_right_results(tmp_path):
    # ASan's own allocator has no fork handler, so a child of a busy process can hang in it.
    assert run(THREADS_AND_FORK, tmp_path, "0" if SANITIZER else "10") == "{200.0}\n"


# The timer's thread can send its signal only while the main one has given up the GIL.
INTERRUPTED = """
import os, signal, sys, threading
import tenon

x = tenon.op("ones", shape=[400, 400])
sys.setswitchinterval(1000)
signal.signal(signal.SIGINT, signal.default_int_handler)
for work in (lambda: x @ x, lambda: tenon.exp(x), lambda: tenon.op("sort", x), x.tobytes):
    go = threading.Lock()
    go.acquire()
    sender = threading.Thread(target=lambda: (go.acquire(), os.kill(os.getpid(), signal.SIGINT)))
    sender.start()
    try:
        go.release()
        for _ in range(100_000):
            work()
    except KeyboardInterrupt:
        print((x @ x)[0, 0])
    sender.join()
"""


def test_long_work_releases_the_gil_and_ctrl_c_ends_it(tmp_path):
    assert run(INTERRUPTED, tmp_path).split() == ["400.0"] * 4


def test_a_first_result_imports_nothing_slow(tmp_path):
    script = """
import sys
before = set(sys.modules)
import tenon
print(tenon.asarray([1.0]) + 1, *set(sys.modules) - before)
"""
    result, *imported = run(script, tmp_path).split()
    assert result == "[2.]"
    assert not set(imported) & {"typing", "re", "collections", "numpy", "importlib.metadata"}


SHARED_BY_THREADS = """
import os, sys, threading
import tenon

sys.setswitchinterval(1e-5)
stream = tenon.Runtime().device("cpu").new_stream()
shared = {"world": tenon.Communicator(stream), "buffer": tenon.PinnedBuffer(5000, device=stream)}
x, results, rounds = tenon.ones(5000, device=stream), set(), threading.Semaphore(0)
compiled = tenon.compile(lambda world, x: world.all_reduce(x))

def work():
    while True:
        try:
            shared["buffer"].download(compiled(shared["world"], shared["world"].all_gather(x)))
            with stream.new_stream():
                results.add(float(shared["buffer"].upload(tenon.empty(5000))[0]))
            rounds.release()
        except ValueError as error:
            assert "closed" in str(error) or "thread" in str(error), error

for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
for at in range(30):
    rounds.acquire()
    shared["world"].close()
    shared["world"] = tenon.Communicator(stream)
    if at % 10 == 0 and sys.argv[1] == "fork":
        if os.fork() == 0:
            try:
                shared["buffer"].sync()
            except tenon.InvalidArgumentError:
                pass
            shared.clear()
            os._exit(0)
        assert os.wait()[1] == 0
print(results)
"""


def test_threads_share_what_another_closes_and_outlive_the_program(tmp_path):
    assert run(SHARED_BY_THREADS, tmp_path, "" if SANITIZER else "fork") == "{1.0}\n"
