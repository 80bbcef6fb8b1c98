"""No system's download: `student/…`, `student.ipynb` or `student.zip`."""

import re

from .archive import Entry
from .download import Context, Placed


def place(entries: list[Entry], context: Context) -> list[Placed]:
    placed = []
    for entry in entries:
        first, *rest = entry.parts
        if rest:
            in_lesson_folder = len(rest) > 1 and rest[0] == context.lesson
            placed.append(Placed(entry, first, tuple(rest[in_lesson_folder:])))
        elif match := re.fullmatch(r"(.+?)\.(ipynb|ipynb\.txt|zip)", first, re.IGNORECASE):
            file = first if match[2].lower() == "zip" else f"{context.lesson}.ipynb"
            placed += [Placed(entry, match[1], (file,))] * (match[1] != context.lesson)
    return placed
