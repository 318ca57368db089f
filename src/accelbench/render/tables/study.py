"""Tables 1 and 2 of the study, the verdicts on its claims, and other people's timings."""

from ...analysis.columns import SERIES
from ...analysis.names import stack_text
from ...analysis.ratios import number
from ...analysis.results import Results
from ...config.catalogue import STUDY
from ...plan.suites import SUITES
from ...study import published
from ...study.claims import STATEMENTS, Verdict
from ...study.evidence import Evidence
from ...study.independent import sets
from .table import Table, of_rows

OTHER_SOFTWARE = ("numpy", "python", "driver")


def devices() -> Table:
    facts = published.read("study_devices")
    notes = [f"{row.device}: {row.disagreement}." for row in facts.itertuples() if row.disagreement]
    chip = ["Device", "Process", "mm²", "Trans.", "Kind", "On chip", "Off chip"]
    speed = ["GHz", "FP64", "FP32", "FP16", "W"]
    return Table(
        "table1_devices",
        "The devices as the study prints them. Peaks are published TFLOP/s (vector / "
        "matrix units), not measurements. Memory on the chip is in MB.",
        [*chip, *speed],
        facts.drop(columns=["platform", "disagreement"]).to_numpy().tolist(),
        ["l", "l", "r", "r", "l", "r", 1.0, "r", "r", "r", "r", "r"],
        note="Where the vendors' figures differ. " + " ".join(notes),
    )


def provenance(results: Results) -> Table:
    rows = []
    for source in results.sources:
        for key, cases in results.of(source).groupby(SERIES):
            header = results.headers[key]
            software, device = header["software"], header["device"]
            if header.get("host", device) != device:
                device += f"; host {header['host']}"
            if header["threads"]:
                device += f"; threads: {header['threads']}"
            if header.get("units", 0) > 1:
                device += f"; pooled over {header['units']} of a cluster's devices"
            stack = "unknown; timings not checked"
            if software:
                more = [f"{name} {software[name]}" for name in OTHER_SOFTWARE if name in software]
                more += [f"{name}={value}" for name, value in software.items() if name.isupper()]
                stack = ", ".join(filter(None, [stack_text(software), *more]))
                stack += f"; {header['launcher']} {header.get('image', '')[:19]}"
            dates = sorted({date[:10] for date in cases["measured_at"].unique() if date})
            when = " to ".join(dict.fromkeys(dates[:1] + dates[-1:])) or "unknown"
            rows.append([str(source), device, stack, f"{header['run']}, {when}", f"{len(cases):,}"])
    for platform, study in published.stacks().items():
        name = f"{platform.upper()} (the study)"
        cases = "" if platform in STUDY else "no results"  # it names the MI250 but gives no results
        rows.append([name, f"host {study['host']}", study["software"], "", cases])
    caption = (
        "Hosts and software: from the journal for what was measured, then as the study gives them."
    )
    names = ["Platform", "Device and host", "Software", "Run and date", "Cases"]
    return Table("table2_systems", caption, names, rows, [1.3, 1.8, 2.2, 1.1, "r"])


def independent(evidence: Evidence) -> Table:
    rows, tolerance = [], evidence.config.claims.tolerance
    for entry in evidence.independent:
        row = {
            "Suite": SUITES[entry.suite].title,
            "Ratio": entry.name,
            "Found": number(entry.ratio.value),
            "The study": "none",
            "Close": "",
            "Shapes": f"{entry.ratio.cases:,}",
            "Set": entry.label,
        }
        if entry.study:
            row["The study"] = f"{entry.study:.2f}"
            row["Close"] = "yes" if entry.agrees(tolerance) else "no"
        rows.append(row)
    notes = []
    for label in dict.fromkeys(entry.label for entry in evidence.independent):
        facts = sets()[label]
        shapes = [f"{SUITES[suite].title}: {text}" for suite, text in facts["shapes"].items()]
        notes.append(" ".join([f"{label}, by {facts['credit']}.", facts["method"], *shapes]))
    return of_rows(
        "independent",
        "Other people's timings of the study's GPUs. Each ratio is a geometric mean over the "
        f"shapes that both sides ran. It is close if it lies within a factor of {1 + tolerance:g} "
        "of the study's.",
        rows,
        ["l", "l", "r", "r", "l", "r", "l"],
        note="\n".join(notes),
    )


def software_note(verdicts: list[Verdict]) -> str:
    notes = dict.fromkeys(": ".join(note) for v in verdicts for note in v.caveats.items())
    return f"* The software is not known to be the study's. {'. '.join(notes)}." if notes else ""


def claims(verdicts: list[Verdict]) -> Table:
    verdicts = [verdict for verdict in verdicts if verdict.claim in STATEMENTS]
    rows = []
    for verdict in verdicts:
        word = f"{verdict.verdict}*" if verdict.caveats else verdict.verdict
        rows.append([verdict.claim, verdict.statement, word, verdict.evidence])
    return Table(
        "claims",
        "Verdicts on the study's claims. A ratio is followed by its 95% interval and its number "
        "of cases.",
        ["", "Claim", "Verdict", "Evidence"],
        rows,
        ["l", 1.0, "l", 1.5],
        note=software_note(verdicts),
        spaced=True,
    )
