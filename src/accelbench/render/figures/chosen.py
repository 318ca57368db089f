"""The results that a figure's options leave."""

from itertools import product

from ...analysis.ratios import finished
from ...analysis.results import Results, Source
from ...config.schema import FigureOptions
from ...host.errors import Fatal, unknown
from ...host.paths import ORIGINS


def _names(source: Source) -> set[str]:
    names = source.platform, source.origin, source.title, source.label, str(source)
    return {name.lower() for name in names if name}


def _named(results: Results, name: str, among: list[Source]) -> list[Source]:
    """Names may be joined by @. Of several origins the first counts, so one's own runs do."""
    known = set().union(*map(_names, results.sources), map(str.lower, results.config.catalogue))
    words = [name.lower()] if name.lower() in known else name.lower().split("@")
    for word in words:
        if word not in known and word not in ORIGINS:
            raise Fatal(unknown("platform", word, sorted(known)))
    found = [source for source in among if _names(source).issuperset(words)]
    return [source for source in found if source.origin == found[0].origin]


def chosen(results: Results, options: FigureOptions, suite: str) -> tuple[Results, list[str]]:
    """Also returns each choice that found no timing."""
    if not (options.platforms or options.precisions or options.variants):
        return results, []
    cases = results.cases[results.cases["suite"] == suite] if suite else results.cases
    among = results.measured(suite) if suite else results.sources
    asked = {name: _named(results, name, among) for name in options.platforms or ()}
    sources = [source for found in asked.values() for source in found] if asked else among
    both = {"precision": options.precisions, "variant": options.variants}
    columns = {column: values for column, values in both.items() if values}
    for column, values in columns.items():
        cases = cases[cases[column].isin(values)]
    shown = results.only(cases, sources)
    absent = [name for name, found in asked.items() if not any(s in shown.sources for s in found)]
    if not columns:
        return shown, absent
    for source in shown.sources:
        timed = set(finished(shown.of(source))[list(columns)].itertuples(index=False, name=None))
        lacking = [choice for choice in product(*columns.values()) if choice not in timed]
        absent += [f"{' '.join(choice)} on {source.phrase}" for choice in lacking]
    return shown, absent
