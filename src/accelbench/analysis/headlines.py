"""What a run ends with in the terminal."""

import textwrap

import pandas as pd

from ..plan.suites import STUDY_SUITES, SUITES
from ..worker.records.outcomes import brief
from .models import facts, model_tables, step_name
from .names import METRIC_LABELS, curve_name
from .ratios import finished, number
from .results import Results

REASON_WIDTH = 100  # measurements.csv has the whole text


def headlines(results: Results) -> str:
    """The best of each suite, and what was skipped."""
    lines = []
    steps, operators = model_tables(results)
    for source in results.own() or results.sources:
        cases = results.of(source)
        timed = cases["status"].eq("ok").sum()
        lines.append(f"\n{source}: {timed:,} of {len(cases):,} cases have a result.")
        for suite in STUDY_SUITES:
            metric, done = SUITES[suite].metric, finished(results.of(source, suite))
            parts = []
            for _, group in done.groupby("variant"):
                best = group.loc[group[metric].idxmax()]
                path = best["implementation"] if best["variant"] == "stock" else "dense"
                what = curve_name("", path, best["precision"])
                speed = f"{number(best[metric])} {METRIC_LABELS[metric]}"
                parts.append(f"{best['variant']} {speed} ({what})")
            if parts:
                lines.append(f"  {SUITES[suite].title:14}best {', '.join(parts)}")
        for case in results.of(source, "external").dropna(subset="value").itertuples():
            lines.append(f"  {case.case:13} {case.value:g} {case.unit}, as the program printed it")
        lines += _models(steps[steps["source"] == str(source)], operators)
        lines += _skipped(cases[cases["status"] != "ok"])
        if source.note:
            lines.append(textwrap.indent(textwrap.fill(source.note, 98), "  "))
    if results.set_aside:
        lines += ["", *results.set_aside]
    return "\n".join(lines) + "\n" if lines else "Nothing has been measured.\n"


def _models(steps: pd.DataFrame, operators: pd.DataFrame) -> list[str]:
    lines = ["  Models, as the sum of their operators' times:"] if len(steps) else []
    for row in steps.itertuples():
        lines.append(f"    {step_name(row)}: {'; '.join(facts(row, operators))}")
    return lines


def _skipped(cases: pd.DataFrame) -> list[str]:
    lines = []
    for status, group in cases.groupby("status"):
        precisions = group.groupby("suite")["precision"].unique()
        where = ", ".join(f"{suite} {'/'.join(names)}" for suite, names in precisions.items())
        reason = textwrap.shorten(brief(group["reason"].iloc[0]), REASON_WIDTH, placeholder=" ...")
        lines.append(f"  {len(group):,} {status} ({where}), such as: {reason}")
    return lines
