"""The sum of a model's calls against its real step on the CPU, and its FLOPs against torch's count.

The two take turns, each in a new process with the same threads and allocator.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from one_sweep import in_new_process

from accelbench.config import schema
from accelbench.launch.bundle import make_plan
from accelbench.worker import stack
from accelbench.worker.records.privacy import part
from accelbench.worker.run.variables import environment

QWEN = {"hidden_size": 1024, "intermediate_size": 3072, "num_hidden_layers": 28, "head_dim": 128}
QWEN |= {"num_attention_heads": 16, "num_key_value_heads": 8, "tie_word_embeddings": True}
MIXTRAL = {"hidden_size": 1024, "intermediate_size": 2048, "num_hidden_layers": 6}
MIXTRAL |= {"num_attention_heads": 16, "num_key_value_heads": 4}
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
        "qwen3-0.6b": ({"model_type": "qwen3", **QWEN}, ALL, 1, 128),
        "gpt2": ({"model_type": "gpt2"}, ALL, 2, 128),
        "small-mixtral": ({"model_type": "mixtral", **MIXTRAL}, ALL, 2, 128),
        "distilbert": ({"model_type": "distilbert"}, NO_DECODE, 2, 256),
        "convnext-tiny": ({"model_type": "convnext"}, NO_DECODE, 4, 1),
        "vit-base": ({"model_type": "vit"}, NO_DECODE, 2, 1),
    },
}
PRODUCTS = ("mm", "addmm", "bmm", "convolution", "convolution_backward")
REAL_SECONDS = 1.0


def real(entry: str, steps: list[str], batch: int, sequence: int) -> dict[str, Any]:
    """Each step's median seconds with random weights, and torch's count of its products' FLOPs."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from accelbench.datasets.models.steps import Request, prepare
    from accelbench.datasets.models.trace import Model

    torch.set_num_threads(stack.cores())
    model, example = Model(entry).built(Request(), "cpu")
    found = {}
    for step in steps:
        run = prepare(model, example, Request(step, batch, sequence), real=True).run
        with FlopCounterMode(display=False) as counter:
            run()
        counts = counter.get_flop_counts()["Global"].items()
        flops = sum(count for op, count in counts if op.__name__ in PRODUCTS)
        run()
        times: list[float] = []
        while len(times) < 2 or (sum(times) < REAL_SECONDS and len(times) < 10):
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
        found[step] = statistics.median(times), flops
    return found


def compare(name: str, spec: tuple[Any, ...], rounds: int, folder: Path) -> list[float]:
    config, steps, batch, sequence = spec
    entry = str(folder / f"{name}.json") if config else name
    if config:
        Path(entry).write_text(json.dumps(config))
    grid = {"networks": [entry], "steps": steps, "batches": [batch], "sequences": [sequence]}
    plan = make_plan(schema.from_values({"suites": ["models"], "models": grid}), "cpu")
    command = [sys.executable, __file__, "--real", json.dumps([entry, steps, batch, sequence])]
    ours, theirs = [], []
    for _ in range(rounds):
        records = in_new_process("ours", plan, folder)["records"].values()
        ours.append({part(record["shape"]): record for record in records})
        theirs.append(json.loads(subprocess.check_output(command, env=environment(stack.cores()))))
    errors = []
    for step in plan["steps"]:
        calls = [[(each[key], n) for key, n in step["calls"].items()] for each in ours]
        total = statistics.median(sum(n * r.get("time_s", 0) for r, n in each) for each in calls)
        actual = statistics.median(each[step["step"]][0] for each in theirs)
        products = ((r, n) for r, n in calls[0] if r["shape"]["name"].split(".")[0] in PRODUCTS)
        same = sum(n * r["flops"] for r, n in products) == theirs[0][step["step"]][1]
        untimed = max(sum(n for r, n in each if r["status"] != "ok") for each in calls)
        errors.append(total / actual - 1)
        print(
            f"{name:15}{step['step']:8}real {1e3 * actual:7.1f} ms  sum {1e3 * total:7.1f} ms "
            f"{errors[-1]:+7.1%}  FLOPs {'equal' if same else 'DIFFER'}  "
            f"{untimed} of {sum(step['calls'].values())} calls untimed",
            flush=True,
        )
    return errors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=MODELS, default="held-out")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--real", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.real:
        sys.exit(print(json.dumps(real(*json.loads(args.real)))))
    print(f"{stack.processor()}, {stack.cores()} threads, {stack.software()}")
    with tempfile.TemporaryDirectory() as scratch:
        models = MODELS[args.set].items()
        misses = [abs(e) for pair in models for e in compare(*pair, args.rounds, Path(scratch))]
    print(f"Over {len(misses)} steps: mean miss {statistics.fmean(misses):.1%}, worst {max(misses):.1%}")
