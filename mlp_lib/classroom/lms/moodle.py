"""Read Moodle's downloads, and fill in an assignment's grading worksheet.

A download has a folder for each uploader, named `name_number_assignsubmission_file`.
"""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from ...plumbing.errors import CourseError
from ..text import squeeze
from . import moodle_worksheet
from .archive import ArchiveFile
from .base import Lms, WebLms
from .download import Clues, Upload, files_matching, path_within
from .sheet import UNREADABLE, AttemptState, Column, Grid, RosterRow, Sheet, participant_key
from .table import text_at

# The number is a participant's or a group's. Those in no group share a folder that has none.
FILE_NAME = re.compile(
    r"(?P<name>.*?)(?:_(?P<number>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?"
)
# PHP reads a name such as Europe/Oslo as a zone. It would take CET for a fixed offset.
PLACE_ZONE = re.compile(r"[A-Z][a-z]+(/[A-Z][A-Za-z_-]+)+")


class Moodle(Lms):
    """Moodle, used through downloaded files."""

    name = "moodle"
    title = "Moodle"
    has_assignment_sheets = True
    has_times_in_sheet = True
    has_free_names = True
    takes_extra_credit = False
    without_roster = "Moodle's ids, times and groups are in its worksheet: add --roster."
    about_feedback = (
        "Upload the grading worksheet first, and then this zip, with Upload multiple feedback "
        "files. In the other order, Moodle skips the grades."
    )
    about_skipped_grades = (
        "Moodle skips grades that are uploaded after the feedback, or whose zone is not your "
        "profile's. To correct the zone, import again with --zone."
    )
    why_no_feedback = "Moodle takes no feedback for its default group"

    def uploads_in(self, files: list[ArchiveFile], clues: Clues) -> list[Upload]:
        return [
            Upload(
                file,
                participant_key(match["number"] or match["name"]),
                path_within(file, match["file"]),
                is_lasting=False,
                name=match["name"],
                feedback_path=feedback_path(match["name"], match["number"] or "", clues.lesson),
            )
            for file, match in files_matching(FILE_NAME, files)
        ]

    def is_upload_name(self, name: str) -> bool:
        return FILE_NAME.search(name) is not None

    def is_uploader_folder(self, name: str) -> bool:
        return FILE_NAME.fullmatch(name) is not None

    def read_sheet(self, grid: Grid) -> Sheet | None:
        return moodle_worksheet.read_worksheet(grid, self.name)

    def state_in(self, status: str) -> AttemptState:
        return moodle_worksheet.state_in(status)

    def lateness_in(self, status: str) -> tuple[timedelta, timedelta] | None:
        return moodle_worksheet.lateness_in(status)

    def with_groups(self, sheet: Sheet, uploader_names: Collection[str]) -> Sheet:
        """Return the sheet with groups, taken from the column that names most uploaders.

        This is for a worksheet in which no header was recognised as that of the groups.
        """
        if any(row.group for row in sheet.rows):
            return sheet
        possible_groups = set(map(squeeze, uploader_names)) - {
            squeeze(row.name) for row in sheet.rows
        }
        if not possible_groups:
            return sheet
        found: Counter[int] = Counter()
        for column in range(2, sheet.columns[0].index):
            found[column] = len(possible_groups & set(map(squeeze, sheet.grid.cells(column))))
        for column, count in found.most_common(1):
            if 2 * count > len(uploader_names):
                rows = [replace(row, group=text_at(row.cells, column)) for row in sheet.rows]
                return replace(sheet, rows=rows)
        return sheet

    def check_column(self, sheet: Sheet, column: Column) -> None:
        """Accept any column, since the whole worksheet is kept in an upload."""

    def why_row_is_skipped(self, row: RosterRow, column: Column) -> str:
        if row.status.graded == UNREADABLE and not row.status.is_locked:
            return (
                "the time of their last grade cannot be read, so Moodle would skip the row. "
                "Download the worksheet in English, and do not save it from a spreadsheet"
            )
        return super().why_row_is_skipped(row, column)

    def _other_changes(self, sheet: Sheet, zone: str) -> dict[int, dict[int, str]]:
        """Rewrite each "Last modified (grade)" in a form that Moodle reads correctly.

        Moodle skips a row whose grade is newer than that cell. It writes the cell in the teacher's
        language and zone, but reads it as English, in the server's zone.
        """
        dated = [row for row in sheet.rows if row.status.graded not in ("", UNREADABLE)]
        if not dated or sheet.graded_column is None:
            return {}
        if not zone:
            raise CourseError(
                "Nothing was exported. Moodle would skip some grades, or overwrite newer ones, "
                "unless the worksheet's times have a zone. Add the zone of your Moodle profile, "
                "such as --zone Europe/Oslo."
            )
        return {
            row.cells[0].start: {sheet.graded_column: _with_zone(row.status.graded, zone)}
            for row in dated
        }


class MoodleWeb(WebLms):
    """Moodle, used through its web API."""

    name = "moodle-web"
    title = Moodle.title
    takes_extra_credit = Moodle.takes_extra_credit


def feedback_path(name: str, number: str, lesson: str) -> str:
    """Return where Moodle takes a participant's or group's feedback. The default group has none."""
    if not number.isdigit():
        return ""
    # Moodle reads the number after the first underscore.
    who = re.sub(r"[_/\\]", " ", name).lstrip(".~") or "Participant"
    return f"{who}_{number}_assignsubmission_file/{lesson}.html"


def _with_zone(clock: str, zone: str) -> str:
    """Write a time and its zone in a form that Moodle's PHP reads correctly."""
    time = datetime.fromisoformat(clock).replace(tzinfo=ZoneInfo(zone))
    if PLACE_ZONE.fullmatch(zone):
        return f"{time:%Y-%m-%d %H:%M} {zone}"
    return f"{time:%Y-%m-%d %H:%M %z}"
