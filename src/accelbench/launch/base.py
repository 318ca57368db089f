"""What the launchers share."""

import contextlib
import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from ..config.catalogue import Platform
from ..host import paths
from ..host.errors import Fatal
from ..worker.stack import CARD_VARIABLES

WORKER_INSIDE = "/opt/accelbench/worker"
FOLDER_INSIDE = "/work"
# The host's choice of device, which a container has to be told.
DEVICE_VARIABLES = (
    *CARD_VARIABLES,
    "HABANA_VISIBLE_MODULES",
    "IPUOF_VIPU_API_HOST",
    "IPUOF_VIPU_API_PARTITION_ID",
)


class Launcher:
    def __init__(self, platform: Platform) -> None:
        self.platform = platform

    def prepare(self, log: TextIO) -> None:
        """Build or fetch the environment, unless it is there."""

    def provide(self, log: TextIO) -> None:
        """Add what the platform needs to an environment of our own."""

    def obstacle(self, under_slurm: bool) -> str:
        """Why this platform cannot be measured as it is set up, if that is known ahead."""
        return ""

    def stack(self) -> str:
        """Changes when the environment's software does. Empty if there is none yet."""
        raise NotImplementedError

    def describe(self) -> str:
        raise NotImplementedError

    def command(self, *args: str) -> list[str]:
        """The command line that runs the worker with these arguments."""
        raise NotImplementedError

    def environment(self) -> dict[str, str]:
        return dict(os.environ)

    @contextlib.contextmanager
    def start(self, *args: str) -> Iterator[Iterable[str]]:
        """The worker's output. It ends when its input closes: on leaving, or on our death."""
        command = self.command(*args)
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=self.environment(),
                text=True,
                errors="replace",
            )
        except OSError as error:
            raise Fatal(f"{command[0]} cannot be run: {error.strerror}.") from None
        with process:
            assert process.stdout is not None
            yield process.stdout

    def python_command(self, python: list[str], worker: str, args: Iterable[str]) -> list[str]:
        """The command that starts the worker, after the platform's set-up script if it has one."""
        command = [*python, f"{worker}/start.py", *args]
        if not self.platform.setup:
            return command
        script = (
            'setup=$1; shift; run=("$@"); set --; [ ! -e "$setup" ] || . "$setup"; exec "${run[@]}"'
        )
        return ["bash", "-c", script, "bash", self.platform.setup, *command]


class ContainerLauncher(Launcher):
    def inner_command(self, args: Iterable[str]) -> list[str]:
        return self.python_command([self.platform.python or "python3", "-s"], WORKER_INSIDE, args)

    def variables(self) -> dict[str, str]:
        passed = {name: os.environ[name] for name in DEVICE_VARIABLES if name in os.environ}
        # torch asks for the user's name, which an image does not know for the host's user id.
        return {**passed, "USER": "accelbench", "PYTHONNOUSERSITE": "1", **self.platform.variables}

    def mounts(self) -> list[tuple[Path, str, bool]]:
        """Source, target, and whether it is read-only."""
        mounts = [(paths.WORKER, WORKER_INSIDE, True), (Path.cwd(), FOLDER_INSIDE, False)]
        for folder in (paths.JOURNAL, paths.RESOURCES, paths.RESULTS):
            if folder.is_symlink():  # to a scratch disk, say
                mounts.append((folder.resolve(), f"{FOLDER_INSIDE}/{folder}", False))
        return mounts
