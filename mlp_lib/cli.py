"""The `mlp-course` command. Each sub-command imports what it needs, so `--help` is quick."""

import argparse
import sys
from pathlib import Path

from .errors import CourseError


def init(options: argparse.Namespace) -> int:
    from .classroom.new_course import init_course

    added = init_course(options.dir, options.solutions)
    print(f"{options.dir} is a course. Lessons added: {', '.join(added) or 'none'}.")
    print("Put work in submitted/STUDENT/LESSON/ there, and run `nbgrader autograde LESSON`.")
    return 0


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mlp-course", description="An MLP from scratch, in MXNet."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    command = commands.add_parser("init", help="make a course folder")
    command.add_argument("dir", type=Path, metavar="DIR")
    command.add_argument("--solutions", type=Path, metavar="PATH", help="the reference notebooks")
    command.set_defaults(run=init)
    return parser


def main() -> None:
    options = build_parser().parse_args()
    try:
        sys.exit(options.run(options))
    except (CourseError, OSError) as error:
        sys.exit(f"mlp-course: {error}")
