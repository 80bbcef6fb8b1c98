"""Find which column of a sheet is a lesson's."""

import re

from ...plumbing.errors import CourseError
from ..database.open_course import OpenCourse
from ..lms.detect import lms_named
from ..lms.sheet import Column, Sheet, points_in
from ..text import fold, words


class ColumnFinder:
    """Chooses the column of a sheet that holds, or is to get, one lesson's grades."""

    def __init__(self, course: OpenCourse, lesson: str, sheet: Sheet):
        self.lesson = lesson
        self.sheet = sheet
        self.lms = lms_named(sheet.lms)
        self.last_filled = {name: course.lms_settings(name).column for name in course.lessons()}

    def for_export(self, title: str | None) -> Column:
        """Return the column with this title, or else the likely one.

        Raise if it cannot be filled.
        """
        column = self._titled(title) if title else self.likely()
        if column is None:
            raise CourseError(f"{self._why_no_column(title)} The sheet has:{self._listing()}")
        self.lms.check_column(self.sheet, column)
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

    def likely(self) -> Column | None:
        """Return the column that is named for the lesson, was filled last time, or is alone."""
        columns, wanted = self.sheet.columns, words(self.lesson)
        free = [column for column in columns if not self._other_lesson(column)]
        for fitting in (
            [column for column in columns if words(column.title) == wanted],
            [column for column in columns if _has_words(column.title, wanted)],
            [column for column in free if column.header == self.last_filled[self.lesson]],
            free if len(columns) == 1 else [],
        ):
            if len(fitting) == 1:
                return fitting[0]
        return None

    def seems_anothers(self, column: Column) -> bool:
        """Whether a column seems to be another assignment's, and was not filled last time."""
        if self.lms.has_assignment_sheets or column.header == self.last_filled[self.lesson]:
            return False
        return self.likely() not in (None, column) or bool(self._other_lesson(column))

    def _titled(self, title: str) -> Column | None:
        """Return the column with this title, or None if there is not exactly one."""
        fitting = self._all_titled(title)
        return fitting[0] if len(fitting) == 1 else None

    def _all_titled(self, title: str) -> list[Column]:
        """Return the grade columns with this title, or else any other columns with it."""
        columns = self.sheet.columns
        maximum = columns[0].maximum if self.lms.has_assignment_sheets else ""
        if titled := [c for c in columns if fold(title) in (fold(c.title), fold(c.header))]:
            return titled
        return [
            Column(index, header, header, maximum)
            for index, header in enumerate(self.sheet.grid.headers)
            if fold(header) == fold(title)
        ]

    def _why_no_column(self, title: str | None) -> str:
        if title and self._all_titled(title):
            return f"Several columns are called {title}. Give --column one's whole header."
        if title:
            return f"No column is called {title}. Give --column a whole title."
        advice = "Name one grade column with --column."
        if len(self.sheet.columns) == 1 and (other := self._other_lesson(self.sheet.columns[0])):
            return f"The sheet's only grade column is for {other}, not {self.lesson}. {advice}"
        return advice

    def _listing(self) -> str:
        return "".join(f"\n  {column.header}" for column in self.sheet.columns) or " none."

    def _other_lesson(self, column: Column) -> str:
        """Return another lesson that a column is named for, or was filled for."""
        if self.lms.has_assignment_sheets or _is_named_for(column.title, self.lesson):
            return ""
        others = [lesson for lesson in self.last_filled if lesson != self.lesson]
        named = [lesson for lesson in others if _is_named_for(column.title, lesson)]
        filled = [lesson for lesson in others if self.last_filled[lesson] == column.header]
        return next(iter(named + filled), "")


def _is_named_for(title: str, lesson: str) -> bool:
    """Whether a column's title names a lesson.

    "MLP from scratch" and "Lesson 2" both name 02-mlp-scratch. "Lab 2" does not, since a course
    numbers its own labs as it likes.
    """
    number, *name = words(lesson) or [""]
    if not number.isdigit() or not name:
        return _has_words(title, words(lesson))
    remaining = iter(words(title))
    has_name_in_order = all(word in remaining for word in name)
    return has_name_in_order or bool(re.search(rf"\blesson\W*0*{int(number)}\b", fold(title)))


def _has_words(title: str, wanted: list[str]) -> bool:
    """Whether a title has these words, in order and next to each other."""
    return f" {' '.join(wanted)} " in f" {' '.join(words(title))} "
