"""What ./reproduce does: make .venv, find TeX, then run the workflow or the tests.

It runs before anything is installed, so it and what it imports keep to the standard library.
"""

import hashlib
import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "src"))

from accelbench.host.tex import tex_engine  # noqa: E402
from accelbench.worker.locks import lock  # noqa: E402

VENV = ROOT / ".venv"
PYTHON = str(VENV / "bin" / "python")
TORCH = "torch==2.13.0"
TORCH_INDEX = "https://download.pytorch.org/whl/"
TEX = {
    "apt-get": ["latexmk", "texlive-latex-recommended", "lmodern"],
    "dnf": ["latexmk", "texlive-collection-latexrecommended", "texlive-lm"],
    "pacman": ["texlive-binextra", "texlive-latexrecommended", "texlive-fontsrecommended"],
    "brew": ["tectonic"],
}
INSTALL = {
    "apt-get": ["install", "-y", "-qq", "--no-install-recommends"],
    "dnf": ["install", "-y"],
    "pacman": ["-S", "--needed", "--noconfirm"],
    "brew": ["install"],
}


def say(text: str) -> None:
    print(f"reproduce: {text}", file=sys.stderr, flush=True)


def system_install(purpose: str, choices: dict[str, list[str]]) -> None:
    """As root, or through sudo once the user agrees. Otherwise it names the command."""
    manager = next((name for name in choices if shutil.which(name)), None)
    if manager is None:
        say(f"{purpose} is missing, and no package manager that we know was found.")
        return
    sudo = [] if manager == "brew" or os.geteuid() == 0 else ["sudo"]
    command = [*sudo, manager, *INSTALL[manager], *choices[manager]]
    say(f"{purpose} is missing. This installs it: {shlex.join(command)}")
    if sudo:
        can_ask = sys.stdin.isatty() and shutil.which("sudo")
        if not can_ask or input("Run it now? [y/N] ").strip().lower() not in ("y", "yes"):
            return
    quiet = {
        "stdout": subprocess.DEVNULL,
        "env": {**os.environ, "DEBIAN_FRONTEND": "noninteractive"},
    }
    if manager == "apt-get":
        subprocess.run([*sudo, "apt-get", "update", "-qq"], **quiet)
    if subprocess.run(command, **quiet).returncode:
        say(f"{purpose} could not be installed.")


def torch_build() -> str:
    """The name of the build that suits this machine, as PyTorch's index has it."""
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
        capability = subprocess.run(query, capture_output=True, text=True)
        if capability.returncode == 0 and capability.stdout.strip():
            # CUDA 12.6 runs on older drivers and on a V100, but not on Blackwell.
            return "cu126" if float(capability.stdout.split()[0]) < 10 else "cu130"
    if Path("/dev/kfd").exists() and shutil.which("rocminfo"):
        return "rocm7.2"
    return "xpu" if shutil.which("xpu-smi") else "cpu"


def pip(*arguments: str, capture: bool = False) -> subprocess.CompletedProcess[str]:
    command = [PYTHON, "-m", "pip", "--disable-pip-version-check", "install", "-qq", *arguments]
    return subprocess.run(command, capture_output=capture, text=True, check=not capture)


def unsuitable() -> str:
    """Why the pinned torch has no wheel for this machine, if so."""
    if platform.system() == "Darwin":
        release = subprocess.check_output(["sw_vers", "-productVersion"], text=True).strip()
        if platform.machine() != "arm64" or int(release.split(".")[0]) < 14:
            return (
                "macOS 14 or newer and a Python for Apple silicon, "
                f"not macOS {release} on {platform.machine()}"
            )
    library, release = platform.libc_ver()
    if library == "glibc" and [int(part) for part in release.split(".")[:2]] < [2, 28]:
        return f"glibc 2.28 or newer, not {release}"
    return ""


def installed_build() -> str:
    """Empty if there is no torch. PyPI's own builds have no name."""
    for folder in VENV.glob("lib/*/site-packages/torch-*.dist-info"):
        return folder.stem.partition("+")[2] or "default"
    return ""


def install_torch() -> None:
    """From pip's own sources if they have the right build, else from PyTorch's index.

    A device's build is replaced only on request: it may be meant for a cluster's other nodes.
    """
    asked, installed = os.environ.get("ACCELBENCH_TORCH"), installed_build()
    if platform.system() == "Darwin" or not (asked or installed in ("", "cpu")):
        return
    build = asked or torch_build()
    wheel, index = f"{TORCH}+{build}", f"--index-url={TORCH_INDEX}{build}"
    if build == installed or not pip("--no-deps", wheel, capture=True).returncode:
        return
    say(f"installing the {build} build of {TORCH}")
    if not pip("--no-deps", "--retries=1", index, wheel, capture=True).returncode:
        if build.startswith(("xpu", "rocm")):  # their libraries are only on that index
            pip(index, wheel)
    elif asked:
        sys.exit(f"reproduce: {TORCH_INDEX}{build} gave no {TORCH}. Check ACCELBENCH_TORCH.")
    else:
        instead = "keeping the CPU build" if installed else "taking pip's default, of several GB"
        say(f"{TORCH_INDEX}{build} gave no {TORCH}; {instead}.")


def make_venv(lists: list[str]) -> None:
    """Each step leaves a stamp, so that only what changed is done again."""
    with (ROOT / "reproduce").open() as script:
        lock(script, wait=True)
        home = VENV / "home.stamp"  # a moved environment does not work
        if not home.exists() or home.read_text() != str(ROOT):
            if importlib.util.find_spec("ensurepip") is None:
                system_install("Python's venv module", {"apt-get": ["python3-venv"]})
            say("making .venv; the first time takes a few minutes")
            clear = ["--clear"] if home.exists() else []
            subprocess.run([sys.executable, "-m", "venv", *clear, VENV], check=True)
            home.write_text(str(ROOT))
        before = installed_build()
        install_torch()
        if installed_build() != before:  # another build needs other libraries
            (VENV / "workflow.stamp").unlink(missing_ok=True)
        for name in lists:
            file, stamp = ROOT / "envs" / f"{name}.txt", VENV / f"{name}.stamp"
            wanted = hashlib.sha256(
                file.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
            ).hexdigest()
            if not stamp.exists() or stamp.read_text() != wanted:
                say(f"installing envs/{name}.txt")
                pip("-r", str(file))
                if name == "workflow":
                    pip("--no-deps", "-e", str(ROOT))
                stamp.write_text(wanted)


def main(arguments: list[str]) -> None:
    testing = arguments[:1] == ["test"]
    if needed := unsuitable():
        sys.exit(f"reproduce: {TORCH} needs {needed}.")
    try:
        make_venv(["workflow", "test"] if testing else ["workflow"])
    except subprocess.CalledProcessError as error:
        sys.exit(f"reproduce: this failed: {shlex.join(map(str, error.cmd))}")
    if not tex_engine():
        system_install("TeX", TEX)
    if testing:
        os.chdir(ROOT)
    module = ["pytest", *arguments[1:]] if testing else ["accelbench", "run", *arguments]
    os.execv(PYTHON, [PYTHON, "-P", "-m", *module])


if __name__ == "__main__":
    main(sys.argv[1:])
