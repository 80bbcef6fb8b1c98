"""A lesson's *stamp*: a digest of each of its cells, listed in its metadata on release.

So in a notebook made from any version, what the course wrote can be told from what a student did.
"""

import functools
import hashlib
import json
from pathlib import Path

from ..plumbing.syllabus import INDEX, LESSONS, PYTORCH_NOTEBOOK, lesson_paths

# The notes that an update adds to a student's notebook. They are stamped too.
NOTE = "**Your instructor has changed "
NEW_CONTRACT = f"{NOTE}the cell below.** Your answer is kept. The blank cell now reads:"
BOTH_CHANGED = (
    f"{NOTE}the cell above, and so had you.** Your version is below. Keep what you need of it, and "
    "delete the rest."
)


def digest_of(source: str) -> str:
    """Return a short digest of a cell's text, which ignores spacing."""
    return hashlib.sha256(" ".join(source.split()).encode()).hexdigest()[:12]


def exact_digest_of(source: str) -> str:
    """Return a digest that includes spacing. For an update, a fixed indent is a change too."""
    return hashlib.sha256(source.strip("\n").encode()).hexdigest()[:12]


def is_update_note(source: str) -> bool:
    """Whether this is a note that an update added, in which nobody has written since."""
    is_contract = source.startswith(f"{NEW_CONTRACT}\n\n```") and source.endswith("```")
    return is_contract or source == BOTH_CHANGED


@functools.cache
def shipped() -> frozenset[str]:
    """Return the digests of the package's own cells, for notebooks that have no stamp."""
    return of_first_release().union(map(digest_of, shipped_sources()))


@functools.cache
def of_first_release() -> frozenset[str]:
    """Return the digests of the lessons and the index of release 0.1.0, which has no stamps."""
    return frozenset(Path(__file__).with_name("cells-0.1.0.txt").read_text().split())


def shipped_sources(kinds: tuple[str, ...] = ("code", "markdown")) -> list[str]:
    """Return the text of each cell of these kinds, in the notebooks that the package ships."""
    paths = [*lesson_paths().values(), *LESSONS.glob(INDEX), *LESSONS.glob(PYTORCH_NOTEBOOK)]
    notebooks = [json.loads(path.read_bytes()) for path in paths]
    cells = [cell for notebook in notebooks for cell in notebook["cells"]]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] in kinds]
