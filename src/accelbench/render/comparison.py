"""What `accelbench compare` prints."""

from pathlib import Path

import pandas as pd

from ..analysis import measurements
from ..analysis.columns import SERIES
from ..analysis.compare import Comparison, compare, pick
from ..analysis.names import counted, listed
from ..analysis.ratios import geomean, number
from ..analysis.rows import Headers
from ..config.schema import Config
from ..host.errors import Fatal

VERDICTS = ["faster", "slower", "within noise"]
LISTED = 10  # cases of each kind; -o writes them all


def _sides(names: tuple[str, str], run: str, archived: bool) -> tuple[list[pd.DataFrame], Headers]:
    table, headers = measurements.load(archived)
    return [pick(table, headers, name, run) for name in names], headers


def comparison(
    config: Config, a: str, b: str, output: Path | None, least: float | None = None
) -> tuple[str, bool]:
    """The text, and whether A passes the gate."""
    try:  # one's own runs come first, so what ships with accelbench is seldom needed
        sides, headers = _sides((a, b), config.run, archived=False)
    except Fatal:
        sides, headers = _sides((a, b), config.run, config.archived)
    found = compare(sides[0], sides[1], headers)
    if output:
        lost = found.failing.rename(columns={"status": "verdict"})
        measurements.write_csv(pd.concat([found.cases.drop(columns="half"), lost]), output)
    lines, failing = [], counted(len(found.failing), "case")
    if len(found.failing):
        shown = found.failing[:LISTED].assign(reason=found.failing["reason"].str[:70])
        lines += [f"{failing} that {b} finished now FAIL in {a}:", _rows(shown), ""]
    for letter, side in zip("AB", sides):
        platform, origin, series, run = (", ".join(side[name].unique()) for name in SERIES[:4])
        lines.append(f"{letter}: {platform} ({origin}), run {run}, series {series}")
    if found.differing:
        lines.append(f"A has {'; '.join(found.differing)}.")
    else:
        lines.append("Nothing known differs between them.")
    if len(found.cases):
        lines += _speeds(found, a, b)
    for why, count in found.left_out.items():
        lines.append(f"Not compared: {counted(count, 'case')} that {why}.")
    if least is None:
        return "\n".join(lines), True
    faults = [f"{failing} newly failing"] if len(found.failing) else []
    if slow := found.below(least):
        faults.append(f"{listed(slow)} below {least:g} beyond noise")
    passed = f"Passed: no suite is below {least:g} beyond noise."
    lines.append(f"FAILED: {'; '.join(faults)}." if faults else passed)
    return "\n".join(lines), not faults


def _rows(table: pd.DataFrame) -> str:
    formats = {"time_a_s": "{:.3g}".format, "time_b_s": "{:.3g}".format, "speedup": number}
    return table.to_string(index=False, formatters=formats)


def _speeds(found: Comparison, a: str, b: str) -> list[str]:
    cases, counts = found.cases, found.cases["verdict"].value_counts()
    totals = [f"{counts.get(verdict, 0):,} {verdict}" for verdict in VERDICTS]
    if "no interval" in counts:
        totals.append(f"{counts['no interval']:,} with no interval to judge by")
    failing = f", but {len(found.failing):,} more fail" if len(found.failing) else ""
    return [
        "",
        "A's speed over B's, with its 95% interval where one is known:",
        *(f"  {name:14}{ratio}" for name, ratio in found.suites().items()),
        "",
        "A's worst cases:",
        _rows(cases.nsmallest(LISTED, "speedup").drop(columns="half")),
        "",
        f"{a} is {geomean(cases['speedup']):.3f} times as fast as {b} over {len(cases):,} shared "
        f"cases{failing}: {', '.join(totals)}.",
    ]
