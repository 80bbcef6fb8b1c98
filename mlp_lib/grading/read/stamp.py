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
    notebooks = [json.loads(path.read_bytes()) for path in lesson_paths().values()]
    return frozenset(digest_of("".join(c["source"])) for one in notebooks for c in one["cells"])
