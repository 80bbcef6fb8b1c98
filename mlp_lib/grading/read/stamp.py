"""A released lesson lists a digest of each of its cells in its metadata.

So in a notebook made from any version, what the course wrote can be told from what a student did.
"""

import functools
import hashlib
import json

from ...syllabus import lesson_paths


def digest_of(source: str) -> str:
    return hashlib.sha256(" ".join(source.split()).encode()).hexdigest()[:12]


@functools.cache
def shipped() -> frozenset[str]:
    """The package's own cells, for notebooks that have no stamp or have lost it."""
    return frozenset(map(digest_of, shipped_sources()))


def shipped_sources(kinds: tuple[str, ...] = ("code", "markdown")) -> list[str]:
    notebooks = [json.loads(path.read_bytes()) for path in lesson_paths().values()]
    cells = [cell for notebook in notebooks for cell in notebook["cells"]]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] in kinds]
