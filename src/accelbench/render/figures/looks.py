"""The figures' style. Every size is relative, so that a style file reaches all of them."""

import io
import logging
import logging.handlers
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from ...host.errors import Fatal
from ..style import PALETTE, PRECISION_LOOKS

Look = dict[str, Any]

STROKES = ["-", (0, (4, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1, 1.2)), (0, (2, 2))]
MARKERS = "osv^DPX*"
DEFAULTS: dict[Any, Any] = {
    "font.size": 7.5,
    "axes.titlesize": "medium",
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.linewidth": 0.6,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    **{f"{axis}tick.labelsize": "small" for axis in "xy"},
    **{f"{axis}tick.major.{name}": 2 for axis in "xy" for name in ("size", "pad")},
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
}
FIXED = {"text.parse_math": False, "text.usetex": False}  # users' names may hold dollar signs


class StyledFigure(Figure):
    """Keeps its style, part of which Matplotlib reads only when it draws or saves."""

    style: dict[Any, Any] | None = None

    def draw(self, renderer: Any) -> None:
        with matplotlib.rc_context(self.style):
            super().draw(renderer)

    def savefig(self, *args: Any, **options: Any) -> None:
        with matplotlib.rc_context(self.style):
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        """For notebooks."""
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


class Drawn(NamedTuple):
    figure: StyledFigure
    notes: list[str]  # sentences for its caption
    suites: Sequence[str] = ()  # whose cases it shows


def _read(path: Path) -> dict[Any, Any]:
    """Matplotlib only logs a line that it cannot use."""
    heard = logging.handlers.BufferingHandler(capacity=10**6)
    heard.setLevel(logging.WARNING)
    logging.getLogger("matplotlib").addHandler(heard)
    try:
        given = dict(matplotlib.rc_params_from_file(path, use_default_template=False))
    except UnicodeError:
        raise Fatal(f"{path} is not UTF-8 text.") from None
    finally:
        logging.getLogger("matplotlib").removeHandler(heard)
    if heard.buffer:
        raise Fatal(f"{path}: {heard.buffer[0].getMessage().strip().splitlines()[0]}")
    return given


def settings(style: Path | None) -> dict[Any, Any]:
    """Ours, under the user's matplotlibrc, under their style file."""
    found, rc = dict(DEFAULTS), Path(matplotlib.matplotlib_fname())
    if not rc.is_relative_to(matplotlib.get_data_path()):
        found |= matplotlib.rc_params_from_file(rc, use_default_template=False)
    if style:
        found |= _read(style)
        with matplotlib.rc_context(found):
            try:
                font_manager.findfont(font_manager.FontProperties(), fallback_to_default=False)
            except ValueError:
                raise Fatal(f"{style}: this machine has none of the fonts that it names.") from None
    return found | FIXED


def look(index: int) -> Look:
    """Strokes and markers differ along with the colours, for print in grey."""
    return {
        "color": f"C{index}",
        "linestyle": STROKES[index % len(STROKES)],
        "marker": MARKERS[index % len(MARKERS)],
    }


def of_precision(precision: str) -> Look:
    return look(PRECISION_LOOKS[precision])


def stroke(factor: float) -> float:
    return factor * matplotlib.rcParams["lines.linewidth"]


def mark(factor: float) -> float:
    return factor * matplotlib.rcParams["lines.markersize"]


def ink() -> Any:
    return matplotlib.rcParams["text.color"]


def inches(size: str) -> float:
    """Of the font size that the style gives under this name."""
    points = font_manager.FontProperties(size=matplotlib.rcParams[size]).get_size_in_points()  # type: ignore[index]
    return points / 72
