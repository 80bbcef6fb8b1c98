"""What any system's download comes to: whose each file is, and which attempt counts."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from ..record.facts import UNREADABLE
from .archive import Entry
from .times import parse_clock


@dataclass(frozen=True)
class Placed:
    """A file, and what its name says."""

    entry: Entry
    key: str  # who it belongs to, within this download
    path: tuple[str, ...]  # within their submission
    lasting: bool = True  # whether `key` is the student's id in other assignments too
    name: str = ""
    clock: str = ""
    upload: int = 0  # Canvas's attachment id, which grows with time
    late: bool | None = None
    reply_to: str = ""  # the path at which the system takes feedback on it, in a zip
    reply_as: str = ""  # the name under which it shows that, if it is another


@dataclass(frozen=True)
class Context:
    lesson: str
    known_ids: Collection[str]  # folded


def inside(entry: Entry, file: str | None) -> tuple[str, ...]:
    """Files come flat, with the name as a prefix, or in a folder that has the name."""
    return (*filter(None, [file]), *entry.parts[1:])


def clock_in(text: str, day_first: bool | None = None) -> str:
    clock = parse_clock(text, day_first)
    return clock.isoformat() if clock else UNREADABLE


def is_work(name: str) -> bool:
    return re.search(r"\.(ipynb|zip)", name, re.IGNORECASE) is not None


def latest_attempts(placed: list[Placed]) -> dict[str, list[Placed]]:
    """Each sender's latest files. An attempt with no notebook does not displace one with."""
    attempts: dict[str, dict[str, list[Placed]]] = defaultdict(lambda: defaultdict(list))
    for file in placed:
        if file.path:
            attempts[file.key][file.clock].append(file)
    chosen = {}
    for key, by_time in attempts.items():
        with_work = [t for t, files in by_time.items() if any(is_work(f.path[-1]) for f in files)]
        chosen[key] = by_time[max(with_work or by_time)]
    return chosen
