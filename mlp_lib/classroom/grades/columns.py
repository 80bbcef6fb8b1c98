"""Which column of a sheet is a lesson's."""

import re

from ...plumbing.errors import CourseError
from ..lms.sheet import Column, Sheet, points_in
from ..lms.text import fold, words
from ..record.ledger import Ledger
from ..record.store import TERM


def column_for_export(sheet: Sheet, ledger: Ledger, title: str | None) -> Column:
    column = _titled(sheet, title) if title else likely_column(sheet, ledger)
    if column is None:
        other = (
            len(sheet.columns) == 1 and not title and _other_lesson(sheet, sheet.columns[0], ledger)
        )
        options = "".join(f"\n  {column.header}" for column in sheet.columns) or " none."
        cause = (
            f"The sheet's only grade column is for {other}, not {ledger.lesson}. " if other else ""
        )
        raise CourseError(f"{cause}Name one grade column with --column. The sheet has:{options}")
    if sheet.system != "moodle" and column.index in sheet.kept:
        raise CourseError(f"The column {column.header} says who a row is, and takes no grades.")
    if not column.takes_points and not title:
        raise CourseError(
            f"The column {column.header} does not hold points. Change that in the LMS."
        )
    if column.maximum and points_in(column.maximum) is None:
        raise CourseError(
            f'The maximum of {column.header}, "{column.maximum}", is not clearly a number. '
            "Write it with at most two decimals and no thousands mark."
        )
    return column


def _titled(sheet: Sheet, title: str) -> Column | None:
    """Any column can be named, whether or not it looks like one for grades."""
    fitting = [c for c in sheet.columns if fold(title) in (fold(c.title), fold(c.header))]
    maximum = sheet.columns[0].maximum if sheet.system == "moodle" else ""
    headers = enumerate(sheet.grid.headers)
    fitting = fitting or [Column(i, h, h, maximum) for i, h in headers if fold(h) == fold(title)]
    return fitting[0] if len(fitting) == 1 else None


def likely_column(sheet: Sheet, ledger: Ledger) -> Column | None:
    """The one that is named for the lesson, or was filled last time, or is the only one."""
    ours = [column for column in sheet.columns if not _other_lesson(sheet, column, ledger)]
    for fitting in (
        [column for column in sheet.columns if words(column.title) == words(ledger.lesson)],
        [column for column in sheet.columns if _has(column.title, words(ledger.lesson))],
        [column for column in ours if column.header == ledger.lms.column],
        ours if len(sheet.columns) == 1 else [],
    ):
        if len(fitting) == 1:
            return fitting[0]
    return None


def is_against_advice(column: Column, sheet: Sheet, ledger: Ledger) -> bool:
    """Whether --column newly names one that seems another's, so that its cells are not ours."""
    is_anothers = likely_column(sheet, ledger) not in (None, column)
    is_anothers = is_anothers or bool(_other_lesson(sheet, column, ledger))
    return is_anothers and sheet.system != "moodle" and column.header != ledger.lms.column


def _other_lesson(sheet: Sheet, column: Column, ledger: Ledger) -> str:
    if sheet.system == "moodle":  # whose column is always Grade
        return ""
    filled = ledger.store.lms.of(TERM)
    others = [lesson for lesson in ledger.books.lessons if lesson != ledger.lesson]
    named = [lesson for lesson in others if _is_named_for(column.title, lesson)]
    used = [one for one in others if one in filled and filled[one].column == column.header]
    return "" if _is_named_for(column.title, ledger.lesson) else next(iter(named + used), "")


def _is_named_for(title: str, lesson: str) -> bool:
    """As in MLP from scratch, or Lesson 2. A course numbers its own labs as it likes."""
    number, *name = words(lesson) or [""]
    if not number.isdigit() or not name:
        return _has(title, words(lesson))
    in_order = iter(words(title))
    return all(word in in_order for word in name) or bool(
        re.search(rf"\blesson\W*0*{int(number)}\b", fold(title))
    )


def _has(title: str, wanted: list[str]) -> bool:
    return f" {' '.join(wanted)} " in f" {' '.join(words(title))} "
