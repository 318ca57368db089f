"""Numbers and names as a sentence takes them."""

from collections.abc import Iterable

from ...analysis.names import listed
from ...analysis.ratios import number
from ...analysis.results import Source
from ...plan.suites import SUITES


def sentences(*parts: str) -> str:
    return " ".join(part[0].upper() + part[1:] for part in parts if part)


def named(sources: Iterable[Source]) -> str:
    return listed([source.phrase for source in sources])


def work(suite: str) -> str:
    """A suite's title within a sentence."""
    title = SUITES[suite].title
    own = {"elementwise": "element-wise functions", "conv": "convolution"}
    return own.get(suite, title.lower() if title[1:].islower() else title)


def duration(seconds: float) -> str:
    for scale, unit in ((1, "s"), (1e-3, "ms")):
        if seconds >= scale:
            return f"{number(seconds / scale)}\xa0{unit}"
    return f"{number(seconds / 1e-6)}\xa0µs"


def size(count: float) -> str:
    for power, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if count >= 2**power:
            return f"{count / 2**power:.3g}\xa0{unit}"
    return f"{count:.0f} bytes"


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else f"{share:.0%}"
