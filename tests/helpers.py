"""Ways to drive the product from a test."""

import contextlib
import http.server
import json
import os
import runpy
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path
from unittest import mock

import forked
import pandas as pd
import pytest
import yaml
from pypdf import PdfReader

from accelbench.config import schema as configuration
from accelbench.host.paths import STATE, write_json
from accelbench.host.terminal import console
from accelbench.host.tex import tex_engine
from accelbench.launch import bundle
from accelbench.worker import backends as devices
from accelbench.worker import stack
from accelbench.worker.records import journal
from accelbench.worker.records.job import Job
from accelbench.worker.run.sweep import Sweep
from accelbench.worker.run.variables import steering
from accelbench.workflow.stage import Ended

ROOT = Path(__file__).resolve().parents[1]
DOUBLES = ROOT / "tests" / "doubles"
ACCELBENCH = [sys.executable, "-m", "accelbench"]
ONE_GEMM = {
    "scale": "smoke",
    "platforms": ["cpu"],
    "suites": ["gemm"],
    "precisions": ["fp32"],
    "variants": ["stock"],
    "archived": False,
    "gemm": {"sizes": [32, 48]},
}
FIVE_SUITES = {
    **ONE_GEMM,
    "suites": ["gemm", "bert", "conv", "spmm", "elementwise"],
    "bert": {"shapes": [[16, 2]], "batches": [2]},
    "conv": {"batches": [1]},
    "spmm": {
        "matrices": ["Mycielski/mycielskian7"],
        "widths": [8],
        "implementations": ["csr", "coo"],
    },
    "elementwise": {"sizes": [1000]},
}

needs_tex = pytest.mark.skipif(not tex_engine(), reason="no TeX is installed")


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def environment(more=None):
    """This process's, with more variables. A PYTHONPATH among them comes after its own."""
    variables = {**os.environ, **(more or {})}
    places = dict.fromkeys([os.environ["PYTHONPATH"], variables["PYTHONPATH"]])
    return {**variables, "PYTHONPATH": os.pathsep.join(places)}


def accelbench(folder, *args, check=True, env=None):
    """With `env` it is started afresh, since Python itself may have to see those variables."""
    words = list(map(str, args))
    if env:
        both = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = [*ACCELBENCH, *words]
        done = subprocess.run(command, cwd=folder, env=environment(env), timeout=600, **both)
        status, output = done.returncode, done.stdout
    else:
        status, output = forked.command(folder, words, environment())
    assert (status == 0) == check, output
    assert "Traceback" not in output, output
    return output


def write_config(folder, config):
    folder.mkdir(exist_ok=True)
    (folder / "mine.yaml").write_text(yaml.safe_dump(config))
    return ["--configfile", "mine.yaml"]


def run(folder, config, *args, **options):
    return accelbench(folder, "run", *args, *write_config(folder, config), **options)


def script(script, config, **arguments):
    """One of scripts/, in this process and the current folder."""
    words = [word for name, value in arguments.items() for word in (f"--{name}", str(value))]
    with mock.patch("sys.argv", [script, *words, *write_config(Path(), config)]):
        runpy.run_path(str(ROOT / "scripts" / f"{script}.py"))


def measure(values, env=None):
    """The real launcher and worker, without Snakemake. Returns what they said, errors included."""
    config, said = configuration.from_values(values), []
    for platform in config.chosen_platforms():
        state, log = STATE / "direct", Path(f"logs/{platform.slug}/measure.0.log")
        log.parent.mkdir(parents=True, exist_ok=True)
        write_json(state / "plan.json", bundle.make_plan(config, platform.name))
        job = {"platform": platform.slug, "revision": "r", "log": log}
        files = {name: state / f"{name}.json" for name in ("plan", "environment", "output")}
        with mock.patch.dict(os.environ, environment(env)), console.capture() as heard:
            script("environment", values, **job, output=files["environment"])
            script("sweep", values, **job, **files, shard=0, threads=stack.cores())
        said += [heard.get(), Ended.read(files["output"]).error]
    return "".join(said)


def aggregate(config):
    """What the rule of that name does, in this process. Returns what a run would end with."""
    STATE.mkdir(parents=True, exist_ok=True)
    tables = {name: f"results/{name}.csv" for name in ("measurements", "summary", "models")}
    operators = "results/model_operators.csv"
    script("aggregate", config, **tables, operators=operators, shown=STATE / "shown")
    return (STATE / "shown/headlines.txt").read_text()


def redraw(config):
    """The stages from the journal to the paper, in this process."""
    shutil.rmtree(STATE, ignore_errors=True)
    aggregate(config)
    shown = {"shown": STATE / "shown"}
    judged = {**shown, "verdicts": STATE / "verdicts.json"}
    script("claims", config, **judged, table="results/claims.csv")
    script("figures", config, **shown, processes=1, revision="r", output=STATE / "figures")
    script("tables", config, **judged, revision="r", output=STATE / "tables")
    typeset(config)


def typeset(config):
    """The rule `paper`, in this process."""
    shutil.rmtree(STATE / "latex", ignore_errors=True)
    folders = {name: STATE / name for name in ("shown", "figures", "tables", "latex")}
    files = {"verdicts": STATE / "verdicts.json", "zipped": "results/paper-source.zip"}
    script("paper", config, **folders, **files, log="paper.log")


def records(folder):
    return [
        record for path in journal.files(folder / "journal") for _, record in journal.read(path)
    ]


def headers(folder):
    return [next(journal.entries(path))[1] for path in journal.files(folder / "journal")]


def table(folder, name="measurements"):
    return pd.read_csv(folder / "results" / f"{name}.csv", low_memory=False)


def pdf_text(path):
    """Without spaces or hyphens, which line breaks move about."""
    return squeezed("".join(page.extract_text() for page in PdfReader(path).pages))


def squeezed(text):
    return (
        "".join(text.split())
        .replace("-", "")
        .replace("ﬁ", "fi")
        .replace("ﬀ", "ff")
        .replace("’", "'")
    )


def make_plan(values):
    """For the current folder."""
    config = configuration.from_values(values)
    return json.loads(json.dumps(bundle.make_plan(config, config.platforms[0])))


def sweep(values, device=None, plan=None, **settings):
    """The real sweep in this process and the current folder. Returns the records that it adds."""
    plan = plan or make_plan(values)
    Path("pulse").touch()
    output = Path("journal") / f"{len(journal.files(Path('journal'))):03}.jsonl"
    job = Job(
        "", str(output), ["journal"], threads=stack.cores(), pulse="pulse", session=output.stem
    )
    vars(job).update({"variables": steering(), **settings})
    Sweep(plan, job, device(job, {}) if device else devices.open_device("cpu", job, {})).run()
    return [record for _, record in journal.read(output)] if output.exists() else []


@contextlib.contextmanager
def serving(handler):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(
        target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True
    ).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
