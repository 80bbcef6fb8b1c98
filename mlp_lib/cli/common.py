"""What the sub-commands share."""

import argparse
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..classroom.course import Course

Options = argparse.Namespace


class Commands:
    def __init__(self, parser: argparse.ArgumentParser):
        self._commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        self, run: Callable[[Options], bool], summary: str, lesson: bool = True
    ) -> argparse.ArgumentParser:
        name = run.__name__.rstrip("_").replace("_", "-")
        added = self._commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(run=run, takes_more=False)
        if lesson:
            added.add_argument("lesson", metavar="LESSON", type=lambda name: name.rstrip("/"))
        return added


def this_course() -> "Course":
    from ..classroom.course import Course

    return Course.load(Path.cwd())


def say(lines: Iterable[str]) -> None:
    from ..checking.show import printable

    for line in lines:
        print(printable(line))


def list_notes(title: str, notes: Mapping[str, str]) -> None:
    if notes:
        say([f"{title}:", *(f"  {who}: {why}" for who, why in notes.items())])
