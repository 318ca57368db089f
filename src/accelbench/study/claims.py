"""A verdict on each of the study's claims and published cells. docs/evaluating.md has the rules."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..analysis.names import counted, curve_name
from ..analysis.ratios import ACROSS, INSIDE, Ratio, finished, number, ratio, roughness
from ..config.catalogue import STUDY
from ..plan.suites import SUITES
from . import published
from .evidence import Evidence
from .published import Cell

YES, NO, UNCLEAR, UNTESTED = "reproduced", "not reproduced", "inconclusive", "not tested"
TABLED = ("gemm", "conv", "spmm")
WIDE_SPREAD = 4.0  # between the 90th and the 10th percentile

Side = tuple[str, str, str]  # a platform, implementation and precision


class Finding(NamedTuple):
    verdict: str
    text: str


@dataclass
class Verdict:
    claim: str
    statement: str
    verdict: str
    evidence: str
    caveats: dict[str, str] = field(default_factory=dict)  # about software, by source
    in_own_tables: str = ""
    published: float | None = None
    measured: float | None = None
    low: float | None = None
    high: float | None = None
    shared_cases: int | None = None
    table: int = 0  # of the study, for a published cell
    unit: float = 1.0  # the published value of the cell that `published` and `measured` are over

    @property
    def software(self) -> str:
        return "; ".join(f"{source}: {text}" for source, text in self.caveats.items())


class LeadClaim(NamedTuple):
    """A claim that some curves beat the study's others of the same precision, by a factor."""

    suite: str
    platforms: tuple[str, ...]
    implementation: str
    precisions: tuple[str, ...]
    factor: float = 1.0

    def pairs(self) -> Iterator[tuple[Cell, Cell]]:
        cells = [cell for cell in published.cells(self.suite) if cell.precision in self.precisions]
        ours = [cell for cell in cells if cell.platform in self.platforms]
        leaders = [cell for cell in ours if cell.implementation == self.implementation]
        for leader in leaders:
            for rival in cells:
                if rival.precision == leader.precision and rival not in leaders:
                    yield leader, rival

    def margin(self) -> float:
        """The smallest lead in the study's own tables."""
        return min(leader.value / rival.value for leader, rival in self.pairs())


STATEMENTS = {
    "C1": "In FP32 GEMM the GC200 leads",
    "C2": "In FP16 and FP64 GEMM the A100 leads",
    "C3": "GEMM on the SN10 turns erratic from about n = 2,500",
    "C4": "FP32 GEMM on the MI100 is erratic from n = 256 to 7,936",
    "C5": "In FP16 and FP32 convolution the GC200 is at least twice as fast as every other "
    "platform",
    "C6": "In SpMM, torch CSR on the V100 and A100 leads",
    "C7": "Of the differentiable SpMM paths, PyG is steadier than torch COO and takes more "
    "precisions",
    "C8": "SpMM on the GC200 has a high peak but varies widely with the problem",
}
LEADS = {
    "C1": LeadClaim("gemm", ("gc200",), "dense", ("fp32",)),
    "C2": LeadClaim("gemm", ("a100",), "dense", ("fp16", "fp64")),
    "C5": LeadClaim("conv", ("gc200",), "dense", ("fp16", "fp32"), factor=2),
    "C6": LeadClaim("spmm", ("v100", "a100"), "csr", ("fp16", "fp32", "fp64")),
}


def _names(platforms: Iterable[str], joint: str = ", ") -> str:
    return joint.join(platform.upper() for platform in dict.fromkeys(platforms))


def _judged(found: Ratio, least: float, most: float = np.inf) -> str:
    """The verdict on a claim that the ratio lies in this range."""
    return {INSIDE: YES, ACROSS: UNCLEAR}.get(found.against(least, most), NO)


def _overall(findings: list[Finding]) -> str:
    """The worst of their verdicts."""
    verdicts = {finding.verdict for finding in findings}
    return next((verdict for verdict in (NO, UNCLEAR, YES) if verdict in verdicts), UNTESTED)


class Judge:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.rules = evidence.config.claims

    def verdicts(self) -> list[Verdict]:
        claims = [
            *(self.lead(name, lead) for name, lead in LEADS.items()),
            self.erratic("C3", "sn10", "bf16", 2500, np.inf),
            self.erratic("C4", "mi100", "fp32", 256, 7936),
            self.steadier("C7"),
            self.peaky("C8"),
        ]
        cells = [
            self.cell(cell, precision)
            for suite in TABLED
            for cell in published.cells(suite)
            for precision in cell.measured_as
        ]
        return sorted(claims, key=lambda verdict: verdict.claim) + cells

    def _verdict(
        self, name: str, suite: str, platforms: list[str], findings: list[Finding], needs: str
    ) -> Verdict:
        """The findings that decided it come first."""
        verdict = _overall(findings)
        ordered = sorted(findings, key=lambda finding: finding.verdict != verdict)
        texts = list(dict.fromkeys(finding.text for finding in ordered))
        evidence = "; ".join(texts) if findings else f"needs {SUITES[suite].title} on {needs}"
        caveats = self.evidence.caveats(suite, platforms) if findings else {}
        return Verdict(name, STATEMENTS[name], verdict, evidence, caveats, "not in its tables")

    def _shortfall(self, suite: str, *sides: Side) -> str:
        """Why one of these curves cannot count, or nothing if all can."""
        for platform, implementation, precision in sides:
            if short := self.evidence.shortfall(platform, suite, implementation, precision):
                return short
        return ""

    def _curve(self, suite: str, side: Side) -> pd.DataFrame:
        platform, implementation, precision = side
        return self.evidence.curve(platform, suite, implementation, precision)

    def _compare(self, suite: str, ours: Side, theirs: Side) -> Ratio | str:
        """Their ratio, or the reason why there is none."""
        if short := self._shortfall(suite, ours, theirs):
            return short
        return ratio(self._curve(suite, ours), self._curve(suite, theirs)) or "they share no case"

    def lead(self, name: str, lead: LeadClaim) -> Verdict:
        present, pairs = self.evidence.present(lead.suite), list(lead.pairs())
        judged: list[tuple[float, Finding]] = []
        for leader, rival in pairs:
            if leader.platform not in present or rival.platform not in present:
                continue
            for precision in rival.measured_as:
                ours = leader.platform, leader.implementation, leader.precision
                theirs = rival.platform, rival.implementation, precision
                if precision == "tf32" and self._curve(lead.suite, theirs).empty:
                    continue
                found = self._compare(lead.suite, ours, theirs)
                if isinstance(found, str):
                    judged.append((np.inf, Finding(UNCLEAR, found)))
                else:
                    text = f"{curve_name(*ours)} over {curve_name(*theirs)}: {found}"
                    judged.append((found.value, Finding(_judged(found, lead.factor), text)))
        findings = [finding for _, finding in sorted(judged)]
        rivals = [rival.platform for _, rival in pairs if rival.platform not in lead.platforms]
        needs = _names(lead.platforms, " or ")
        if name != "C6":  # there the leader's own other formats are rivals too
            needs += f" and one of {_names(rivals)}"
        verdict = self._verdict(name, lead.suite, [*lead.platforms, *rivals], findings, needs)
        if findings:
            closest = next(finding for finding in findings if finding.verdict == verdict.verdict)
            holding = sum(finding.verdict == YES for finding in findings)
            compared = sum(value < np.inf for value, _ in judged)
            tally = f"it holds in {holding} of {counted(compared, 'pair')} compared"
            if not compared:
                tally = "no pair could be compared"
            verdict.evidence = f"{tally}; {closest.text}"
            if absent := [name for name in (*lead.platforms, *rivals) if name not in present]:
                verdict.evidence += f"; not measured on {_names(absent)}"
        holds = "holds" if lead.margin() >= lead.factor else "fails"
        verdict.in_own_tables = f"{holds}; smallest lead {number(lead.margin())}"
        return verdict

    def erratic(
        self, name: str, platform: str, precision: str, first: float, last: float
    ) -> Verdict:
        findings = []
        if platform in self.evidence.present("gemm"):
            findings.append(self._straying((platform, "dense", precision), first, last))
        return self._verdict(name, "gemm", [platform], findings, platform.upper())

    def _straying(self, side: Side, first: float, last: float) -> Finding:
        if short := self._shortfall("gemm", side):
            return Finding(UNCLEAR, short)
        off = roughness(self._curve("gemm", side))
        within = (off.index >= first) & (off.index <= last)
        if within.all() or not within.any():
            return Finding(UNCLEAR, "needs sizes both in that range and outside it")
        inside, outside = (np.sqrt((part**2).mean()) for part in (off[within], off[~within]))
        holds = inside > self.rules.erratic and inside > 2 * outside
        text = f"sizes stray {inside:.0%} from their neighbours in that range"
        return Finding(YES if holds else NO, f"{text} and {outside:.0%} outside it")

    def _pyg_against_coo(self, platform: str) -> Finding:
        if short := self._shortfall("spmm", (platform, "pyg", "fp32"), (platform, "coo", "fp32")):
            return Finding(UNCLEAR, short)
        rates, counts = [], []
        for path in ("pyg", "coo"):
            curves = {p: self._curve("spmm", (platform, path, p)) for p in ("fp16", "fp32", "fp64")}
            if any(curve.empty for curve in curves.values()):
                untried = f"{platform.upper()} has not tried both paths in FP16, FP32 and FP64"
                return Finding(UNCLEAR, untried)
            rates.append(finished(curves["fp32"])["tflops"])
            counts.append(sum(not finished(curve).empty for curve in curves.values()))
        pyg, coo = (np.exp(np.log(side).std()) for side in rates[0].align(rates[1], join="inner"))
        text = (
            f"on the {platform.upper()}, throughput spreads by a factor of {number(pyg)} with PyG "
            f"and {number(coo)} with COO, in {counts[0]} and {counts[1]} precisions"
        )
        return Finding(YES if pyg < coo and counts[0] > counts[1] else NO, text)

    def steadier(self, name: str) -> Verdict:
        platforms = [p for p in self.evidence.present("spmm") if p in ("v100", "a100")]
        findings = [self._pyg_against_coo(platform) for platform in platforms]
        verdict = self._verdict(name, "spmm", platforms, findings, "V100 or A100")
        kinds = {(cell.implementation, cell.precision) for cell in published.cells("spmm")}
        pyg, coo = (sum(path == name for path, _ in kinds) for name in ("pyg", "coo"))
        verdict.in_own_tables = f"{pyg} precisions against {coo}; steadiness is not tabled"
        return verdict

    def _peak_against(self, rival: str) -> list[Finding]:
        sides = ("gc200", "coo", "fp32"), (rival, "coo", "fp32")
        if short := self._shortfall("spmm", *sides):
            return [Finding(UNCLEAR, short)]
        ours, theirs = (finished(self._curve("spmm", side))["tflops"] for side in sides)
        spread, peak = ours.quantile(0.9) / ours.quantile(0.1), ours.max() / theirs.max()
        wide = f"its 90th percentile is {number(spread)} times its 10th"
        high = f"its peak is {number(peak)} times that of COO on the {rival.upper()}"
        holding = {wide: spread >= WIDE_SPREAD, high: peak >= 1}
        return [Finding(YES if holds else NO, text) for text, holds in holding.items()]

    def peaky(self, name: str) -> Verdict:
        present = self.evidence.present("spmm")
        rivals = [platform for platform in present if platform != "gc200"]
        findings = []
        if "gc200" in present:
            findings = [finding for rival in rivals for finding in self._peak_against(rival)]
        needs = "GC200 and one of MI100, V100, A100"
        return self._verdict(name, "spmm", ["gc200", *rivals], findings, needs)

    def _unit(self, suite: str) -> Cell | None:
        """The published cell to rebase on: the V100's, else the baseline's, else any at hand."""
        present, path = self.evidence.present(suite), published.unit_implementation(suite)
        units = []
        for platform in ("v100", self.evidence.results.wanted_baseline or "", *STUDY):
            if platform in present and (unit := published.find(suite, platform, path, "fp32")):
                if not self._shortfall(suite, (platform, path, "fp32")):
                    return unit
                units.append(unit)
        return units[0] if units else None

    def cell(self, cell: Cell, precision: str) -> Verdict:
        ours = cell.platform, cell.implementation, precision
        value = f"{cell.value:.2f} times {published.unit_name(cell.suite)}"
        statement = f"{SUITES[cell.suite].title}, {curve_name(*ours)}: {value}"
        name = cell_id(cell, precision)
        verdict = Verdict(name, statement, UNTESTED, "", published=cell.value, table=cell.table)
        unit = self._unit(cell.suite)
        if cell.platform not in self.evidence.present(cell.suite):
            verdict.evidence = f"needs {SUITES[cell.suite].title} on {cell.platform.upper()}"
        elif unit is None:
            verdict.evidence = "needs V100, or another of the study's platforms with FP32"
        elif (unit, "fp32") == (cell, precision):
            verdict.evidence = "it is the unit that the other cells are judged in"
        elif self._curve(cell.suite, ours).empty:
            verdict.evidence = f"needs {curve_name(*ours)} on the study's grid"
        else:
            base = unit.platform, unit.implementation, "fp32"
            found = self._compare(cell.suite, ours, base)
            verdict.caveats = self.evidence.caveats(cell.suite, [cell.platform, unit.platform])
            verdict.published = target = cell.value / unit.value
            verdict.unit = unit.value
            if isinstance(found, str):
                verdict.verdict, verdict.evidence = UNCLEAR, found
            else:
                factor = 1 + self.rules.tolerance
                verdict.verdict = _judged(found, target / factor, target * factor)
                verdict.evidence = f"{found} times {curve_name(*base)}; published {number(target)}"
                verdict.measured, verdict.low, verdict.high, verdict.shared_cases = found
        return verdict


def cell_id(cell: Cell, precision: str) -> str:
    return f"T{cell.table} {cell.platform} {cell.implementation} {precision}"
