"""Keeps the means that stand together in a panel to the same problems."""

import pandas as pd

from ...analysis.names import counted
from ...analysis.ratios import finished
from ...host.errors import Fatal
from ..parts import LOOSE, MOST

Panels = dict[str, pd.DataFrame]  # the cases, by the title of their panel
POINT = ["source", "variant", "x"]


def _shared(rivals: pd.DataFrame) -> pd.Series:
    """Whether each curve has a case's problem, and has it at that size if it gets that far."""
    table = rivals.assign(curve=rivals.groupby(["source", "variant"]).ngroup())

    def curves(*keys: str) -> pd.Series:
        return table.groupby(list(keys))["curve"].transform("nunique")

    return (curves("part") == table["curve"].nunique()) & (curves("x", "part") == curves("x"))


def _averaged(cases: pd.DataFrame, by: str) -> list[pd.DataFrame]:
    """Each set of rival curves in a panel whose points are means."""
    rivals = finished(cases[cases["line"] != LOOSE]).groupby(by)
    return [curves for _, curves in rivals if curves.duplicated(POINT).any()]


def comparable(groups: dict[str, Panels], by: str) -> tuple[dict[str, Panels], list[str]]:
    """Also returns what the caption must say. Curves with the same value of `by` are rivals."""
    kept, left_out, sparse = {name: dict(panels) for name, panels in groups.items()}, set(), False
    for panels in kept.values():
        for title, cases in panels.items():
            for rivals in _averaged(cases, by):
                shared = _shared(rivals)
                panels[title] = panels[title].drop(rivals.index[~shared])
                left_out.update(rivals.index[~shared])
                counts = rivals[shared].groupby(POINT).size()
                sparse |= (counts <= MOST * rivals["part"][shared].nunique()).any()
    if all(finished(cases).empty for panels in kept.values() for cases in panels.values()):
        raise Fatal("these curves share no problem, so their means cannot stand together.")
    notes = []
    if left_out:
        cases = counted(len(left_out), "case")
        notes.append(f"Means that stand together are over the same problems, leaving out {cases}.")
    if sparse:
        notes.append("Some sizes lack many problems, so a curve also moves with which were timed.")
    return kept, notes
