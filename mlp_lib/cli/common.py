"""What the sub-commands share."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from ..classroom.course import Course
    from ..classroom.database.open_course import OpenCourse

TIME = '"YYYY-MM-DD HH:MM"'
PATH = click.Path(path_type=Path, readable=False)


def lesson_name(text: str) -> str:
    """Return a lesson's name without the slash that a shell adds when it completes a folder."""
    return text.rstrip("/")


lesson_argument = click.argument("lesson", type=lesson_name)
note_option = click.option(
    "--note", default="", metavar="TEXT", help="Why, for the student's history."
)


class BoundedNumber(click.ParamType):
    """A number from 0 to a limit, which may have a decimal comma or a percent sign."""

    name = "number"

    def __init__(self, limit: float):
        self.limit = limit

    def convert(
        self, value: Any, parameter: click.Parameter | None, context: click.Context | None
    ) -> float:
        try:
            number = float(str(value).removesuffix("%").replace(",", "."))
        except ValueError:
            number = math.nan
        if not 0 <= number <= self.limit:
            self.fail(f"{value} is not a number from 0 to {self.limit}", parameter, context)
        return number


def this_course() -> "Course":
    """Load the course in the working folder, without locking it."""
    from ..classroom.course import Course

    return Course.load(Path.cwd())


@contextlib.contextmanager
def open_this_course() -> Iterator["OpenCourse"]:
    """Lock and open the course in the working folder."""
    from ..classroom.opening import open_course

    with open_course(this_course()) as course:
        yield course


def say(lines: Iterable[str]) -> None:
    """Print lines that may hold a student's own text."""
    from ..checking.show import printable

    for line in lines:
        print(printable(line))


def list_notes(title: str, notes: Mapping[str, str]) -> None:
    """Print a title and an indented "who: why" line for each note, if there are any."""
    if notes:
        say([f"{title}:", *(f"  {who}: {why}" for who, why in notes.items())])


def exit_unless(is_success: bool) -> None:
    """Exit with status 1, unless the command succeeded."""
    if not is_success:
        click.get_current_context().exit(1)
