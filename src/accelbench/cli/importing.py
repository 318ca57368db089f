from pathlib import Path
from typing import Annotated

import typer

from ..host.errors import Fatal
from .options import ConfigFiles

SET = typer.Option("--set", metavar="NAME=VALUE", help="One value for a column that is missing.")
COLUMN = typer.Option("--column", metavar="NAME=THEIRS", help="The file's name for our column.")
Label = Annotated[str, typer.Option("--label", help="A name for this source.")]


def _pairs(option: str, entries: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for name, _, value in (entry.partition("=") for entry in entries or []):
        if not value.strip() or name in pairs:
            raise Fatal(f"{option} takes NAME=VALUE, once for each name: see '{name}'.")
        pairs[name] = value.strip()
    return pairs


def import_files(
    files: list[Path],
    given: Annotated[list[str] | None, SET] = None,
    renamed: Annotated[list[str] | None, COLUMN] = None,
    label: Label = "",
    configfile: ConfigFiles = None,
) -> None:
    """Add journals from elsewhere, or CSV files of timings. --set and --column may be repeated."""
    from ..analysis.importing import import_file
    from ..config.schema import load

    config, settings = load(configfile or []), (_pairs("--set", given), _pairs("--column", renamed))
    for file in files:
        typer.echo(import_file(file, config, *settings, " ".join(label.split())))
