"""The steps of the configured models. One that is refused does not stop the others."""

import itertools
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from ...host.errors import Fatal
from ...host.terminal import console
from ...worker.records.precision import PRECISIONS
from ...worker.records.privacy import digest, part
from ...worker.records.types import Shape, Step
from . import configs, functions


class Traces(TypedDict):
    steps: dict[str, list[Step]]  # in each precision, by `point` of the config's grid
    calls: dict[str, Shape]  # by their digests
    refused: list[str]


def point(networks: str, steps: str, batches: int, sequences: int) -> str:
    return digest([networks, steps, batches, sequences])


def names(entries: list[str]) -> dict[str, str]:
    """Each entry's name, without its private folders. A config.json is named after its folder."""

    def plain(entry: str) -> str:
        if entry in configs.built_in() or functions.is_function(entry):
            return os.path.basename(entry)
        file = configs.file_of(entry).absolute()
        here = file.parent == Path.cwd()
        return file.parent.name if file.name == "config.json" and not here else file.stem

    taken = Counter(map(plain, entries))
    return {e: f"{plain(e)} #{digest(e, 4)}" if taken[plain(e)] > 1 else plain(e) for e in entries}


def collect(axes: Mapping[str, list[Any]], precisions: list[str]) -> tuple[Traces, list[Path]]:
    """The traces of the configured models, and the files that they depend on."""
    found = Traces(steps={}, calls={}, refused=[])
    files: list[Path] = []
    if not (precisions and axes["networks"]):
        return found, files
    from .steps import NotApplicable, Request  # torch takes seconds to load
    from .trace import Model

    grid = list(itertools.product(axes["steps"], axes["batches"], axes["sequences"]))
    for entry, name in names(axes["networks"]).items():
        try:
            model = Model(entry)
        except Fatal as error:
            found["refused"].append(str(error))
            continue
        files += model.files
        done: dict[Any, Step] = {}
        for step, batch, sequence in grid:
            steps = found["steps"].setdefault(point(entry, step, batch, sequence), [])
            for precision in precisions:
                request = Request(step, batch, sequence, PRECISIONS[precision].storage)
                try:
                    if request not in done:
                        done[request] = _step(name, request, model.trace(request), found["calls"])
                except NotApplicable as reason:
                    model.notes.append(f"no {step} step, since {reason}")
                except Fatal as error:
                    found["refused"].append(str(error))
                else:
                    steps.append({**done[request], "precision": precision})
                    taken = done[request]["sequence"]
                    if taken not in (0, sequence):
                        note = f"its {step} step takes {taken:,} tokens, not {sequence:,}"
                        model.notes.append(note)
        for note in dict.fromkeys(model.notes):
            console.print(f"model {name}: {note}.")
    found["refused"] = list(dict.fromkeys(found["refused"]))
    return found, files


def _step(name: str, request: Any, trace: Any, shapes: dict[str, Shape]) -> Step:
    calls = trace.recorder.calls()
    shapes |= {part(call): call for call, _ in calls}
    return Step(
        model=name,
        step=request.step,
        batch=request.batch,
        sequence=trace.ready.sequence,
        precision="",
        items=trace.ready.items,
        unit=trace.ready.unit,
        weights_bytes=trace.weights_bytes,
        cache_bytes=trace.cache_bytes,
        calls={part(call): count for call, count in calls},
    )
