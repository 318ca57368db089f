from pathlib import Path

from .. import SambaTensor, describe, session


def trace_graph(model, inputs, optim=None, pef=None):
    session.begin("run")
    if Path(pef).read_text() != describe(model, inputs):
        raise RuntimeError("the PEF was compiled for other names, shapes or types")
    session.model = model
    return [SambaTensor(None, "out")]
