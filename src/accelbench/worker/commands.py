"""The worker's commands. Each imports only what it needs."""

from __future__ import annotations

import json
import sys

from .outcomes import Fatal


def main(argv: list[str]) -> int:
    command, args = argv[0], argv[1:]
    try:
        if command == "stack":
            from .stack import software

            print(json.dumps(software()))
        elif command == "supervise":
            from .job import Job
            from .supervisor import exit_with_parent, supervise

            exit_with_parent()
            supervise(Job.parse(args[0]))
        elif command == "offline":
            from .offline import run_bundle

            run_bundle(args)
        elif command == "sweep":
            from .job import Job
            from .supervisor import exit_with_parent
            from .sweep import run

            exit_with_parent(whole_group=True)
            return run(Job.parse(args[0]))
        elif command == "rdu-compile":
            from .devices.rdu import compile_pef

            compile_pef(*args)
        elif command == "rank":
            from .ops.allreduce import serve

            serve(*args)
        else:
            raise Fatal(f"unknown worker command {command!r}")
    except Fatal as error:
        print(f"error: {error}", file=sys.stderr)
        return Fatal.exit_status
    except KeyboardInterrupt:
        return 130
    return 0
