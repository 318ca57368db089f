"""All-reduce through torch.distributed. This process is rank 0; helpers are the other ranks."""

from __future__ import annotations

import contextlib
import datetime
import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator

import numpy as np
import torch

from ....ops import Operator, streams
from ....ops.arrays import Arrays
from ....records.job import own_command
from ....records.outcomes import Unsupported
from ....records.precision import PRECISIONS
from ...routes import Route
from ..arrays import Tensors
from .base import SETTLE, TorchRoutes


@contextlib.contextmanager
def _taking_turns(place: str) -> Iterator[None]:
    """Threads that start in here do not interrupt one another when they wake.

    Gloo's polling thread spins on a lock. If it interrupts the lock's holder, the message waits for
    the end of a time slice: 4 ms instead of 0.2.
    """
    if place != "cpu" or sys.platform != "linux" or os.sched_getscheduler(0) != os.SCHED_OTHER:
        yield
        return
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    try:
        yield
    finally:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


def _join(place: str, rendezvous: str, rank: int, ranks: int) -> None:
    # Every rank is on this host, so nothing should listen beyond it.
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = loopback
    if place == "cuda":
        torch.cuda.set_device(rank)
    with _taking_turns(place):
        torch.distributed.init_process_group(
            "nccl" if place == "cuda" else "gloo",
            store=torch.distributed.FileStore(rendezvous, ranks),
            rank=rank,
            world_size=ranks,
            timeout=datetime.timedelta(seconds=120),
        )


def serve(place: str, rendezvous: str, rank: str, ranks: str) -> None:
    """A helper rank. Each line of input gives a message size and how often to reduce it."""
    _join(place, rendezvous, int(rank), int(ranks))
    operands = Tensors(place, PRECISIONS["fp32"], Path())
    for request in sys.stdin:
        size, repeats = map(int, request.split())
        buffer = operands.random((size,))[0] * (int(rank) + 1)
        torch.distributed.barrier()
        for _ in range(repeats):
            torch.distributed.all_reduce(buffer)
    os._exit(0)  # rank 0 is gone, so an orderly shutdown would wait for nothing


class Ranks:
    def __init__(self, place: str, count: int) -> None:
        if count < 2:
            raise Unsupported("needs two devices and NCCL or RCCL")
        if not torch.distributed.is_available():
            raise Unsupported("this torch was built without torch.distributed")
        self.folder = tempfile.TemporaryDirectory(prefix="accelbench-ranks-")
        rendezvous = os.path.join(self.folder.name, "store")
        self.helpers = [
            subprocess.Popen(
                own_command("rank", place, rendezvous, str(rank), str(count)),
                stdin=subprocess.PIPE,
                bufsize=0,
                env={**os.environ, "OMP_NUM_THREADS": "1"},
            )
            for rank in range(1, count)
        ]
        _join(place, rendezvous, 0, count)

    def announce(self, size: int, repeats: int) -> None:
        for helper in self.helpers:
            assert helper.stdin is not None
            helper.stdin.write(f"{size} {repeats}\n".encode())
        torch.distributed.barrier()


_ranks = functools.lru_cache(maxsize=None)(Ranks)


class Allreduce(TorchRoutes, op=streams.Allreduce):
    def __init__(self, op: Operator, arrays: Arrays) -> None:
        super().__init__(op, arrays)
        self.ranks = _ranks(self.place, arrays.ranks)
        self.buffer = torch.empty_like(self.inputs[0])

    def before_block(self, repeats: int) -> None:
        if self.place == "cpu":  # torch's threads would go on spinning beside the ranks
            np.copyto(self.buffer.numpy(), self.inputs[0].numpy())
        else:
            self.buffer.copy_(self.inputs[0])
        self.ranks.announce(self.op.size, repeats)

    def stock(self) -> Route:
        buffer = self.buffer

        def reduce() -> torch.Tensor:
            torch.distributed.all_reduce(buffer)
            return buffer

        backend = torch.distributed.get_backend()
        return Route(f"all_reduce, {backend}, {self.arrays.ranks} ranks", lambda: reduce, SETTLE)
