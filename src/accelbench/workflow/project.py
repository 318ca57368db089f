"""What the rules know about the working folder's config, and what frames a run of them."""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from ..config.schema import Config
from ..host import paths
from ..host.errors import Fatal
from ..launch import launcher_for
from ..plan.planner import model_precisions
from ..worker import stack
from ..worker.locks import lock
from ..worker.records.privacy import digest
from . import fingerprints, outputs
from .stage import CONFIG, OWNER, Ended

TRACES = paths.STATE / "traces.json"
SLURM_NAMES = {
    "slurm_account": "account",
    "runtime": "minutes",
    "mem_mb": "memory_mb",
    "slurm_partition": "partition",
    "gres": "gres",
    "slurm_extra": "extra",
}


class PlatformsFailed(SystemExit):
    """Raised once the others have reached the paper."""


class Project:
    latest: ClassVar["Project | None"] = None  # for `accelbench run`, once Snakemake has returned

    def __init__(self, config: Config, workflow: Any) -> None:
        """`workflow` is Snakemake's."""
        self.config, self.workflow = config, workflow
        self.platforms = {entry.slug: entry for entry in self.config.chosen_platforms()}
        self.dates = fingerprints.future_dates()
        Project.latest = self

    def local_cores(self) -> int | None:
        """None where jobs go to a cluster. It is known only once the rules are read."""
        local = self.workflow.local_exec and not self.workflow.remote_exec
        return self.workflow.cores if local else None

    def code(self, script: str) -> str:
        return digest([fingerprints.of_code(script), self.dates])

    def settings(self, *keys: str) -> str:
        return digest(self.config.model_dump(mode="json", include=set(keys)))

    def settings_without(self, *keys: str) -> str:
        return self.settings(*type(self.config).model_fields.keys() - set(keys))

    def measured(self) -> list[str]:
        shards = [(slug, n) for slug, entry in self.platforms.items() for n in range(entry.shards)]
        return [f"{paths.STATE}/{slug}/swept.{shard}.json" for slug, shard in shards]

    def outcomes(self) -> list[Ended]:
        environments = [f"{paths.STATE}/{slug}/prepared.json" for slug in self.platforms]
        files = map(Path, environments + self.measured())
        return [Ended.read(path) for path in files if path.exists()]

    # Functions of a job's wildcards.

    def model_precisions(self, job: Any) -> str:
        return digest([model_precisions(self.config, entry) for entry in self.platforms.values()])

    def style(self, job: Any) -> str:
        files = filter(None, [self.config.paper.style, Path("matplotlibrc")])
        return fingerprints.of_files(files)

    def authors_files(self, job: Any) -> str:
        paper = self.config.paper
        return paper.problem() or fingerprints.of_files(paper.files())

    def compiled(self, job: Any) -> list[str]:
        count = self.platforms[job.platform].compile_jobs
        return [f"{paths.STATE}/{job.platform}/compiled.{shard}.json" for shard in range(count)]

    def launcher(self, job: Any) -> str:
        """The platform's entry, and the recipes and lists that environments are built from."""
        recipes = [*paths.WORKFLOW.glob("containers/*"), *paths.WORKFLOW.glob("envs/*.*")]
        entry = self.platforms[job.platform].model_dump(mode="json")
        return digest([entry, fingerprints.of_files(recipes)])

    def machine(self, job: Any) -> str:
        """The platform's software and, unless it is on a cluster, its hardware."""
        try:
            software = launcher_for(self.platforms[job.platform]).stack()
        except Fatal:  # the job will say why
            software = ""
        return digest([software, self.local_cores() and fingerprints.of_hardware()])

    def cores(self, job: Any) -> int:
        """A local measuring job claims every core, so that nothing runs beside it."""
        return self.local_cores() or self.platforms[job.platform].slurm.cpus

    def threads(self, job: Any) -> int:
        most = min(self.cores(job), stack.cores()) if self.local_cores() else self.cores(job)
        return self.platforms[job.platform].threads or self.config.threads or most

    def slurm(self, *names: str) -> dict[str, Callable[[Any], Any]]:
        """Resources by the Slurm executor's names: all, or those given."""

        def resource(name: str) -> Callable[[Any], Any]:
            return lambda job: getattr(self.platforms[job.platform].slurm, SLURM_NAMES[name])

        return {name: resource(name) for name in names or SLURM_NAMES}

    def export(self, values: dict[str, Any]) -> None:
        """Give the jobs their environment. It writes nothing in the working folder."""
        self._file = tempfile.NamedTemporaryFile("w", prefix="accelbench-")  # noqa: SIM115
        print(json.dumps(values), file=self._file, flush=True)
        os.environ[CONFIG], os.environ[OWNER] = self._file.name, str(os.getpid())
        os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        os.environ["ACCELBENCH_PYTHON"] = f"{Path(sys.executable).name} -P"
        paths.spare_a_read_only_home()
        os.environ["PYTHONUTF8"] = "1"  # the jobs write users' names, whatever the locale
        os.environ["ACCELBENCH_PACKAGE"] = str(paths.PACKAGE)  # for envs/workflow.post-deploy.sh
        os.environ["ACCELBENCH_WORKFLOW"] = str(paths.WORKFLOW)

    def begin(self) -> None:
        paths.NOTES.mkdir(parents=True, exist_ok=True)
        self._lock = (paths.NOTES / "lock").open("w")
        if not lock(self._lock):
            sys.exit("error: another run is at work in this folder. Wait, or use another folder.")
        if problem := self.config.paper.problem():
            sys.exit(f"error: {problem}")
        if not self.local_cores():
            self._check_for_a_cluster()
        # Snakemake deletes a job's outputs and logs before it starts the job.
        jobs = self.workflow.dag.needrun_jobs()
        files = [Path(file) for job in jobs for file in (*job.output, *job.log)]
        outputs.keep_foreign(file for file in sorted(files) if not file.is_relative_to(paths.STATE))
        paths.write_json(fingerprints.DATES, self.dates)
        self._earlier, self._tracing = self.outcomes(), TRACES in files

    def _check_for_a_cluster(self) -> None:
        if "auto" in self.config.platforms:
            sys.exit("error: `platforms: [auto]` would mean the login node. Name the platforms.")
        if len(sys.executable.split()) > 1:
            sys.exit(f"error: Snakemake's executors cannot start {sys.executable}: it has a space.")
        for platform in self.platforms.values():
            if obstacle := launcher_for(platform).obstacle(under_slurm=True):
                sys.exit(f"error: {platform.name}: {obstacle} Nothing was submitted.")

    def end(self) -> None:
        new = [outcome for outcome in self.outcomes() if outcome not in self._earlier]
        errors = dict.fromkeys(f"error: {job.platform}: {job.error}" for job in new if job.error)
        if self._tracing:
            errors |= dict.fromkeys(f"error: {text}" for text in paths.read_json(TRACES)["refused"])
        if errors:
            raise PlatformsFailed("\n".join(errors))
