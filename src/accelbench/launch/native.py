"""The worker in an interpreter of the host: ours, one that the config names, or one from envs/."""

import functools
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import TextIO

from ..host import paths
from ..host.errors import Fatal, unknown
from ..host.programs import run_logged
from ..host.terminal import console
from ..worker.records.privacy import digest
from ..worker.stack import has_tpu
from .base import Launcher

TORCH_BUILDS = {"cuda": "cu126", "rocm": "rocm7.2", "xpu": "xpu"}
# For each kind of hardware: the extra that pip installs, and the module that it adds.
JAX_BUILDS = {"tpu": ("[tpu]", "libtpu"), "cuda": ("[cuda12]", "jax_cuda12_plugin")}


@functools.cache
def _gaudi_python() -> str:
    """The first Python with Gaudi's plug-in: ours, the one its installer makes, or the PATH's."""
    folders = [os.path.expanduser("~/habanalabs-venv/bin"), *os.get_exec_path()]
    others = (shutil.which("python3", path=folder) for folder in folders)
    for python in filter(None, [sys.executable, *others]):
        test = [python, "-c", "import habana_frameworks"]
        if not subprocess.run(test, capture_output=True).returncode:
            return python
    return sys.executable


class Native(Launcher):
    def _specification(self) -> Path:
        known = {path.stem: path for path in (paths.WORKFLOW / "envs").glob("*.yaml")}
        name = self.platform.environment or ""
        if name not in known and not Path(name).is_file():
            raise Fatal(unknown("environment", name, known))
        return known.get(name, Path(name))

    def _prefix(self) -> Path:
        file = self._specification()
        return (paths.RESOURCES / "envs" / f"{file.stem}-{digest(file.read_text(), 8)}").resolve()

    def python(self) -> str:
        if self.platform.environment:
            return str(self._prefix() / "bin" / "python")
        if self.platform.python:
            return os.path.expanduser(self.platform.python)
        return _gaudi_python() if self.platform.backend == "hpu" else sys.executable

    def has_framework(self) -> bool:
        return self.platform.framework in self.software()

    def installs(self) -> bool:
        """Whether JAX may be added: only to the environment that ./reproduce made."""
        ours = self.python() == sys.executable and Path(sys.prefix, "home.stamp").exists()
        return ours and self.platform.framework == "jax"

    def provide(self, log: TextIO) -> None:
        extra, plug_in = JAX_BUILDS.get(self.platform.hardware, ("", "jax"))
        if self.installs() and not importlib.util.find_spec(plug_in):
            console.print(f"{self.platform.name}: installing jax{extra} (see {log.name})")
            pins = str(paths.WORKFLOW / "envs" / "jax.txt")
            run_logged([sys.executable, "-m", "pip", "install", "-c", pins, f"jax{extra}"], log)
            importlib.invalidate_caches()

    def obstacle(self, under_slurm: bool) -> str:
        if self.platform.backend == "tpu" and not (
            under_slurm or self.platform.slurm.partition or has_tpu()
        ):
            return "this machine has no TPU. `accelbench bundle tpu` measures one elsewhere."
        build = TORCH_BUILDS.get(self.platform.backend)
        version = self.software().get("torch", "") if build else ""
        if not version.endswith("+cpu"):
            return ""
        return (
            f"torch {version} is a CPU build. Install one for the device; in a clone, "
            f"ACCELBENCH_TORCH={build} ./reproduce does so, on a login node too."
        )

    def prepare(self, log: TextIO) -> None:
        if not self.platform.environment or (self._prefix() / ".complete").exists():
            return
        tool = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
        if tool is None:
            raise Fatal(f"the environment {self.platform.environment} needs micromamba or conda.")
        shutil.rmtree(self._prefix(), ignore_errors=True)
        file = str(self._specification())
        run_logged(
            [tool, "env", "create", "--yes", "--prefix", str(self._prefix()), "--file", file], log
        )
        (self._prefix() / ".complete").touch()

    def software(self) -> dict[str, str]:
        try:
            output = subprocess.run(
                self.command("stack"), capture_output=True, text=True, env=self.environment()
            ).stdout
            return json.loads(output.splitlines()[-1])
        except (OSError, ValueError, IndexError):
            return {}

    def stack(self) -> str:
        software = self.software()
        return digest(software) if software else ""

    def describe(self) -> str:
        return f"native, {self.python()}"

    def command(self, *args: str) -> list[str]:
        return self.python_command([self.python()], str(paths.WORKER), args)

    def environment(self) -> dict[str, str]:
        return {**os.environ, **self.platform.variables}
