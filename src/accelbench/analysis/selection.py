"""Which of the journal's series are shown, as which sources, and what is set aside."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from ..config.catalogue import STUDY, refined
from ..config.schema import Config
from ..host.errors import Fatal, unknown
from ..host.paths import ORIGINS
from ..worker.records.types import Header
from . import journals
from .columns import CURVE, SERIES
from .names import counted, differences, listed
from .results import Results, Source
from .rows import Headers, Series

REPLACED = "another record of the same case has replaced each"


class Owner(NamedTuple):
    """One device. Its series supersede each other, but never another owner's."""

    origin: str
    platform: str
    label: str
    device: str
    machine: str
    threads: str = ""
    run: str = ""
    series: str = ""


def owner_of(series: Series, header: Header, show: Iterable[str] = ()) -> Owner:
    platform, origin, name, run, machine, label = series
    owner = Owner(origin, platform, label, header["device"], machine and f"machine {machine}")
    if header.get("timings") or _names(series).intersection(show):  # these supersede nothing
        threads = counted(header["threads"], "thread") if header["threads"] else ""
        return owner._replace(threads=threads, run=f"run {run}", series=f"series {name}")
    return owner


def supersede(table: pd.DataFrame, headers: Headers, run: str, show: list[str]) -> pd.Series:
    """Why each row is set aside, if it is.

    A device shows one series of each suite: that of the configured run, else the last to be run.
    """
    reasons, rivals = table["set_aside"].copy(), defaultdict(list)
    table = table[[*SERIES, *CURVE, "case", "measured_at"]]
    for (*key, suite), cases in table[reasons == ""].groupby([*SERIES, "suite"]):
        series = tuple(key)
        header = headers[series]
        when = header.get("started_at") or max(cases["measured_at"])
        owner = owner_of(series, header, show)
        rank = owner.origin == "local" and header["run"] == run, when, series
        rivals[owner, suite].append((rank, header, cases.index))
    for group in rivals.values():
        *losers, (_, new, _) = sorted(group, key=lambda rival: rival[0])
        for _, old, rows in losers:
            what = differences(old, new) or ["a later run"]
            name = old["series"] if old["series"] != new["series"] else old["run"]
            which = f"series {old['series']} of run {old['run']} ({'; '.join(what)})"
            reasons[rows] = f"{which}. To show it too, add --config show={name}"
    twins = table[reasons == ""].sort_values("measured_at", kind="stable")
    again = twins.duplicated([*SERIES, *CURVE, "case"], keep="last") & twins["suite"].ne("external")
    reasons[again.index[again]] = "the same case was measured again from another path"
    return reasons


def _names(series: Series) -> set[str]:
    """By which `show` can ask for it."""
    _, _, name, run, _, _ = series
    return {name, run}


def _titles(owners: list[Owner], config: Config) -> list[str]:
    """The platform's title, and as much more as it takes to tell its sources apart."""
    entries = {o: refined(o.platform, o.device, config.catalogue) for o in owners}
    plain = {o: entry.title if entry else o.platform for o, entry in entries.items()}
    taken = Counter(title for title, _ in {(title, o.platform) for o, title in plain.items()})
    parts = {o: [plain[o] if taken[plain[o]] == 1 else o.platform, o.label] for o in owners}
    for field in ("device", "machine", "threads", "run", "series"):
        alike = defaultdict(list)
        for owner, words in parts.items():
            alike[owner.origin, *words].append(owner)
        for group in alike.values():
            if len({getattr(owner, field) for owner in group}) > 1:
                for owner in group:
                    parts[owner].append(getattr(owner, field))
    return [", ".join(dict.fromkeys(filter(None, parts[owner]))) for owner in owners]


def select(table: pd.DataFrame, headers: Headers, config: Config) -> Results:
    """Also completes the table's `set_aside` column."""
    known = sorted({name for series in headers for name in _names(series)})
    if wrong := [name for name in config.show if name not in known]:
        raise Fatal(f"config.show: {unknown('series or run', wrong[0], known)}")
    table["set_aside"] = supersede(table, headers, config.run, config.show)
    theirs = table["origin"] == "published"
    results = _sourced(table[~theirs], headers, config)
    if strays := journals.strays():
        why = "Not read, since they are no .jsonl files"
        results.set_aside.append(f"{why}: {listed(strays)}. Try accelbench import.")
    if theirs.any():
        results.published = _sourced(table[theirs], headers, config.changed(baseline=None))
    return results


def _sourced(table: pd.DataFrame, headers: Headers, config: Config) -> Results:
    owners = {key: owner_of(key, header, config.show) for key, header in headers.items()}
    cases = table[table["set_aside"] == ""]
    of_case = [owners[key] for key in zip(*(cases[name].tolist() for name in SERIES))]
    order = [*(platform.name for platform in config.chosen_platforms()), *STUDY, *config.catalogue]

    def rank(owner: Owner) -> tuple[int, int, Owner]:
        place = [*order, owner.platform].index(owner.platform)
        return list(ORIGINS).index(owner.origin), place, owner

    shown, sources = sorted(set(of_case), key=rank), {}
    for o, title in zip(shown, _titles(shown, config)):
        entry = refined(o.platform, o.device, config.catalogue)
        sources[o] = Source(o.platform, o.origin, title, entry, o.label, o.device)
    index = {owner: position for position, owner in enumerate(shown)}
    cases = cases.drop(columns=["set_aside", "outdated"]).astype({"flops": float, "bytes": float})
    cases["source"] = pd.Series([index[owner] for owner in of_case], cases.index, int)

    names = {name.lower(): name for name in (*config.catalogue, *(o.platform for o in shown))}
    if config.baseline and config.baseline.lower() not in names:
        raise Fatal(f"config.baseline: {unknown('platform', config.baseline, names.values())}")
    notes = _notes(table, {key: str(sources.get(o, o.platform)) for key, o in owners.items()})
    baseline = names.get((config.baseline or "").lower())
    return Results(cases, list(sources.values()), headers, config, baseline, notes)


def _notes(table: pd.DataFrame, titles: dict[Series, str]) -> list[str]:
    counts: Counter[tuple[str, str]] = Counter()
    suites = defaultdict(set)
    table = table[table["set_aside"].ne("") | table["replaced"].gt(0)]
    for (*series, reason), cases in table.groupby([*SERIES, "set_aside"]):
        title = titles[tuple(series)]
        key, column = ((title, reason), "lines") if reason else ((title, REPLACED), "replaced")
        counts[key] += cases[column].sum()
        suites[key].update(cases["suite"][cases[column] > 0])
    return [
        f"{title}: {counted(count, 'record')} of {listed(sorted(suites[title, reason]))} set "
        f"aside: {reason}."
        for (title, reason), count in sorted(counts.items())
        if count
    ]
