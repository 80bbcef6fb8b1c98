"""Read Brightspace's downloads and its grade sheet.

A downloaded file is named `id-id - who - time - file`, with details that vary by institution.
"""

import re
from collections import defaultdict

from ..times import is_day_first
from .archive import ArchiveFile
from .base import Lms
from .download import Clues, Upload, clock_in, files_matching, path_within
from .sheet import Column, Grid, Sheet

SEPARATOR = r"(?: ?- |_)"  # between the fields of a file's name
IN_FIELD = r"(?:(?! ?- )[^_])"  # one character that does not start a separator
TIME = rf"{IN_FIELD}*?\b20\d\d\b{IN_FIELD}*?\d[:.h]?\d\d{IN_FIELD}*"
FILE_NAME = re.compile(
    rf"(\d+)-(\d+){SEPARATOR}(?P<who>.+?){SEPARATOR}(?P<time>{TIME})(?:{SEPARATOR}(?P<file>.+))?"
)
GRADE_HEADER = r"(.*) Points Grade(?: *<(?:.*?MaxPoints:([\d.,]+))?.*>)?"
KEPT_HEADERS = (
    "orgdefinedid",
    "username",
    "last name",
    "first name",
    "email",
    "end-of-line indicator",
)


class Brightspace(Lms):
    """Brightspace, used through downloaded files."""

    name = "brightspace"
    title = "Brightspace"
    has_free_names = True
    about_feedback = (
        "Import the sheet in Grades first, and then give this zip to Add Feedback Files, among the "
        "assignment's submissions. Students see it once you publish it there."
    )
    why_no_feedback = "the way back is not on record: import the download again"

    def uploads_in(self, files: list[ArchiveFile], clues: Clues) -> list[Upload]:
        matches = files_matching(FILE_NAME, files)
        student_position = _position_of_student_number([match for _, match in matches])
        day_first = is_day_first(match["time"] for _, match in matches)
        return [
            Upload(
                file,
                f"brightspace {match[student_position]}",
                path_within(file, match["file"]),
                is_lasting=False,
                name=match["who"],
                clock=clock_in(match["time"], day_first),
                feedback_path=f"{match[1]}-{match[2]} - {match['who']}/{clues.lesson}.html",
            )
            for file, match in matches
        ]

    def is_upload_name(self, name: str) -> bool:
        return FILE_NAME.search(name) is not None

    def is_uploader_folder(self, name: str) -> bool:
        return FILE_NAME.fullmatch(name) is not None

    def read_sheet(self, grid: Grid) -> Sheet | None:
        ids = "username", "orgdefinedid"
        if grid.find("end-of-line indicator") is None or grid.find(*ids) is None:
            return None
        columns = [
            Column(index, match[0], match[1], match[2] or "")
            for index, match in grid.headers_matching(GRADE_HEADER)
        ]
        return Sheet(self.name, grid, grid.roster_rows(*ids), columns, grid.find_all(*KEPT_HEADERS))


def _position_of_student_number(matches: list[re.Match[str]]) -> int:
    """Return which of the two numbers in a file's name is the student's: 1 or 2.

    The assignment's number comes with many names, and a student's with only one.
    """
    names = defaultdict(set)
    for match in matches:
        names[match[1]].add(match["who"])
    with_one_name = sum(len(each) == 1 for each in names.values())
    return 1 if 2 * with_one_name >= len(names) else 2
