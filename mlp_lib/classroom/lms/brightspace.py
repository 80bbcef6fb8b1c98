"""Brightspace: `id-id - who - time - file`, as each institution arranges it, and its sheet."""

import re
from collections import defaultdict

from .archive import Entry
from .download import Context, Placed, clock_in, inside
from .sheet import Column, Grid, Sheet
from .times import is_day_first

JOINT = r"(?: ?- |_)"
UNBROKEN = r"(?:(?! ?- )[^_])"
TIME = rf"{UNBROKEN}*?\b20\d\d\b{UNBROKEN}*?\d[:.h]?\d\d{UNBROKEN}*"
NAME = re.compile(rf"(\d+)-(\d+){JOINT}(.+?){JOINT}({TIME})(?:{JOINT}(.+))?")
UPLOAD = (
    "Import the sheet in Grades first, and then give this zip to Add Feedback Files, among the "
    "assignment's submissions. Students see it once you publish it there."
)
KEPT = "orgdefinedid", "username", "last name", "first name", "email", "end-of-line indicator"


def place(entries: list[Entry], context: Context) -> list[Placed]:
    matches = [(entry, m) for entry in entries if (m := NAME.fullmatch(entry.parts[0]))]
    # One number is the student's and one the assignment's. The student's is not shared by names.
    names = defaultdict(set)
    for _, match in matches:
        names[match[1]].add(match[3])
    own = 1 if 2 * sum(len(each) == 1 for each in names.values()) >= len(names) else 2
    order = is_day_first(match[4] for _, match in matches)
    return [
        Placed(
            *(entry, f"brightspace {m[own]}", inside(entry, m[5]), False, m[3]),
            clock=clock_in(m[4], order),
            reply_to=f"{m[1]}-{m[2]} - {m[3]}/{context.lesson}.html",
        )
        for entry, m in matches
    ]


def read_sheet(grid: Grid) -> Sheet | None:
    if grid.find("end-of-line indicator") is None or grid.find("username", "orgdefinedid") is None:
        return None
    pattern = r"(.*) Points Grade(?: *<(?:.*?MaxPoints:([\d.,]+))?.*>)?"
    columns = [Column(i, match[0], match[1], match[2] or "") for i, match in grid.matching(pattern)]
    people = grid.people("username", "orgdefinedid")
    return Sheet("brightspace", grid, people, columns, grid.find_all(*KEPT))
