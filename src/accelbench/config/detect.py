"""Finds this machine's accelerators without importing torch."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from ..worker.stack import has_tpu, system_file
from .catalogue import Platform, recognised

GENERIC = {"cuda": "nvidia", "rocm": "amd", "hpu": "gaudi", "mps": "apple"}  # else the back end's


class Found(NamedTuple):
    backend: str
    model: str


def _output(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=20)
    except subprocess.TimeoutExpired:
        return ""
    return "" if done.returncode else done.stdout


def _nvidia() -> str:
    """What torch will call device 0. The worker has CUDA number the cards as nvidia-smi does."""
    card = r"^GPU (\d+): (.+) \(UUID: (.+)\)((?:\n +MIG .*)*)"
    cards = re.findall(card, _output("nvidia-smi", "-L"), re.MULTILINE)
    wanted = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    if not wanted:
        return ""
    for index, name, uuid, slices in cards:
        if wanted == index or uuid.startswith(wanted) or f"UUID: {wanted}" in slices:
            lines = slices.strip().splitlines()
            lines = [line for line in lines if f"UUID: {wanted}" in line] or lines
            return " ".join([name, *lines[0].split()[:2]]) if lines else name
    return ""


def _amd() -> str:
    """Named as the worker names it."""
    agent = re.search(
        r"Name: +(gfx\w+).*?Marketing Name: *([^\n]*)"
        r".*?Chip ID: +\d+\(0x(\w+)\).*?Compute Unit: +(\d+)",
        _output("rocminfo"),
        re.DOTALL,
    )
    return f"{agent[2].strip()} ({agent[1]}, {agent[3]}, {agent[4]} CUs)" if agent else ""


def accelerators() -> list[Found]:
    apple = sys.platform == "darwin" and platform.machine() == "arm64"
    intel = re.search(r"Device Name: ([^|\n]+)", _output("xpu-smi", "discovery"))
    vendors = Path("/sys/class/accel").glob("*/device/vendor")
    habana = any("0x1da3" in system_file(path) for path in vendors)
    models = {
        "cuda": _nvidia(),
        "rocm": _amd(),
        "xpu": intel[1].strip() if intel else "",
        "hpu": "Gaudi" if habana else "",
        "mps": "Apple GPU" if apple else "",
        "tpu": "TPU" if has_tpu() else "",
        # The worker reads the exact model of these two, and refuses another.
        "ipu": "GC200" if "IPU" in _output("gc-info", "-l") else "",
        "rdu": "SN10" if "/TILE_" in _output("sntilestat") else "",
    }
    return [Found(backend, model) for backend, model in models.items() if model]


def platform_names(catalogue: dict[str, Platform]) -> list[str]:
    found = [(recognised(model, catalogue, backend), backend) for backend, model in accelerators()]
    return [name or GENERIC.get(backend, backend) for name, backend in found]
