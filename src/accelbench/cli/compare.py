from pathlib import Path
from typing import Annotated

import typer

from .options import ConfigFiles

Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write every case as CSV.")]
GATE = (
    "Exit 1 if A's speed over B's is below R beyond noise in any suite, or if a case that B "
    "finished fails in A."
)
FailBelow = Annotated[float | None, typer.Option(metavar="R", min=0, help=GATE)]


def compare(
    a: str,
    b: str,
    output: Output = None,
    fail_below: FailBelow = None,
    configfile: ConfigFiles = None,
) -> None:
    """Compare two platforms or runs, case by case.

    Each is a platform, run, origin, series, machine or label, or several joined by @, as in
    cpu@before.
    """
    from ..config.schema import load
    from ..render.comparison import comparison

    text, passed = comparison(load(configfile or []), a, b, output, fail_below)
    typer.echo(text)
    raise typer.Exit(0 if passed else 1)
