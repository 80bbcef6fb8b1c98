"""Read a folder or zip that no LMS made: `student/…`, `student.ipynb` or `student.zip`."""

import re

from .archive import ArchiveFile
from .base import Lms
from .download import Clues, Upload

LOOSE_FILE = re.compile(r"(.+?)\.(ipynb|ipynb\.txt|zip)", re.IGNORECASE)


class PlainFolders(Lms):
    """Submissions that were collected by hand, each named for its student."""

    name = "plain"
    title = "plain folders"
    has_free_names = True

    def uploads_in(self, files: list[ArchiveFile], clues: Clues) -> list[Upload]:
        uploads = []
        for file in files:
            first, *rest = file.parts
            if len(rest) > 1 and rest[0] == clues.lesson:
                uploads.append(Upload(file, first, tuple(rest[1:])))
            elif rest:
                uploads.append(Upload(file, first, tuple(rest)))
            elif (match := LOOSE_FILE.fullmatch(first)) and match[1] != clues.lesson:
                name = first if match[2].lower() == "zip" else f"{clues.lesson}.ipynb"
                uploads.append(Upload(file, match[1], (name,)))
        return uploads
