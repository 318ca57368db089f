"""What is particular to the GPUs of NVIDIA, AMD and Intel."""

from __future__ import annotations

import ctypes
import functools
import uuid
from pathlib import Path
from typing import Any

import torch

from ... import stack
from ...ops.arrays import product
from ...records.job import Job
from ...records.outcomes import Fatal, Unsupported
from ...records.precision import Precision
from ...timing.sensors import Amdgpu, Nvml, Sensor
from ..routes import Call, Route, Routes
from .arrays import Tensors
from .event_device import EventDevice
from .routes.base import Graphable

PCI_DEVICES = Path("/sys/bus/pci/devices")
GRAPH_BYTES = 2**24  # a larger case has nothing to gain from a cheaper launch


class Xpu(EventDevice):
    place = "xpu"

    def software(self) -> dict[str, str]:
        return {**super().software(), "driver": self.properties.driver_version}


class Cuda(EventDevice):
    place = "cuda"
    separates_variants = True
    can_hold = True
    on_rocm = False

    def __init__(self, job: Job, options: dict[str, str]) -> None:
        super().__init__(job, options)
        if bool(torch.version.hip) != self.on_rocm:
            raise Fatal(f"the device here, {self.model()}, is of another vendor than the one named")
        self.cycles_per_second = 0.0

    def software(self) -> dict[str, str]:
        toolkit = {"rocm": torch.version.hip} if self.on_rocm else {"cuda": torch.version.cuda}
        library = {"miopen" if self.on_rocm else "cudnn": torch.backends.cudnn.version()}
        found = {**super().software(), **toolkit, **library, "driver": stack.driver()}
        return {name: str(version) for name, version in found.items() if version}

    def enter(self, precision: str) -> None:
        # torch 2.9 brought new switches, and refuses a mix of old and new.
        if hasattr(torch.backends.cudnn, "conv"):
            mode = "tf32" if precision == "tf32" else "ieee"
            torch.backends.cuda.matmul.fp32_precision = mode
            torch.backends.cudnn.conv.fp32_precision = mode
        else:
            torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
            torch.backends.cudnn.allow_tf32 = precision == "tf32"
        super().enter(precision)

    def hold(self, seconds: float) -> None:
        if not self.cycles_per_second:
            self.api._sleep(1)  # loads the kernel
            spin = self.host_block(lambda: self.api._sleep(10**6), 1)
            self.cycles_per_second = 10**6 / spin
        self.api._sleep(int(seconds * self.cycles_per_second))

    def routes(self, loaded: Routes, variant: str) -> list[Route]:
        if loaded.op.precision.name == "tf32" and (self.on_rocm or self.properties.major < 8):
            raise Unsupported(f"{self.model()} has no TF32")  # torch would run FP32 instead
        if loaded.op.precision.widened:
            self._require_eight_bit(loaded.op)
        routes = super().routes(loaded, variant)
        if variant == "tuned" and isinstance(loaded, Graphable) and loaded.op.bytes <= GRAPH_BYTES:
            plain = routes[0]
            routes.append(Route(f"{plain.name} in a CUDA graph", lambda: self._graph(plain)))
        return routes

    def has_fp8(self) -> bool:
        return (self.properties.major, self.properties.minor) >= (8, 9)

    def _require_eight_bit(self, op: Any) -> None:
        """The libraries' rules, which torch's CPU kernels do not share."""
        name, multiple = op.precision.name.upper(), 16 if op.precision.name == "fp8" else 8
        if name == "FP8" and not self.has_fp8():
            raise Unsupported(f"{self.model()} has no FP8")
        if op.k % multiple or op.n % multiple:
            raise Unsupported(f"{name} on a GPU needs k and n to be multiples of {multiple}")
        if name == "INT8" and product(op.out_shape[:-1]) <= 16:
            raise Unsupported("INT8 on a GPU needs more than 16 rows")

    def _graph(self, route: Route) -> Call:
        call, graph = route.build(), self.api.CUDAGraph()
        with self.api.graph(graph):
            out = call()

        def replay() -> Any:
            graph.replay()
            return out

        return replay

    def card(self) -> str:
        if hasattr(self.properties, "uuid"):
            return super().card()
        return str(_driver_uuid())

    def open_sensor(self) -> Sensor:
        return Nvml(f"GPU-{self.card()}")


class Rocm(Cuda):
    on_rocm = True

    def _architecture(self) -> str:
        return getattr(self.properties, "gcnArchName", "").split(":")[0]

    def has_fp8(self) -> bool:
        return self._architecture().startswith(("gfx94", "gfx95", "gfx120"))

    def arrays(self, precision: Precision) -> Tensors:
        if precision.name == "fp8" and self._architecture().startswith("gfx94"):
            precision = precision._replace(storage="float8_e4m3fnuz")  # the MI300's own
        return super().arrays(precision)

    def model(self) -> str:
        """Some drivers give every card one name, and an MI250 shares its own with the MI250X."""
        chip = stack.system_file(_amd_card() / "device").strip()[2:]
        facts = self._architecture(), chip, f"{self.properties.multi_processor_count} CUs"
        return f"{self.properties.name} ({', '.join(filter(None, facts))})"

    def card(self) -> str:
        return _amd_card().name

    def open_sensor(self) -> Sensor:
        return Amdgpu(_amd_card())


@functools.lru_cache(maxsize=None)
def _amd_card() -> Path:
    """The first visible card's folder, from the HIP that torch has loaded. Older torch hides it."""
    address = ctypes.create_string_buffer(32)
    if ctypes.CDLL(torch._C.__file__).hipDeviceGetPCIBusId(address, len(address), 0):
        raise Fatal("HIP gives no PCI address for the card")
    return PCI_DEVICES / address.value.decode().lower()


def _driver_uuid() -> uuid.UUID:
    """The first visible card's UUID, for a torch too old to report it."""
    driver, device, raw = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), (ctypes.c_ubyte * 16)()
    if driver.cuDeviceGet(ctypes.byref(device), 0) or driver.cuDeviceGetUuid(raw, device):
        raise OSError("the CUDA driver gave no UUID")
    return uuid.UUID(bytes=bytes(raw))
