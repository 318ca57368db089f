"""The host and its software, found quickly and without importing torch."""

from __future__ import annotations

import os
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import Container

from .records.privacy import digest

PACKAGES = re.compile(
    r"(torch|numpy|torch_geometric|poptorch|sambaflow|habana_torch_plugin|jax|jaxlib|libtpu"
    r"|onnxruntime)"
    r"-([^-]+).*\.(dist|egg)-info"
)

PCI_DEVICES = Path("/sys/bus/pci/devices")
TPUS = ("0x0027", "0x0056", "0x005e", "0x0062", "0x0063", "0x006f", "0x0076")
CARD_VARIABLES = (
    "CUDA_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
)


def system_file(path: str | Path) -> str:
    """A file of /proc or /sys, or nothing where this system has none."""
    try:
        return Path(path).read_text()
    except OSError:
        return ""


def processor() -> str:
    if sys.platform == "darwin":
        return (
            subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"]).decode().strip()
        )
    info = system_file("/proc/cpuinfo")
    name = re.search(r"^model name\s*: (.+)", info, re.MULTILINE)
    family = re.search(r"^cpu family\s*: (\d+)\nmodel\s*: (\d+)", info, re.MULTILINE)
    text = name.group(1).strip() if name else platform.machine()
    # Virtual machines often hide the model number.
    if family and not re.search(r"\d{3}", text):
        text += " (family {}, model {})".format(*family.groups())
    return text


def node() -> str:
    """A digest of this host. The machine's random id keeps its name from being guessed back."""
    if sys.platform == "darwin":  # whose host name changes with the network
        listing = subprocess.check_output(["ioreg", "-rd1", "-c", "IOPlatformExpertDevice"])
        return digest(re.findall(r'"IOPlatformUUID" = "(.+)"', listing.decode()))
    return digest([system_file("/etc/machine-id"), platform.node()])


def cluster() -> str:
    """A Slurm partition counts as one machine, since a sweep's jobs land on any of its nodes."""
    names = [os.getenv(f"SLURM_{name}") for name in ("CLUSTER_NAME", "JOB_PARTITION")]
    return digest(names) if "SLURM_JOB_ID" in os.environ else ""


def usable_cpus() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def cores() -> int:
    """Physical cores that this process may use; a second hardware thread adds no arithmetic."""
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    count = len({system_file(topology.format(cpu)) or cpu for cpu in usable_cpus()})
    quota = system_file("/sys/fs/cgroup/cpu.max").split()
    if quota and quota[0].isdigit():
        count = min(count, max(1, int(quota[0]) // int(quota[1])))
    return count


def memory() -> int:
    """Bytes of host memory, or the container's or cluster job's share of it."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for path in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        if system_file(path).strip().isdigit():
            limits.append(int(system_file(path)))
    if "SLURM_MEM_PER_NODE" in os.environ and int(os.environ["SLURM_MEM_PER_NODE"]):
        limits.append(int(os.environ["SLURM_MEM_PER_NODE"]) * 2**20)
    return min(limits)


def software(only: Container[str] | None = None) -> dict[str, str]:
    found = {"python": platform.python_version()}
    for folder in filter(os.path.isdir, sys.path):
        for match in filter(None, map(PACKAGES.fullmatch, os.listdir(folder))):
            if only is None or match.group(1) in only:
                found.setdefault(match.group(1), match.group(2))
    return found


def has_tpu() -> bool:
    """By the PCI ids that JAX goes by. Starting JAX would take the TPU from the worker."""
    return any(
        system_file(device / "vendor").strip() == "0x1ae0"
        and system_file(device / "device").strip() in TPUS
        for device in PCI_DEVICES.glob("*")
    )


def driver() -> str:
    paths = ("/sys/module/nvidia/version", "/sys/module/amdgpu/version")
    return "".join(map(system_file, paths)).strip()
