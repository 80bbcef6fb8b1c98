"""Canvas: `name[_LATE]_user_attachment_file`, the gradebook's export, and a group set's CSV."""

import re
import statistics
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from .archive import Entry
from .download import Context, Placed
from .sheet import Column, Grid, Person, Sheet, first_number, split_name
from .table import text_at
from .text import loosely, squeeze

NAME = re.compile(
    r"(?:^|(?<=_))(?=(LATE_)?([1-9]\d*|anon_[^\W_]+)_(?:([1-9]\d*)_(.+)|((?:text|link)\.html))$)"
)
# What Canvas adds to a file's name that the student has used before.
NUMBERING = re.compile(r"-\d+(?:-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})?(?=\.\w+$)")
TEST_STUDENT = ("studenttest", "teststudent")
IDS = "id", "sis user id", "sis login id"
KEPT = *IDS, "student", "lastname", "firstname", "integration id", "root account", "section"
UPLOAD = (
    "Import the sheet in the gradebook first, and then give this zip to Re-Upload Submissions, on "
    "the assignment's page. Each upload adds a comment, so do it once."
)
ANONYMOUS = (
    "This assignment is anonymous, and Canvas takes no sheet for it until its grades are posted. "
    "Post them, download the submissions and the sheet again, and import those. Marks "
    "on the same files are kept."
)


def place(entries: list[Entry], context: Context) -> list[Placed]:
    options = [_readings(entry) for entry in entries if len(entry.parts) == 1]
    sure = [readings[0] for readings in options if len(readings) == 1]
    lengths = (_usual_length([p.key for p in sure]), _usual_length([str(p.upload) for p in sure]))
    # Both the student's name and the file's can hold numbers that look like the two ids.
    clues: list[Callable[[Placed], object]] = [
        # Canvas takes these out of names. First, or a file's name could pose as someone else.
        lambda p: not re.search(r"_\d+_", p.name),
        lambda p: p.late,
        lambda p: p.key in context.known_ids,
        lambda p: p.path[0].startswith(context.lesson),
        lambda p: abs(len(p.key) - lengths[0]) <= 1 and abs(len(str(p.upload)) - lengths[1]) <= 1,
        lambda p: len(p.key) >= 3 and p.upload >= 100,
    ]
    placed = []
    for readings in options:
        for clue in clues:
            readings = list(filter(clue, readings)) or readings
        placed += readings if len(readings) == 1 else []
    return _without_numbering(placed)


def _readings(entry: Entry) -> list[Placed]:
    name = entry.parts[0]
    readings: dict[str, Placed] = {}
    for match in NAME.finditer(name):
        anonymous = is_anonymous(match[2])
        if anonymous == (match.start() == 0):
            file, upload = match[4] or match[5], int(match[3] or 0)
            who, late = name[: match.start()].rstrip("_"), bool(match[1])
            placed = Placed(entry, match[2], (file,), not anonymous, who, "", upload, late)
            reply_to = reply_path(who, match[2], upload)
            readings.setdefault(file, replace(placed, reply_to=reply_to, reply_as=file))
    return list(readings.values())


def reply_path(name: str, user: str, attachment: int) -> str:
    """Canvas takes the first two numbers for the ids, so the name must hold none."""
    letters = re.sub(r"[\W\d_]", "", name)
    who = "" if is_anonymous(user) else f"{letters if letters not in ('', 'anon') else 'student'}_"
    return f"{who}{user}_{attachment}_feedback.ipynb" * bool(attachment)


def is_anonymous(key: str) -> bool:
    return key.startswith("anon_")


def _usual_length(numbers: list[str]) -> float:
    return statistics.median(map(len, numbers)) if numbers else -9


def _without_numbering(placed: list[Placed]) -> list[Placed]:
    """A download holds only the current attempt, so files that then clash keep their numbers."""
    plain = [replace(file, path=(NUMBERING.sub("", file.path[0]),)) for file in placed]
    uses = Counter((file.key, file.path) for file in plain)
    return [a if uses[a.key, a.path] == 1 else b for a, b in zip(plain, placed, strict=True)]


def read_sheet(grid: Grid) -> Sheet | None:
    if grid.find("id") is None or grid.find("student", "lastname") is None:
        return None
    # The maxima are in a row with no id. Its label, "Points Possible", is not relied on.
    above = [row for row in grid.rows if not grid.get(row, "id")]
    columns = [
        Column(i, match[0], match[1].strip(), first_number([text_at(row, i) for row in above]))
        for i, match in grid.matching(r"(.*)\(\d+\)")
    ]
    people: list[Person] = []
    testers: set[str] = set()
    for row in (row for row in grid.rows if grid.ids(row, "id")):
        name = grid.get(row, "student") or ",".join(
            grid.get(row, f"{n}name") for n in ("last", "first")
        )
        is_named_so = squeeze(name) in TEST_STUDENT
        has_made_up_login = re.fullmatch(r"[0-9a-f]{40}", grid.get(row, "sis login id"))
        if (is_named_so or has_made_up_login) and not grid.get(row, "sis user id"):
            testers.update(map(loosely, grid.ids(row, "id")))
        else:
            people.append(Person(row, grid.ids(row, *IDS), *split_name(name)))
    return Sheet("canvas", grid, people, columns, grid.find_all(*KEPT), testers)


def read_groups(grid: Grid) -> list[Person] | None:
    ids = "canvas user id", "user id", "login id"
    if grid.find("group name") is None or grid.find(*ids) is None:
        return None
    return [
        Person(row, found, *split_name(grid.get(row, "name")), group=grid.get(row, "group name"))
        for row in grid.rows
        if (found := grid.ids(row, *ids))
    ]
