"""The command line in a new process that has Snakemake loaded already, which saves a second."""

import multiprocessing
import os
import sys
import tempfile

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["accelbench.cli.app", "accelbench.workflow.driver"])


def _command(folder, words, variables, scratch):
    from accelbench.cli.app import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    tempfile.tempdir = scratch  # such a process ends without tidying up
    with open(f"{scratch}/output", "w") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    sys.argv = ["accelbench", *words]
    main()


def command(folder, words, variables):
    """Returns its exit status and its output."""
    with tempfile.TemporaryDirectory() as scratch:
        process = CONTEXT.Process(target=_command, args=(folder, words, variables, scratch))
        process.start()
        process.join(600)
        process.kill()
        with open(f"{scratch}/output") as output:
            return process.exitcode, output.read()
