"""The study's Tables 3 to 5: devices across and precisions down."""

from collections import defaultdict

from ...analysis.names import curve_name, implementation_name
from ...analysis.ratios import finished, number, ratio
from ...analysis.results import Source, Unit
from ...config.catalogue import STUDY
from ...plan.suites import SUITES
from ...study import published
from ...study.claims import NO, UNCLEAR, YES, Verdict, cell_id
from ...study.evidence import Evidence
from ..style import PRECISION_ORDER
from .study import software_note
from .table import Key, Table, across

MARKS = {YES: "✓", NO: "✗", UNCLEAR: "?"}
PATHS = ("dense", "csr", "pyg", "coo")


def _named(unit: Unit) -> str:
    return f"{curve_name('', unit.implementation, unit.precision)} on {unit.source.phrase}"


class Means:
    def __init__(self, evidence: Evidence, verdicts: list[Verdict], suite: str) -> None:
        self.evidence, self.results, self.suite = evidence, evidence.results, suite
        self.cells = published.cells(suite)
        self.verdicts = {v.claim: v for v in verdicts if v.table == self.cells[0].table}
        self.unit = unit = self.results.unit(suite, published.unit_implementation(suite))
        self.unit_cell = None
        if unit and unit.variant == "stock":
            platform = unit.source.platform
            self.unit_cell = published.find(suite, platform, unit.implementation, unit.precision)
        self.divisor = self.unit_cell.value if self.unit_cell else 1
        self.notes: list[str] = []
        self.letters: dict[str, str] = {}  # the footnotes of single cells

    def _key(self, implementation: str, precision: str) -> Key:
        path = [implementation_name(implementation)] if self.suite == "spmm" else []
        return *path, precision.upper()

    def _footnote(self, text: str) -> str:
        return f" [{self.letters.setdefault(text, chr(ord('a') + len(self.letters) % 26))}]"

    def _study(self, platform: str) -> dict[Key, str]:
        return {
            self._key(cell.implementation, cell.precision): f"{cell.value / self.divisor:.2f}"
            for cell in self.cells
            if cell.platform == platform
        }

    def _independent(self, platform: str) -> dict[Key, str]:
        found = defaultdict(list)
        for entry in self.evidence.independent:
            if (entry.suite, entry.platform) == (self.suite, platform):
                text = number(entry.ratio.value)
                if entry.unit.value != self.divisor:
                    study = f", where the study has {entry.study:.2f}" if entry.study else ""
                    text += self._footnote(f"Over {entry.over.upper()} FP32{study}.")
                found[self._key("dense", entry.precision)].append(text)
        return {key: ", ".join(texts) for key, texts in found.items()}

    def _measured(self, source: Source) -> dict[Key, str]:
        results, suite, found = self.results, self.suite, {}
        for (path, precision, variant), curve in results.curves(source, suite).items():
            if variant != "stock" or finished(curve).empty:
                continue
            own = results.unit(suite, path, finished(curve))
            assert own  # if nothing else, the curve itself
            shared = ratio(curve, results.curve(own.source, suite, *own[1:]))
            assert shared
            text = f"{number(shared.value)} ({shared.cases:,})"
            if own != self.unit:
                text += self._footnote(f"Over {_named(own)}.")
            cell = published.find(suite, source.platform, path, precision)
            if cell and source is self.evidence.source(source.platform, suite):
                verdict = self.verdicts[cell_id(cell, precision)]
                if verdict.verdict in MARKS:
                    text += f" {MARKS[verdict.verdict]}{'*' if verdict.caveats else ''}"
                    self.notes.append("✓ is reproduced, ✗ not reproduced and ? inconclusive.")
                if source.platform == "sn10":
                    precision = cell.precision
                    self.notes.append("The SN10 is measured in BF16, which the study calls FP16.")
            found[self._key(path, precision)] = text
        return found

    def _caption(self) -> str:
        text = f"{SUITES[self.suite].title}: relative throughput of the plain call. "
        theirs = published.unit_name(self.suite)
        if self.unit is None:
            return text + f"Values are relative to {theirs}."
        ours = f"tuned {_named(self.unit)}" if self.unit.variant == "tuned" else _named(self.unit)
        if self.unit_cell is None:
            both = f"The study's values are relative to {theirs} and the measured ones to {ours}"
            return f"{text}{both}, so the two cannot be compared."
        rebased = "" if self.divisor == 1 else f", and the study's are rebased from {theirs}"
        return text + f"Values are relative to {ours}{rebased}."

    def table(self) -> Table:
        groups: dict[str, dict[str, dict[Key, str]]] = {}
        sources = self.results.measured(self.suite)
        for platform in dict.fromkeys([*STUDY, *(e.platform for e in self.evidence.independent)]):
            columns = {"Study": self._study(platform), "Others": self._independent(platform)}
            title = platform.upper()
            if platform in STUDY and (own := self.evidence.source(platform, self.suite)):
                columns["Measured"], title = self._measured(own), str(own)
                sources = [source for source in sources if source is not own]
            groups[title] = columns
        for source in sources:
            groups.setdefault(str(source), {})["Measured"] = self._measured(source)
        kinds = {kind for columns in groups.values() for kind, cells in columns.items() if cells}
        meanings = {
            "Others": "Others are other people's timings, mostly of other shapes.",
            "Measured": "A measured value is a geometric mean over the number of shared cases in "
            "brackets; summary.csv has its interval.",
        }
        notes = [
            *(text for kind, text in meanings.items() if kind in kinds),
            *dict.fromkeys(self.notes),
            *(f"[{letter}] {text}" for text, letter in self.letters.items()),
            software_note(list(self.verdicts.values())),
        ]
        keys = dict.fromkeys(self._key(path, name) for path in PATHS for name in PRECISION_ORDER)
        name = f"table{self.cells[0].table}_{self.suite}"
        header = ["Path", "Type"] if self.suite == "spmm" else ["Type"]
        return across(name, self._caption(), header, [*keys], groups, " ".join(filter(None, notes)))
