"""Recognise each system's download by its file names, and say whose each file is."""

import os
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import datetime

from .archive import UNREADABLE, Entry
from .sheets import participant_key
from .text import decode, fold, parse_time

BLACKBOARD = re.compile(r"(.+?)_attempt_(\d{4}(?:-\d\d){5})(?:\.txt|_(.+))")
MOODLE = re.compile(r"(.*?)_(\d+)_assignsubmission_[a-z]+(?:_(.*))?")
BRIGHTSPACE = re.compile(r"(\d+)-(\d+) - (.+?) - ([^-]*\d{4}[^-]*?)(?: - (.+))?")
CANVAS = re.compile(
    r"(?:^|(?<=_))(?=(LATE_)?([1-9]\d*|anon_[^\W_]+)_(?:([1-9]\d*)_(.+)|((?:text|link)\.html))$)"
)


@dataclass(frozen=True)
class Placed:
    """A file, and what its name says."""

    entry: Entry
    key: str  # who it belongs to, within this download
    path: tuple[str, ...]  # within their submission
    lasting: bool = True  # whether `key` is the student's id in other assignments too
    name: str = ""
    time: datetime | None = None
    upload: int = 0  # Canvas's attachment id, which grows with time
    late: bool | None = None


@dataclass(frozen=True)
class Context:
    lesson: str
    known_ids: Collection[str]  # folded


def _inside(entry: Entry, file: str | None) -> tuple[str, ...]:
    """Files come flat, with the name as a prefix, or in a folder that has the name."""
    return (*filter(None, [file]), *entry.parts[1:])


def _blackboard(entries: list[Entry], context: Context) -> list[Placed]:
    matches = [(entry, m) for entry in entries if (m := BLACKBOARD.fullmatch(entry.parts[0]))]
    # Both the assignment and the username can hold underscores. Each attempt's receipt settles it.
    receipts = {m[1]: _read_receipt(entry, m[1]) for entry, m in matches if not m[3]}
    shared = os.path.commonprefix([m[1] for _, m in matches]).rfind("_") + 1
    placed = []
    for entry, match in matches:
        endings = [match[1][i + 1 :] for i, letter in enumerate(match[1]) if letter == "_"]
        known = next((ending for ending in endings if fold(ending) in context.known_ids), None)
        name, username = receipts.get(match[1]) or ("", known or match[1][shared:])
        time = parse_time("{}-{}-{} {}:{}:{}".format(*match[2].split("-")))
        placed.append(Placed(entry, username, _inside(entry, match[3]), name=name, time=time))
    return placed


def _read_receipt(entry: Entry, prefix: str) -> tuple[str, str] | None:
    try:
        match = re.match(r"[^:\n]*: *(.*) \((\S+)\)", decode(entry.read())[0][:500])
    except UNREADABLE:
        return None
    return (match[1], match[2]) if match and prefix.endswith(f"_{match[2]}") else None


def _moodle(entries: list[Entry], context: Context) -> list[Placed]:
    return [
        Placed(entry, participant_key(m[2]), _inside(entry, m[3]), lasting=False, name=m[1])
        for entry in entries
        if (m := MOODLE.fullmatch(entry.parts[0]))
    ]


def _brightspace(entries: list[Entry], context: Context) -> list[Placed]:
    matches = [(entry, m) for entry in entries if (m := BRIGHTSPACE.fullmatch(entry.parts[0]))]
    # One number is the student's and one the assignment's. The student's is not shared by names.
    own = 1 if len({m[1] for _, m in matches}) >= len({m[3] for _, m in matches}) else 2
    return [
        Placed(entry, f"brightspace {m[own]}", _inside(entry, m[5]), False, m[3], parse_time(m[4]))
        for entry, m in matches
    ]


def _canvas(entries: list[Entry], context: Context) -> list[Placed]:
    options = [(entry, _canvas_readings(entry)) for entry in entries if len(entry.parts) == 1]
    sure = [readings[0] for _, readings in options if len(readings) == 1]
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
    for _, readings in options:
        for clue in clues:
            readings = list(filter(clue, readings)) or readings
        placed += readings if len(readings) == 1 else []
    return placed


def _canvas_readings(entry: Entry) -> list[Placed]:
    name = entry.parts[0]
    readings: dict[str, Placed] = {}
    for match in CANVAS.finditer(name):
        anonymous = match[2].startswith("anon_")
        if anonymous == (match.start() == 0):
            file, upload = match[4] or match[5], int(match[3] or 0)
            who = name[: match.start()].rstrip("_")
            readings.setdefault(
                file, Placed(entry, match[2], (file,), True, who, None, upload, bool(match[1]))
            )
    return list(readings.values())


def _usual_length(numbers: list[str]) -> float:
    return statistics.median(map(len, numbers)) if numbers else -9


def _plain(entries: list[Entry], context: Context) -> list[Placed]:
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


SYSTEMS = {
    "blackboard": _blackboard,
    "moodle": _moodle,
    "brightspace": _brightspace,
    "canvas": _canvas,
    "plain": _plain,
}


def place(entries: list[Entry], context: Context, system: str | None) -> tuple[str, list[Placed]]:
    """The system that the download came from, and the files that it accounts for."""
    entries = _unwrap(entries, context)
    if system:
        return system, SYSTEMS[system](entries, context)
    # Stray files say nothing of the system, so it has to account for most of the notebooks.
    telling = {entry.name for entry in entries if ".ipynb" in entry.parts[-1].lower()}
    telling = telling or {entry.name for entry in entries}
    for name, recognise in SYSTEMS.items():
        placed = recognise(entries, context)
        if 2 * len(telling & {file.entry.name for file in placed}) >= max(len(telling), 1):
            return name, placed
    return "plain", placed


def _unwrap(entries: list[Entry], context: Context) -> list[Entry]:
    """Drop the folders around the whole class, but not the folder of a class of one."""
    shared = list(os.path.commonprefix([entry.parts[:-1] for entry in entries]))
    below = {entry.parts[len(shared)] for entry in entries if _is_work(entry.parts[-1])}
    named = [i for i, name in enumerate(shared) if _is_sender(name, context)]
    lessons_own = {context.lesson, f"{context.lesson}.ipynb"}
    from_lms = any(p.search(n) for n in below for p in (BLACKBOARD, MOODLE, BRIGHTSPACE, CANVAS))
    if named:
        depth = named[0]
    elif from_lms or (len(below) > 1 and not below & lessons_own):
        depth = len(shared)
    else:  # one student, whose folder is the innermost that is not the lesson's
        depth = max(len(shared) - 1 - (shared[-1:] == [context.lesson]), 0)
    return [replace(entry, parts=entry.parts[depth:]) for entry in entries]


def _is_sender(folder: str, context: Context) -> bool:
    from_lms = MOODLE.fullmatch(folder) or BRIGHTSPACE.fullmatch(folder)
    return bool(from_lms) or fold(folder) in context.known_ids


def latest_attempts(placed: list[Placed]) -> dict[str, list[Placed]]:
    """Each student's latest files. An attempt with no notebook does not displace one with."""
    attempts: dict[str, dict[datetime, list[Placed]]] = defaultdict(lambda: defaultdict(list))
    for file in placed:
        if file.path:
            attempts[file.key][file.time or datetime.min].append(file)
    chosen = {}
    for key, by_time in attempts.items():
        with_work = [t for t, files in by_time.items() if any(_is_work(f.path[-1]) for f in files)]
        latest = max(with_work or by_time)
        chosen[key] = _without_reuploads(by_time[latest])
    return chosen


def _is_work(name: str) -> bool:
    return re.search(r"\.(ipynb|zip)", name, re.IGNORECASE) is not None


def _without_reuploads(files: list[Placed]) -> list[Placed]:
    """Canvas calls a second upload of a.ipynb a-1.ipynb."""
    if not any(file.upload for file in files):
        return files
    ordered = sorted(files, key=lambda file: file.upload)
    renamed = [replace(f, path=(re.sub(r"-\d+(?=\.\w+$)", "", f.path[0]),)) for f in ordered]
    return list({file.path: file for file in renamed}.values())
