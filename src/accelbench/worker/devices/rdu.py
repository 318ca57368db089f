"""SambaNova's RDU through SambaFlow: one compiled file (PEF) for each shape, then a timed run."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import sambaflow
import torch
from sambaflow import samba
from sambaflow.samba import utils
from sambaflow.samba.utils.argparser import parse_app_args
from sambaflow.samba.utils.pef_utils import get_pefmeta

from .. import ops
from ..job import Job, own_command
from ..journal import Record, digest
from ..operands import Operands
from ..ops import Call, Operator, Route
from ..outcomes import Fatal, Restart, Unsupported
from ..timing import Stopwatch
from .base import Device


class Graph(torch.nn.Module):
    """The operator with its second operand as a parameter, which stays on the device."""

    def __init__(self, op: Operator) -> None:
        super().__init__()
        self.function = op.function
        self.weight = None
        if len(op.inputs) > 1:
            self.weight = torch.nn.Parameter(op.inputs[1].clone(), requires_grad=False)

    def forward(self, operand: Any) -> Any:
        return (
            self.function(operand) if self.weight is None else self.function(operand, self.weight)
        )


def _converted(op: Operator) -> tuple[Graph, tuple[Any]]:
    model = Graph(op)
    # Earlier releases have the shorter names.
    (getattr(samba, "from_torch_model_", None) or samba.from_torch_)(model)
    from_tensor = getattr(samba, "from_torch_tensor", None) or samba.from_torch
    return model, (from_tensor(op.inputs[0].clone(), name="operand", batch_dim=0),)


def compile_pef(case: str, folder: str) -> None:
    """Runs in a process of its own: SambaFlow's session compiles or runs, never both."""
    op = ops.create(json.loads(case))
    op.load(Operands("cpu", op.precision, Path()))
    args = parse_app_args(
        argv=["compile", "--inference", "--pef-name=graph", f"--output-folder={folder}"]
    )
    model, inputs = _converted(op)
    samba.session.compile(
        model,
        inputs,
        None,
        name="graph",
        config_dict=vars(args),
        pef_metadata=get_pefmeta(args, model),
    )


class Rdu(Device):
    cold_streams = False
    one_at_a_time = True
    compile_seconds = 7200.0

    def __init__(self, job: Job, options: Record) -> None:
        super().__init__(job, options)
        self.session_used = False

    def model(self) -> str:
        """SambaFlow has no documented query for the model, so its tile listing is counted."""
        try:
            listing = subprocess.check_output(["sntilestat"], timeout=60).decode()
        except (OSError, subprocess.SubprocessError) as error:
            raise Fatal(f"sntilestat finds no RDU here: {error}") from error
        tiles = [line.split()[0] for line in listing.splitlines() if "/TILE_" in line]
        if not tiles:
            raise Fatal("sntilestat lists no RDU tile")
        return f"RDU with {len({tile.rsplit('/', 1)[1] for tile in tiles})} tiles"

    def memory(self) -> int:
        return int(1.5e12)

    def software(self) -> dict[str, str]:
        return {**super().software(), "sambaflow": sambaflow.__version__}

    def _pef(self, op: Operator) -> Path:
        if op.precision.name != "bf16":
            raise Unsupported(f"the RDU is measured in bf16, not {op.precision.name}")
        if not op.inputs or op.shape.get("name") == "square":
            raise Unsupported("SambaFlow does not compile this operator")
        folder = Path(self.job.cache) / digest([op.identity, sambaflow.__version__], 20)
        pef = folder / "graph" / "graph.pef"
        if not pef.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            # Renamed into place, so that a compile cut short leaves nothing in the cache.
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                output = os.path.join(scratch, "out")
                command = own_command("rdu-compile", json.dumps(op.identity), output)
                done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
                if done.returncode:
                    last = done.stdout.decode(errors="replace").strip().splitlines()[-1:]
                    raise RuntimeError(f"the compiler failed: {''.join(last)}")
                os.rename(output, folder)
        return pef

    def compile(self, op: Operator) -> None:
        self._pef(op)

    def _load(self, op: Operator) -> Call:
        pef = self._pef(op)
        self.session_used = True
        args = parse_app_args(argv=["run", "--inference", f"--pef={pef}"])
        model, inputs = _converted(op)
        outputs = utils.trace_graph(model, inputs, None, pef=args.pef)
        return lambda: samba.session.run(
            input_tensors=inputs, output_tensors=outputs, section_types=["fwd"]
        )

    def after_case(self) -> None:
        if self.session_used:
            raise Restart  # a session holds one PEF

    def routes(self, op: Operator, variant: str) -> list[Route]:
        return [Route("samba.session.run", lambda: self._load(op))]

    def observe(self, op: Operator, out: Any) -> list[torch.Tensor]:
        return op.observe(samba.to_torch(out[0]))

    def stopwatch(self, op: Operator, call: Call, cold: bool) -> Stopwatch:
        stopwatch = super().stopwatch(op, call, False)
        stopwatch.flags.add("host_transfers")
        return stopwatch
