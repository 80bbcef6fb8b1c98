"""`mlp-course report` with no lesson: the term's page, and its table as a CSV beside it."""

from pathlib import Path

from ...plumbing.files import write_atomically
from ..course import Course
from ..grades.term import Result, Row, Term
from ..lms.text import two_decimals
from ..outputs import opens_with, refuse_to_overwrite
from ..pages.render import encoded
from ..pages.term import term_page
from ..record.books import open_books
from .plain_csv import as_csv

WHO = "student_id", "last_name", "first_name", "email"
TOTALS = """
    points points_possible total_percent percent_so_far slip_days_spent slip_days_left
    not_final falling_behind
"""


def write_term(course: Course, out: Path) -> tuple[Path, Path]:
    is_sheet = out.suffix.lower() == ".csv"
    page, sheet = (
        (out.with_suffix(".html"), out) if is_sheet else (out, Path(f"{out.with_suffix('')}.csv"))
    )
    refuse_to_overwrite(page, opens_with(rb"<title>Term report"), "report on the term")
    refuse_to_overwrite(
        sheet, opens_with(rb"^\W*student_id\W.*\Wtotal_percent"), "report on the term"
    )
    with open_books(course) as books:
        term = Term(books)
        write_atomically(page, encoded(term_page(term)))
    lessons = [
        f"{lesson} (of {ledger.max_score:g}, weight {term.weights[lesson]:g})"
        for lesson, ledger in term.ledgers.items()
    ]
    header: list[object] = [*WHO, *lessons, *TOTALS.split()]
    rows = [header, *(_cells(row, term) for row in term.rows)]
    write_atomically(sheet, as_csv(rows).encode("utf-8-sig", "replace"))  # as Excel needs for names
    return page, sheet


def _cells(row: Row, term: Term) -> list[object]:
    so_far = "" if row.percent is None else two_decimals(row.percent)
    return [
        *(row.student, row.who.last_name, row.who.first_name, row.who.email),
        *(_cell(row.results.get(lesson)) for lesson in term.ledgers),
        *(
            two_decimals(row.points),
            two_decimals(row.out_of),
            "" if row.waiting or row.is_stand_in else so_far,
            so_far,
        ),
        *(row.slip_days, term.allowance - row.slip_days),
        " ".join(f"{one.grade.lesson}: {one.state}. {one.reason}" for one in row.waiting),
        " ".join(row.worries),
    ]


def _cell(result: Result | None) -> str:
    if result is None:
        return ""
    return result.state if result.grade.score is None else two_decimals(result.grade.score)
