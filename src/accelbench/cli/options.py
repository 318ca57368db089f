"""What several commands take."""

from pathlib import Path
from typing import Annotated

import typer

ConfigFiles = Annotated[
    list[Path] | None,
    typer.Option("--configfile", help="A file of what differs from the defaults."),
]
Overrides = Annotated[
    list[str] | None, typer.Option("--config", help="KEY=VALUE, or several of them.")
]


def one_setting_each(words: list[str]) -> list[str]:
    """Typer takes one value for an option, so `--config A=1 B=2` gets a second --config."""
    spread: list[str] = []
    for word in words:
        if spread[-2:-1] == ["--config"] and "=" in word and not word.startswith("-"):
            spread.append("--config")
        spread.append(word)
    return spread
