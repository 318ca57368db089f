"""The `accelbench` command. Each subcommand imports what it needs, so that start-up is quick."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    help="Checked operator benchmarks for AI accelerators, from the datasets to the paper.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

ConfigFiles = Annotated[
    list[Path] | None,
    typer.Option("--configfile", help="A file of what differs from the defaults."),
]
Overrides = Annotated[
    list[str] | None, typer.Option("--config", help="KEY=VALUE; may be repeated.")
]


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    from .errors import Fatal

    try:
        yield
    except (Fatal, OSError) as error:
        from .terminal import complain

        complain(error)
        raise typer.Exit(1) from None


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    options_metavar="[TARGET] [--configfile F] [--config KEY=VALUE...] [SNAKEMAKE ARGS]",
)
def run(context: typer.Context) -> None:
    """Run the workflow in this folder.

    Targets: datasets, plan, environments, measure, aggregate, figures, tables, claims, paper,
    report. The default is all of them.
    """
    with _explained():
        from .run import run_workflow

        run_workflow(context.args)


@app.command()
def doctor(configfile: ConfigFiles = None, config: Overrides = None) -> None:
    """Show what this machine has, what would run, and what to fix."""
    with _explained():
        from .config import load
        from .doctor import examine

        if not examine(load(configfile or [], config or [])):
            raise typer.Exit(1)


@app.command()
def bundle(
    platform: str,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")],
    configfile: ConfigFiles = None,
    config: Overrides = None,
) -> None:
    """Pack worker, plan and data into one file for an offline machine.

    There, run: python FILE -o JOURNAL [--minutes N]
    """
    with _explained():
        from .bundle import write_bundle
        from .config import load

        typer.echo(write_bundle(load(configfile or [], config or []), platform, output))


@app.command("import")
def import_(files: list[Path], configfile: ConfigFiles = None) -> None:
    """Add journals from elsewhere, or CSV files of timings."""
    with _explained():
        from .config import load
        from .importing import import_file

        for file in files:
            typer.echo(import_file(file, load(configfile or [])))


@app.command()
def compare(
    a: str,
    b: str,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write every case as CSV.")
    ] = None,
    configfile: ConfigFiles = None,
) -> None:
    """Compare two platforms or runs, case by case.

    Each is a platform, run, origin or series, or several joined by @, as in cpu@before.
    """
    with _explained():
        from .config import load
        from .render.comparison import comparison

        typer.echo(comparison(load(configfile or []), a, b, output))
