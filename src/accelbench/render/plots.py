"""The figures that there are. The Snakefile reads this, so it does without Matplotlib."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..config.files import read_yaml
from ..config.schema import Config, FigureOptions
from ..host.errors import Fatal, unknown
from ..plan.suites import SUITES


class Plot(NamedTuple):
    """An entry of figures.yaml."""

    file: str
    caption: str
    suite: str = ""
    metric: str = "tflops"  # a column of measurements.csv
    x_label: str = ""
    y_label: str = ""
    about: str = "this suite"
    options: Sequence[str] = ()


def _plots() -> dict[str, Plot]:
    """A suite that has a size but no entry gets plain words."""
    entries = read_yaml(Path(__file__).with_name("figures.yaml"))
    plots = {name: Plot(name, **entry) for name, entry in entries.items()}
    for name, suite in SUITES.items():
        if suite.size and all(plot.suite != name for plot in plots.values()):
            unit = "GB/s" if suite.metric == "gbs" else "TFLOP/s"
            plots[name] = Plot(name, f"{suite.title} by size.", name, suite.metric, "Size", unit)
    return plots


PLOTS = _plots()


def plots_of(suite: str) -> list[Plot]:
    return [plot for plot in PLOTS.values() if plot.suite == suite]


def check(name: str, options: FigureOptions) -> None:
    """Refuses an unknown figure, and an option that would have no effect on it."""
    if name not in PLOTS:
        raise Fatal(unknown("figure", name, PLOTS))
    taken = [*PLOTS[name].options, "width", "height"]
    unused = [option for option in options.given() if option not in taken]
    if unused and not PLOTS[name].suite:
        raise Fatal(f"{name} has no option {unused[0]}. It takes: {', '.join(taken)}.")


def check_all(config: Config) -> None:
    for name, options in config.figures.items():
        check(name, options)
