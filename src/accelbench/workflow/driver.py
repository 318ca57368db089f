"""`accelbench run`: checks the config, calls Snakemake, and says what came of it."""

import argparse
import contextlib
import io
import json
import logging
import os
import re
import sys
from pathlib import Path
from typing import Any

from snakemake import cli as snakemake
from snakemake.exceptions import print_exception
from snakemake_interface_logger_plugins.common import LogEvent

from ..config import schema
from ..config.files import read_yaml
from ..host import paths
from ..host.errors import Fatal, unknown
from ..host.terminal import complain, console
from ..host.tex import TEX_HELP, tex_engine
from .project import Ended, PlatformsFailed, Project

TABLES = ["models.csv", "summary.csv", "measurements.csv"]
PAPER = ["paper.pdf", "paper-source.zip"]
# What each target brings up to date in results/.
TARGETS = {
    "all": [*PAPER, "report.html", "claims.csv", *TABLES],
    **{name: [] for name in ("datasets", "plan", "environments", "measure")},
    "aggregate": TABLES,
    "figures": ["figures", "claims.csv", *TABLES],
    "tables": ["tables", "claims.csv", *TABLES],
    "claims": ["claims.csv", *TABLES],
    "paper": [*PAPER, "claims.csv", *TABLES],
    "report": ["report.html", "claims.csv", *TABLES],
}


def _understood(arguments: list[str]) -> tuple[schema.Config, list[str]]:
    parser = argparse.ArgumentParser(prog="accelbench run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="extend", default=[])
    parser.add_argument("--config", "-C", nargs="*", action="extend", default=[])
    parser.add_argument("--profile")
    parser.add_argument("--cores", "-c", nargs="?", const="all")
    given, rest = parser.parse_known_args(arguments)
    # Those two options swallow a target that follows them.
    targets = [word for word in (*given.configfile, *given.config) if word in TARGETS]
    files = [Path(word) for word in given.configfile if word not in TARGETS]
    values = schema.overrides(word for word in given.config if word not in TARGETS)
    config = schema.from_values(schema.layered(files, values))
    if rest and rest[0].isalpha() and rest[0] not in TARGETS:
        raise Fatal(unknown("target", rest[0], TARGETS))

    command = [*targets, *rest, "--snakefile", str(paths.WORKFLOW / "Snakefile")]
    # Snakemake refuses an empty file.
    if filled := [str(file.absolute()) for file in files if read_yaml(file)]:
        command += ["--configfile", *filled]
    if given.profile:
        ours = paths.WORKFLOW / "profiles" / given.profile
        command += [
            "--profile",
            str(ours) if ours.is_dir() and not Path(given.profile).exists() else given.profile,
        ]
    if given.cores or not (given.profile or {"--executor", "-e", "--jobs", "-j"} & set(rest)):
        command += ["--cores", given.cores or "all"]
    # As JSON, which Snakemake hands on as text. The spaces stop it from stripping the quotes.
    settings = [
        f"{key}= {json.dumps(value, ensure_ascii=False)} "
        for key, value in values.items()
        if value is not None
    ]
    return config, [*command, "--config", *settings] if settings else command


class _Listener(logging.Filter):
    """Follows Snakemake's events. Our jobs speak for themselves, so it can keep them quiet."""

    def __init__(self, quiet: bool) -> None:
        self.quiet, self.executing = quiet, False
        self.started: set[str] = set()  # outputs
        self.failed: set[str] = set()  # rules
        self.errors: list[str] = []

    def filter(self, record: logging.LogRecord) -> bool:
        facts = vars(record)
        if facts.get("event") == LogEvent.WORKFLOW_STARTED:
            self.executing = True
        elif facts.get("event") == LogEvent.JOB_INFO:
            self.started.update(facts["output"])
        elif facts.get("event") == LogEvent.JOB_ERROR:
            self.failed.add(facts["rule_name"])
        elif record.levelno >= logging.ERROR:
            self.errors.append(record.getMessage())
        return not self.quiet


def _parsed(command: list[str]) -> Any:
    """Without Snakemake's remark on our own default profile."""
    said = io.StringIO()
    try:
        with contextlib.redirect_stderr(said):
            return snakemake.parse_args(command)
    finally:
        sys.stderr.write(re.sub(r"Using workflow specific profile .*\n", "", said.getvalue()))


def run_workflow(arguments: list[str]) -> int:
    config, command = _understood(arguments)
    parser, args = _parsed(command)
    local = args.executor in (None, "local")
    heard = _Listener(quiet=local and not (args.verbose or args.report or args.dryrun))
    logging.getLogger("snakemake.logging").addFilter(heard)
    folder, failures = os.path.abspath(args.directory or "."), ""
    try:
        succeeded = snakemake.args_to_api(args, parser)
    except PlatformsFailed as error:
        succeeded, failures = True, str(error)
    except Exception as error:
        print_exception(error)
        succeeded = False
    if not succeeded and heard.quiet:
        stages = f"the stage {', '.join(sorted(heard.failed))} failed."
        complain(stages if heard.failed else "\n".join(heard.errors))
    elif succeeded and heard.executing and not args.dryrun:
        os.chdir(folder)
        _conclude(Project(config), list(args.targets) or ["all"], heard)
    if failures:
        console.print(failures, style="red")
    no_pdf = "paper" in args.targets and not args.dryrun and not tex_engine()
    return int(bool(failures) or not succeeded or no_pdf)


def _conclude(project: Project, targets: list[str], heard: _Listener) -> None:
    if heard.quiet and not heard.started:
        console.print("Nothing to be done.")
    made = dict.fromkeys(name for target in targets for name in TARGETS.get(target, []))
    for path in project.measured() if made or "measure" in targets else ():
        name, _, end, _ = Ended.read(Path(path))
        reused = end and (end.reused if path in heard.started else sum(end.statuses.values()))
        if end and reused:
            when = " to ".join(dict.fromkeys([end.dates[0], end.dates[-1]]))
            console.print(
                f"{name}: reusing {reused} measurements taken {when}. "
                "To take new ones and keep these, add --config run=NAME."
            )
    if made:
        console.print((paths.STATE / "shown/headlines.txt").read_text(encoding="utf-8"))
    for name in made:
        if name == "paper.pdf" and not tex_engine():
            console.print(f"  No TeX was found, so there is no PDF. {TEX_HELP}")
        else:
            console.print(f"  {(paths.RESULTS / name).resolve()}")
