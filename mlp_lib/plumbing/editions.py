"""Each handout is an edition, numbered by when it was built. Its wheel's version ends in that."""

import re
from pathlib import Path

from .syllabus import METADATA_KEY

WHEELS = "mlp_course-*-py3-none-any.whl"
LESSONS_IN_WHEEL = "mlp_lib/lessons/"
FOR_COLAB = "for-colab"  # a handout's blank lessons. It has no `lessons`, which is the student's.


def edition_in(version: str) -> int:
    """Return the edition in a version or a wheel's name.

    It is 0 for a plain package, and for the handouts of release 0.1.0.
    """
    found = re.search(r"\.post(\d+)", version)
    return int(found[1]) if found else 0


def edition_of(notebook: dict) -> int:
    """Return the edition in a notebook's metadata, or 0 if it has none."""
    edition = notebook.get("metadata", {}).get(METADATA_KEY, {}).get("edition")
    return edition if type(edition) is int else 0


def wheels_in(folder: Path) -> list[Path]:
    """Return the course's wheels in a folder, oldest first.

    There are several where one handout was unzipped over another.
    """
    return sorted(folder.glob(WHEELS), key=lambda path: (edition_in(path.name), path.name))
