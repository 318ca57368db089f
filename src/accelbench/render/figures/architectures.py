"""Figure 1: sketches of the IPU, the RDU and a GPU."""

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from ...analysis.results import Results
from ...config.schema import FigureOptions
from ..plots import Plot
from .looks import Drawn, Look, inches, stroke
from .panels import side_by_side

COMPUTE, MEMORY, LINKS = "#BBDDF2", "#F7D9A0", "#E3E3E3"


def _box(
    panel: Axes, x: float, y: float, width: float, height: float, text: str, colour: str
) -> None:
    edge: Look = {"edgecolor": "#555555", "linewidth": stroke(0.45)}
    panel.add_patch(Rectangle((x, y), width, height, facecolor=colour, **edge))
    panel.text(x + width / 2, y + height / 2, text, ha="center", va="center", fontsize="small")


def _wire(panel: Axes, x: list[float], y: list[float]) -> None:
    panel.plot(x, y, color="#555555", linewidth=stroke(0.65), zorder=0)


def _ipu(panel: Axes) -> None:
    panel.set_title("IPU: 1,472 independent tiles")
    for x in (0, 2.6, 5.2, 7.8):
        _wire(panel, [x + 1.1] * 2, [3.5, 8])
        for core, memory in ((8.9, 7.7), (2.2, 3.4)):
            _box(panel, x, core, 2.2, 1.2, "core", COMPUTE)
            _box(panel, x, memory, 2.2, 1.2, "624 KiB", MEMORY)
    _box(panel, 0, 5.4, 10, 1.5, "exchange, 8 TB/s", LINKS)
    _wire(panel, [5, 5], [1, 5.5])
    _box(panel, 0, 0, 10, 1.2, "streaming DRAM, 20 GB/s", MEMORY)


def _rdu(panel: Axes) -> None:
    panel.set_title("RDU: 640 PCUs and 640 PMUs")
    for row, y in enumerate((2.2, 5.2, 8.2)):
        _wire(panel, [1, 9], [y + 0.95] * 2)
        for column, x in enumerate((0, 2.7, 5.4, 8.1)):
            unit = ("PCU", COMPUTE) if (row + column) % 2 else ("PMU", MEMORY)
            _wire(panel, [x + 0.95] * 2, [1, 9])
            _box(panel, x, y, 1.9, 1.9, *unit)
    _box(panel, 0, 0, 10, 1.2, "DRAM, 100 GB/s", MEMORY)


def _gpu(panel: Axes) -> None:
    panel.set_title("GPU: cores over shared memory")
    for x in (0, 2.6, 5.2, 7.8):
        _wire(panel, [x + 1.1] * 2, [1, 6])
        _box(panel, x, 8.5, 2.2, 1.6, "SIMT\nlanes", COMPUTE)
        _box(panel, x, 6.6, 2.2, 1.9, "matrix\ncores", COMPUTE)
        _box(panel, x, 5.4, 2.2, 1.2, "L1", MEMORY)
    _box(panel, 0, 2.6, 10, 1.5, "L2 cache", MEMORY)
    _box(panel, 0, 0, 10, 1.2, "HBM, 0.9 to 1.6 TB/s", MEMORY)


def architectures(plot: Plot, results: Results, options: FigureOptions) -> Drawn:
    figure, panels = side_by_side(options, [17 * inches("font.size")] * 3)
    for panel, draw in zip(panels, (_ipu, _rdu, _gpu)):
        draw(panel)
        panel.set(xlim=(-0.1, 10.1), ylim=(-0.1, 10.2))
        panel.axis("off")
    return Drawn(figure, [])
