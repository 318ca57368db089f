"""What was measured, which platform is the fastest, and how the study's claims fared."""

from collections import Counter

from ...analysis.leaders import Ranking, entrants, rankings
from ...analysis.names import METRIC_LABELS, counted, listed
from ...analysis.ratios import Ratio, finished, number
from ...analysis.results import REFERENCES, Results
from ...plan.suites import STUDY_SUITES, SUITES
from ...study.claims import LEADS, NO, STATEMENTS, TABLED, UNCLEAR, UNTESTED, YES, Verdict
from ...study.evidence import Evidence
from .words import named, percent, sentences, work

# The back ends that no one has run on a device yet. docs/platforms.md has the whole table.
UNTRIED = {
    "ipu": "Graphcore's IPU",
    "rdu": "SambaNova's RDU",
    "rocm": "AMD's GPUs",
    "tpu": "Google's TPUs",
    "cuda-jax": "JAX on NVIDIA's GPUs",
    "xpu": "Intel's GPUs",
    "hpu": "Gaudi",
    "mps": "Apple's GPUs",
}


def scope(evidence: Evidence) -> str:
    results, covered, parts = evidence.results, evidence.coverage, []
    for origin, verb, link in (("local", "took", "on"), ("imported", "imported", "of")):
        cases = finished(results.cases[results.cases["origin"] == origin])
        sources = [results.sources[index] for index in sorted(cases["source"].unique())]
        if not sources:
            continue
        where = named(source._replace(origin="local") for source in sources)
        unchecked = int((~cases["checked"]).sum())
        checks = {
            0: "each checked against a more precise result",
            len(cases): "none of them checked",
        }.get(unchecked, f"{unchecked:,} of them not checked")
        shares = sorted(map(covered, sources))
        reach = " to ".join(dict.fromkeys(map(percent, (shares[0], shares[-1]))))
        covers = f"That covers {reach} of" if shares[-1] else "None of it lies on"
        parts.append(
            f"we {verb} {counted(len(cases), 'timing')} {link} {where}, {checks}. "
            f"{covers} the study's grid of problems."
        )
    if not parts and results.own():
        parts.append(f"no case gave a time on {named(results.own())}.")
    elif not parts:
        parts.append("we took no new timings.")
    earlier = (source for source in results.sources if source.origin == "archived")
    archived = [f"one {s.title} ({percent(covered(s))} of the study's grid)" for s in earlier]
    if archived:
        parts.append(f"we add earlier, archived runs on {listed(archived)}.")
    return sentences(*parts)


def _shared(found: Ratio) -> str:
    return counted(found.cases, "shared case")


def _lead(by_kind: dict[str, Ranking]) -> str:
    """Of precisions that have the same outcome."""
    lead, kinds = next(iter(by_kind.values())), listed(list(by_kind))
    leader, closest, side = lead.leader.phrase, lead.closest.phrase, lead.ratio.side_of(1)
    if side < 0:
        return f"in {kinds}, none of {named(lead.field)} beats all the others on shared cases."
    times = " times" if side > 0 else ""
    each = [
        f"{number(found.ratio.value)}{times} in {kind} ({_shared(found.ratio)})"
        for kind, found in by_kind.items()
    ]
    if side == 0:
        verb = "share the lead" if len(lead.rivals) > 1 else "are level"
        return f"{leader} and {closest} {verb} within the noise, at a ratio of {listed(each)}."
    runner_up = ", the runner-up," if len(lead.rivals) > 1 else ""
    return f"{leader} beats {closest}{runner_up} by {listed(each)}."


def ranking(results: Results, suite: str) -> str:
    """Who leads in each of the study's precisions, and who could not be compared."""
    outcomes: dict[tuple[object, ...], dict[str, Ranking]] = {}
    compared = set()
    for precision in ("fp32", "fp16", "fp64"):
        for lead in rankings(results, suite, precision):
            outcome = str(lead.leader), str(lead.closest), lead.ratio.side_of(1)
            outcomes.setdefault(outcome, {})[precision.upper()] = lead
            compared |= set(map(str, lead.field))
    parts = [_lead(by_kind) for by_kind in outcomes.values()]
    alone = [source for source in results.measured(suite) if str(source) not in compared]
    if alone and len(results.measured(suite)) > 1:
        shares = "shares" if len(alone) == 1 else "share"
        what = "no stock case in FP16, FP32 or FP64 with another platform"
        parts.append(f"{named(alone)} {shares} {what}, and cannot be ranked.")
    return sentences(*parts)


def fastest(results: Results) -> str:
    """The short answer, from FP32 if that can give one."""
    for precision in REFERENCES:
        found = {suite: rankings(results, suite, precision) for suite in STUDY_SUITES}
        if first := {suite: groups[0] for suite, groups in found.items() if groups}:
            break
    else:
        return _alone(results)
    wins: dict[str, list[str]] = {}
    for suite, lead in first.items():
        winner = lead.leader.phrase if lead.ratio.side_of(1) > 0 else ""
        if winner and len(lead.field) < len(entrants(results, suite, precision)):
            winner += ", among those that share its cases,"
        wins.setdefault(winner, []).append(work(suite))
    parts = [f"{name} is the fastest at {listed(suites)}" for name, suites in wins.items() if name]
    if "" in wins:
        parts.append(f"no platform clearly leads at {listed(wins[''])}")
    suite, lead = next(iter(first.items()))
    # Readers want to hear of their own platform.
    rival, gain = min(lead.rivals, key=lambda pair: (pair[0].origin == "archived", pair[1].value))
    return sentences(
        f"in {precision.upper()}, {'; '.join(parts)}.",
        f"at {work(suite)}, {lead.leader.phrase} is {number(gain.value)} times as fast as "
        f"{rival.phrase} over {_shared(gain)}.",
    )


def _alone(results: Results) -> str:
    suite = next((name for name in STUDY_SUITES if results.measured(name)), None)
    if suite is None:
        return ""
    metric, parts = SUITES[suite].metric, []
    for source in results.measured(suite):
        cases = finished(results.of(source, suite))
        best = cases.loc[cases[metric].idxmax()]
        speed = f"{number(best[metric])} {METRIC_LABELS[metric]}"
        parts.append(f"{source.phrase} reaches {speed} ({best['precision'].upper()})")
    several = len({str(s) for name in STUDY_SUITES for s in results.measured(name)}) > 1
    why = "no two platforms share a plain call, so none can be ranked." if several else ""
    return sentences(why, f"at its best {work(suite)} case, {listed(parts)}.")


def _told(counts: Counter[str]) -> list[str]:
    """As in "2 are reproduced"."""
    found = [(verdict, counts[verdict]) for verdict in (YES, NO, UNCLEAR) if counts[verdict]]
    return [f"{count} {'is' if count == 1 else 'are'} {verdict}" for verdict, count in found]


def tally(evidence: Evidence, verdicts: list[Verdict], spelt: bool = True) -> str:
    """`spelt` quotes the claims that failed."""
    claims = [verdict for verdict in verdicts if verdict.claim in STATEMENTS]
    cells = Counter(verdict.verdict for verdict in verdicts if verdict.claim not in STATEMENTS)
    if all(verdict.verdict == UNTESTED for verdict in verdicts):
        present = sorted({name.upper() for suite in TABLED for name in evidence.present(suite)})
        claim = "the study's eight claims"
        if present:
            return f"Our timings of the {listed(present)} are not enough to test {claim}."
        return sentences(f"{claim} need its own devices and grid, so we could test none of them.")
    counts = Counter(verdict.verdict for verdict in claims)
    told = _told(counts)
    if counts[UNTESTED]:
        told.append(f"{counts[UNTESTED]} could not be tested")
    if len(counts) == 1:
        told = ["none could be tested" if counts[UNTESTED] else f"all are {claims[0].verdict}"]
    parts = [f"of the study's eight claims, {listed(told)}."]
    if failed := [f"“{v.statement}”" for v in claims if v.verdict == NO and spelt]:
        parts.append(f"our data contradict {listed(failed)}.")
    if tested := cells.total() - cells[UNTESTED]:
        told = _told(cells)
        if len(told) == 1 and tested > 1:
            told = [told[0].replace(str(tested), "all", 1)]
        parts.append(f"we could test {tested} of its published ratios: {listed(told)}.")
    return sentences(*parts)


def own_tables() -> str:
    """Whether the study's claims follow from its own figures."""
    held = [name for name, lead in LEADS.items() if lead.margin() >= lead.factor]
    failed = [name for name in LEADS if name not in held]
    return sentences(
        f"the study's own tables bear out {listed(held)}." if held else "",
        f"they contradict {listed(failed)}." if failed else "",
        "the other claims rest on figures whose data it does not give.",
    )


def unmeasured(results: Results) -> str:
    """One line for what has no data at all."""
    suites = [work(suite) for suite in STUDY_SUITES if not results.measured(suite)]
    devices = results.missing()
    return sentences(
        f"we have not measured the study's {listed(devices, 'or')}." if devices else "",
        f"there is no timing of {listed(suites, 'or')}." if suites else "",
    )


def untried(results: Results) -> str:
    suspect = [s for s in results.own() if s.entry and s.entry.backend in UNTRIED]
    ran = [source for source in suspect if results.header(source)["software"]]
    care = f"the results for {named(ran)} come from those back ends, and deserve extra care."
    return sentences(
        "when this version of accelbench was released, it had run on CPUs and on one H100.",
        f"its back ends for {listed(list(UNTRIED.values()))} had never met hardware.",
        "the first two had run against stand-ins, written from the vendors' published source.",
        care if ran else "",
    )
