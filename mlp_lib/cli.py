"""The `mlp-course` command. Each sub-command imports what it needs, so `--help` is quick."""

import argparse
import io
import os
import sys
import sysconfig
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from . import __version__, runtime
from .errors import CourseError, database_errors

if TYPE_CHECKING:
    from .classroom.course import Course

Options = argparse.Namespace


def start(options: Options) -> bool:
    from .workspace.start import copy_lessons, open_lab, split_arguments

    folder, lab_options = split_arguments(options.unknown)
    copy_lessons(folder)
    if not options.copy_only:
        open_lab(folder, lab_options)
    return True


def check(options: Options) -> bool:
    from .workspace.check_command import print_json, print_text

    return (print_json if options.json else print_text)(options.notebooks)


def doctor(options: Options) -> bool:
    from .workspace.doctor import examine

    return examine(options.grading)


def init(options: Options) -> bool:
    from .classroom.new_course import init_course

    added = init_course(options.dir, options.solutions)
    print(f"{options.dir} is a course. Lessons added: {', '.join(added) or 'none'}.")
    print("There, run `mlp-course import LESSON DOWNLOAD.zip` and `nbgrader autograde LESSON`.")
    return True


def import_(options: Options) -> bool:
    from .classroom import importing
    from .classroom.deadlines import parse_zone
    from .classroom.intake import KEPT

    zone = parse_zone(options.zone) if options.zone else None
    settings = importing.Options(
        options.roster, zone, options.format, dict(options.match), options.force
    )
    outcome = importing.import_download(_course(), options.lesson, options.download, settings)
    counts = ", ".join(f"{count} {what}" for what, count in outcome.counts.items() if count)
    print(f"{options.lesson}, from a {outcome.system} download: {counts or 'nothing taken'}.")
    for title, notes in outcome.notes.items():
        _list(title, notes)
    if outcome.notes["Not matched"]:
        print("To match one yourself, import again and add `--match STUDENT=ID-IN-THE-SHEET`.")
    if outcome.counts["changed"]:
        print("The files that were replaced are in earlier/.")
    return bool(outcome.counts or outcome.notes[KEPT]) and not outcome.notes["Refused"]


def export(options: Options) -> bool:
    from .classroom.exporting import fill_sheet, write_csv
    from .classroom.final_grades import final_grades

    out = options.out or Path(f"{options.lesson}-grades.csv")
    if options.into:
        filled = fill_sheet(_course(), options.lesson, options.into, options.column, out)
        print(f"Wrote {out}: {filled.written} grades in {filled.system}'s column {filled.column}.")
        _list("Left as they were", filled.left)
        _list("Written with no penalty, since their lateness is not known", filled.unpenalised)
    else:
        grades = final_grades(_course(), options.lesson)
        write_csv({options.lesson: grades}, out)
        print(f"Wrote {out}: {sum(grade.score is not None for grade in grades)} grades.")
        _list("Without a score", {g.student: g.state for g in grades if g.score is None})
    return True


def score(options: Options) -> bool:
    from .classroom import settling

    course, lesson = _course(), options.lesson
    if options.accept or options.undo:
        if options.all == bool(options.student):
            raise CourseError("Name one student, or add --all.")
        settled = settling.settle(course, lesson, options.student, accept=options.accept)
        _list("Accepted" if options.accept else "Held again", settled)
    held = settling.held(course, lesson)
    if options.student and not (options.accept or options.undo or options.student in held):
        print(f"{options.student} is not held.")
    _list("Held", held)
    print(f"To accept: mlp-course score {lesson} STUDENT --accept" if held else "Nobody is held.")
    return True


def late(options: Options) -> bool:
    from .classroom import deadlines

    given = {name: getattr(options, name) for name in ("zone", "per_day", "grace_minutes", "cap")}
    course, changes = _course(), {name: value for name, value in given.items() if value is not None}
    if options.due or changes:
        deadlines.set_policy(course, options.lesson, options.due, **changes)
    print(deadlines.describe(course, options.lesson))
    return True


def extend(options: Options) -> bool:
    from .classroom import deadlines

    course, student = _course(), options.student.lstrip("#")
    known = deadlines.set_extension(course, options.lesson, student, options.until, options.zone)
    print(deadlines.describe(course, options.lesson))
    if not known:
        print(f"No student has the id {student} yet. Check its spelling.")
    return True


def report(options: Options) -> bool:
    from .classroom.report import write_report

    out = options.out or Path(f"{options.lesson}-report.html")
    write_report(_course(), options.lesson, out)
    print(f"Wrote {out}")
    return True


def gradescope(options: Options) -> bool:
    from .classroom.gradescope import build_zip

    out = options.out or Path(f"{options.lesson}-gradescope.zip")
    build_zip(_course(), options.lesson, out)
    print(f"Wrote {out}. It holds any hidden tests, so keep it from students.")
    return True


def _course() -> "Course":
    from .classroom.course import Course

    return Course.load(Path.cwd())


def _list(title: str, notes: Mapping[str, str]) -> None:
    from .checking.show import printable

    if notes:
        print(
            printable("\n".join([f"{title}:", *(f"  {who}: {why}" for who, why in notes.items())]))
        )


def _up_to(limit: int) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = float(text.removesuffix("%").replace(",", "."))
        if not 0 <= value <= limit:
            raise argparse.ArgumentTypeError(f"{text} is not from 0 to {limit}")
        return value

    return number


def _pair(text: str) -> tuple[str, str]:
    student, _, sheet_id = text.partition("=")
    if not student or not sheet_id:
        raise argparse.ArgumentTypeError(f"{text} is not STUDENT=ID")
    return student, sheet_id.lstrip("#")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mlp-course", description="An MLP from scratch, in MXNet."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        run: Callable[[Options], bool], summary: str, lesson: bool = True
    ) -> argparse.ArgumentParser:
        added = commands.add_parser(run.__name__.rstrip("_"), help=summary, description=summary)
        added.set_defaults(run=run)
        if lesson:
            added.add_argument("lesson", metavar="LESSON", type=lambda name: name.rstrip("/"))
        return added

    # DIR is not declared, or argparse would take the 8812 of `--port 8812` for it.
    starter = command(start, "copy the lessons into DIR and open JupyterLab", False)
    starter.usage = "%(prog)s [DIR] [--copy-only] [JUPYTERLAB'S OPTIONS]"
    starter.epilog = "DIR is the folder of lessons that you are in, or else `lessons`."
    starter.allow_abbrev = False
    add = starter.add_argument
    add("--copy-only", action="store_true", help="do not open JupyterLab")

    add = command(check, "show what the autograder would give", False).add_argument
    add(
        "notebooks",
        type=Path,
        nargs="+",
        metavar="NOTEBOOK",
        help="a notebook, or a folder of them",
    )
    add("--json", action="store_true", help="print each exercise's points and mistakes as JSON")

    add = command(doctor, "say whether the installation is in order", False).add_argument
    add("--grading", action="store_true", help="also, whether students' code can be confined")

    add = command(init, "make a course folder, for an instructor", False).add_argument
    add("dir", type=Path, metavar="DIR")
    add("--solutions", type=Path, metavar="PATH", help="the reference notebooks, to edit lessons")

    add = command(import_, "take in the submissions downloaded from an LMS").add_argument
    add("download", type=Path, metavar="DOWNLOAD", help="a zip or a folder")
    add(
        "--roster", type=Path, metavar="SHEET.csv", help="the LMS's sheet, for ids, names and times"
    )
    add("--zone", help="of the LMS's times; default: the late policy's")
    add(
        "--match",
        type=_pair,
        action="append",
        default=[],
        metavar="STUDENT=ID",
        help="say who someone is",
    )
    add("--force", action="store_true", help="replace what is in, even if that is the later")
    add("--format", choices=["canvas", "moodle", "blackboard", "brightspace", "plain"])

    add = command(export, "write grades into the LMS's sheet, or as a plain CSV").add_argument
    add("--into", type=Path, metavar="SHEET.csv", help="the sheet that the LMS exported")
    add("--column", metavar="TITLE", help="its column to fill")
    add("--out", type=Path, metavar="FILE", help="default: LESSON-grades.csv")

    scorer = command(score, "list who is held, and accept their scores")
    scorer.add_argument("student", metavar="STUDENT", nargs="?")
    scorer.add_argument("--all", action="store_true", help="in place of one student")
    add = scorer.add_mutually_exclusive_group().add_argument
    add("--accept", action="store_true", help="let the score count as it stands in the gradebook")
    add("--undo", action="store_true", help="hold it again")

    add = command(late, "set or show a lesson's deadline and late policy").add_argument
    add("--due", metavar='"YYYY-MM-DD HH:MM"')
    add("--zone", help="such as Europe/Oslo")
    add(
        "--per-day",
        type=_up_to(100),
        metavar="PERCENT",
        help="of the points earned, for each started day",
    )
    add("--grace", type=_up_to(10**6), dest="grace_minutes", metavar="MINUTES")
    add("--cap", type=_up_to(100), metavar="PERCENT", help="the most that can be lost")

    extension = command(extend, "give one student a later deadline")
    extension.add_argument(
        "student", metavar="STUDENT", help="their id, here or in the LMS's sheet"
    )
    extension.add_argument("--zone", help="default: the late policy's")
    add = extension.add_mutually_exclusive_group(required=True).add_argument
    add("--until", metavar='"YYYY-MM-DD HH:MM"')
    add("--cancel", action="store_true")

    add = command(report, "write the class report").add_argument
    add("--out", type=Path, metavar="FILE", help="default: LESSON-report.html")

    add = command(gradescope, "build the autograder zip for Gradescope").add_argument
    add("--out", type=Path, metavar="FILE", help="default: LESSON-gradescope.zip")
    return parser


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows has no ✓ in a pipe's or file's encoding
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    # As if the environment were active: nbgrader runs `alembic`, and students run `mlp-course`.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    parser = build_parser()
    options, unknown = parser.parse_known_args()
    if unknown and options.run is not start:
        parser.error(f"unrecognised arguments: {' '.join(unknown)}")
    options.unknown = unknown
    try:
        if options.run is not doctor:
            runtime.require()
        with database_errors():
            sys.exit(0 if options.run(options) else 1)
    except OSError as error:
        sys.exit(f"mlp-course: {error.filename or 'a file'}: {error.strerror or error}")
    except CourseError as error:
        sys.exit(f"mlp-course: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
