"""`tuned` beside other libraries that do the same job, in FP32.

Each library may keep what `tuned` may: weights, the sparse matrix and an output buffer. They take
turns, each in a new process with the worker's threads and allocator, and get 0.1 s a case.
"""

import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg.blas
import scipy.sparse
import scipy.special
from common import Bench, Record, arguments, geomean
from tuned import has_stock_route, tuned

from accelbench.plan.suites import STUDY_SUITES
from accelbench.worker import backends, ops, stack
from accelbench.worker.backends.torch.routes.onnx_runtime import session_call
from accelbench.worker.records.job import Job
from accelbench.worker.records.precision import PRECISIONS
from accelbench.worker.run.variables import environment

Call = Callable[[], Any]
SECONDS = 0.1


def has_weights(op: Any) -> bool:
    return op.identity["op"] != "elementwise.Elementwise" and "heads" not in op.shape


def with_onnxruntime(suite: str, op: Any, loaded: Any) -> Call | None:
    """At its defaults, under which its threads spin between calls."""
    if suite == "spmm":
        return None
    kind, inputs, options = "MatMul", list(loaded.inputs), {}
    if suite == "conv":
        options = {"strides": op.stride, "pads": op.padding * 2, "dilations": op.dilation}
        kind, options["group"] = "Conv", op.groups
    elif suite == "elementwise":
        kind = {"square": "Mul", "relu": "Relu", "sigmoid": "Sigmoid"}[op.family]
        inputs *= 2 if kind == "Mul" else 1
    weights = [inputs.pop()] if has_weights(op) else []
    return session_call(loaded, kind, inputs, weights, spinning=True, **options)


def with_numpy(suite: str, op: Any, loaded: Any) -> Call | None:
    if suite in ("conv", "spmm") or op.family == "sigmoid":
        return None
    a, *rest = (tensor.numpy() for tensor in loaded.inputs)
    out = np.zeros(op.out_shape, np.float32)
    if suite == "elementwise" and op.family == "square":
        return partial(np.square, a, out=out)
    if op.family == "relu":
        return partial(np.maximum, a, np.float32(0), out=out)
    if not op.paired:
        a, out = a.reshape(-1, op.k), out.reshape(-1, op.n)
    return partial(np.matmul, a, *rest, out=out)


def with_scipy(suite: str, op: Any, loaded: Any) -> Call | None:
    if suite == "spmm":
        pattern, dense = loaded.pattern, loaded.dense.numpy()
        parts = (part.numpy() for part in (pattern.values, pattern.columns, pattern.pointers))
        matrix = scipy.sparse.csr_matrix(tuple(parts), pattern.shape)
        return lambda: matrix @ dense
    a, *rest = (tensor.numpy() for tensor in loaded.inputs)
    if op.family == "sigmoid":
        return partial(scipy.special.expit, a, out=np.zeros_like(a))
    if suite not in ("gemm", "bert") or op.paired:
        return None
    a = a.reshape(-1, op.k)
    out = np.zeros((len(a), op.n), np.float32)
    return lambda: scipy.linalg.blas.sgemm(1, rest[0].T, a.T, c=out.T, overwrite_c=True).T


def with_compile(suite: str, op: Any, loaded: Any) -> Call | None:
    import torch._inductor.config

    if suite == "spmm":
        return None
    torch._dynamo.reset()
    torch._inductor.config.freezing = True  # so that it may pack the weights
    inputs = loaded.channels_last() if suite == "conv" else list(loaded.inputs)

    class Layer(torch.nn.Module):
        def forward(self, *given: torch.Tensor) -> torch.Tensor:
            return loaded.function(*given, *self.parameters())

    layer = Layer()
    if has_weights(op):
        layer.weight = torch.nn.Parameter(inputs.pop().clone(), requires_grad=False)
    return partial(torch.compile(layer.eval(), dynamic=False), *inputs)


LIBRARIES = {
    "ONNX Runtime": with_onnxruntime,
    "NumPy": with_numpy,
    "SciPy": with_scipy,
    "torch.compile": with_compile,
}


def one_pass(library: str, folder: Path) -> None:
    device = backends.open_device("cpu", Job("", data=str(folder), threads=stack.cores()), {})
    arrays, times = device.arrays(PRECISIONS["fp32"]), {}
    for case in json.loads((folder / "cases.json").read_text()):
        op = ops.create(case)
        loaded = device.load(op, arrays)
        if call := LIBRARIES[library](case["suite"], op, loaded):
            expected = loaded.expect()
            ops.check.verify(arrays, loaded.observe(call()), expected)
            time.sleep(0.02)  # torch's threads go to sleep
            repeats, samples = max(1, round(0.001 / device.host_block(call, 1))), []
            while sum(samples) < SECONDS or len(samples) < 3:
                samples.append(device.host_block(call, repeats))
            times[case["key"]] = statistics.median(samples) / repeats
        del call  # with its threads
    print(json.dumps(times))


def main() -> None:
    bench = Bench(arguments(__doc__, cases=75, precisions=["fp32"]))
    cases = [tuned(case) for case in bench.draw(has_stock_route)]
    (bench.folder / "cases.json").write_text(json.dumps(cases))
    env = {**environment(stack.cores()), "PYTHONWARNINGS": "ignore"}
    ratios: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(bench.args.rounds):
        ours = bench.run("ours", cases)["records"]
        for library in LIBRARIES:
            command = [sys.executable, __file__, "--pass", library, str(bench.folder)]
            theirs = json.loads(subprocess.check_output(command, env=env).splitlines()[-1])
            for key, seconds in theirs.items():
                ratios[library, key].append(seconds / ours[key]["time_s"])

    def gain(library: str, case: Record) -> float:
        return statistics.median(ratios[library, case["key"]])

    print(f"\nTuned over each library (cases)\n{'':12}" + "".join(map("{:>15}".format, LIBRARIES)))
    for suite in STUDY_SUITES:
        cells = []
        for library in LIBRARIES:
            shared = [c for c in cases if c["suite"] == suite and (library, c["key"]) in ratios]
            mean = geomean(gain(library, case) for case in shared)
            cells.append(f"{mean:.2f}× ({len(shared)})" if shared else "")
        print(f"{suite:12}" + "".join(map("{:>15}".format, cells)))
    pairs = [(name, c) for name in LIBRARIES for c in cases if (name, c["key"]) in ratios]
    for library, case in sorted(pairs, key=lambda pair: gain(*pair))[:10]:
        route = ours[case["key"]]["route"]
        print(f"{gain(library, case):.2f}× {library}: {case['case']} ({route})")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--pass"]:
        one_pass(sys.argv[2], Path(sys.argv[3]))
    else:
        main()
