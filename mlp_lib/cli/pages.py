"""The commands that write pages for instructors and their assistants."""

import argparse
import re
from pathlib import Path

from ..plumbing.errors import CourseError
from .common import Commands, Options, list_notes, say, this_course

INSTRUCTOR = "instructor"
MAX_MARKERS = 100


def mark(options: Options) -> bool:
    from ..classroom.grades.publishing import by_work, publish, publish_from
    from ..classroom.marking import marks_file, pile
    from ..classroom.marking.merging import merge
    from ..classroom.pages.marking import with_names_restored, write_pages
    from ..classroom.record.books import open_books
    from ..classroom.record.ledger import Ledger

    with open_books(this_course()) as books:
        publish(ledger := Ledger(books, options.lesson))
        pile.require_questions(ledger)
        files = marks_file.files_in(options.collect, ledger)
        edits = [edit for path in files for edit in marks_file.read_marks(path, ledger)]
        outcome = merge(ledger, with_names_restored(ledger, edits))
        if options.collect:
            counts = ", ".join(f"{count} {what}" for what, count in outcome.marks.items())
            say([f"Marks: {counts or 'none'}."])
        say(outcome.items)
        grades = publish_from(books, options.lesson)
        questions = pile.gather(ledger, grades)
        if not questions:
            raise CourseError(
                "Nothing is graded yet, or the lesson has changed since. Run "
                f"`nbgrader autograde {options.lesson}`."
            )
        say(map(str, questions))
        left_out = [g for g in by_work(grades).values() if not g.has_results]
        list_notes("Not in the pile", {grade.label: grade.state for grade in left_out})
        shares = pile.deal(ledger, questions, options.split) if options.split else {}
        for marker, share in {INSTRUCTOR: questions, **shares}.items():
            paths = [
                path.relative_to(books.course.root) for path in write_pages(ledger, marker, share)
            ]
            answers = sum(len(question.answers) for question in share)
            say([f"For {marker}, {answers} answers: {', '.join(map(str, paths)) or 'no page'}"])
    if not options.collect:
        print("Each marker opens their page in a browser, marks, and presses Save marks. Then run")
        say([f"  mlp-course mark {options.lesson} --collect FILE..."])
    return True


def report(options: Options) -> bool:
    if options.lesson:
        from ..classroom.pages.report import write_report

        out = options.out or Path(f"{options.lesson}-report.html")
        if out.suffix.lower() == ".csv" and not out.exists():
            raise CourseError(
                "A lesson's report is a page. For a CSV, use `export`, or name no lesson."
            )
        write_report(this_course(), options.lesson, out)
        print(f"Wrote {out}. It names nobody; `mlp-course report` alone is your own page.")
    else:
        from ..classroom.export.term_files import write_term

        page, sheet = write_term(this_course(), options.out or Path("term-report.html"))
        print(f"Wrote {page} and {sheet}. They name students, so keep them to yourself.")
    return True


def weights(options: Options) -> bool:
    from ..classroom.grades import term
    from ..classroom.record.books import open_books

    with open_books(this_course()) as books:
        term.set_weights(books, dict(options.weights))
        each = term.weights_of(books)
    total = sum(each.values()) or 1
    say(f"{lesson}: {weight:g} ({weight / total:.0%})" for lesson, weight in each.items())
    return True


def _markers(text: str) -> list[str]:
    is_count = text.isdecimal() and int(text) <= MAX_MARKERS
    typed = [name.strip().replace(" ", "-") for name in text.split(",") if name.strip()]
    names = [f"marker-{n + 1}" for n in range(int(text))] if is_count else typed
    is_plain = all(re.fullmatch(r"[^\W\d][\w-]{0,39}", name) for name in names)
    distinct = {name.casefold() for name in names} - {INSTRUCTOR}
    if not (is_plain and 0 < len(distinct) == len(names) <= MAX_MARKERS):
        raise argparse.ArgumentTypeError(
            f"give a number up to {MAX_MARKERS}, or different names such as ta1,ta2,me, of "
            f"letters and digits. `{INSTRUCTOR}` is the page with all the answers."
        )
    return names


def _weight(text: str) -> tuple[str, float]:
    if not (found := re.fullmatch(r"(.+?)/?=(\d{1,6}(?:[.,]\d{1,2})?)%?", text)):
        raise argparse.ArgumentTypeError(
            f"{text} is not LESSON=WEIGHT, with a weight from 0, such as 06=2"
        )
    return found[1], float(found[2].replace(",", "."))


def add_to(commands: Commands) -> None:
    add = commands.add(mark, "write the pages for marking written answers, or collect the marks")
    add.add_argument("--split", type=_markers, metavar="NAME,NAME", help="or a number of markers")
    add.add_argument(
        "--collect",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="what Save marks wrote, or a folder of such files",
    )

    add = commands.add(
        report, "write a lesson's page for the class, or your own for the term", False
    )
    add.add_argument("lesson", nargs="?", metavar="LESSON", type=lambda name: name.rstrip("/"))
    add.add_argument(
        "--out", type=Path, metavar="FILE", help="default: LESSON-report.html, or term-report.html"
    )

    add = commands.add(weights, "set or show what each lesson counts for in the term", False)
    add.add_argument(
        "weights", type=_weight, nargs="*", metavar="LESSON=WEIGHT", help="1 if not set"
    )
