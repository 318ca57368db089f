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

from ... import ops
from ...records.job import Job, own_command
from ...records.outcomes import Fatal, Restart, Unsupported
from ...records.privacy import digest
from ...timing.trial import Stopwatch
from ..routes import Call, Route, Routes
from .arrays import Tensors
from .device import TorchDevice
from .routes import IMPLEMENTED
from .routes.base import Traceable


class Graph(torch.nn.Module):
    """The operator with its second operand as a parameter, which stays on the device."""

    def __init__(self, loaded: Any) -> None:
        super().__init__()
        self.function = loaded.function
        self.weight = None
        if len(loaded.inputs) > 1:
            self.weight = torch.nn.Parameter(loaded.inputs[1].clone(), requires_grad=False)

    def forward(self, operand: Any) -> Any:
        return (
            self.function(operand) if self.weight is None else self.function(operand, self.weight)
        )


def _converted(loaded: Routes) -> tuple[Graph, tuple[Any]]:
    model = Graph(loaded)
    samba.from_torch_model_(model)
    return model, (samba.from_torch_tensor(loaded.inputs[0].clone(), name="operand", batch_dim=0),)


def compile_pef(case: str, folder: str) -> None:
    """Runs in a process of its own: SambaFlow's session compiles or runs, never both."""
    op = ops.create(json.loads(case))
    loaded = IMPLEMENTED[type(op)](op, Tensors("cpu", op.precision, Path()))
    args = parse_app_args(
        argv=["compile", "--inference", "--pef-name=graph", f"--output-folder={folder}"]
    )
    model, inputs = _converted(loaded)
    samba.session.compile(
        model,
        inputs,
        None,
        name="graph",
        config_dict=vars(args),
        pef_metadata=get_pefmeta(args, model),
    )


class Rdu(TorchDevice):
    method = 2
    cold_streams = False
    one_at_a_time = True
    compile_seconds = 7200.0

    def __init__(self, job: Job, options: dict[str, str]) -> None:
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

    def _pef(self, loaded: Routes) -> Path:
        op = loaded.op
        if op.precision.name != "bf16":
            raise Unsupported(f"the RDU is measured in bf16, not {op.precision.name}")
        if not isinstance(loaded, Traceable) or op.shape.get("name") == "square":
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

    def compile(self, loaded: Routes) -> None:
        self._pef(loaded)

    def _load(self, loaded: Routes) -> Call:
        pef = self._pef(loaded)
        self.session_used = True
        args = parse_app_args(argv=["run", "--inference", f"--pef={pef}"])
        model, inputs = _converted(loaded)
        outputs = utils.trace_graph(model, inputs, None, pef=args.pef)
        return lambda: samba.session.run(
            input_tensors=inputs, output_tensors=outputs, section_types=["fwd"]
        )

    def after_case(self) -> None:
        if self.session_used:
            raise Restart  # a session holds one PEF

    def routes(self, loaded: Routes, variant: str) -> list[Route]:
        return [Route("samba.session.run", lambda: self._load(loaded))]

    def observe(self, loaded: Routes, result: Any) -> list[torch.Tensor]:
        return loaded.observe(samba.to_torch(result[0]))

    def stopwatch(self, loaded: Routes, call: Call, cold: bool) -> Stopwatch:
        stopwatch = super().stopwatch(loaded, call, False)
        stopwatch.flags.add("host_transfers")
        return stopwatch
