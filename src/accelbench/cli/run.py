import typer


def run(context: typer.Context) -> None:
    """Run the workflow in this folder.

    A target is a rule, such as measure, figures or paper, or a file, such as
    results/figures/fig2_gemm.pdf. The default is everything; --list-target-rules names the rules.
    """
    from ..workflow.driver import run_workflow

    raise typer.Exit(run_workflow(context.args))
