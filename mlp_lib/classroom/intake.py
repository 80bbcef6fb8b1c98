"""Put one student's attempt into submitted/. What it replaces is kept in earlier/."""

import itertools
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from ..files import write_atomically
from ..grading.in_nbgrader.store import Arrival, Store
from ..grading.read.folder import NBGRADER_FILES, Folder
from .course import Course
from .lms.archive import UNREADABLE, Archive
from .lms.downloads import Placed

NOT_PLACED = "Not placed"
KEPT = "Not taken (--force takes them)"


@dataclass
class Outcome:
    system: str
    counts: Counter[str] = field(default_factory=Counter)
    notes: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))


@dataclass
class Intake:
    course: Course
    lesson: str
    other_lessons: list[str]
    store: Store
    archive: Archive
    outcome: Outcome
    zone: ZoneInfo | None
    force: bool

    def __post_init__(self) -> None:
        self._arrivals = self.store.arrivals(self.lesson)

    def take(self, student: str, files: list[Placed], time: datetime | None) -> None:
        staging = self.course.root / ".importing"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        self._write(files, staging)
        incoming = Folder.scan(staging)
        upload = max(file.upload for file in files)
        order = time.isoformat() if time else f"{upload:020}" if upload else ""
        arrival = Arrival(incoming.digest(), order, files[0].late)
        if not self.force and (objection := self._objection(student, incoming, arrival)):
            self.outcome.notes[KEPT][files[0].entry.name] = objection
        elif incoming.files:
            self._accept(student, staging, arrival, time)
        shutil.rmtree(staging, ignore_errors=True)

    def _objection(self, student: str, incoming: Folder, arrival: Arrival) -> str | None:
        """Why this attempt should not displace what is there, as after a slip with downloads."""
        folder, earlier = self._folder(student), self._arrivals.get(student)
        if not folder.exists() or (present := Folder.scan(folder)).digest() == arrival.digest:
            return None
        names = [path.name for path in incoming.notebooks]
        if present.notebooks and not names:
            return "it has no notebook, and the attempt that is already in has one"
        if names and all(any(other in name for other in self.other_lessons) for name in names):
            return "it is named for another lesson"
        if earlier and arrival.order and len(arrival.order) == len(earlier.order):
            return "a later attempt is already in" if arrival.order < earlier.order else None
        if arrival.digest in (Folder.scan(old).digest() for old in self._shelf(student).glob("*")):
            return "it was imported before, and replaced since"
        return None

    def _accept(self, student: str, staging: Path, arrival: Arrival, time: datetime | None) -> None:
        folder, earlier = self._folder(student), self._arrivals.get(student)
        change = self._move_in(student, staging, arrival.digest)
        stamp = folder / "timestamp.txt"
        if change == "unchanged" and earlier and arrival.order <= earlier.order and not self.force:
            # Nothing new, so keep the time as it stands, unless this says what zone it is in.
            time = time if self.zone and arrival.order == earlier.order else None
            arrival = replace(arrival, order=earlier.order)
        if time and (not stamp.exists() or stamp.read_bytes() != _stamp(time, self.zone)):
            write_atomically(stamp, _stamp(time, self.zone))
            change = "with a new time" if change == "unchanged" else change
        self.store.set_arrival(self.lesson, student, arrival)
        marks = {"marked late": bool(arrival.late), "with no time": not stamp.exists()}
        self.outcome.counts.update([change, *(mark for mark, holds in marks.items() if holds)])

    def _move_in(self, student: str, staging: Path, digest: str) -> str:
        folder, shelf = self._folder(student), self._shelf(student)
        replacing = folder.exists()
        if replacing and Folder.scan(folder).digest() == digest:
            return "unchanged"
        if replacing:
            shelf.mkdir(parents=True, exist_ok=True)
            places = (shelf / str(number) for number in itertools.count(1))
            shutil.move(folder, next(place for place in places if not place.exists()))
        folder.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(staging, folder)
        return "changed" if replacing else "new"

    def _folder(self, student: str) -> Path:
        return self.course.folder("submitted", student, self.lesson)

    def _shelf(self, student: str) -> Path:
        return self.course.root / "earlier" / student / self.lesson

    def _write(self, files: list[Placed], staging: Path) -> None:
        for file in itertools.chain.from_iterable(map(self._unpacked, files)):
            # A leading dot would hide the file from grading, or lead out of the folder.
            target = staging.joinpath(*(f"_{p}" if p.startswith(".") else p for p in file.path))
            try:
                if target.name in NBGRADER_FILES:  # or a student could set their own time
                    raise ValueError("nbgrader keeps that name for itself")
                data = file.entry.read()
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("xb") as new:
                    new.write(data)
            except UNREADABLE as error:
                why = getattr(error, "strerror", None) or str(error)
                self.outcome.notes[NOT_PLACED][file.entry.name] = why

    def _unpacked(self, file: Placed) -> Iterator[Placed]:
        try:
            inner = (
                self.archive.unpack(file.entry) if file.path[-1].lower().endswith(".zip") else []
            )
        except UNREADABLE:
            inner = []  # kept as it is, for grading to flag
        yield from [replace(file, entry=entry, path=entry.parts) for entry in inner] or [file]


def _stamp(time: datetime, zone: ZoneInfo | None) -> bytes:
    """With no zone, the clock reading stays bare, and the late policy's zone applies."""
    if zone is None:
        return f"{time:%Y-%m-%d %H:%M:%S}".encode()
    return f"{time.replace(tzinfo=zone).astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC".encode()
