"""The commands that take a lesson from its deadline to its grades in the LMS."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..plumbing.errors import CourseError
from . import web
from .common import (
    PATH,
    TIME,
    BoundedNumber,
    exit_unless,
    lesson_argument,
    list_notes,
    note_option,
    open_this_course,
    say,
)

if TYPE_CHECKING:
    from ..classroom.actions.settling import Settling
    from ..classroom.database.open_course import OpenCourse
    from ..classroom.publishing import LessonGrades

MAX_MARKERS = 100
encoding_option = click.option(
    "--encoding", help="Of a sheet that is not Unicode, such as windows-1250."
)
lms_zone_option = click.option("--zone", help="Of the LMS's times. Default: the deadline's.")


@click.command()
@lesson_argument
@click.option("--due", metavar=TIME)
@click.option("--zone", help="Such as Europe/Oslo.")
@click.option(
    "--per-day",
    type=BoundedNumber(100),
    metavar="PERCENT",
    help="Of the points earned, for each started day.",
)
@click.option(
    "--grace",
    "grace_minutes",
    type=BoundedNumber(10**6),
    metavar="MINUTES",
    help="Work this late is on time. Later work counts from the deadline.",
)
@click.option(
    "--cap", type=BoundedNumber(100), metavar="PERCENT", help="The most that can be lost."
)
def late(lesson: str, due: str | None, **policy: Any) -> None:
    """Set or show a lesson's deadline and late policy."""
    from ..classroom.actions.deadlines import describe_deadline, set_deadline
    from ..classroom.publishing import publish

    changes = {name: value for name, value in policy.items() if value is not None}
    with open_this_course() as course:
        if due or changes:
            say(set_deadline(course, lesson, due, **changes))
        else:
            say(describe_deadline(publish(course, lesson).snapshot))


@click.command()
@lesson_argument
@click.argument("student")
@click.option("--until", metavar=TIME)
@click.option("--cancel", is_flag=True, help="Withdraw their extension.")
@click.option("--zone", help="Default: the deadline's.")
@note_option
def extend(
    lesson: str, student: str, until: str | None, cancel: bool, zone: str | None, note: str
) -> None:
    """Give one student or group a later deadline.

    STUDENT is any id of theirs, their name, or a group.
    """
    from ..classroom.actions import deadlines

    if bool(until) == cancel:
        raise click.UsageError("Give either --until or --cancel.")
    student = student.lstrip("#")
    with open_this_course() as course:
        if until:
            say(deadlines.extend(course, lesson, student, until, zone, note))
        else:
            say(deadlines.cancel_extension(course, lesson, student))


def _parse_match(text: str) -> tuple[str, str]:
    """Parse the STUDENT=ID of --match."""
    student, _, sheet_id = (part.strip() for part in text.partition("="))
    if not student or not sheet_id:
        raise click.BadParameter(f"{text} is not STUDENT=ID")
    return student, sheet_id.lstrip("#")


@click.command("import")
@lesson_argument
@click.argument("download", type=PATH, required=False)
@click.option(
    "--roster", type=PATH, metavar="SHEET.csv", help="The LMS's sheet: ids, names and times."
)
@click.option("--groups", type=PATH, metavar="GROUPS.csv", help="From Canvas or Blackboard.")
@encoding_option
@lms_zone_option
@click.option(
    "--match",
    "matches",
    type=_parse_match,
    multiple=True,
    metavar="STUDENT=ID",
    help="Say who someone is.",
)
@click.option("--force", is_flag=True, help="Take it, even if it seems older or another lesson's.")
@click.option(
    "--format", "lms", type=click.Choice(["canvas", "moodle", "blackboard", "brightspace", "plain"])
)
def import_lesson(
    lesson: str, download: Path | None, matches: tuple[tuple[str, str], ...], **options: Any
) -> None:
    """Take in the submissions: from the connected LMS, or from a download.

    DOWNLOAD is a zip or a folder.
    """
    from ..classroom.intake.importing import ImportOptions, import_download
    from ..classroom.intake.summary import NOT_MATCHED

    settings = ImportOptions(matches=dict(matches), **options)
    if not download and settings != ImportOptions(force=settings.force):
        raise CourseError("Name the download too. Without one, import takes only --force.")
    with open_this_course() as course:
        if download:
            summary = import_download(course, lesson, download, settings)
        else:
            summary = web.import_lesson(course, lesson, settings.force)
    counts = ", ".join(f"{count} {what}" for what, count in summary.counts.items())
    say([f"{lesson}, from {summary.source}: {counts or 'nothing taken'}.", *summary.remarks])
    for title, notes in summary.notes.items():
        list_notes(title, notes)
    if summary.notes[NOT_MATCHED]:
        print("To match one yourself, import again and add `--match STUDENT=ID-IN-THE-SHEET`.")
    if summary.counts["changed"]:
        print("The files that were replaced are in earlier/.")
    say(summary.to_decide)
    if summary.stopped_by:
        raise CourseError(summary.stopped_by)
    exit_unless(summary.is_complete)


def _parse_markers(text: str) -> list[str]:
    """Return the markers' names, from the number or the list given to --split."""
    if text.isdecimal() and int(text) <= MAX_MARKERS:
        names = [f"marker-{number + 1}" for number in range(int(text))]
    else:
        names = [name.strip().replace(" ", "-") for name in text.split(",") if name.strip()]
    are_plain = all(re.fullmatch(r"[^\W\d][\w-]{0,39}", name) for name in names)
    distinct = {name.casefold() for name in names} - {"instructor"}
    if not (are_plain and 0 < len(distinct) == len(names) <= MAX_MARKERS):
        raise click.BadParameter(
            f"give a number up to {MAX_MARKERS}, or different names such as ta1,ta2,me, of "
            "letters and digits. `instructor` is the page with all the answers."
        )
    return names


@click.command()
@lesson_argument
@click.argument("more_files", type=PATH, nargs=-1, metavar="")
@click.option("--split", type=_parse_markers, metavar="NAME,NAME", help="Or a number of markers.")
@click.option(
    "--collect",
    type=PATH,
    multiple=True,
    metavar="FILE...",
    help="What Save marks wrote, or a folder of such files.",
)
def mark(
    lesson: str, more_files: tuple[Path, ...], split: list[str] | None, collect: tuple[Path, ...]
) -> None:
    """Write the pages for marking written answers, or collect the marks."""
    from ..classroom.actions.marking import mark_lesson

    if more_files and not collect:
        raise click.UsageError(f"To take in the marks in {more_files[0]}, put --collect before it.")
    with open_this_course() as course:
        say(mark_lesson(course, lesson, [*collect, *more_files], split or []))


# Unknown options are let through so that -1 is read as points, and refused as such.
@click.command(context_settings={"ignore_unknown_options": True})
@lesson_argument
@click.argument("words", nargs=-1, metavar="[STUDENT] [POINTS]")
@click.option("--all", "everyone", is_flag=True, help="All who are held, in place of one student.")
@click.option("--reason", help="Only the hold with this reason, as the list names it; or `absent`.")
@click.option("--accept", is_flag=True, help="Let the score count in spite of one hold.")
@click.option(
    "--keep", is_flag=True, help="Take the LMS's grade: its sheet's, or POINTS in its scale."
)
@click.option(
    "--attempt",
    type=int,
    metavar="NUMBER",
    help="Count an earlier attempt: its own points, or POINTS.",
)
@click.option("--new-group", is_flag=True, help="Count the work of the group that they moved to.")
@click.option("--handed-in", metavar=TIME, help="Say when the work came in.")
@click.option("--excuse", is_flag=True, help="Give no grade for this lesson.")
@click.option("--undo", is_flag=True, help="Take back the latest decision, or --match.")
@note_option
def score(
    lesson: str,
    words: tuple[str, ...],
    everyone: bool,
    reason: str | None,
    note: str,
    **decisions: Any,
) -> None:
    """List who is held, show a student's record, or make a decision.

    STUDENT is any id of theirs, their name, or a group. Alone, it shows their points and every
    change. POINTS is a total by hand, and any late penalty comes off it.
    """
    from ..classroom.actions.settling import Settling

    student, points = _student_and_points(list(words), everyone)
    decision = _chosen_decision(decisions, points)
    if decision and not (student or everyone):
        raise CourseError("Name one student, or add --all.")
    if note and decision in (None, "undo"):
        raise CourseError("--note goes with a new decision, such as --accept or a total.")
    with open_this_course() as course:
        settling = Settling(course, lesson, student, reason, note)
        lines = _decide(settling, decision, decisions, points) if decision else settling.describe()
        say(lines)


def _chosen_decision(options: dict[str, Any], points: float | None) -> str | None:
    """Return the name of the one decision that was asked for, if any. POINTS alone is "total"."""
    chosen = [name for name, value in options.items() if value is not None and value is not False]
    if points is not None and chosen not in (["keep"], ["attempt"]):
        chosen.append("total")
    if len(chosen) > 1:
        raise CourseError("Make one decision at a time.")
    return chosen[0] if chosen else None


def _decide(
    settling: "Settling", decision: str, options: dict[str, Any], points: float | None
) -> list[str]:
    """Make a decision that `_chosen_decision` named, and return the lines to print."""
    if decision == "total":
        assert points is not None
        return settling.give_total(points)
    actions: dict[str, Callable[[], list[str]]] = {
        "accept": settling.accept,
        "keep": lambda: settling.keep_lms_grade(points),
        "attempt": lambda: settling.keep_attempt(options["attempt"], points),
        "new_group": settling.count_new_group,
        "handed_in": lambda: settling.set_time(options["handed_in"]),
        "excuse": settling.excuse,
        "undo": settling.undo,
    }
    return actions[decision]()


def _student_and_points(words: list[str], everyone: bool) -> tuple[str | None, float | None]:
    """Parse the [STUDENT] [POINTS] of `score`. With --all, there is no STUDENT."""
    if options := [word for word in words if word.startswith("--")]:
        raise CourseError(f"score does not take {options[0]}.")
    student = None if everyone or not words else words.pop(0)
    advice = (
        "Name one student, or add --all." if everyone else "Put quotes around a name with spaces."
    )
    if len(words) > 1:
        raise CourseError(f"score does not take {words[1]}. {advice}")
    try:
        return student, float(words[0].replace(",", ".")) if words else None
    except ValueError:
        raise CourseError(f"{words[0]} is no number of points. {advice}") from None


@click.command()
@lesson_argument
@click.option("--upload", is_flag=True, help="Send grades and feedback to the connected LMS.")
@click.option("--yes", is_flag=True, help="Upload without asking first.")
@click.option("--dry-run", is_flag=True, help="Only show what an upload would change.")
@click.option("--into", type=PATH, metavar="SHEET.csv", help="A fresh sheet from the LMS.")
@click.option("--column", metavar="TITLE", help="Its column to fill.")
@encoding_option
@lms_zone_option
@click.option("--out", type=PATH, metavar="FILE", help="Default: LESSON-grades.csv.")
@click.option("--feedback", type=PATH, metavar="ZIP", help="Also write the feedback, for the LMS.")
@click.option(
    "--changed-only", is_flag=True, help="Only the pages that differ from the last export's."
)
def export(
    lesson: str,
    upload: bool,
    yes: bool,
    dry_run: bool,
    into: Path | None,
    out: Path | None,
    feedback: Path | None,
    changed_only: bool,
    **sheet_options: Any,
) -> None:
    """Send grades to the LMS, or write them into its sheet or a plain CSV."""
    from ..classroom.export.plain_csv import is_plain_export
    from ..classroom.grades.listing import decisions_needed, unknown_lateness_lines
    from ..classroom.publishing import publish

    if upload:
        if into or out or feedback or changed_only or any(sheet_options.values()):
            raise CourseError("--upload writes no file, so it takes only --yes or --dry-run.")
        web.upload(lesson, is_confirmed=yes, is_dry_run=dry_run)
        return
    if yes or dry_run:
        raise CourseError("--yes and --dry-run are for an upload: add --upload.")
    path = out or Path(f"{lesson}-grades.csv")
    if not into and any(sheet_options.values()):
        raise CourseError("--column, --encoding and --zone are for a sheet: add --into SHEET.csv.")
    _check_feedback_options(feedback, changed_only, path)
    with open_this_course() as course:
        if into:
            grades = _export_sheet(course, lesson, into=into, out=path, **sheet_options)
        elif feedback and not out and path.exists() and not is_plain_export(path):
            grades = publish(course, lesson)
            print(f"{path} was left as it is. To fill a sheet again, add --into.")
        else:
            grades = _export_plain_csv(course, lesson, path)
        say(unknown_lateness_lines(grades.grades))
        say(decisions_needed(grades.snapshot, grades.grades))
        if feedback:
            _export_feedback(course, grades, feedback, changed_only)


def _check_feedback_options(feedback: Path | None, changed_only: bool, grades_file: Path) -> None:
    """Raise CourseError, before anything is written, if the feedback cannot go where asked."""
    if feedback:
        from ..classroom.export.feedback_zip import check_zip_path

        check_zip_path(feedback, grades_file)
    elif changed_only:
        raise CourseError("--changed-only is for the feedback: add --feedback feedback.zip.")


def _export_sheet(course: "OpenCourse", lesson: str, **options: Any) -> "LessonGrades":
    from ..classroom.export.sheet import SheetOptions, export_into_sheet

    summary = export_into_sheet(course, lesson, SheetOptions(**options))
    say([summary.headline, *summary.remarks])
    list_notes("Sent before, but did not arrive", summary.not_arrived)
    list_notes("Left as they were", summary.left)
    list_notes("Lowered, since the LMS skips a grade above the maximum", summary.lowered)
    return summary.lesson


def _export_plain_csv(course: "OpenCourse", lesson: str, out: Path) -> "LessonGrades":
    from ..classroom.export.plain_csv import write_plain_csv
    from ..classroom.publishing import publish
    from ..classroom.text import counted

    current = publish(course, lesson)
    write_plain_csv([current], out)
    unscored = {grade.student: grade.state for grade in current.grades if grade.score is None}
    print(f"Wrote {out}: {counted(len(current.grades) - len(unscored), 'grade')}.")
    list_notes("Without a score", unscored)
    return current


def _export_feedback(
    course: "OpenCourse", lesson: "LessonGrades", out: Path, changed_only: bool
) -> None:
    from ..classroom.export.feedback_zip import write_feedback_zip
    from ..classroom.grades.listing import open_deadline_lines
    from ..classroom.text import counted

    say(open_deadline_lines(lesson.snapshot, lesson.grades, datetime.now(UTC)))
    summary = write_feedback_zip(course, lesson, out, changed_only)
    if changed_only and not summary.files:
        print(f"No page differs from the last export's, so {out} was not written.")
    else:
        say(
            [
                f"Wrote {out}: feedback on {counted(summary.files, 'submission')}.",
                *summary.advice.values(),
            ]
        )
    if summary.unchanged:
        print(f"Left out, as they are the same as in the last export: {summary.unchanged}.")
    list_notes(
        "Left out until their grade is final, so any page that they have stays", summary.not_final
    )
    list_notes("Their feedback has no score", summary.unscored)
    list_notes("They must rename theirs to .ipynb, since the LMS calls it", summary.misnamed)
    list_notes("Cannot be reached", summary.unreached)
    if summary.unreached:
        name = lesson.snapshot.lesson.name
        say([f"`nbgrader generate_feedback {name}` writes a page for each, to send another way."])


COMMANDS = web.connect, late, extend, import_lesson, mark, score, export
