"""What several commands take."""

from pathlib import Path
from typing import Annotated

import typer

_FILE = typer.Option("--configfile", help="A file of what differs from the defaults.")
_SETTING = typer.Option("--config", help="KEY=VALUE, or several of them.")
ConfigFiles = Annotated[list[Path] | None, _FILE]
Overrides = Annotated[list[str] | None, _SETTING]


def one_setting_each(words: list[str]) -> list[str]:
    """Typer takes one value for an option, so `--config A=1 B=2` gets a second --config."""
    spread: list[str] = []
    for word in words:
        if spread[-2:-1] == ["--config"] and "=" in word and not word.startswith("-"):
            spread.append("--config")
        spread.append(word)
    return spread
