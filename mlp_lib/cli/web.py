"""The commands that talk to an LMS directly: `connect`, and the web half of import and export."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, TypeVar

import click

from ..plumbing.errors import CourseError
from .common import exit_unless, lesson_name, list_notes, open_this_course, say

if TYPE_CHECKING:
    from ..classroom.database.open_course import OpenCourse
    from ..classroom.export.upload_plan import UploadPlan
    from ..classroom.intake.summary import ImportSummary

Item = TypeVar("Item")


def _parse_pair(text: str) -> tuple[str, str]:
    lesson, _, assignment = (part.strip() for part in text.partition("="))
    if not lesson or not assignment:
        raise click.BadParameter(f"{text} is not LESSON=ID")
    return lesson_name(lesson), assignment


@click.command()
@click.argument("lms", type=click.Choice(["canvas", "moodle"], False), required=False)
@click.argument("url", required=False)
@click.option("--course", "course_id", type=click.IntRange(1), metavar="ID", help="In the LMS.")
@click.option("--username", help="For Moodle: ask for this user's password, in place of a token.")
@click.option(
    "--pair",
    "pairs",
    type=_parse_pair,
    multiple=True,
    metavar="LESSON=ID",
    help="Say which assignment a lesson is.",
)
@click.option("--forget", is_flag=True, help="Remove your stored tokens from this machine.")
def connect(
    lms: str | None,
    url: str | None,
    course_id: int | None,
    username: str | None,
    pairs: tuple[tuple[str, str], ...],
    forget: bool,
) -> None:
    """Connect the course to Canvas or Moodle, with your own token.

    It asks for the token, or reads MLP_COURSE_TOKEN. Without LMS and URL, it takes a new token for
    the same course.
    """
    from ..classroom.actions import connecting

    if forget:
        if lms or course_id or username or pairs:
            raise click.UsageError("Give --forget alone.")
        _forget()
        return
    if lms and not url:
        raise click.UsageError(f"Give its address too, such as https://{lms}.example.edu.")
    with open_this_course() as course:
        if pairs and not (lms or course_id or username):
            api = connecting.site_of(course)
        else:
            lms, site, course_in_url = _site(course, lms, url)
            token = _token(lms, site, username)
            api, lines = connecting.connect(
                course, lms, site, token, str(course_id or course_in_url), choose
            )
            say(lines)
        say(connecting.pair_lessons(course, api, dict(pairs), choose))


def _forget() -> None:
    from ..classroom import tokens

    if tokens.forget():
        print("Your stored tokens are removed. Each stays valid until you delete it in the LMS.")
    else:
        print("No token is stored.")
    if tokens.from_environment():
        print(f"{tokens.VARIABLE} is still set.")


def _site(course: "OpenCourse", lms: str | None, url: str | None) -> tuple[str, str, str]:
    """Return the LMS, its site and any course that the address names, or else the stored ones."""
    from ..classroom.actions.connecting import connection_of
    from ..classroom.lms.web.http import checked_address
    from ..classroom.lms.web.sites import SITES

    if not lms or not url:
        connection = connection_of(course)
        say([f"This course is connected to {connection.site}."])
        return connection.lms, connection.site, ""
    site, course_id = SITES[lms].split_address(checked_address(url))
    return lms, site, course_id if course_id.isdecimal() else ""


def _token(lms: str, site: str, username: str | None) -> str:
    """Return a token for the site: from the environment, by asking, or by signing in."""
    from ..classroom import tokens
    from ..classroom.lms.web.sites import SITES

    kind = SITES[lms]
    if username and not kind.takes_password:
        raise CourseError(f"{kind.lms.title} takes no password here. {kind.about_tokens(site)}")
    text = "" if username else tokens.from_environment()
    if text:
        print(f"The token is that in {tokens.VARIABLE}.")
    elif not username:
        print(kind.about_tokens(site))
        text = _ask("Token or link" if kind.takes_password else "Token", is_secret=True).strip()
    if not text and kind.takes_password:
        username = username or _ask("Username").strip()
        if username and (password := _ask("Password", is_secret=True)):
            text = kind.sign_in(site, username, password)
    if not text:
        raise CourseError(f"Nothing was changed. Give a token, or set {tokens.VARIABLE}.")
    return tokens.checked(kind.token_in(text))


def _ask(question: str, is_secret: bool = False) -> str:
    """Ask a question, and return the answer, or "" if there is nobody to give one."""
    if sys.stdin is None:
        return ""
    if sys.stdin.isatty():
        return click.prompt(question, default="", show_default=False, hide_input=is_secret)
    print(f"{question}:")
    return sys.stdin.readline().rstrip("\r\n")


def choose(question: str, choices: Mapping[str, str]) -> str:
    """List the choices, and return the key that the user types, or "" for none."""
    say([question, *(f"  {key}  {title}" for key, title in choices.items())])
    while (answer := _ask("Its number, or Enter for none").strip()) and answer not in choices:
        print("That is none of those numbers.")
    return answer


def progress(items: Sequence[Item], label: str) -> Iterator[Item]:
    """Yield each item under a progress bar. In a log, that is one line."""
    if not items:
        return
    if not sys.stderr.isatty():
        label = f"{label} ({len(items)})"
    with click.progressbar(items, label=label, show_pos=True, file=sys.stderr) as bar:
        yield from bar


def import_lesson(course: "OpenCourse", lesson: str, force: bool) -> "ImportSummary":
    """Import a lesson's submissions from the connected LMS."""
    from ..classroom.actions.connecting import open_assignment
    from ..classroom.intake.from_web import import_from_web

    return import_from_web(course, lesson, open_assignment(course, lesson, choose), force, progress)


def upload(lesson: str, is_confirmed: bool, is_dry_run: bool) -> None:
    """Show what an upload would change, ask, and send it."""
    from ..classroom.actions.connecting import open_assignment
    from ..classroom.export.upload import send
    from ..classroom.export.upload_plan import plan_upload
    from ..classroom.text import counted

    with open_this_course() as course:
        api = open_assignment(course, lesson, choose)
        plan = plan_upload(course, lesson, api, progress)
        where = f'"{api.assignment.title}" in {api.lms.title}'
        _show_plan(plan, where, api.assignment.maximum)
        if not plan.updates:
            return
        if is_dry_run:
            print("This was a dry run, so nothing was sent.")
            return
        if not is_confirmed and _ask("Send this? [y/N]").strip().lower() not in ("y", "yes"):
            raise CourseError("Nothing was sent. With --yes, it does not ask.")
        summary = send(course, plan, api, progress)
    grades, pages = counted(summary.grades, "grade"), counted(summary.pages, "page")
    say([f"Sent to {where}, and read back: {grades} and {pages}."])
    list_notes("Did not arrive", summary.not_arrived)
    if summary.stopped_by:
        raise CourseError(summary.stopped_by)
    exit_unless(summary.is_complete)


def _show_plan(plan: "UploadPlan", where: str, maximum: float) -> None:
    from ..classroom.grades.listing import (
        decisions_needed,
        open_deadline_lines,
        unknown_lateness_lines,
    )
    from ..classroom.text import counted

    snapshot, grades, updates = plan.lesson.snapshot, plan.lesson.grades, plan.updates
    say(unknown_lateness_lines(grades))
    say(decisions_needed(snapshot, grades))
    list_notes("Left as they are", plan.left)
    list_notes("No page can be sent", plan.without_page)
    list_notes("Lowered, since the LMS takes no grade above the maximum", plan.lowered)
    changes = {update.final.label: str(update) for update in updates}
    list_notes(f"To send, out of {maximum:g}", changes)
    say(plan.remarks)
    if any(update.page for update in updates):
        say(open_deadline_lines(snapshot, grades, datetime.now(UTC)))
    new_grades = counted(sum(update.sends_grade for update in updates), "grade")
    new_pages = counted(sum(bool(update.page) for update in updates), "page")
    to_send = f"{new_grades} and {new_pages}" if updates else "Nothing"
    say([f"{to_send} to send to {where}. Already up to date: {plan.unchanged}."])
