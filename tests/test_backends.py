"""Operators stand apart from frameworks: here a back end of plain NumPy runs them."""

import json
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from helpers import FIVE_SUITES, ONE_GEMM, make_plan, records, sweep

from accelbench.worker.backends.routes import bound
from accelbench.worker.backends.torch.cpu import Cpu
from accelbench.worker.backends.torch.routes.base import TorchRoutes
from accelbench.worker.ops import Operator
from accelbench.worker.ops.check import Expected

WITHOUT_TORCH = """
import json, sys
sys.modules["torch"] = None
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from accelbench.worker.backends.base import Device
from accelbench.worker.backends.routes import Routes, bound
from accelbench.worker.ops import conv, matmul, spmm, streams
from accelbench.worker.records.job import Job
from accelbench.worker.run.sweep import Sweep

def convolve(op, images, weights):
    padded = np.pad(images, [(0, 0), (0, 0), *[(pad, pad) for pad in op.padding]])
    windows = sliding_window_view(padded, op.kernel, (2, 3))[:, :, :: op.stride[0], :: op.stride[1]]
    return np.einsum("nchwyx,ocyx->nohw", windows, weights, optimize=True)

def multiply(op, matrix, dense):
    return sparse.csr_array((matrix.values, matrix.columns, matrix.pointers), matrix.shape) @ dense

def routes(function):
    stock = lambda self: bound("NumPy", function, self.op, *self.inputs)
    return type("Some", (Routes,), {"stock": stock})

class Plain(Device):
    cold_streams = False
    model, memory = lambda self: "NumPy", lambda self: 10**10
    implemented = {
        matmul.Matmul: routes(lambda op, a, b: a @ b),
        conv.Conv: routes(convolve),
        spmm.Spmm: routes(multiply),
        streams.Elementwise: routes(lambda op, x: streams.REFERENCES[op.family](x)),
    }

job = Job("", "journal/j.jsonl", pulse="pulse")
Sweep(json.load(sys.stdin), job, Plain(job, {})).run()
"""


def test_a_back_end_without_torch(folder):
    plan = make_plan({**FIVE_SUITES, "suites": None, "stencil": {"sizes": 16}})
    (folder / "pulse").touch()
    subprocess.run(
        [sys.executable, "-c", WITHOUT_TORCH], input=json.dumps(plan), text=True, check=True
    )
    outcomes = {(record["suite"], record.get("reason", "ok")) for record in records(folder)}
    assert outcomes == {
        *((suite, "ok") for suite in FIVE_SUITES["suites"]),
        ("stencil", "this back end has no route for grids.Heat"),
    }


class Lookup(Operator, name="test.Lookup"):
    """Integer operands, two outputs of different types, and a gradient."""

    def count(self):
        self.bytes, self.output_types = 1000, ("float64", "float32")

    def operands(self, arrays):
        return [*arrays.random((9, 4), (30, 4)), arrays.put(np.arange(30) * 7 % 9)]

    def expect(self, arrays, inputs):
        table, above, rows = map(arrays.get, inputs)
        chosen = np.eye(9)[rows.astype(int)]
        return [
            Expected("rows", chosen @ table, 1, 0),
            Expected("gradient", chosen.T @ above, 1, 1e-6),
        ]


class LookupRoutes(TorchRoutes, op=Lookup):
    spoil = staticmethod(lambda rows, gradient: (rows, gradient))

    def _both_ways(self, table, above, rows):
        with torch.enable_grad():
            table = table.detach().requires_grad_()
            found = table[rows]
            return self.spoil(found.detach().double(), *torch.autograd.grad(found, table, above))

    def stock(self):
        return bound("indexing", partial(self._both_ways, *self.inputs))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda rows, gradient: (rows, gradient), ""),
        (lambda rows, gradient: (rows, gradient.flip(0)), "gradient: relative error"),
        (lambda rows, gradient: (rows.float(), gradient), "the result is float32, float32, not"),
        (lambda rows, gradient: rows, "the result is float64, not float64, float32"),
    ],
)
def test_several_outputs_integers_and_gradients(folder, monkeypatch, spoil, reason):
    monkeypatch.setattr(LookupRoutes, "spoil", staticmethod(spoil))
    plan = make_plan({**ONE_GEMM, "gemm": {"sizes": 8}})
    plan["cases"][0]["op"] = "test.Lookup"
    (record,) = sweep(None, Cpu, plan)
    assert record["status"] == ("wrong_result" if reason else "ok")
    assert record.get("reason", "").startswith(reason)
