"""The commands that are about the whole term."""

import re
from pathlib import Path
from typing import Any

import click

from .common import PATH, lesson_name, note_option, open_this_course, say


@click.command()
@click.argument("lesson", type=lesson_name, required=False)
@click.option(
    "--out", type=PATH, metavar="FILE", help="Default: LESSON-report.html, or term-report.html."
)
def report(lesson: str | None, out: Path | None) -> None:
    """Write a lesson's page for the class, or your own for the term."""
    from ..classroom.export.reports import write_lesson_report, write_term_report

    with open_this_course() as course:
        if lesson:
            out = out or Path(f"{lesson}-report.html")
            say(write_lesson_report(course, lesson, out))
            print(f"Wrote {out}. It names nobody; `mlp-course report` alone is your own page.")
        else:
            page, table = write_term_report(course, out or Path("term-report.html"))
            print(f"Wrote {page} and {table}. They name students, so keep them to yourself.")


def _parse_weight(text: str) -> tuple[str, float]:
    found = re.fullmatch(r"(.+?)/?=(\d{1,6}(?:[.,]\d{1,2})?)%?", text)
    if not found:
        raise click.BadParameter(f"{text} is not LESSON=WEIGHT, with a weight from 0, such as 06=2")
    return found[1], float(found[2].replace(",", "."))


@click.command()
@click.argument("pairs", type=_parse_weight, nargs=-1, metavar="[LESSON=WEIGHT]...")
@click.option(
    "--drop-lowest",
    type=click.IntRange(0),
    metavar="N",
    help="Leave each student's N lowest lessons out of their total.",
)
def weights(pairs: tuple[tuple[str, float], ...], drop_lowest: int | None) -> None:
    """Set or show what each lesson counts for in the term.

    A lesson weighs 1 until you set it.
    """
    from ..classroom.actions.term_settings import set_weights

    with open_this_course() as course:
        say(set_weights(course, dict(pairs), drop_lowest))


@click.command("slip-days")
@click.argument("days", type=click.IntRange(0, 365), required=False)
def slip_days(days: int | None) -> None:
    """Set the term's slip days, or show the balances.

    DAYS is how many days late each student may be, in all, at no cost.
    """
    from ..classroom.actions.term_settings import describe_slip_days, set_slip_days

    with open_this_course() as course:
        if days is not None:
            set_slip_days(course, days)
        say(describe_slip_days(course))


@click.command()
@click.argument("student")
@click.option("--undo", is_flag=True, help="Take them in again.")
@note_option
def withdraw(student: str, undo: bool, note: str) -> None:
    """Leave a student out of exports and reports, and delete nothing."""
    from ..classroom.actions import students

    with open_this_course() as course:
        say(students.withdraw(course, student, undo, note))


@click.command()
@click.argument("student")
@click.option(
    "--before", required=True, type=lesson_name, metavar="LESSON", help="Their first lesson."
)
@click.option("--undo", is_flag=True, help="Take those excuses back.")
@note_option
def excuse(student: str, before: str, undo: bool, note: str) -> None:
    """Excuse a student who joined late from the earlier lessons."""
    from ..classroom.actions.students import excuse_earlier_lessons

    with open_this_course() as course:
        say(excuse_earlier_lessons(course, student, before, undo, note))


@click.command()
@click.argument("status", required=False)
@click.argument(
    "meaning",
    type=click.Choice(["submitted", "draft", "reopened", "none", "unknown"]),
    required=False,
)
def wording(status: str | None, meaning: Any) -> None:
    """Say what a status in the LMS's language means, or list such statuses."""
    from ..classroom.actions.term_settings import describe_wordings, set_wording

    if status and not meaning:
        raise click.UsageError("Add what it means: submitted, draft, reopened, none or unknown.")
    with open_this_course() as course:
        if status:
            say(set_wording(course, status, None if meaning == "unknown" else meaning))
        else:
            say(describe_wordings(course))


COMMANDS = report, weights, slip_days, withdraw, excuse, wording
