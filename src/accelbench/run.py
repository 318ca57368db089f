"""`accelbench run`: checks the config, then becomes Snakemake."""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import NoReturn

from . import config as configuration
from . import paths
from .errors import Fatal, unknown
from .settings import read_yaml

TARGETS = (
    "all",
    "datasets",
    "plan",
    "environments",
    "measure",
    "aggregate",
    "figures",
    "tables",
    "claims",
    "paper",
    "report",
)


def snakemake_arguments(arguments: list[str]) -> list[str]:
    parser = argparse.ArgumentParser(prog="accelbench run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="extend", default=[])
    parser.add_argument("--config", "-C", nargs="*", action="extend", default=[])
    parser.add_argument("--profile")
    parser.add_argument("--cores", "-c", nargs="?", const="all")
    given, rest = parser.parse_known_args(arguments)
    # Those two options swallow a target that follows them.
    targets = [word for word in (*given.configfile, *given.config) if word in TARGETS]
    files = [Path(word) for word in given.configfile if word not in TARGETS]
    values = configuration.overrides(word for word in given.config if word not in TARGETS)
    configuration.from_values(configuration.layered(files, values))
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
    return command + ["--config", *settings] * bool(settings)


def run_workflow(arguments: list[str]) -> NoReturn:
    command = [sys.executable, "-m", "snakemake", *snakemake_arguments(arguments)]
    # Snakemake's jobs find `python` and `snakemake` by the path.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    os.execve(sys.executable, command, {**os.environ, "PATH": path})
