"""Which platform is the fastest, among those that share cases."""

from typing import NamedTuple

import pandas as pd

from .ratios import Ratio, finished, ratio
from .results import Results, Source


class Ranking(NamedTuple):
    leader: Source
    closest: Source
    ratio: Ratio  # of those two. Below 1 beyond noise, no platform beats all the others
    rivals: list[tuple[Source, Ratio]]  # with the leader's ratio to each

    @property
    def field(self) -> list[Source]:
        return [self.leader, *(rival for rival, _ in self.rivals)]


def _curve(results: Results, source: Source, suite: str, precision: str) -> pd.DataFrame:
    if source.platform == "sn10" and precision == "fp16":  # as in the study's tables
        precision = "bf16"
    paths = ("csr", "coo") if suite == "spmm" else ("dense",)
    curves = [finished(results.curve(source, suite, path, precision)) for path in paths]
    return curves[0] if len(curves[0]) else curves[-1]


def entrants(results: Results, suite: str, precision: str) -> list[Source]:
    return [s for s in results.measured(suite) if len(_curve(results, s, suite, precision))]


def rankings(results: Results, suite: str, precision: str) -> list[Ranking]:
    """One for each group of platforms that share stock cases. SpMM goes by CSR, else COO."""
    left, found = entrants(results, suite, precision), []
    curves = {str(source): _curve(results, source, suite, precision) for source in left}
    while left:
        options = []
        for source in left:
            others = (other for other in left if other is not source)
            pairs = [(o, r) for o in others if (r := ratio(curves[str(source)], curves[str(o)]))]
            if pairs:
                closest, least = min(pairs, key=lambda pair: pair[1].value)
                options.append(Ranking(source, closest, least, pairs))
        if not options:
            break
        lead = max(options, key=lambda o: (o.ratio.value >= 1, len(o.rivals), o.ratio.value))
        found.append(lead)
        left = [source for source in left if source not in lead.field]
    return found
