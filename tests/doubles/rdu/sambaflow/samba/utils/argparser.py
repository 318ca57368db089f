import argparse

from .. import session


def parse_app_args(argv=None, common_parser_fn=None, run_parser_fn=None):
    parser = argparse.ArgumentParser()
    commands = parser.add_subparsers(dest="command")
    compiling, running = commands.add_parser("compile"), commands.add_parser("run")
    for command in (compiling, running):
        command.add_argument("--inference", action="store_true")
    compiling.add_argument("--pef-name", required=True)
    compiling.add_argument("--output-folder", default="out")
    running.add_argument("--pef", required=True)
    session.args = parser.parse_args(argv)
    return session.args
