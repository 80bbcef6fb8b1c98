"""Brightspace: `id-id - who - time - file`, as each institution arranges it, and its sheet."""

import re
from collections import defaultdict

from ..times import is_day_first
from .archive import ArchiveFile
from .base import Lms
from .download import Clues, Upload, clock_in, path_within
from .sheet import Column, Grid, Sheet

JOINT = r"(?: ?- |_)"
UNBROKEN = r"(?:(?! ?- )[^_])"
TIME = rf"{UNBROKEN}*?\b20\d\d\b{UNBROKEN}*?\d[:.h]?\d\d{UNBROKEN}*"
FILE_NAME = re.compile(
    rf"(\d+)-(\d+){JOINT}(?P<who>.+?){JOINT}(?P<time>{TIME})(?:{JOINT}(?P<file>.+))?"
)
GRADE_HEADER = r"(.*) Points Grade(?: *<(?:.*?MaxPoints:([\d.,]+))?.*>)?"
KEPT = "orgdefinedid", "username", "last name", "first name", "email", "end-of-line indicator"


class Brightspace(Lms):
    name = "brightspace"
    title = "Brightspace"
    has_free_names = True
    about_feedback = (
        "Import the sheet in Grades first, and then give this zip to Add Feedback Files, among the "
        "assignment's submissions. Students see it once you publish it there."
    )
    why_no_feedback = "the way back is not on record: import the download again"

    def uploads_in(self, files: list[ArchiveFile], clues: Clues) -> list[Upload]:
        matches = [(file, m) for file in files if (m := FILE_NAME.fullmatch(file.parts[0]))]
        student_group = _group_with_student_number([match for _, match in matches])
        day_first = is_day_first(match["time"] for _, match in matches)
        return [
            Upload(
                file,
                f"brightspace {match[student_group]}",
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
        return Sheet(self.name, grid, grid.roster_rows(*ids), columns, grid.find_all(*KEPT))


def _group_with_student_number(matches: list[re.Match[str]]) -> int:
    """Of a name's two numbers, the assignment's comes with many names, and a student's with one."""
    names = defaultdict(set)
    for match in matches:
        names[match[1]].add(match["who"])
    with_one_name = sum(len(each) == 1 for each in names.values())
    return 1 if 2 * with_one_name >= len(names) else 2
