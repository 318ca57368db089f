"""`accelbench run`: checks the config, calls Snakemake, and says what came of it."""

import argparse
import contextlib
import gc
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
from ..host.errors import unknown
from ..host.terminal import complain, console
from ..host.tex import TEX_HELP, tex_engine
from ..render.plots import PLOTS, check_all
from .project import PlatformsFailed, Project
from .stage import Ended

FIGURES = paths.RESULTS / "figures"
PUBLISHED = ("figures", "tables")  # folders of results/state/ that are copied into results/


def _is_target(word: str) -> bool:
    """Of a word after --configfile: a rule's name, or an output."""
    path = Path(word)
    return path.is_relative_to(paths.RESULTS) or not (path.suffix or path.is_file())


def _understood(arguments: list[str]) -> list[str]:
    """Snakemake's command line."""
    parser = argparse.ArgumentParser(prog="accelbench run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="append", default=[])
    parser.add_argument("--config", "-C", nargs="*", action="extend", default=[])
    parser.add_argument("--profile")
    parser.add_argument("--cores", "-c", nargs="?", const="all")
    given, rest = parser.parse_known_args(arguments)
    # Those two options swallow a target that follows them.
    targets = [word for _, *more in given.configfile for word in more if _is_target(word)]
    targets += [word for word in given.config[1:] if "=" not in word]
    files = [Path(word) for words in given.configfile for word in words if word not in targets]
    values = schema.overrides(word for word in given.config if word not in targets)
    # The Snakefile checks these too, but Snakemake would wrap a mistake in its own words.
    check_all(schema.from_values(schema.layered(files, values)))

    command = [*targets, *rest, "--snakefile", str(paths.WORKFLOW / "Snakefile")]
    # Snakemake refuses an empty file.
    if filled := [str(file.absolute()) for file in files if read_yaml(file)]:
        command += ["--configfile", *filled]
    if given.profile:
        ours = paths.WORKFLOW / "profiles" / given.profile
        built_in = ours.is_dir() and not Path(given.profile).exists()
        command += ["--profile", str(ours) if built_in else given.profile]
    if given.cores or not (given.profile or {"--executor", "-e", "--jobs", "-j"} & set(rest)):
        command += ["--cores", given.cores or "all"]
    # As JSON, which Snakemake hands on as text. The spaces stop it from stripping the quotes.
    given_values = {key: value for key, value in values.items() if value is not None}
    settings = [f"{key}= {json.dumps(v, ensure_ascii=False)} " for key, v in given_values.items()]
    return [*command, "--config", *settings] if settings else command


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
    gc.freeze()  # or the collector would walk over Snakemake's modules, above all at exit
    parser, args = _parsed(_understood(arguments))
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
    project = Project.latest
    if not succeeded and heard.quiet:
        complain(_failure(project, list(args.targets), heard))
    elif succeeded and project and heard.executing and not args.dryrun:
        os.chdir(folder)
        _conclude(project, list(args.targets), heard)
    if failures:
        console.print(failures, style="red")
    no_pdf = "paper" in args.targets and not args.dryrun and not tex_engine()
    return int(bool(failures) or not succeeded or no_pdf)


def _failure(project: Project | None, targets: list[str], heard: _Listener) -> str:
    if heard.failed:
        return f"the stage {', '.join(sorted(heard.failed))} failed."
    if project and "MissingRuleException" in " ".join(heard.errors):
        rules = [rule.name for rule in project.workflow.rules if not rule.has_wildcards()]
        for target in map(Path, targets):
            if target.parent.name == "figures" and target.stem not in PLOTS:
                return unknown("figure", target.stem, PLOTS)
            if target.parent.name == "figures" and target.suffix not in (".pdf", ".png"):
                return f"{target}: a figure is a .pdf or a .png file."
            if str(target) in PLOTS or target.is_absolute():
                return f"name an output from the working folder, as in {FIGURES}/fig2_gemm.pdf."
            if len(target.parts) == 1 and target.name not in rules:
                return unknown("target", target.name, rules)
    return "\n".join(heard.errors)


def _conclude(project: Project, targets: list[str], heard: _Listener) -> None:
    """Names the files that were asked for, or sums up whatever a rule has brought up to date."""
    if heard.quiet and not heard.started:
        console.print("Nothing to be done.")
    made, jobs = [Path(target) for target in targets], list(project.workflow.dag.jobs)
    if not targets or any(map(project.workflow.is_rule, targets)):
        rules = {job.rule.name for job in jobs}
        if "sweep" in rules:
            _tell_of_reuse(project, heard)
        if "aggregate" in rules:
            console.print((paths.STATE / "shown/headlines.txt").read_text(encoding="utf-8"))
        if "paper" in rules and not tex_engine():
            console.print(f"  No TeX was found, so there is no PDF. {TEX_HELP}")
        files = sorted(Path(file) for job in jobs for file in job.output)
        made = [paths.RESULTS / name for name in PUBLISHED if paths.STATE / name in files]
        made += [file for file in files if file.parent in (paths.RESULTS, FIGURES)]
    for path in made:
        console.print(f"  {path.resolve()}")


def _tell_of_reuse(project: Project, heard: _Listener) -> None:
    for path in project.measured():
        name, _, end, _ = Ended.read(Path(path))
        if not end:
            continue
        if reused := end.reused if path in heard.started else sum(end.statuses.values()):
            when = " to ".join(dict.fromkeys([end.dates[0], end.dates[-1]]))
            console.print(
                f"{name}: reusing {reused} measurements taken {when}. "
                "To take new ones and keep these, add --config run=NAME."
            )
