"""Wall time of each command and target, at smoke and at paper size.

The large journals are the tests' made-up ones: only the time to process them is of interest.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from made_up import write_journal

from accelbench.host import paths
from accelbench.worker.records import journal

BIN = Path(sys.executable).parent
SIX = "platforms=[gc200,sn10,mi100,mi250,v100,a100]"
TARGETS = ("aggregate", "claims", "figures", "tables", "paper", "report")


def timed(folder: Path, program: str, *args: str) -> tuple[float, float]:
    """Seconds, and the peak memory of the largest process in GB."""
    folder.mkdir(exist_ok=True)
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(
        subprocess.Popen([BIN / program, *args], cwd=folder, **quiet).pid, 0
    )
    assert status == 0, args
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def show(title: str, folder: Path, *args: str) -> None:
    seconds, gigabytes = timed(folder, "accelbench", *args)
    print(f"{title:52}{seconds:7.1f} s{gigabytes:6.1f} GB", flush=True)


def beside_empty_workflow(title: str, folder: Path, *args: str) -> None:
    empty = folder.parent / "empty"
    empty.mkdir(exist_ok=True)
    (empty / "Snakefile").write_text("rule all:\n    input: 'Snakefile'\n")
    pairs = [
        (timed(folder, "accelbench", *args)[0], timed(empty, "snakemake", "-c", "all")[0])
        for _ in range(5)
    ]
    ours, theirs = map(median, zip(*pairs))
    print(f"{title:52}{ours:7.2f} s{ours / theirs:6.2f}× an empty workflow", flush=True)


def one_figure(title: str, folder: Path, *config: str) -> None:
    """Through each interface; the median of five."""
    target, snakefile = "results/figures/fig2_gemm.pdf", str(paths.WORKFLOW / "Snakefile")
    archived = "archived=false" not in config
    load = f"import accelbench; results = accelbench.load(archived={archived})"
    commands = {
        "accelbench run": ("accelbench", "run", target, *config),
        "snakemake": ("snakemake", target, "-s", snakefile, "-c", "all", *config),
        "load": ("python", "-c", load),
        "load and plot": ("python", "-c", f"{load}; accelbench.plot(results, 'fig2_gemm')"),
    }
    for name, command in commands.items():
        seconds = median(timed(folder, *command)[0] for _ in range(5))
        print(f"{f'{title}: one figure, {name}':52}{seconds:7.1f} s", flush=True)


def smoke(folder: Path) -> None:
    config = ["--config", "scale=smoke"]
    beside_empty_workflow("--help", folder, "--help")
    show("smoke: doctor", folder, "doctor", *config)
    show("smoke: everything", folder, "run", *config)
    beside_empty_workflow("smoke: nothing to do", folder, "run", *config)
    one_figure("smoke", folder, *config)
    show("smoke: bundle", folder, "bundle", "cpu", "-o", "b.pyz", *config)
    show("smoke: compare with the archive", folder, "compare", "local", "archived")
    show(
        "smoke: import",
        folder.parent / "other",
        "import",
        str(next(folder.glob("journal/*.jsonl"))),
    )
    for target in ("datasets", "plan", "measure", *TARGETS):
        show(f"smoke: {target}", folder.parent / "stages", "run", target, *config)


def paper(folder: Path, mirror: str) -> None:
    config = ["--config", "scale=paper", "--config", f"spmm.mirror={mirror}"]
    beside_empty_workflow("paper: dry run of six platforms", folder, "run", "-n", *config, SIX)
    show("paper: doctor", folder, "doctor", *config)
    show("paper: datasets", folder, "run", "datasets", *config, SIX)
    show("paper: plan, six platforms", folder, "run", "plan", *config, SIX)
    show("paper: bundle", folder, "bundle", "a100", "-o", "b.pyz", *config)
    print(f"  the bundle has {(folder / 'b.pyz').stat().st_size / 1e6:.1f} MB")
    for title, count in (("paper", 11), ("ten times paper", 144)):
        widths = f"spmm.widths={list(range(8, 8 + count))}"
        timed(folder, "accelbench", "run", "datasets", *config, "platforms=a100", widths)
        show(
            f"{title}: plan, one platform", folder, "run", "plan", *config, "platforms=a100", widths
        )
    for order in (15, 17):
        matrix = f"spmm.matrices=Mycielski/mycielskian{order}"
        rest = (
            "suites=spmm",
            "precisions=fp32",
            "variants=stock",
            "spmm.widths=8",
            "spmm.implementations=csr",
        )
        show(
            f"mycielskian{order}: built and measured",
            folder.parent / f"m{order}",
            "run",
            "measure",
            "--config",
            matrix,
            *rest,
        )


def four_calls(folder: Path) -> float:
    records = (r for path in journal.files(folder / "journal") for _, r in journal.read(path))
    return 4 * sum(record.get("time_s", 0) for record in records)


def default(folder: Path) -> None:
    seconds, _ = timed(folder, "accelbench", "run")
    calls = four_calls(folder)
    print(f"quick: everything in {seconds:.0f} s, four calls of each case in {calls:.0f} s")


def grid(folder: Path, mirror: str) -> None:
    config = ["--config", "scale=paper", "precisions=fp32", "thin=30", f"spmm.mirror={mirror}"]
    timed(folder, "accelbench", "run", "plan", *config)
    said = subprocess.check_output([BIN / "accelbench", "doctor", *config], cwd=folder, text=True)
    print(*(line for line in said.splitlines() if "roughly" in line))
    show("paper: measure, a thirtieth in FP32", folder, "run", "measure", *config)
    print(f"  four calls of each case take {four_calls(folder):.0f} s")


def newer(folder: Path) -> None:
    llama = ["--config", "suites=models", "models.networks=llama3-70b", "models.steps=decode"]
    llama.append("models.sequences=2048")
    show("llama3-70b: traced and planned", folder, "run", "plan", *llama)
    show("llama3-70b: decode measured", folder, "run", "measure", *llama)
    jax = ["--config", "scale=smoke", "platforms=cpu-jax"]
    show("smoke with JAX: measure", folder, "run", "measure", *jax)
    show("  again, with the programs compiled", folder, "run", "measure", *jax, "run=again")
    eight = ["--config", "scale=smoke", "suites=gemm,bert", "precisions=fp8,int8"]
    show("smoke: measure 8-bit products", folder, "run", "measure", *eight)
    attention = ["--config", "suites=attention", "precisions=fp32", "attention.sequences=8192"]
    show("attention over 8,192 tokens: measure", folder, "run", "measure", *attention)


def redraw(folder: Path) -> None:
    config = ["--config", "platforms=[]", "archived=false"]
    for title, widths in (
        ("6 × 13,929 cases", None),
        ("6 × 133,629 cases", list(range(8, 8 + 144))),
    ):
        shutil.rmtree(folder, ignore_errors=True)
        for platform in ("v100", "a100", "h100", "h200", "nvidia", "amd"):
            write_journal(folder, platform, noise=0.1, spmm={"widths": widths})
        show(f"{title}: everything", folder, "run", *config)
        if widths is None:
            beside_empty_workflow(f"{title}: nothing to do", folder, "run", *config)
            one_figure(title, folder, *config)
            shutil.rmtree(folder / "results")
            for target in TARGETS:
                show(f"{title}: {target}", folder, "run", target, *config)
            show(f"{title}: compare", folder, "compare", "a100", "v100")
            show(
                "13,929 cases: import",
                folder.parent / "other",
                "import",
                str(next(folder.glob("journal/*.jsonl"))),
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mirror", default="https://sparse.tamu.edu")
    parser.add_argument("parts", nargs="*", help="smoke default paper grid newer redraw; or all")
    args = parser.parse_args()
    parts = {
        "smoke": smoke,
        "default": default,
        "paper": partial(paper, mirror=args.mirror),
        "grid": partial(grid, mirror=args.mirror),
        "newer": newer,
        "redraw": redraw,
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.parts or parts:
            parts[name](Path(scratch) / name)
