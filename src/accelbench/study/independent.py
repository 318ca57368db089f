"""Other people's timings of the study's GPUs, beside its cells. They decide no verdict."""

import functools
from typing import Any, NamedTuple

from ..analysis.names import curve_name
from ..analysis.ratios import Ratio, ratio
from ..analysis.results import Results
from ..config.files import read_yaml
from ..host import paths
from . import published


@functools.cache
def sets() -> dict[str, dict[str, Any]]:
    """Each label's credit, method and shapes."""
    return read_yaml(paths.INDEPENDENT / "sets.yaml")


class Independent(NamedTuple):
    label: str
    suite: str
    platform: str
    precision: str
    over: str  # the platform whose FP32 counts as 1: the V100, if the set has one
    ratio: Ratio

    @property
    def cell(self) -> published.Cell | None:
        return published.find(self.suite, self.platform, "dense", self.precision)

    @property
    def unit(self) -> published.Cell:
        unit = published.find(self.suite, self.over, "dense", "fp32")
        assert unit is not None
        return unit

    @property
    def study(self) -> float | None:
        """The same ratio in the study's tables."""
        return self.cell.value / self.unit.value if self.cell else None

    @property
    def name(self) -> str:
        if self.platform == self.over:
            return f"{self.platform.upper()}, {self.precision.upper()} over FP32"
        return f"{curve_name(self.platform, 'dense', self.precision)} over {self.over.upper()}"

    def agrees(self, tolerance: float) -> bool:
        study = self.study
        return bool(study and 1 / (1 + tolerance) <= self.ratio.value / study <= 1 + tolerance)


def ratios(theirs: Results) -> list[Independent]:
    """Each within one set, since the sets' methods differ."""
    found = []
    for label, facts in sets().items():
        for suite in facts["shapes"]:
            sources = [source for source in theirs.baselines(suite) if source.label == label]
            base = theirs.curve(sources[0], suite, "dense", "fp32")
            for source in sources:
                for (_, precision, _), curve in theirs.curves(source, suite).items():
                    if curve is not base and (shared := ratio(curve, base)):
                        pair = source.platform, precision, sources[0].platform
                        found.append(Independent(label, suite, *pair, shared))
    return sorted(found, key=lambda entry: (entry.precision != "fp32", entry.suite != "gemm"))
