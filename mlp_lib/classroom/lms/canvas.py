"""Read Canvas's downloads, its gradebook's export, and a group set's CSV.

A downloaded file is named `name[_LATE]_user_attachment_file`.
"""

import re
import statistics
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from ...plumbing.errors import CourseError
from ..text import normalised_id, squeeze
from .archive import ArchiveFile
from .base import Lms, WebLms
from .download import Clues, Upload
from .sheet import Column, Grid, RosterRow, Sheet, split_name, stated_maximum
from .table import Row, text_at

FILE_NAME = re.compile(
    r"(?:^|(?<=_))(?=(LATE_)?([1-9]\d*|anon_[^\W_]+)_(?:([1-9]\d*)_(.+)|((?:text|link)\.html))$)"
)
# What Canvas adds to a file's name that the student has used before.
NUMBERING = re.compile(r"-\d+(?:-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})?(?=\.\w+$)")
ANONYMOUS_PREFIX = "anon_"
ID_HEADERS = "id", "sis user id", "sis login id"
KEPT_HEADERS = (
    *ID_HEADERS,
    "student",
    "lastname",
    "firstname",
    "integration id",
    "root account",
    "section",
)
# Canvas's importer drops any column whose header holds one of these, in just these capitals.
IGNORED_HEADER = re.compile(r"(Current|Final) (Score|Points|Grade)|Override (Score|Grade|Status)")


class Canvas(Lms):
    """Canvas, used through downloaded files."""

    name = "canvas"
    title = "Canvas"
    gives_missing_work_zero = True
    excused_cell = "EX"
    about_anonymous = (
        "This assignment is anonymous, and Canvas takes no sheet for it until its grades are "
        "posted. Post them, download the submissions and the sheet again, and import those. Marks "
        "on the same files are kept."
    )
    about_penalties = (
        "If Canvas has a late policy of its own, it will deduct again. Turn that off before you "
        "upload, or else turn this course's off with `mlp-course late {lesson} --per-day 0`."
    )
    about_feedback = (
        "Import the sheet in the gradebook first, and then give this zip to Re-Upload Submissions, "
        "on the assignment's page. Each upload adds a comment, so do it once."
    )
    why_no_feedback = "Canvas takes feedback only on a file"

    def uploads_in(self, files: list[ArchiveFile], clues: Clues) -> list[Upload]:
        # Both the student's name and the file's can hold numbers that look like the two ids.
        readings_by_file = [_readings(file) for file in files if len(file.parts) == 1]
        certain = [readings[0] for readings in readings_by_file if len(readings) == 1]
        tests = _tests_of_a_reading(certain, clues)
        uploads = []
        for readings in readings_by_file:
            for test in tests:
                passing = [reading for reading in readings if test(reading)]
                if passing:
                    readings = passing
            if len(readings) == 1:
                uploads += readings
        return _without_numbering(uploads)

    def is_upload_name(self, name: str) -> bool:
        return FILE_NAME.search(name) is not None

    def is_test_student(self, name: str) -> bool:
        return squeeze(name) in ("studenttest", "teststudent")

    def is_anonymous(self, uploader: str) -> bool:
        return uploader.startswith(ANONYMOUS_PREFIX)

    def read_sheet(self, grid: Grid) -> Sheet | None:
        if grid.find("id") is None or grid.find("student", "lastname") is None:
            return None
        # The maxima are in a row without an id. Its label, "Points Possible", is not relied on.
        rows_without_id = [row for row in grid.rows if not grid.get(row, "id")]
        columns = []
        for index, match in grid.headers_matching(r"(.*)\(\d+\)"):
            maximum = stated_maximum([text_at(row, index) for row in rows_without_id])
            columns.append(Column(index, match[0], match[1].strip(), maximum))
        rows = []
        test_students = set()
        for row in grid.rows:
            if not (canvas_ids := grid.ids(row, "id")):
                continue
            name = _name_in(grid, row)
            has_made_up_login = re.fullmatch(r"[0-9a-f]{40}", grid.get(row, "sis login id"))
            is_test = self.is_test_student(name) or has_made_up_login
            if is_test and not grid.get(row, "sis user id"):
                test_students.add(normalised_id(canvas_ids[0]))
            else:
                rows.append(RosterRow(row, grid.ids(row, *ID_HEADERS), *split_name(name)))
        return Sheet(self.name, grid, rows, columns, grid.find_all(*KEPT_HEADERS), test_students)

    def read_groups(self, grid: Grid) -> list[RosterRow] | None:
        titles = "canvas user id", "user id", "login id"
        if grid.find("group name") is None or grid.find(*titles) is None:
            return None
        members = []
        for row in grid.rows:
            if ids := grid.ids(row, *titles):
                first_name, last_name = split_name(grid.get(row, "name"))
                group = grid.get(row, "group name")
                members.append(RosterRow(row, ids, first_name, last_name, group=group))
        return members

    def check_column(self, sheet: Sheet, column: Column) -> None:
        super().check_column(sheet, column)
        if found := IGNORED_HEADER.search(column.header):
            raise CourseError(
                f'Canvas ignores a column whose title holds "{found[0]}", so no grade in '
                f"{column.header} would arrive. Rename the assignment in Canvas, and take a fresh "
                "sheet."
            )


class CanvasWeb(WebLms):
    """Canvas, used through its web API."""

    name = "canvas-web"
    title = Canvas.title
    excused_cell = Canvas.excused_cell
    copies_group_work = True


def feedback_path(name: str, user: str, attachment: int) -> str:
    """Return the name under which Canvas takes feedback on a file, or "" if there is no file."""
    if not attachment:
        return ""
    if user.startswith(ANONYMOUS_PREFIX):
        return f"{user}_{attachment}_feedback.ipynb"
    letters = re.sub(r"[\W\d_]", "", name)  # Canvas takes the first two numbers for the ids
    if letters in ("", "anon"):
        letters = "student"
    return f"{letters}_{user}_{attachment}_feedback.ipynb"


def _name_in(grid: Grid, row: Row) -> str:
    return grid.get(row, "student") or f"{grid.get(row, 'lastname')},{grid.get(row, 'firstname')}"


def _readings(file: ArchiveFile) -> list[Upload]:
    """Return each way to split a file's name into the student's name, the ids and the rest."""
    full_name = file.parts[0]
    readings: dict[str, Upload] = {}
    for match in FILE_NAME.finditer(full_name):
        late_mark, user, attachment, uploaded_name, text_entry = match.groups()
        is_anonymous = user.startswith(ANONYMOUS_PREFIX)
        if is_anonymous != (match.start() == 0):
            continue
        file_name = uploaded_name or text_entry
        name = full_name[: match.start()].rstrip("_")
        number = int(attachment or 0)
        upload = Upload(
            file,
            user,
            (file_name,),
            is_lasting=not is_anonymous,
            name=name,
            number=number,
            is_late=bool(late_mark),
            feedback_path=feedback_path(name, user, number),
            feedback_name=file_name,
        )
        readings.setdefault(file_name, upload)
    return list(readings.values())


def _tests_of_a_reading(certain: list[Upload], clues: Clues) -> list[Callable[[Upload], object]]:
    """Return the tests that pick the right reading of a name, the most reliable first.

    `certain` holds the uploads whose names can be read in only one way.
    """
    id_length = _usual_length([upload.uploader for upload in certain])
    number_length = _usual_length([str(upload.number) for upload in certain])

    def has_usual_lengths(upload: Upload) -> bool:
        return (
            abs(len(upload.uploader) - id_length) <= 1
            and abs(len(str(upload.number)) - number_length) <= 1
        )

    return [
        # Canvas strips "_123_" from names. This is first, so that no file can pose as another's.
        lambda upload: not re.search(r"_\d+_", upload.name),
        lambda upload: upload.is_late,
        lambda upload: upload.uploader in clues.known_ids,
        lambda upload: upload.path[0].startswith(clues.lesson),
        has_usual_lengths,
        lambda upload: len(upload.uploader) >= 3 and upload.number >= 100,
    ]


def _usual_length(numbers: list[str]) -> float:
    return statistics.median(map(len, numbers)) if numbers else float("inf")


def _without_numbering(uploads: list[Upload]) -> list[Upload]:
    """Take Canvas's "-1" out of file names, unless two of a student's files would then clash."""
    plain = [replace(upload, path=(NUMBERING.sub("", upload.path[0]),)) for upload in uploads]
    uses = Counter((upload.uploader, upload.path) for upload in plain)
    return [
        renamed if uses[renamed.uploader, renamed.path] == 1 else original
        for renamed, original in zip(plain, uploads, strict=True)
    ]
