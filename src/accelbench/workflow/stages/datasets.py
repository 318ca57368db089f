"""The stages of rules/datasets.smk."""

from pathlib import Path

from ...datasets.models.layers import write_table
from ...host.paths import write_json
from ...plan.inputs import collect_layers, collect_matrices, collect_traces
from .. import fingerprints, outputs
from . import Step


def matrices(step: Step, revision: str, output: Path) -> None:
    found, files = collect_matrices(step.config)
    write_json(output, found)
    fingerprints.rely_on("matrices", revision, files)


def layers(step: Step, revision: str, output: Path, table: Path) -> None:
    found, files = collect_layers(step.config)
    write_json(output, found)
    write_table(table)
    outputs.claim([table])
    fingerprints.rely_on("layers", revision, files)


def traces(step: Step, revision: str, output: Path) -> None:
    found, files = collect_traces(step.config, step.config.chosen_platforms())
    write_json(output, found)
    fingerprints.rely_on("traces", revision, files, finished=not found["refused"])
