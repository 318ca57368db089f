"""An NVIDIA card on a fake clock, at the level of torch and NVML, so all of our code runs on it.

Results are real, computed on the CPU. It misbehaves as an H100 did: its sensor is slow to answer,
its allocator fragments, its autotuner can pick a worse algorithm, and a power cap lowers its clock.
"""

import contextlib
import threading
import time
import types
import weakref
from collections import Counter

import torch

TOP_MHZ, CAPPED_MHZ = 1980, 1600
IDLE_WATTS, BUSY_WATTS = 100, 600
KERNELS = (torch.matmul, torch.conv2d, torch.relu, torch.Tensor.scatter_add_)
KERNELS += (torch._int_mm, torch._scaled_mm)


class Machine:
    """A host that queues work, and a device that does it later."""

    def __init__(self, kernel=lambda *_: 1e-3, launch=0.0, sync=0.0):
        self.kernel, self.launch, self.sync = kernel, launch, sync
        self.now = self.busy_until = 0.0
        self.calls = 0
        self.known = set(threading.enumerate())
        self.sleepers = {}

    def clock(self):
        return self.now

    def sleep(self, seconds):
        """Time passes in the main thread. Others wake in step with it."""
        thread, until = threading.current_thread(), self.now + seconds
        if thread is not threading.main_thread():
            self.sleepers[thread] = until, (woken := threading.Event())
            assert woken.wait(60)
            return
        while True:
            while set(threading.enumerate()) - self.known - set(self.sleepers):
                time.sleep(0)
            due = min(self.sleepers, key=lambda other: self.sleepers[other][0], default=None)
            if due is None or self.sleepers[due][0] > until:
                self.now = until
                return
            self.now, woken = self.sleepers.pop(due)
            woken.set()

    def queue(self, seconds):
        self.busy_until = max(self.busy_until, self.now) + seconds

    def wait(self):
        self.sleep(max(0, self.busy_until - self.now) + self.sync)

    def call(self, *about):
        self.calls += 1
        self.sleep(self.launch)
        self.queue(self.kernel(self.now, *about))


class Allocator:
    """torch's caching allocator: best fit, splitting, and only whole segments given back.

    Its sizes are a thousandth of the real ones.
    """

    SMALL = 1000  # these have a pool of their own

    def __init__(self, total, settings=""):
        self.total = total
        limit = settings.partition("max_split_size_mb:")[2]
        self.max_split = 1000 * int(limit) if limit else float("inf")
        self.segments = []  # lists of [size, used]

    def _fits(self, block, size):
        if size < self.max_split:
            return size <= block < self.max_split
        return size <= block < size + 20_000

    def take(self, size):
        free = [
            (block[0], index, place)
            for index, segment in enumerate(self.segments)
            for place, block in enumerate(segment)
            if not block[1] and self._fits(block[0], size)
        ]
        if not free:
            if self.reserved() + size > self.total:
                self.empty_cache()
            if self.reserved() + size > self.total:
                raise torch.OutOfMemoryError(
                    f"CUDA out of memory. Tried to allocate {size / 2**20:.2f} MiB. GPU 0 has a "
                    "total capacity of which much is reserved by PyTorch but unallocated."
                )
            self.segments.append([[size, True]])
            return self.segments[-1][0]
        whole, index, place = min(free)
        block = self.segments[index][place]
        block[1] = True
        if size < self.max_split and whole - size > self.SMALL:
            block[0] = size
            self.segments[index].insert(place + 1, [whole - size, False])
        return block

    def give(self, block):
        block[1] = False

    def merge(self):
        for segment in self.segments:
            for place in range(len(segment) - 1, 0, -1):
                if not segment[place][1] and not segment[place - 1][1]:
                    segment[place - 1][0] += segment.pop(place)[0]

    def reserved(self):
        return sum(size for segment in self.segments for size, _ in segment)

    def empty_cache(self):
        self.segments = [part for part in self.segments if any(used for _, used in part)]


class Card(Machine):
    """`kernel(now, function, operand)` gives a call's seconds at the top clock."""

    name, major, memory = "NVIDIA H100 80GB HBM3", 9, 10**9
    cap_after = float("inf")  # seconds of load
    reasons = 0
    reading = 0.0025  # seconds that NVML takes to answer
    autotuned = 1.0  # the time of the algorithm that the search finds, over the plain one's

    def __init__(self, *args, launch=5e-6, sync=2e-5, **facts):
        super().__init__(*args, launch=launch, sync=sync)
        vars(self).update(facts)
        self.load_began = self.worked = 0.0
        self.readings = Counter()
        self.captured = None
        self.restart()

    def restart(self, settings=""):
        """As a new process finds it."""
        self.allocator, self.algorithms = Allocator(self.memory, settings), {}
        self.tracked = set()

    def capped(self, at):
        return at - self.busy_until < 0.1 and at - self.load_began > self.cap_after

    def work(self, seconds):
        start = max(self.now, self.busy_until)
        if start - self.busy_until >= 0.1:
            self.load_began = start
        seconds *= TOP_MHZ / CAPPED_MHZ if self.capped(start) else 1
        self.worked += seconds
        self.queue(seconds)

    def run(self, function, operand):
        seconds = self.kernel(self.now, function, operand)
        if function is torch.conv2d:  # remembered whether it was guessed or searched for
            cudnn = torch.backends.cudnn
            key = operand.shape, operand.stride(), operand.dtype, cudnn.deterministic
            seconds *= self.algorithms.setdefault(key, self.autotuned if cudnn.benchmark else 1)
        if self.captured is not None:
            self.captured.append(seconds)
            return
        self.calls += 1
        self.sleep(self.launch)
        self.work(seconds)

    def track(self, tensor):
        storage = tensor.untyped_storage()
        if storage.nbytes() > Allocator.SMALL and storage.data_ptr() not in self.tracked:
            self.allocator.merge()
            block = self.allocator.take(storage.nbytes())
            self.tracked.add(storage.data_ptr())
            weakref.finalize(storage, self.tracked.discard, storage.data_ptr())
            weakref.finalize(storage, self.allocator.give, block)

    def cuda(self):
        """What stands in for torch.cuda."""
        card = self

        class Event:
            def __init__(self, enable_timing):
                assert enable_timing

            def record(self):
                self.at = max(card.now, card.busy_until)

            def query(self):
                return self.at <= card.now

            def synchronize(self):
                card.wait()

            def elapsed_time(self, end):
                assert end.query()
                return 1e3 * (end.at - self.at)

        class Graph:
            def replay(self):
                card.sleep(2e-6)
                card.work(sum(self.kernels))

        @contextlib.contextmanager
        def capture(graph):
            graph.kernels = card.captured = []
            try:
                yield
            finally:
                card.captured = None

        properties = types.SimpleNamespace(
            name=self.name, total_memory=self.memory, major=self.major, minor=0, uuid="one"
        )
        return {
            "is_available": lambda: True,
            "get_device_properties": lambda index: properties,
            "synchronize": self.wait,
            "empty_cache": lambda: self.allocator.empty_cache(),
            "_sleep": lambda cycles: self.queue(cycles / 1.5e9),
            "Event": Event,
            "CUDAGraph": Graph,
            "graph": capture,
        }

    def nvml(self):
        def slowly(name, read):
            def answer(*args):
                self.readings[name] += 1
                self.sleep(self.reading)
                return read()

            return answer

        counter = [0.0, 0.0]  # moves ten times a second

        def millijoules():
            if self.now - counter[0] >= 0.1:
                worked = self.worked - max(0, self.busy_until - self.now)
                counter[:] = self.now, IDLE_WATTS * self.now + (BUSY_WATTS - IDLE_WATTS) * worked
            return int(1e3 * counter[1]) + 1

        return types.SimpleNamespace(
            NVML_CLOCK_SM=1,
            nvmlInit=lambda: None,
            nvmlDeviceGetHandleByUUID={b"GPU-one": "handle"}.__getitem__,
            nvmlDeviceGetMaxClockInfo=lambda *args: TOP_MHZ,
            nvmlDeviceGetClockInfo=slowly(
                "clock", lambda: CAPPED_MHZ if self.capped(self.now) else TOP_MHZ
            ),
            # The power cap's bit is set long before the clock drops.
            nvmlDeviceGetCurrentClocksThrottleReasons=lambda handle: 0x4 | self.reasons,
            nvmlDeviceGetTotalEnergyConsumption=slowly("energy", millijoules),
        )


class OnCard(torch.overrides.TorchFunctionMode):
    """Keeps "cuda" tensors on the CPU, and charges the card for their memory and for kernels."""

    def __init__(self, card):
        super().__init__()
        self.card = card

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is torch.Tensor.to and args[1:2] == ("cuda",):
            args, kwargs = (args[0], "cpu", *args[2:]), {"copy": True}
        if function is torch.Tensor.matmul and args[0] is args[1]:  # waking the device
            self.card.work(0.05)
            return args[0]
        out = function(*args, **(kwargs or {}))
        if isinstance(out, torch.Tensor) and out.layout == torch.strided:
            self.card.track(out)
        if function in KERNELS:
            self.card.run(function, args[0])
        return out
