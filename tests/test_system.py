"""Real engines and environments: Docker, Slurm, the study's Python, and the wheel."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import docker
import pytest
from helpers import (
    ACCELBENCH,
    FIVE_SUITES,
    ONE_GEMM,
    ROOT,
    accelbench,
    headers,
    needs,
    pdf_text,
    records,
    run,
    squeezed,
    table,
    wait_for,
    write_config,
)

pytestmark = pytest.mark.system
USER = 1042  # has no entry in the image's passwd


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def works(*command):
    return subprocess.run(list(map(str, command)), capture_output=True).returncode == 0


@contextlib.contextmanager
def daemon(*command):
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


@pytest.fixture(scope="module")
def scratch():
    """With a short path, for sockets, and open to other users."""
    if os.geteuid():
        pytest.skip("starting daemons needs root")
    with tempfile.TemporaryDirectory(prefix="ab-", dir="/tmp", ignore_cleanup_errors=True) as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture(scope="module")
def wheels(scratch):
    """The worker's packages, as pip's own configuration offers them."""
    import torch

    call(
        sys.executable,
        "-m",
        "pip",
        "download",
        "-qq",
        "-d",
        scratch / "wheels",
        f"torch=={torch.__version__}",
        "numpy==2.4.6",
        "-r",
        ROOT / "envs/worker.txt",
    )
    return scratch / "wheels"


@pytest.fixture(scope="module")
def engine(scratch):
    """A private Docker engine with a Debian base image that has Python and pip."""
    needs("dockerd", "mmdebstrap")
    address = f"unix://{scratch}/docker.sock"
    places = [f"--{name}={scratch / name}" for name in ("data-root", "exec-root", "pidfile")]
    offline = ["--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"]
    with daemon("dockerd", "-H", address, "--group", USER, *places, *offline) as process:
        wait_for(lambda: process.poll() is not None or works("docker", "-H", address, "info"))
        if process.poll() is not None:
            pytest.skip("dockerd cannot start on this machine")
        mirror = call(
            "apt-get",
            "indextargets",
            "--format",
            "$(REPO_URI)",
            "Release: bookworm",
            "Created-By: Packages",
        ).split()[0]
        call(
            "mmdebstrap",
            "--quiet",
            "--variant=apt",
            "--include=python3-pip",
            "bookworm",
            scratch / "base.tar",
            mirror,
        )
        call("docker", "-H", address, "import", scratch / "base.tar", "localhost/base:bookworm")
        yield address
    works("umount", scratch / "exec-root/netns/default")


def test_docker_builds_the_recipe_and_reaches_the_pdf_as_a_user(scratch, engine, wheels):
    folder, home = scratch / "my work", scratch / "home"
    leak = home / ".local/lib/python3.11/site-packages"
    leak.mkdir(parents=True)
    (leak / "torch.py").write_text("raise SystemExit('the host leaked in')")
    config = {
        **FIVE_SUITES,
        "launcher": "docker",
        "spmm": {**FIVE_SUITES["spmm"], "implementations": None},
    }
    config["devices"] = {"cpu": {"base": "localhost/base:bookworm", "wheels": str(wheels)}}
    arguments = write_config(folder, config)
    call("chown", "-R", f"{USER}:{USER}", folder, home)
    # It keeps one capability, to read this Python wherever root has it, but writes as the user.
    user = [
        "setpriv",
        f"--reuid={USER}",
        f"--regid={USER}",
        "--clear-groups",
        "--inh-caps=+dac_read_search",
        "--ambient-caps=+dac_read_search",
    ]
    env = {**os.environ, "DOCKER_HOST": engine, "HOME": str(home), "USER": "someone"}
    output = call(
        *user, *ACCELBENCH, "run", *arguments, cwd=folder, env=env, stderr=subprocess.STDOUT
    )

    client = docker.DockerClient(engine)
    (header,) = headers(folder)
    assert "launcher docker, accelbench-cpu:" in output
    assert header["image"] == client.images.list("accelbench-cpu")[0].id
    assert set(table(folder)["status"]) == {"ok"} and "pyg" in set(table(folder)["implementation"])
    assert squeezed("docker sha256:") in pdf_text(folder / "results/paper.pdf")
    assert {path.stat().st_uid for path in folder.rglob("*")} == {USER}
    assert "Nothing to be done" in call(
        *user, *ACCELBENCH, "run", *arguments, cwd=folder, env=env, stderr=subprocess.STDOUT
    )

    arguments = write_config(folder, {**config, "gemm": {"sizes": list(range(1000, 2000))}})
    for number in (signal.SIGINT, signal.SIGKILL):
        process = subprocess.Popen(
            [*user, *ACCELBENCH, "run", "measure", *arguments],
            cwd=folder,
            env=env,
            start_new_session=True,
        )
        wait_for(lambda: client.containers.list(ignore_removed=True))
        os.killpg(process.pid, number)
        process.wait(60)
        wait_for(lambda: not client.containers.list(all=True, ignore_removed=True), 20)


def test_the_studys_python_runs_the_workflow_and_a_bundle(folder):
    needs("micromamba")
    config = {
        **FIVE_SUITES,
        "precisions": ["fp32", "fp64"],
        "variants": None,
        "devices": {"cpu": {"environment": "cpu-study"}},
    }
    config.update(
        suites=None,
        stencil={"sizes": 16},
        apps={"sizes": 32},
        transfer={"sizes": 4096, "kinds": "copy"},
    )
    run(folder, config, "measure")
    software = headers(folder)[0]["software"]
    assert software["python"].startswith("3.7") and software["torch"].startswith("1.12.1")
    assert [record for record in records(folder) if record["status"] != "ok"] == []
    assert len({record["suite"] for record in records(folder)}) == 8

    # That environment has only torch and NumPy.
    (python,) = folder.glob("resources/envs/*/bin/python")
    home = folder / "home"
    accelbench(
        home,
        "bundle",
        "cpu",
        "-o",
        "b.pyz",
        *write_config(home, {**FIVE_SUITES, "spmm": {"widths": 8}}),
    )
    call(python, "-I", "b.pyz", "-o", "j.jsonl", cwd=home)
    accelbench(home, "import", "j.jsonl")
    run(home, {"platforms": []})
    text = pdf_text(home / "results/paper.pdf")
    assert squeezed("In FP32 on the imported CPU") in text and "PyTorch1.12.1" in text
    assert set(table(home).query("origin == 'imported' and implementation == 'pyg'")["status"]) == {
        "unsupported"
    }
    shutil.rmtree(folder / "resources")


SLURM = """ClusterName=local
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={place}/munge.sock
StateSaveLocation={place}
SlurmdSpoolDir={place}
SlurmctldPidFile={place}/slurmctld.pid
SlurmdPidFile={place}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=other Nodes=ALL Default=YES State=DOWN
PartitionName=main Nodes=ALL State=UP
"""


@pytest.fixture
def slurm(scratch):
    needs("slurmctld", "slurmd", "munged")
    place, link = scratch / "slurm", Path("/etc/slurm/slurm.conf")
    if link.exists():
        pytest.skip("this machine has a Slurm configuration of its own")
    place.mkdir()
    (place / "slurm.conf").write_text(
        SLURM.format(host=socket.gethostname().split(".")[0], place=place)
    )
    call("mungekey", "-c", "-k", place / "munge.key")
    munge = [
        f"--{name}={place}/munge.{end}"
        for name, end in (
            ("socket", "sock"),
            ("key-file", "key"),
            ("pid-file", "pid"),
            ("seed-file", "seed"),
        )
    ]
    link.unlink(missing_ok=True)  # left dangling by a test that was killed
    link.symlink_to(place / "slurm.conf")  # the job-step plugin drops SLURM_CONF
    try:
        with daemon("munged", "--foreground", *munge):
            wait_for((place / "munge.sock").exists)
            with daemon("slurmctld", "-D"), daemon("slurmd", "-D"):
                wait_for(
                    lambda: (
                        "idle"
                        in subprocess.run(
                            ["sinfo", "-h", "-o", "%T"], capture_output=True, text=True
                        ).stdout
                    )
                )
                yield
    finally:
        link.unlink()


def test_two_shards_on_slurm(folder, slurm):
    quick = [
        "--profile",
        "slurm",
        "--slurm-init-seconds-before-status-checks",
        "1",
        "--seconds-between-status-checks",
        "1",
    ]
    assert "login node" in run(
        folder, {**ONE_GEMM, "platforms": ["auto"]}, "measure", *quick, check=False
    )
    on_a_card = {**ONE_GEMM, "platforms": "a100", "devices": {"a100": {"slurm": {"cpus": 1}}}}
    refusal = run(folder, on_a_card, "measure", *quick, check=False)
    assert "launcher=apptainer" in refusal and "Nothing was submitted" in refusal
    assert not list(folder.glob("results/state/a100/*"))
    devices = {
        "cpu": {
            "shards": 2,
            "slurm": {"partition": "main", "cpus": 1, "memory_gb": 2, "minutes": 5},
        }
    }
    run(folder, {**FIVE_SUITES, "devices": devices}, *quick)
    assert [header["threads"] for header in headers(folder)] == [1, 1]
    assert len(records(folder)) == table(folder)["case"].count() == 24
    assert (folder / "results/paper.pdf").exists()


def test_the_wheel_reaches_the_pdf_outside_the_checkout(tmp_path):
    """Its dependencies are borrowed from this environment, whose own accelbench comes second."""
    call(sys.executable, "-m", "pip", "wheel", "-qq", "--no-deps", "-w", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "my env")
    python = tmp_path / "my env/bin/python"
    call(sys.executable, "-m", "pip", "--python", python, "install", "-qq", "--no-deps", wheel)
    (site,) = tmp_path.glob("my env/lib/*/site-packages")
    (site / "borrowed.pth").write_text(str(Path(pytest.__file__).parents[1]))
    folder = tmp_path / "my work"
    output = call(
        tmp_path / "my env/bin/accelbench",
        "run",
        *write_config(folder, {**ONE_GEMM, "archived": True}),
        cwd=folder,
        stderr=subprocess.STDOUT,
    )
    assert f"launcher native, {python}" in output
    where = "from accelbench.host import paths; print(paths.WORKFLOW)"
    assert str(site / "accelbench/share") in call(python, "-c", where, cwd=folder)
    assert squeezed("CPU (archived)") in pdf_text(folder / "results/paper.pdf")


def test_the_gpu_campaign_rehearsed_on_the_cpu(folder):
    call(sys.executable, ROOT / "benchmarks/gpu_pack.py", "cpu", "--rehearsal", "-o", "c.pyz")
    campaign = sys.executable, "c.pyz", "-o", "out"
    assert "time limit came at the stage 'short'" in call(*campaign, "--minutes", "0")

    def report():
        return json.loads((folder / "out/report.json").read_text())

    # Killed in the middle of a stage, it keeps that stage's finished legs.
    with subprocess.Popen(campaign, stdout=subprocess.DEVNULL, start_new_session=True) as process:
        wait_for(lambda: "blocked_autorange before 0" in report()["legs"], 400)
        os.killpg(process.pid, signal.SIGKILL)
    kept = report()["legs"]
    # The peer's leg takes several seconds, and is stopped at the limit.
    assert "stage 'blocked_autorange'" in call(*campaign, "--minutes", "0.02")
    assert report()["legs"] == kept
    call(*campaign)
    assert kept.items() < report()["legs"].items()
    assert list(report()["seconds"])[:3] == ["short", "stock", "rerun"]
    assert report()["seconds"].keys() <= report().keys()
    assert 0.2 < report()["steps"]["smollm2-135m decode"]["ratio"] < 5
    assert len(report()["jax"]["its time over torch's"]) == 1
    statuses = [value for name, value in report()["faults"].items() if "=" in name]
    assert sorted(statuses) == ["crashed", "ok", "ok", "out_of_memory"]
    assert "for cpu" in accelbench(folder, "import", "out/journal.jsonl")
