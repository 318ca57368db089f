"""How results are named in text."""

from ..worker.records.types import Header

METRIC_LABELS = {"tflops": "TFLOP/s", "gbs": "GB/s"}


def listed(items: list[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def stack_text(software: dict[str, str]) -> str:
    titles = ["PyTorch", "JAX", "libtpu", "CUDA", "ROCm", "PopTorch", "SambaFlow"]
    versions = {title: software.get(title.lower().removeprefix("py")) for title in titles}
    return ", ".join(f"{title} {version}" for title, version in versions.items() if version)


def framework(header: Header) -> str:
    """Nothing for imported timings."""
    return next((name for name in ("jax", "torch") if name in header["software"]), "")


def implementation_name(implementation: str) -> str:
    names = {"dense": "", "pyg": "PyG", "csr": "CSR", "coo": "COO"}
    return names.get(implementation, implementation.replace("_", " "))


def curve_name(platform: str, implementation: str, precision: str) -> str:
    words = platform.upper(), implementation_name(implementation), precision.upper()
    return " ".join(filter(None, words))


def status_name(status: str) -> str:
    return "Timed" if status == "ok" else status.replace("_", " ").capitalize()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def differences(first: Header, second: Header) -> list[str]:
    """Whatever differs between two series and can move a time, as "threads 4, not 8"."""

    def facts(header: Header) -> dict[str, object]:
        named = {name: header.get(name) for name in ("device", "machine", "threads", "launcher")}
        timing = {f"timing.{name}": value for name, value in header.get("timing", {}).items()}
        return {**named, **header["software"], **timing}

    ours, theirs = facts(first), facts(second)
    names = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
    return [f"{n} {ours.get(n) or 'unset'}, not {theirs.get(n) or 'unset'}" for n in names]
