"""The interface that each LMS implements."""

from collections.abc import Collection
from datetime import timedelta
from typing import get_args

from ...plumbing.errors import CourseError
from .archive import ArchiveFile
from .download import Clues, Upload
from .sheet import NOT_ASSIGNED, AttemptState, Column, Grid, RosterRow, Sheet


class Lms:
    """What import and export need from an LMS. An instance of this base class means "no LMS".

    Import takes `Upload`s and a `Sheet` from it, and export gives it a grade for each row.
    """

    name = ""  # as it is stored, and as `--format` takes it
    title = "the LMS"

    is_web = False  # it is read through its web API, which is exact and never out of date
    # Its sheet belongs to one assignment: it has one grade column, and numbers its participants.
    has_assignment_sheets = False
    # The time and state of an attempt come from the sheet, and not from the download.
    has_times_in_sheet = False
    # An uploader's name is free text, which may contain a student's id or name.
    has_free_names = False
    # It may give 0 by itself to work that is missing at the deadline.
    gives_missing_work_zero = False
    # Each member has a copy of a group's work, and the group itself has no submission.
    copies_group_work = False
    takes_extra_credit = True
    excused_cell = ""  # what marks a student as excused, if an upload can

    # Advice for the instructor, shown where the situation in its name arises.
    without_roster = ""
    without_groups = ""
    about_anonymous = ""
    about_penalties = ""
    about_skipped_grades = ""  # why an upload may leave some out
    about_feedback = ""
    why_no_feedback = "it came from no LMS"

    # ---- Downloads

    def uploads_in(self, files: list[ArchiveFile], clues: Clues) -> list[Upload]:
        """Return those of the files whose names this LMS made, each with its uploader."""
        return []

    def is_upload_name(self, name: str) -> bool:
        """Whether this LMS could have given a file or folder this name."""
        return False

    def is_uploader_folder(self, name: str) -> bool:
        """Whether this is the name of a folder that the LMS made for one uploader."""
        return False

    def is_test_student(self, name: str) -> bool:
        """Whether this is the name of the dummy student with whom teachers try out a course."""
        return False

    def is_anonymous(self, uploader: str) -> bool:
        """Whether the LMS hides who an uploader is, even from its own sheet."""
        return False

    # ---- Reading sheets

    def read_sheet(self, grid: Grid) -> Sheet | None:
        """Read the grid as this LMS's grade sheet, or return None if it is not one."""
        return None

    def read_groups(self, grid: Grid) -> list[RosterRow] | None:
        """Return the members in this LMS's file of groups, or None if the grid is not one."""
        return None

    def with_groups(self, sheet: Sheet, uploader_names: Collection[str]) -> Sheet:
        """Return the sheet, with any groups that only the download's names reveal."""
        return sheet

    def state_in(self, status: str) -> AttemptState:
        """Return the state that a status text describes, or "" if its wording is not known."""
        return ""

    def lateness_in(self, status: str) -> tuple[timedelta, timedelta] | None:
        """Return the least and the most by which a status says that work is late, if it does."""
        return None

    # ---- Sending grades

    def is_excuse(self, grade: str) -> bool:
        """Whether a grade cell holds this LMS's mark for an excused student."""
        return bool(grade) and grade == self.excused_cell

    def check_column(self, sheet: Sheet, column: Column) -> None:
        """Refuse a column from which the LMS would take no grades."""
        if column.index in sheet.kept_columns:
            raise CourseError(f"The column {column.header} says who a row is, and takes no grades.")

    def why_row_is_skipped(self, row: RosterRow, column: Column) -> str:
        """Return why the LMS would not take a grade in this row, or "" if it would."""
        if row.cell(column).casefold() == NOT_ASSIGNED:
            return "N/A, so not assigned to them"
        return "locked" if row.status.is_locked else ""

    def fill_sheet(
        self, sheet: Sheet, column: Column, grades: list[tuple[RosterRow, str]], zone: str
    ) -> bytes:
        """Return the file to upload: the sheet with these grades, and nothing else to change.

        `zone` is that of the sheet's times, and is empty if it is not known.
        """
        grid = sheet.grid
        decimal_mark = grid.table.decimal_mark(grid.rows)
        changes = self._other_changes(sheet, zone)
        for row, grade in grades:
            cells = changes.setdefault(row.cells[0].start, {})
            cells[column.index] = grade.replace(".", decimal_mark)
        width = max(len(grid.headers), *map(len, grid.rows))
        dropped = set(range(width)) - sheet.kept_columns - {column.index}
        return grid.table.rewritten(changes, dropped)

    def _other_changes(self, sheet: Sheet, zone: str) -> dict[int, dict[int, str]]:
        """Return the cells besides grades to rewrite, in the form of `CsvTable.rewritten`."""
        return {}


class WebLms(Lms):
    """An LMS that is read through its web API. The requests themselves are in web/."""

    is_web = True
    why_no_feedback = "it was not imported from a download. Send it with --upload"

    def state_in(self, status: str) -> AttemptState:
        return next((state for state in get_args(AttemptState) if state == status), "")
