"""`accelbench.load`: from a working folder's journal to its tables."""

import contextlib
import functools
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from .analysis import measurements
from .analysis.columns import PUBLIC, TEXTS
from .analysis.models import model_tables
from .analysis.results import Results
from .analysis.selection import select
from .analysis.summary import summarize
from .config import schema
from .host import paths
from .host.errors import Fatal
from .study.claims import Judge
from .study.evidence import Evidence
from .study.listing import claims_table


@dataclass(eq=False, repr=False)
class Analysis(Results):
    """What is shown, and the tables that the CSV files of the same names hold."""

    table: pd.DataFrame = field(kw_only=True)  # every case, shown or set aside

    @functools.cached_property
    def measurements(self) -> pd.DataFrame:
        """Each size of a shape is a column too, and so is its name."""
        types = {**dict.fromkeys(TEXTS, str), "flops": float, "bytes": float}
        table = self.table.astype(types)[[*PUBLIC, "name"]]
        shapes = table["shape"][~table["suite"].isin(["models", "external"])].unique()
        sizes = pd.DataFrame([_sizes(shape) for shape in shapes], shapes, dtype="Int64")
        return table.join(sizes.drop(columns=table.columns, errors="ignore"), on="shape")

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        return summarize(self.table, self)

    @functools.cached_property
    def _model_tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return model_tables(self)

    @functools.cached_property
    def models(self) -> pd.DataFrame:
        return self._model_tables[0].astype({"fits": "boolean"})

    @functools.cached_property
    def model_operators(self) -> pd.DataFrame:
        return self._model_tables[1]

    @functools.cached_property
    def claims(self) -> pd.DataFrame:
        evidence = Evidence(self)
        return claims_table(evidence, Judge(evidence).verdicts())

    def __repr__(self) -> str:
        return f"<{len(self.table):,} cases; shown: {', '.join(map(str, self.sources)) or 'none'}>"


def _sizes(shape: str) -> dict[str, int]:
    """A pair gives two, as `kernel` gives `kernel_h` and `kernel_w`."""
    sizes = {}
    for name, value in json.loads(shape).items():
        if isinstance(value, list) and len(value) == 2:
            sizes[f"{name}_h"], sizes[f"{name}_w"] = value
        else:
            sizes[name] = value
    return {name: value for name, value in sizes.items() if type(value) is int}


def load(
    folder: str | Path = ".", config: str | Path | schema.Config | None = None, **settings: Any
) -> Analysis:
    """Reads the journal of a working folder. It measures nothing and writes nothing.

    `config` is a config file, and `settings` are config keys that override it.
    """
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise Fatal(f"there is no folder {folder}.")
    inside = folder.resolve().name in (paths.JOURNAL.name, paths.RESULTS.name)
    if not (folder / paths.JOURNAL).exists() and (inside or any(folder.glob("*.jsonl*"))):
        raise Fatal(f"{folder} has no journal/ in it. Name the folder that does.")
    if not isinstance(config, schema.Config):
        config = schema.from_values(schema.layered([Path(config)] if config else [], settings))
    elif settings:
        raise TypeError("settings go with a config file, not with a Config")
    with contextlib.chdir(folder):
        if config.paper.style:
            config = config.changed(paper=config.paper.changed(style=config.paper.style.absolute()))
        table, headers = measurements.load(config.archived)
        return Analysis(**vars(select(table, headers, config)), table=table)
