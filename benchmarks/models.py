"""The sum of a model's calls against its real step on the CPU, and its FLOPs against torch's count.

The two take turns in one process, with the worker's threads and allocator. The weights are random.
"""

import argparse
import contextlib
import io
import json
import os
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch.utils.flop_counter import FlopCounterMode

from accelbench.config import schema
from accelbench.datasets.models.steps import Request, prepare
from accelbench.datasets.models.trace import Model
from accelbench.launch.bundle import make_plan
from accelbench.worker import stack
from accelbench.worker.backends import open_device
from accelbench.worker.records import journal
from accelbench.worker.records.job import Job
from accelbench.worker.records.privacy import part
from accelbench.worker.records.types import Plan, Record
from accelbench.worker.run.sweep import Sweep
from accelbench.worker.run.variables import environment

QWEN = {"hidden_size": 1024, "intermediate_size": 3072, "num_hidden_layers": 28, "head_dim": 128}
QWEN |= {"num_attention_heads": 16, "num_key_value_heads": 8, "tie_word_embeddings": True}
MIXTRAL = {"hidden_size": 1024, "intermediate_size": 2048, "num_hidden_layers": 6}
MIXTRAL |= {"num_attention_heads": 16, "num_key_value_heads": 4}
QWEN2 = {"hidden_size": 896, "intermediate_size": 4864, "num_hidden_layers": 24}
QWEN2 |= {"num_attention_heads": 14, "num_key_value_heads": 2, "tie_word_embeddings": True}
OLMOE = {"hidden_size": 1024, "intermediate_size": 1024, "num_hidden_layers": 6}
OLMOE |= {"num_experts": 16, "num_experts_per_tok": 4}
RESNET18 = {"depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512], "layer_type": "basic"}
ALL, NO_DECODE = ["forward", "decode", "train"], ["forward", "train"]
# Each one's config, steps, batch and sequence. A config's missing keys are transformers' defaults.
MODELS: dict[str, dict[str, tuple[Any, list[str], int, int]]] = {
    "development": {
        "smollm2-135m": (None, ALL, 1, 128),
        "resnet18": ({"model_type": "resnet", **RESNET18}, NO_DECODE, 4, 1),
        "bert-base": ({"model_type": "bert"}, NO_DECODE, 1, 128),
    },
    "held-out": {
        "opt-125m": ({"model_type": "opt"}, ALL, 2, 128),
        "qwen2-0.5b": ({"model_type": "qwen2", **QWEN2}, ALL, 1, 128),
        "small-olmoe": ({"model_type": "olmoe", **OLMOE}, ALL, 2, 128),
        "roberta-base": ({"model_type": "roberta"}, NO_DECODE, 2, 128),
        "regnet-y": ({"model_type": "regnet"}, NO_DECODE, 2, 1),
        "swin-tiny": ({"model_type": "swin"}, NO_DECODE, 2, 1),
    },
    "second": {
        "qwen3-0.6b": ({"model_type": "qwen3", **QWEN}, ALL, 1, 128),
        "gpt2": ({"model_type": "gpt2"}, ALL, 2, 128),
        "small-mixtral": ({"model_type": "mixtral", **MIXTRAL}, ALL, 2, 128),
        "distilbert": ({"model_type": "distilbert"}, NO_DECODE, 2, 256),
        "convnext-tiny": ({"model_type": "convnext"}, NO_DECODE, 4, 1),
        "vit-base": ({"model_type": "vit"}, NO_DECODE, 2, 1),
    },
}
PRODUCTS = ("mm", "addmm", "bmm", "convolution", "convolution_backward")
REAL_SECONDS = 0.8


def flops_of(run: Callable[[], Any]) -> int:
    """Without attention, which the CPU takes apart into products for dropout or a learned mask."""
    functional = torch.nn.functional
    attend = functional.scaled_dot_product_attention

    def fused(*args: Any, **options: Any) -> Any:
        if options.get("attn_mask") is not None:
            options["attn_mask"] = options["attn_mask"].detach()
        return attend(*args, **options | {"dropout_p": 0.0})

    counter = FlopCounterMode(display=False)
    with mock.patch.object(functional, "scaled_dot_product_attention", fused), counter:
        run()
    counts = counter.get_flop_counts()["Global"].items()
    return sum(count for op, count in counts if op.__name__ in PRODUCTS)


def real_seconds(run: Callable[[], Any]) -> float:
    run()
    times: list[float] = []
    while sum(times) < REAL_SECONDS and len(times) < 5:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def replayed(plan: Plan, folder: Path) -> list[tuple[Record, int]]:
    """Each distinct call's record and count."""
    output = folder / "journal.jsonl"
    output.unlink(missing_ok=True)
    job = Job("", str(output), threads=stack.cores(), pulse=str(folder / "pulse"))
    with contextlib.redirect_stdout(io.StringIO()):
        Sweep(plan, job, open_device("cpu", job, {})).run()
    records = {part(record["shape"]): record for _, record in journal.read(output)}
    return [(records[key], count) for key, count in plan["steps"][0]["calls"].items()]


def compare(name: str, spec: tuple[Any, ...], rounds: int, folder: Path) -> Iterator[float]:
    config, steps, batch, sequence = spec
    entry = str(folder / f"{name}.json") if config else name
    if config:
        Path(entry).write_text(json.dumps(config))
    model, example = Model(entry).built(Request(), "cpu")
    for step in steps:
        grid = {"networks": [entry], "steps": step, "batches": batch, "sequences": sequence}
        plan = make_plan(schema.from_values({"suites": "models", "models": grid}), "cpu")
        run = prepare(model, example, Request(step, batch, sequence), real=True).run
        flops, pairs, untimed = flops_of(run), [], 0
        for _ in range(rounds):
            calls = replayed(plan, folder)
            pairs.append((sum(n * call.get("time_s", 0) for call, n in calls), real_seconds(run)))
            untimed = max(untimed, sum(n for call, n in calls if call["status"] != "ok"))
        ours, real = map(statistics.median, zip(*pairs))
        miss = statistics.median(total / step for total, step in pairs) - 1
        products = (
            n * c["flops"] for c, n in calls if c["shape"]["name"].split(".")[0] in PRODUCTS
        )
        print(
            f"{name:15}{step:8}real {1e3 * real:7.1f} ms  sum {1e3 * ours:7.1f} ms "
            f"{miss:+7.1%}  FLOPs {'equal' if sum(products) == flops else 'DIFFER'}  "
            f"{untimed} of {sum(n for _, n in calls)} calls untimed",
            flush=True,
        )
        yield abs(miss)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=MODELS, default="held-out")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    if (variables := environment(stack.cores())) != os.environ:
        os.execve(sys.executable, sys.orig_argv, variables)
    warnings.simplefilter("ignore")
    print(f"{stack.processor()}, {stack.cores()} threads, {stack.software()}")
    with tempfile.TemporaryDirectory() as scratch:
        models = MODELS[args.set].items()
        misses = [miss for pair in models for miss in compare(*pair, args.rounds, Path(scratch))]
    print(f"{len(misses)} steps: mean miss {statistics.fmean(misses):.1%}, worst {max(misses):.1%}")
