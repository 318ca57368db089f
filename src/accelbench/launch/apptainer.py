"""The worker in an Apptainer (or Singularity) container."""

import hashlib
import os
import shutil
from pathlib import Path
from typing import TextIO

from ..host import paths
from ..host.errors import Fatal
from ..host.programs import run_logged
from .base import FOLDER_INSIDE, ContainerLauncher
from .recipes import Recipe

DEVICE_FLAGS = {"cuda": ["--nv"], "rocm": ["--rocm"]}
HEADER_BYTES = 2**15


def program() -> str:
    only_singularity = shutil.which("singularity") and not shutil.which("apptainer")
    return "singularity" if only_singularity else "apptainer"


class Apptainer(ContainerLauncher):
    @property
    def file(self) -> Path:
        image = self.platform.image
        if image and (image.endswith(".sif") or Path(image).is_file()):
            return Path(image).expanduser()
        if image:
            return paths.RESOURCES / "images" / f"{paths.slug(image)}.sif"
        recipe = Recipe(self.platform)
        return paths.RESOURCES / "images" / f"{recipe.name}-{recipe.version}.sif"

    def stack(self) -> str:
        """A hash of the image's header, which holds its UUID and is quick to read."""
        if not self.file.is_file():
            return ""
        with self.file.open("rb") as file:
            return f"sif-header-sha256:{hashlib.sha256(file.read(HEADER_BYTES)).hexdigest()}"

    def describe(self) -> str:
        return f"apptainer, {self.file}"

    def prepare(self, log: TextIO) -> None:
        image = self.platform.image
        if self.file.is_file():
            return
        if image and image.endswith(".sif"):
            raise Fatal(f"there is no image {self.file}.")
        with paths.replacing(self.file.resolve()) as scratch:
            if image:
                known = "://" in image or image.startswith(("docker-daemon:", "docker-archive:"))
                source = image if known else f"docker://{image}"
                run_logged([program(), "build", str(scratch), source], log)
                return
            recipe = Recipe(self.platform)
            with recipe.context() as folder:
                (folder / "recipe.def").write_text(recipe.definition())
                run_logged([program(), "build", str(scratch), "recipe.def"], log, folder)

    def command(self, *args: str) -> list[str]:
        """--no-home and --cleanenv keep the host's packages out; --no-eval keeps text as text."""
        command = [program(), "exec", "--cleanenv", "--no-home", "--no-eval"]
        command += ["--pwd", FOLDER_INSIDE]
        command += DEVICE_FLAGS.get(self.platform.hardware, [])
        for source, target, read_only in self.mounts():
            quoted = f"source={source}".replace('"', '""')  # the option is a line of CSV
            mode = ",ro" if read_only else ""
            command += ["--mount", f'type=bind,"{quoted}",destination={target}{mode}']
        return [*command, str(self.file.resolve()), *self.inner_command(args)]

    def environment(self) -> dict[str, str]:
        prefix = f"{program().upper()}ENV_"
        return {**os.environ, **{prefix + name: value for name, value in self.variables().items()}}
