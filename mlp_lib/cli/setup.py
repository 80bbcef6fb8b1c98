"""The commands that make a course, and what it hands out."""

from pathlib import Path

import click

from ..plumbing.errors import CourseError
from .common import PATH, lesson_argument, say, this_course


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option(
    "--solutions", type=PATH, help="The solution notebooks, so that you can edit lessons."
)
@click.option(
    "--from", "old", type=PATH, metavar="OLD", help="An earlier term's course, to start from."
)
def init(folder: Path, solutions: Path | None, old: Path | None) -> None:
    """Make a course folder, for an instructor."""
    from ..classroom.new_course import init_course
    from ..classroom.new_term import start_new_term

    if old and solutions:
        raise CourseError(
            "--from takes the old course's lessons. To add newer ones afterwards, run "
            "`mlp-course init . --solutions PATH` in the new course."
        )
    added = start_new_term(folder, old) if old else init_course(folder, solutions)
    print(f"{folder} is a course. Lessons added: {', '.join(added) or 'none'}.")
    if old:
        print(f"It has the rubrics and settings of {old}, a new seed, and no students or dates.")
        print("There, set each deadline with `mlp-course late LESSON --due TIME`.")
    else:
        print("There, `mlp-course handout DIR` builds what to give to students.")


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option("--lessons", metavar="01,02", help="Default: all.")
@click.option(
    "--wheel-url", default="", metavar="ADDRESS", help="Where Colab will find its .whl file."
)
def handout(folder: Path, lessons: str | None, wheel_url: str) -> None:
    """Build what students are given, from this course.

    DIR is the handout's folder, and DIR.zip is written beside it.
    """
    from ..classroom.handout.build import build_handout

    say(build_handout(this_course().directory, folder, lessons, wheel_url).lines())


@click.command()
@lesson_argument
@click.option("--out", type=PATH, metavar="FILE", help="Default: LESSON-gradescope.zip.")
@click.option(
    "--memory",
    type=click.IntRange(768),
    default=768,
    metavar="MB",
    help="The container's, if you raise it on Gradescope.",
)
@click.option(
    "--minutes",
    type=click.IntRange(1),
    default=10,
    metavar="N",
    help="The timeout that you set there.",
)
def gradescope(lesson: str, out: Path | None, memory: int, minutes: int) -> None:
    """Build the autograder zip for Gradescope."""
    from ..classroom.gradescope.build import build_zip

    out = out or Path(f"{lesson}-gradescope.zip")
    build_zip(this_course(), lesson, out, memory, minutes)
    print(f"Wrote {out}. It holds any hidden tests, so keep it from students.")


@click.command()
def trust() -> None:
    """Let `check` run this course's own exercises, which are Python.

    A course that you made, or have run nbgrader in, is trusted already.
    """
    from ..plumbing import surroundings

    course = surroundings.course()
    if course is None:
        raise CourseError("This is no course folder. Run it in one that `mlp-course init` made.")
    surroundings.trust(course)
    print(f"`check` now loads the exercises of {course}.")


COMMANDS = init, handout, gradescope, trust
