"""Read Blackboard's downloads, its Grade Center's sheet, and its CSV of groups.

A downloaded file is named `title_username_attempt_time_file`.
"""

import os
import re
from dataclasses import replace

from ..text import decode, fold
from .archive import READ_ERRORS, ArchiveFile
from .base import Lms
from .download import Clues, Upload, clock_in, files_matching, path_within
from .sheet import Column, Grid, RosterRow, Sheet

# The word "attempt" is translated.
FILE_NAME = re.compile(
    r"(?P<stem>.+?_[^_]+?)_[^_\d]+_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))"
)
GRADE_HEADER = r"(.*)\[Total Pts: *([\d.,]+) *([^\]]*)\](?: *\|\w+)?"
KEPT_HEADERS = (
    "username",
    "student id",
    "last name",
    "first name",
    "last access",
    "availability",
    "child course id",
)


class Blackboard(Lms):
    """Blackboard, used through downloaded files."""

    name = "blackboard"
    title = "Blackboard"
    without_groups = "For work in groups, add --groups."
    why_no_feedback = "Blackboard takes no feedback in bulk"

    def uploads_in(self, files: list[ArchiveFile], clues: Clues) -> list[Upload]:
        matches = files_matching(FILE_NAME, files)
        # Both the title and the username can hold underscores. A receipt tells them apart.
        receipts = {
            m["stem"]: _read_receipt(file, m["stem"]) for file, m in matches if not m["file"]
        }
        title_length = os.path.commonprefix([m["stem"] for _, m in matches]).rfind("_") + 1
        uploads = []
        for file, match in matches:
            stem = match["stem"]
            endings = [stem[index + 1 :] for index, letter in enumerate(stem) if letter == "_"]
            known = next((ending for ending in endings if fold(ending) in clues.known_ids), None)
            name, username = receipts.get(stem) or ("", known or stem[title_length:])
            clock = clock_in("{}-{}-{} {}:{}:{}".format(*match["time"].split("-")))
            path = path_within(file, match["file"])
            uploads.append(Upload(file, username, path, name=name, clock=clock))
        return uploads

    def is_upload_name(self, name: str) -> bool:
        return FILE_NAME.search(name) is not None

    def read_sheet(self, grid: Grid) -> Sheet | None:
        if grid.find("username") is None:
            return None
        columns = [
            Column(index, match[0], match[1].strip(), match[2], fold(match[3]) in ("", "score"))
            for index, match in grid.headers_matching(GRADE_HEADER)
        ]
        rows = grid.roster_rows("username", "student id")
        return Sheet(self.name, grid, rows, columns, grid.find_all(*KEPT_HEADERS))

    def read_groups(self, grid: Grid) -> list[RosterRow] | None:
        if grid.find("group code") is None or grid.find("user name", "username") is None:
            return None
        rows = grid.roster_rows("user name", "username", "student id")
        return [replace(row, group=grid.get(row.cells, "group code")) for row in rows]


def _read_receipt(file: ArchiveFile, stem: str) -> tuple[str, str] | None:
    """Return the name and username in the text file that Blackboard adds to each attempt."""
    try:
        match = re.match(r"[^:：\n]*[:：] *(.*) \((\S+)\)", decode(file.read())[0][:500])
    except READ_ERRORS:
        return None
    return (match[1], match[2]) if match and stem.endswith(f"_{match[2]}") else None
