"""The container recipes of containers/, and what they are built from."""

import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..config.catalogue import Platform
from ..host import paths
from ..host.errors import Fatal, unknown
from ..worker.records.privacy import digest


class Recipe:
    def __init__(self, platform: Platform) -> None:
        if not platform.recipe:
            advice = f"Name yours in devices.{platform.name}.image, or use the native launcher."
            raise Fatal(f"{platform.title} has no public image. {advice}")
        known = {path.stem: path for path in (paths.WORKFLOW / "containers").glob("*.Dockerfile")}
        if platform.recipe not in known:
            raise Fatal(unknown("recipe", platform.recipe, known))
        self.text = known[platform.recipe].read_text()
        self.base = platform.base or re.findall(r"^ARG BASE=(.+)", self.text, re.MULTILINE)[0]
        self.requirements = paths.WORKFLOW / "envs" / "worker.txt"
        self.wheels: list[Path] = []
        if platform.wheels:
            self.wheels = sorted(Path(platform.wheels).expanduser().glob("*.whl"))
            if not self.wheels:
                raise Fatal(f"there are no wheels in {platform.wheels}.")
        wheels = [wheel.name for wheel in self.wheels]
        inputs = self.text, self.base, self.requirements.read_text(), wheels
        self.name, self.version = f"accelbench-{platform.recipe}", digest(inputs)

    @contextlib.contextmanager
    def context(self) -> Iterator[Path]:
        """A folder to build in."""
        with tempfile.TemporaryDirectory(prefix="accelbench-build-") as scratch:
            folder = Path(scratch)
            (folder / "Dockerfile").write_text(self.text)
            (folder / "inputs").mkdir()
            for file in (self.requirements, *self.wheels):
                shutil.copy(file, folder / "inputs")
            yield folder

    def definition(self) -> str:
        """The recipe as an Apptainer definition. Recipes keep to ARG, FROM, COPY and RUN."""
        lines = self.text.replace("\\\n", " ").splitlines()
        files, steps = (
            [line.split(maxsplit=1)[1] for line in lines if line.startswith(word)]
            for word in ("COPY ", "RUN ")
        )
        source = "localimage" if self.base.endswith(".sif") else "docker"
        base = Path(self.base).resolve() if source == "localimage" else self.base
        head = [f"Bootstrap: {source}", f"From: {base}"]
        return "\n".join([*head, "%files", *files, "%post", "set -e", *steps, ""])
