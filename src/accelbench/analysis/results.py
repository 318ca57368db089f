"""What is shown: the cases of each source, and what they are held against."""

import functools
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ..config.catalogue import STUDY, Platform, refined
from ..config.schema import Config
from ..host.paths import ORIGINS, read_json, write_json
from ..plan.suites import SUITES
from ..worker.records.types import Header
from .columns import CURVE, SERIES, TEXTS

REFERENCES = ("fp32", "fp64", "tf32", "fp16", "bf16", "fp8", "int8")  # to go by, the best first


class Source(NamedTuple):
    platform: str
    origin: str
    title: str
    entry: Platform | None = None  # none for an imported device that the catalogue lacks
    label: str = ""  # given at import; sources of one label share a method
    device: str = ""

    @property
    def note(self) -> str:
        """What a reader should know about an archived run."""
        file = ORIGINS["archived"] / f"{self.platform}.txt"
        if self.origin != "archived" or not file.exists():
            return ""
        return " ".join(file.read_text().split())

    @property
    def phrase(self) -> str:
        """For a sentence, as in "the imported A100 (2 threads)"."""
        name, _, more = self.title.partition(", ")
        article = "the" if self.origin == "local" else f"the {self.origin}"
        return f"{article} {name} ({more})" if more else f"{article} {name}"

    def __str__(self) -> str:
        return self.title + ("" if self.origin == "local" else f" ({self.origin})")


class Unit(NamedTuple):
    """The curve that counts as 1."""

    source: Source
    implementation: str
    precision: str
    variant: str


@dataclass(eq=False)
class Results:
    cases: pd.DataFrame  # with `source`, an index into `sources`
    sources: list[Source]  # local before imported before archived
    headers: dict[tuple[str, ...], Header]
    config: Config
    wanted_baseline: str | None
    set_aside: list[str]  # a sentence for each thing in the journal that is not shown
    published: "Results | None" = None  # other people's timings, which ship with accelbench

    @functools.cached_property
    def _curves(self) -> dict[tuple[Any, ...], pd.DataFrame]:
        key = ["source", *CURVE]
        cases = self.cases.drop_duplicates([*key, "case"], keep="last").set_index("case")
        return dict(iter(cases.groupby(key)))

    def curves(self, source: Source, suite: str) -> dict[tuple[str, ...], pd.DataFrame]:
        """By implementation, precision and variant."""
        prefix = self.sources.index(source), suite
        return {key[2:]: curve for key, curve in self._curves.items() if key[:2] == prefix}

    def curve(
        self, source: Source, suite: str, path: str, precision: str, variant: str = "stock"
    ) -> pd.DataFrame:
        """`path` is the implementation."""
        key = self.sources.index(source), suite, path, precision, variant
        return self._curves.get(key, self._none)

    @functools.cached_property
    def _none(self) -> pd.DataFrame:
        return self.cases[:0].set_index("case", drop=False).rename_axis(None)

    @functools.cached_property
    def _parts(self) -> dict[Any, pd.DataFrame]:
        return dict(iter(self.cases.groupby(["source", "suite"])))

    def of(self, source: Source, suite: str | None = None) -> pd.DataFrame:
        index = self.sources.index(source)
        if suite is None:
            return self.cases[self.cases["source"] == index]
        return self._parts.get((index, suite), self._none)

    def drawn(self, source: Source, suite: str) -> pd.DataFrame:
        """What a suite's figure shows: stock cases, or tuned ones where no stock case finished."""
        cases = self.of(source, suite).dropna(subset="x")
        stock = cases[cases["variant"] == "stock"]
        return stock if stock["time_s"].notna().any() else cases

    def measured(self, suite: str) -> list[Source]:
        return [s for index, s in enumerate(self.sources) if (index, suite) in self._measured]

    @functools.cached_property
    def _measured(self) -> set[Any]:
        return {key for key, cases in self._parts.items() if cases["status"].eq("ok").any()}

    def header(self, source: Source, suite: str | None = None) -> Header:
        return self.headers[tuple(self.of(source, suite).iloc[0][SERIES])]

    def only(self, cases: pd.DataFrame, sources: list[Source]) -> "Results":
        """Narrowed to those of these cases that these sources have, in that order."""
        present = set(cases["source"].unique())
        kept = [i for i in dict.fromkeys(map(self.sources.index, sources)) if i in present]
        cases = cases[cases["source"].isin(kept)]
        cases = cases.assign(source=cases["source"].map({i: kept.index(i) for i in kept}))
        shown = [self.sources[index] for index in kept]
        return Results(cases, shown, self.headers, self.config, None, [], self.published)

    def own(self) -> list[Source]:
        """Without the archived runs, which are no one's own reproduction."""
        return [source for source in self.sources if source.origin != "archived"]

    def missing(self, suite: str | None = None) -> list[str]:
        """The study's platforms on which nothing was tried."""
        present = {s.platform for s in self.sources if not self.of(s, suite).empty}
        return [name.upper() for name in STUDY if name not in present]

    def baselines(self, suite: str) -> list[Source]:
        """In order of preference."""
        names = [self.wanted_baseline, "v100"]
        return sorted(self.measured(suite), key=lambda s: [*names, s.platform].index(s.platform))

    def unit(self, suite: str, path: str, curve: pd.DataFrame | None = None) -> Unit | None:
        """What counts as 1: a baseline's stock FP32, or the nearest thing that it finished.

        For a curve, that is the first which shares a case with it, and its own label's come first.
        """
        sources = self.baselines(suite)
        if curve is not None and (label := curve["label"].iloc[0]):
            sources.sort(key=lambda s: (s.platform != self.wanted_baseline, s.label != label))
        names = SUITES[suite].compared_with.get(path, [path])
        choices = product(sources, ("stock", "tuned"), names, REFERENCES)
        for source, variant, name, precision in choices:
            base = self.curve(source, suite, name, precision, variant)
            if not base.empty:
                timed = base.index[base["time_s"].notna()]
                if len(timed if curve is None else timed.intersection(curve.index)):
                    return Unit(source, name, precision, variant)
        return None

    def save(self, folder: Path) -> None:
        sources = [source._replace(entry=None) for source in self.sources]
        facts = [sources, [*self.headers.items()], self.wanted_baseline, self.set_aside]
        write_json(folder / "sources.json", facts)
        texts = dict.fromkeys(self.cases.columns.intersection(TEXTS), "category")  # each text once
        self.cases.astype(texts).to_parquet(folder / "cases.parquet", index=False)
        if self.published:
            self.published.save(folder / "published")

    @classmethod
    def read(cls, folder: Path, config: Config) -> "Results":
        rows, headers, baseline, set_aside = read_json(folder / "sources.json")
        sources = [Source(*row) for row in rows]
        cases = pd.read_parquet(folder / "cases.parquet")
        return cls(
            cases.astype(dict.fromkeys(cases.columns.intersection(TEXTS), object)).copy(),
            [s._replace(entry=refined(s.platform, s.device, config.catalogue)) for s in sources],
            {tuple(key): header for key, header in headers},
            config,
            baseline,
            set_aside,
            cls.read(folder / "published", config) if (folder / "published").exists() else None,
        )


def as_curve(cases: pd.DataFrame) -> pd.DataFrame:
    return cases.drop_duplicates("case", keep="last").set_index("case")
