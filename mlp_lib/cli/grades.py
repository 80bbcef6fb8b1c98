"""The commands that take a lesson from its hand-ins to the LMS."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ..plumbing.errors import CourseError
from .common import Commands, Options, list_notes, say, this_course

if TYPE_CHECKING:
    from ..classroom.course import Course

TIME = '"YYYY-MM-DD HH:MM"'
ENCODING = "of a sheet that is not Unicode, such as windows-1250"


def import_(options: Options) -> bool:
    from ..classroom.grades.listing import held_lines
    from ..classroom.intake import importing

    given = {
        name: getattr(options, name) for name in ("roster", "groups", "encoding", "zone", "force")
    }
    settings = importing.Options(**given, system=options.format, matches=dict(options.match))
    outcome = importing.import_download(this_course(), options.lesson, options.download, settings)
    counts = ", ".join(f"{count} {what}" for what, count in outcome.counts.items() if count)
    print(f"{options.lesson}, from a {outcome.system} download: {counts or 'nothing taken'}.")
    say(outcome.remarks)
    for title, notes in outcome.notes.items():
        list_notes(title, notes)
    if outcome.notes[importing.NOT_MATCHED]:
        print("To match one yourself, import again and add `--match STUDENT=ID-IN-THE-SHEET`.")
    if outcome.counts["changed"]:
        print("The files that were replaced are in earlier/.")
    say(held_lines(outcome.grades))
    was_any_read = outcome.counts or outcome.notes[importing.KEPT]
    return bool(was_any_read) and not outcome.notes[importing.REFUSED]


def export(options: Options) -> bool:
    from ..classroom.export.plain_csv import is_plain_export, write_csv
    from ..classroom.export.sheet import fill_sheet
    from ..classroom.grades.listing import held_lines
    from ..classroom.grades.publishing import final_grades

    course, lesson = this_course(), options.lesson
    out = options.out or Path(f"{lesson}-grades.csv")
    if options.feedback:
        _refuse_a_bad_zip(options.feedback, out)
    if options.into:
        filled = fill_sheet(course, lesson, options.into, options.column, out, options.encoding)
        grades, where = filled.grades, f"{filled.system.capitalize()}'s column {filled.column}"
        say([f"Wrote {out}: {_grades(filled.written)} in {where}.", *filled.remarks])
        list_notes("Left as they were", filled.left)
        list_notes("Written with no penalty, since their lateness is not known", filled.unpenalised)
        list_notes("Lowered, since Moodle skips a grade above the maximum", filled.capped)
    elif options.column or options.encoding:
        raise CourseError("--column and --encoding are for a sheet: add --into SHEET.csv.")
    elif options.feedback and not options.out and out.exists() and not is_plain_export(out):
        grades = final_grades(course, lesson)
        print(f"{out} was left as it is. To fill a sheet again, add --into.")
    else:
        grades = final_grades(course, lesson)
        write_csv(grades, out)
        print(f"Wrote {out}: {_grades(sum(grade.score is not None for grade in grades))}.")
        list_notes("Without a score", {g.student: g.state for g in grades if g.score is None})
    say(held_lines(grades))
    if options.feedback:
        _export_feedback(course, lesson, options.feedback)
    return True


def _refuse_a_bad_zip(path: Path, out: Path) -> None:
    from ..classroom.export.feedback_zip import refuse_anothers_file

    if path.suffix.lower() != ".zip" or path.is_dir() or path.resolve() == out.resolve():
        raise CourseError("--feedback names a zip to write, such as feedback.zip.")
    refuse_anothers_file(path)


def _export_feedback(course: "Course", lesson: str, path: Path) -> None:
    from ..classroom.export.feedback_zip import write_feedback

    written = write_feedback(course, lesson, path)
    say([f"Wrote {path}: feedback on {written.files} hand-ins.", *written.uploads.values()])
    list_notes("Their feedback has no score", written.unscored)
    list_notes("They must rename theirs to .ipynb, since Canvas calls it", written.misnamed)
    list_notes("Cannot be reached", written.unreached)
    if written.unreached:
        say([f"`nbgrader generate_feedback {lesson}` writes a page for each, to send another way."])


def _grades(count: int) -> str:
    return f"{count} grade" + "s" * (count != 1)


def score(options: Options) -> bool:
    from ..classroom.grades.listing import held_lines
    from ..classroom.grades.settling import Settlement
    from ..classroom.record.books import open_books

    student, points = _student_and_points(options)
    with open_books(this_course()) as books:
        settlement = Settlement(books, options.lesson, student, options.reason)
        if points is not None:
            settlement.give(points)
        elif options.handed_in:
            settlement.set_time(options.handed_in)
        elif options.action:
            getattr(settlement, options.action)()
        elif student:
            say(settlement.describe())
            return True
        changed, grades = settlement.outcome()
    list_notes("Taken back", settlement.undone)
    list_notes("Now", changed)
    if options.all and not (changed or settlement.undone):
        print("That changed nothing.")
    say(held_lines(grades) or ["Nobody is held."])
    return True


def _student_and_points(options: Options) -> tuple[str | None, float | None]:
    """argparse leaves over whatever follows an option."""
    words = [word for word in (options.student, options.points, *options.more) if word is not None]
    student = None if options.all or not words else words.pop(0)
    if unknown := [word for word in [student or "", *words] if word.startswith("--")] or words[1:]:
        raise CourseError(
            f"score does not take {unknown[0]}. Put quotes around a name with spaces."
        )
    try:
        points = float(words[0].replace(",", ".")) if words else None
    except ValueError:
        advice = "Name one student, or add --all." if options.all else "Put quotes around a name."
        raise CourseError(f"{words[0]} is no number of points. {advice}") from None
    decisions = [points is not None, bool(options.action), bool(options.handed_in)]
    if sum(decisions) > 1:
        raise CourseError("Make one decision at a time.")
    if any(decisions) and not (student or options.all):
        raise CourseError("Name one student, or add --all.")
    return student, points


def late(options: Options) -> bool:
    from ..classroom.grades import deadlines
    from ..classroom.record.books import open_books

    given = {name: getattr(options, name) for name in ("zone", "per_day", "grace_minutes", "cap")}
    changes = {name: value for name, value in given.items() if value is not None}
    with open_books(this_course()) as books:
        is_set = options.due or changes
        notes = (
            deadlines.set_policy(books, options.lesson, options.due, **changes) if is_set else []
        )
        say([deadlines.describe(books, options.lesson), *notes])
    return True


def extend(options: Options) -> bool:
    from ..classroom.grades import deadlines
    from ..classroom.record.books import open_books

    student = options.student.lstrip("#")
    with open_books(this_course()) as books:
        known = deadlines.set_extension(books, options.lesson, student, options.until, options.zone)
        say([deadlines.describe(books, options.lesson)])
    if not known:
        say([f"No student has the id {student} yet. Check its spelling."])
    return True


def slip_days(options: Options) -> bool:
    from ..classroom.grades import slip_days
    from ..classroom.record.books import open_books

    with open_books(this_course()) as books:
        if options.days is not None:
            slip_days.set_allowance(books, options.days)
        say(slip_days.describe(books))
    return True


def _up_to(limit: int) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = float(text.removesuffix("%").replace(",", "."))
        if not 0 <= value <= limit:
            raise argparse.ArgumentTypeError(f"{text} is not from 0 to {limit}")
        return value

    return number


def _days(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 365):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number from 0 to 365")
    return int(text)


def _pair(text: str) -> tuple[str, str]:
    student, _, sheet_id = (part.strip() for part in text.partition("="))
    if not student or not sheet_id:
        raise argparse.ArgumentTypeError(f"{text} is not STUDENT=ID")
    return student, sheet_id.lstrip("#")


def add_to(commands: Commands) -> None:
    add = commands.add(import_, "take in the submissions downloaded from an LMS").add_argument
    add("download", type=Path, metavar="DOWNLOAD", help="a zip or a folder")
    add("--roster", type=Path, metavar="SHEET.csv", help="the LMS's sheet: ids, names, times")
    add("--groups", type=Path, metavar="GROUPS.csv", help="from Canvas or Blackboard")
    add("--encoding", help=ENCODING)
    add("--zone", help="of the LMS's times; default: the deadline's")
    add(
        "--match",
        type=_pair,
        action="append",
        default=[],
        metavar="STUDENT=ID",
        help="say who someone is",
    )
    add("--force", action="store_true", help="take it, even if it seems older or another lesson's")
    add("--format", choices=["canvas", "moodle", "blackboard", "brightspace", "plain"])

    add = commands.add(export, "write grades into the LMS's sheet, or as a plain CSV").add_argument
    add("--into", type=Path, metavar="SHEET.csv", help="a fresh sheet from the LMS")
    add("--column", metavar="TITLE", help="its column to fill")
    add("--encoding", help=ENCODING)
    add("--out", type=Path, metavar="FILE", help="default: LESSON-grades.csv")
    add("--feedback", type=Path, metavar="ZIP", help="also write the feedback, for the LMS")

    scorer = commands.add(score, "list who is held, or settle a student's grade by hand")
    scorer.set_defaults(takes_more=True)
    add = scorer.add_argument
    add(
        "student",
        metavar="STUDENT",
        nargs="?",
        help="any id of theirs, or a group; alone, shows their record",
    )
    add("points", metavar="POINTS", nargs="?", help="a total; any late penalty comes off it")
    add("--all", action="store_true", help="all who are held, in place of one student")
    add("--reason", help="only the holds with this reason, as the list names it")
    add("--handed-in", metavar=TIME, help="say when the work came in")
    add = scorer.add_mutually_exclusive_group().add_argument
    for action, summary in {
        "accept": "let the score count as it stands",
        "excuse": "give no grade for this lesson",
        "keep": "take the grade that the LMS has",
        "undo": "take back the latest decision, or --match",
    }.items():
        add(f"--{action}", dest="action", action="store_const", const=action, help=summary)

    add = commands.add(late, "set or show a lesson's deadline and late policy").add_argument
    add("--due", metavar=TIME)
    add("--zone", help="such as Europe/Oslo")
    add(
        "--per-day",
        type=_up_to(100),
        metavar="PERCENT",
        help="of the points earned, for each started day",
    )
    add("--grace", type=_up_to(10**6), dest="grace_minutes", metavar="MINUTES")
    add("--cap", type=_up_to(100), metavar="PERCENT", help="the most that can be lost")

    extension = commands.add(extend, "give one student or group a later deadline")
    extension.add_argument(
        "student", metavar="STUDENT", help="their id, here or in the LMS's sheet"
    )
    extension.add_argument("--zone", help="default: the deadline's")
    add = extension.add_mutually_exclusive_group(required=True).add_argument
    add("--until", metavar=TIME)
    add("--cancel", action="store_true")

    add = commands.add(
        slip_days, "set the term's slip days, or show the balances", False
    ).add_argument
    add("days", type=_days, nargs="?", metavar="DAYS", help="each student's days late at no cost")
