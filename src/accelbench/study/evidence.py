"""The measurements that may decide a claim: the user's own, stock, on the study's grid."""

import functools

import pandas as pd

from ..analysis.names import curve_name, stack_text
from ..analysis.results import Results, Source
from ..config.catalogue import STUDY
from ..plan.planner import device_axes, grid, study_data
from ..plan.suites import STUDY_SUITES, SUITES, Context
from . import independent, published


class Evidence:
    def __init__(self, results: Results) -> None:
        self.results, self.config = results, results.config
        self.grid = functools.cache(self._grid)
        self.source = functools.cache(self._source)
        self.curve = functools.cache(self._curve)

    @functools.cached_property
    def independent(self) -> list[independent.Independent]:
        return independent.ratios(self.results.published) if self.results.published else []

    def coverage(self, source: Source) -> float:
        """The share of the study's grid for which it has a stock time, in any precision."""
        platform, timed, total = source.platform if source.platform in STUDY else "v100", 0, 0
        for suite in STUDY_SUITES:
            if suite not in self.config.catalogue[platform].unsupported:
                cases = self.results.of(source, suite)
                labels = cases["case"][cases["time_s"].notna() & cases["variant"].eq("stock")]
                timed += len(self.grid(platform, suite).intersection(labels))
                total += len(self.grid(platform, suite))
        return timed / total

    def _grid(self, platform: str, suite: str) -> frozenset[str]:
        """The cases that the study ran on a platform."""
        entry = self.config.catalogue[platform]
        context = Context(platform, entry.backend, "paper", *study_data())
        axes = device_axes(SUITES[suite], "paper", entry)
        return frozenset(point.label for point, _ in grid(SUITES[suite], axes, context))

    def _source(self, platform: str, suite: str) -> Source | None:
        """Local, unless an imported run has more of the grid."""

        def on_grid(source: Source) -> int:
            return self.results.of(source, suite)["case"].isin(self.grid(platform, suite)).sum()

        own = [s for s in self.results.measured(suite) if s.origin != "archived"]
        return max((s for s in own if s.platform == platform), key=on_grid, default=None)

    def present(self, suite: str) -> list[str]:
        return [platform for platform in STUDY if self.source(platform, suite)]

    def _curve(self, platform: str, suite: str, path: str, precision: str) -> pd.DataFrame:
        source = self.source(platform, suite)
        assert source is not None
        curve = self.results.curve(source, suite, path, precision)
        return curve[curve.index.isin(self.grid(platform, suite))]

    def shortfall(self, platform: str, suite: str, implementation: str, precision: str) -> str:
        """Why a curve cannot count, or nothing if it can."""
        curve = self.curve(platform, suite, implementation, precision)
        timed = curve["status"].eq("ok")
        # The study could not have run what is too big for the device either.
        share = (timed | curve["too_big"]).sum() / len(self.grid(platform, suite))
        if share >= self.config.claims.coverage and timed.any():
            return ""
        name, needed = curve_name(platform, implementation, precision), self.config.claims.coverage
        return f"{name} covers {share:.0%} of the study's grid, and {needed:.0%} is needed"

    def caveats(self, suite: str, platforms: list[str]) -> dict[str, str]:
        """Where the software differs from the study's, or the times were not checked."""
        notes = {}
        for platform in dict.fromkeys(platforms):
            source = self.source(platform, suite)
            if source is None:
                continue
            software = self.results.header(source, suite)["software"]
            study = published.stacks()[platform]
            wanted = [pair.split("=") for pair in study["versions"].split()]
            if not software:
                notes[str(source)] = "timings not checked, software unknown"
            elif not all(software.get(name, "").startswith(version) for name, version in wanted):
                ours = stack_text(software)
                notes[str(source)] = f"{ours}, where the study had {study['software']}"
        return notes
