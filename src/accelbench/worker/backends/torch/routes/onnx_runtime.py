"""One operator as a model for ONNX Runtime, whose FP32 kernels often lead on a CPU."""

from __future__ import annotations

import importlib.util
import os
from functools import partial
from typing import Any, Sequence

import torch

from ...routes import Call, Route
from .base import SETTLE, TorchRoutes

SMALLEST_BYTES = 2**16  # of a case, below which a run's overhead decides
LARGEST_WEIGHTS = 2**30  # bytes; a model is one protobuf message, which ends at twice that


def routes(
    loaded: TorchRoutes, kind: str, activations: Sequence[torch.Tensor], *weights: torch.Tensor
) -> list[Route]:
    suits = loaded.place == "cpu" and loaded.op.precision.name == "fp32"
    if not (suits and loaded.op.bytes >= SMALLEST_BYTES):
        return []
    if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
        return []
    if sum(w.numel() * w.element_size() for w in weights) > LARGEST_WEIGHTS:
        return []
    build = partial(session_call, loaded, kind, activations, weights, spinning=False)
    return [Route(f"ONNX Runtime's {kind}", build, SETTLE, torch.get_num_threads())]


def session_call(
    loaded: TorchRoutes,
    kind: str,
    activations: Sequence[torch.Tensor],
    weights: Sequence[torch.Tensor],
    spinning: bool,
    **attributes: Any,
) -> Call:
    """With `spinning`, its threads stay busy after a call, in the way of any other library's."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or it reports to Microsoft, from the import on
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    given = {f"x{index}": tensor.numpy() for index, tensor in enumerate(activations)}
    kept = [numpy_helper.from_array(w.numpy(), f"w{index}") for index, w in enumerate(weights)]
    out = loaded.empty_output().numpy()
    graph = helper.make_graph(
        [helper.make_node(kind, [*given, *(w.name for w in kept)], ["y"], **attributes)],
        "case",
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, x.shape) for n, x in given.items()],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, out.shape)],
        kept,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", str(int(not spinning)))
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    binding, wrap = session.io_binding(), onnxruntime.OrtValue.ortvalue_from_numpy
    for name, array in given.items():
        binding.bind_ortvalue_input(name, wrap(array))
    binding.bind_ortvalue_output("y", wrap(out))
    return lambda: (session.run_with_iobinding(binding), out)[1]
