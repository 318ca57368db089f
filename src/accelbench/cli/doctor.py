from typing import Annotated

import typer

from .options import ConfigFiles, Overrides

TRY = typer.Option("--try", help="Also run one tiny checked case of each kind, on each platform.")
Probe = Annotated[bool, TRY]


def doctor(configfile: ConfigFiles = None, config: Overrides = None, probe: Probe = False) -> None:
    """Show what this machine has, what would run, and what to fix."""
    from ..config.schema import load
    from ..launch.examine import examine
    from ..render.plots import check_all

    settings = load(configfile or [], config or [])
    check_all(settings)
    if not examine(settings, probe):
        raise typer.Exit(1)
