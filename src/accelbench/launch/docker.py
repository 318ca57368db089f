"""The worker in a Docker container, through the engine's API."""

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from ..host.errors import Fatal
from ..worker.stack import usable_cpus
from .base import FOLDER_INSIDE, ContainerLauncher
from .recipes import Recipe

DEVICE_NODES = {
    "tpu": ["/dev/vfio", *(f"/dev/accel{chip}" for chip in range(8))],
    "rocm": ["/dev/kfd", "/dev/dri"],
    "xpu": ["/dev/dri"],
    "hpu": ["/dev/accel"],
    "ipu": ["/dev/infiniband"],
}


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    import docker

    try:
        yield
    except docker.errors.DockerException as error:
        raise Fatal(f"Docker: {getattr(error, 'explanation', None) or error}") from None


@functools.cache
def client() -> Any:
    import docker  # slow to import, and most runs do without

    try:
        return docker.from_env(timeout=3600)
    except docker.errors.DockerException:
        raise Fatal(
            "no Docker engine answers here. Start one, or choose another launcher: "
            "--config launcher=native (or apptainer)."
        ) from None


class Docker(ContainerLauncher):
    @property
    def image(self) -> str:
        if self.platform.image:
            return self.platform.image
        recipe = Recipe(self.platform)
        return f"{recipe.name}:{recipe.version}"

    def stack(self) -> str:
        engine, image = client(), self.image
        try:
            with _explained():
                return engine.images.get(image).id
        except Fatal:
            return ""

    def obstacle(self, under_slurm: bool) -> str:
        """Under Slurm, the engine starts containers outside the job, with all the node's cards."""
        if not under_slurm or self.platform.hardware == "cpu":
            return ""
        return (
            "under Slurm, a Docker container could take a card that is not the job's. "
            "Use --config launcher=apptainer, or launcher=native."
        )

    def describe(self) -> str:
        return f"docker, {self.image}"

    def prepare(self, log: TextIO) -> None:
        if self.stack():
            return
        with _explained():
            if self.platform.image:
                client().images.pull(self.image)
                return
            recipe = Recipe(self.platform)
            with recipe.context() as folder:
                steps = client().api.build(
                    str(folder),
                    tag=self.image,
                    buildargs={"BASE": recipe.base},
                    network_mode="host",
                    forcerm=True,
                    rm=True,
                    decode=True,
                )
                for step in steps:
                    log.write(step.get("stream", ""))
                    if "error" in step:
                        problem = f"{step['error']} See {log.name}."
                        raise Fatal(f"building {self.image} failed: {problem}")

    def options(self, *args: str) -> dict[str, Any]:
        """The arguments of the SDK's `containers.create`."""
        from docker.types import DeviceRequest, Mount, Ulimit

        backend, variables = self.platform.hardware, self.variables()
        nodes = DEVICE_NODES.get(backend, [])
        present = filter(Path.exists, map(Path, nodes))
        files = [file for node in present for file in (node, *node.glob("*"))]
        options: dict[str, Any] = {
            "image": self.image,
            "entrypoint": self.inner_command(args),
            "command": [],
            "working_dir": FOLDER_INSIDE,
            "environment": {"HOME": "/tmp", **variables},
            "mounts": [
                Mount(target, str(source), type="bind", read_only=read_only)
                for source, target, read_only in self.mounts()
            ],
            "user": f"{os.getuid()}:{os.getgid()}",
            "group_add": sorted({str(file.stat().st_gid) for file in files} - {"0"}),
            "devices": [f"{node}:{node}:rw" for node in nodes if backend != "tpu"],
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "network_mode": "none",
            "shm_size": "8g",
            "stdin_open": True,
            "auto_remove": True,
            "labels": {"accelbench": self.platform.slug},
        }
        if len(usable_cpus()) < (os.cpu_count() or 1):
            options["cpuset_cpus"] = ",".join(map(str, usable_cpus()))
        if backend == "cuda":
            # Inside, the granted cards are numbered from 0.
            visible = options["environment"].pop("CUDA_VISIBLE_DEVICES", None)
            which = {"device_ids": visible.split(",")} if visible else {"count": -1}
            options["device_requests"] = [DeviceRequest(capabilities=[["gpu"]], **which)]
        if backend == "tpu":  # as Google's own instructions have it
            options.update(privileged=True, network_mode="host")
            options["ulimits"] = [Ulimit(name="memlock", soft=-1, hard=-1)]
        if backend == "ipu":  # a POD is reached over RDMA, which locks memory
            options.update(network_mode="host", ipc_mode="host", cap_add=["IPC_LOCK"])
            options["ulimits"] = [Ulimit(name="memlock", soft=-1, hard=-1)]
        return options

    def command(self, *args: str) -> list[str]:
        """The equivalent command line, for people to read."""
        options = self.options(*args)
        flags = ["--rm", "-i", "--user", options["user"], "--network", options["network_mode"]]
        flags += [f"--device={device}" for device in options["devices"]]
        for request in options.get("device_requests", []):
            flags.append(f"--gpus={','.join(request.device_ids) or 'all'}")
        return ["docker", "run", *flags, self.image, *options["entrypoint"]]

    @contextlib.contextmanager
    def start(self, *args: str) -> Iterator[Iterable[str]]:
        with _explained():
            container = client().containers.create(**self.options(*args))
            try:
                # While this socket is open, so is the worker's input.
                with contextlib.closing(container.attach_socket(params={"stdin": 1, "stream": 1})):
                    output = container.attach(stream=True)
                    container.start()
                    yield _lines(output)
            finally:
                with contextlib.suppress(Fatal), _explained():  # it may have removed itself
                    container.remove(force=True)


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line.decode(errors="replace") + "\n" for line in lines)
