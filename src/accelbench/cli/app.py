"""The commands import the library only when they run, so that `--help` is quick."""

import sys

import typer

from ..host.errors import Fatal
from . import bundle, compare, doctor, importing, run
from .options import one_setting_each

app = typer.Typer(
    help="Checked operator benchmarks for AI accelerators, from the datasets to the paper.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    options_metavar="[TARGET] [--configfile F] [--config KEY=VALUE...] [SNAKEMAKE ARGS]",
)(run.run)
app.command()(doctor.doctor)
app.command()(bundle.bundle)
app.command("import")(importing.import_files)
app.command()(compare.compare)


def main() -> None:
    try:
        app(one_setting_each(sys.argv[1:]), prog_name="accelbench")
    except (Fatal, OSError) as error:
        from ..host.terminal import complain

        complain(error)
        sys.exit(1)
