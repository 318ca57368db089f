"""Packs everything that should be measured on a GPU into one file; see gpu_campaign.py."""

import argparse
import random
from pathlib import Path

from accelbench.config import schema as configuration
from accelbench.datasets.models import configs
from accelbench.host import paths
from accelbench.launch import bundle
from accelbench.plan.suites import STUDY_SUITES
from accelbench.worker import ops

MIXED_CASES, RERUN_CASES = 200, 1000
# Each one's model, step, batch and sequence. The real step is built on the card, so it must fit.
REAL_STEPS = [
    ("llama3-8b", "forward", 1, 2048),
    ("llama3-8b", "decode", 8, 1024),
    ("bert-large", "train", 16, 512),
    ("resnet50", "forward", 64, 1),
    ("resnet50", "train", 64, 1),
]
# What builds those models, besides transformers.
BUILDERS = ["host/errors.py", "host/text.py", "datasets/models/*.*"]


def sample(cases: list[dict], count: int) -> list[dict]:
    """A fresh random draw, in the plan's order."""
    return [cases[at] for at in sorted(random.sample(range(len(cases)), min(count, len(cases))))]


def joined(plans: list[dict]) -> dict:
    """Several plans of one platform as one, so that a single process measures them."""
    cases = {case["key"]: case for plan in plans for case in plan["cases"]}
    steps = {str(step): step for plan in plans for step in plan["steps"]}
    return {**plans[0], "cases": list(cases.values()), "steps": list(steps.values())}


def plans(platform: str, mirror: str, rehearsal: bool) -> dict[str, dict]:
    def plan(platform: str = platform, **values: object) -> dict:
        small = {"scale": "smoke", "precisions": "fp32", "thin": 6} if rehearsal else {}
        values = {"scale": "paper", "spmm": {"mirror": mirror}, **values, **small}
        return bundle.make_plan(configuration.from_values(values), platform)

    gemm = {"suites": "gemm", "precisions": "fp32", "variants": "stock"}
    stock = plan(variants="stock")
    # Cases that the peers can time as they stand: none of them may fail.
    plain = [
        case
        for case in stock["cases"]
        if ops.create(case).memory < 4e9
        and ops.create(case).flops < 1e12
        and (case["suite"] != "spmm" or case["precision"] != "fp16")
        and case["implementation"] != "pyg"
    ]
    unthinned = {"devices": {platform: {"thin": 1}}}
    networks = ["smollm2-135m"] if rehearsal else list(configs.built_in())
    models = {"networks": networks, "steps": ["decode"] if rehearsal else ["forward", "decode"]}
    profiled = [
        plan(suites="models", models=dict(zip(("networks", "steps", "batches", "sequences"), step)))
        for step in ([(*networks, "decode", 1, 8)] if rehearsal else REAL_STEPS)
    ]
    with_jax = "cpu-jax" if platform == "cpu" else "nvidia-jax"
    large = {"suites": "gemm", "precisions": "bf16 tf32 fp32", "run": "products"}
    large["devices"] = {name: {"thin": 1} for name in (platform, with_jax)}
    large["gemm"] = {"sizes": 256 if rehearsal else [4096, 8192, 12_288]}
    return {
        "steps": joined(profiled),
        "attention": plan(suites="attention", precisions="fp16 bf16", variants="stock tuned"),
        "eight_bit": plan(suites="gemm bert", precisions="fp8 int8", thin=4),
        "models": joined([plan(suites="models", models=models), *profiled]),
        "products": plan(**large, variants="stock"),
        "jax_products": plan(with_jax, **large),
        "jax": plan(with_jax, scale="smoke", suites=["attention", "transfer", *STUDY_SUITES]),
        "short": plan(scale="smoke", run="short"),
        # A limit far above the device's, so that the allocation is tried and fails.
        "faults": plan(
            **gemm,
            **unthinned,
            run="faults",
            gemm={"sizes": [96, 128, 160, [4_000_000, 4_000_000, 1]]},
            limits={"memory_gb": 1e9},
        ),
        "stock": stock,
        "rerun": {**stock, "run": "rerun", "cases": sample(stock["cases"], RERUN_CASES)},
        "default": plan(scale="quick", run="quick"),
        "timers": {**stock, "cases": sample(plain, MIXED_CASES)},
        "precisions": plan(suites="gemm bert conv elementwise", precisions="tf32 bf16"),
        "beyond": plan(suites=["energy", "stencil", "transfer", "apps"], variants="stock tuned"),
        "tuned": plan(variants="tuned", suites=STUDY_SUITES, thin=10),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("platforms", nargs="+", help="the card that is found picks one of them")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--mirror", default="https://sparse.tamu.edu")
    parser.add_argument("--rehearsal", action="store_true", help="tiny grids, for a CPU")
    args = parser.parse_args()
    packed = {
        f"plans/{platform}/{stage}.json": plan
        for platform in args.platforms
        for stage, plan in plans(platform, args.mirror, args.rehearsal).items()
    }
    scripts = {
        name: Path(__file__).with_name(name).read_text()
        for name in ("gpu_campaign.py", "gpu_findings.py", "gpu_probes.py", "one_sweep.py")
    }
    for file in (file for pattern in BUILDERS for file in paths.PACKAGE.glob(pattern)):
        scripts[str(file.relative_to(paths.PACKAGE.parent))] = file.read_text()
    bundle.pack(args.output, "gpu_campaign.py", packed, scripts)
    print(
        f"{args.output}: {args.output.stat().st_size / 1e6:.1f} MB. There: python "
        f"{args.output.name} -o FOLDER --minutes N"
    )
