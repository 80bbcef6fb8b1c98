"""`mlp-course import`: from an LMS download to submitted/ and the gradebook's students."""

import itertools
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from nbgrader.api import Gradebook, Student

from ..errors import CourseError
from ..files import write_atomically
from ..grading.folder import NBGRADER_FILES, Folder
from ..grading.layout import course_lock, only_notebook
from ..grading.store import Arrival, Store
from .course import Course
from .identity import Directory, match_roster, safe_id, safe_name
from .lms.archive import UNREADABLE, Archive, open_archive
from .lms.downloads import Context, Placed, latest_attempts, place
from .lms.sheets import Person, read_sheet, split_name
from .lms.text import fold


@dataclass(frozen=True)
class Options:
    roster: Path | None = None
    zone: ZoneInfo | None = None
    system: str | None = None
    matches: Mapping[str, str] = field(default_factory=dict)  # the id in the sheet, by student


@dataclass
class Outcome:
    system: str
    counts: Counter[str] = field(default_factory=Counter)
    notes: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))


def import_download(course: Course, lesson: str, download: Path, options: Options) -> Outcome:
    roster = read_sheet(options.roster).people if options.roster else []
    with (
        course_lock(course.root, print),
        course.gradebook() as gradebook,
        Store(course.root) as store,
        open_archive(download) as archive,
    ):
        only_notebook(gradebook, lesson)
        known = {fold(key) for person in roster for key in person.ids}
        system, placed = place(archive.entries, Context(lesson, known), options.system)
        run = _Import(course, lesson, gradebook, store, archive, options, Outcome(system))
        attempts = latest_attempts(placed)
        run.note_leftovers(placed, attempts)
        matches = match_roster({key: files[0] for key, files in attempts.items()}, roster)
        students = {key: run.enrol(files[0], matches[key]) for key, files in attempts.items()}
        run.save_people()
        shared = Counter(students.values())
        for key, files in attempts.items():
            if shared[students[key]] == 1:
                run.take(students[key], files, matches[key])
            else:
                run.outcome.notes["Not placed"][files[0].entry.name] = (
                    f"others are {students[key]} too"
                )
        run.outcome.notes["Refused"].update(archive.refused)
    return run.outcome


@dataclass
class _Import:
    course: Course
    lesson: str
    gradebook: Gradebook
    store: Store
    archive: Archive
    options: Options
    outcome: Outcome

    def __post_init__(self) -> None:
        self.students = {student.id: student for student in self.gradebook.students}
        self.enrolled = Directory.of(
            (key, s.id)
            for s in self.students.values()
            for key in (s.id, s.lms_user_id, s.email)
            if key
        )
        self.aliases = self.store.aliases(self.lesson)
        self.arrivals = self.store.arrivals(self.lesson)

    def note_leftovers(self, placed: list[Placed], attempts: Mapping[str, list[Placed]]) -> None:
        owned = {file.entry.name for file in placed}
        taken = {file.entry.name for files in attempts.values() for file in files}
        for entry in self.archive.entries:
            if entry.name not in owned:
                self.outcome.notes["Not placed"][entry.name] = "its name does not say whose it is"
        for file in placed:
            if file.entry.name not in taken and (file.path or file.key not in attempts):
                why = "another attempt counts" if file.path else "the attempt has no file"
                self.outcome.notes["Passed over"][file.entry.name] = why

    def enrol(self, sender: Placed, match: Person | str) -> str:
        """The student's id. Once given for a lesson it never changes, so no work is orphaned."""
        person = match if isinstance(match, Person) else None
        lasting = [sender.key] * sender.lasting + (person.ids if person else [])
        student = self.aliases.get(sender.key) or self._choose_id(sender, lasting)
        if student in self.options.matches:
            lasting.append(self.options.matches[student])
        elif self.options.roster and not person:
            self.outcome.notes["Not matched"][student] = f"{sender.name or sender.key} {match}"
        self.aliases.update(dict.fromkeys([sender.key, *lasting[sender.lasting :][:1]], student))
        for key in lasting:
            self.aliases.setdefault(key, student)
        if student not in self.students:
            self.students[student] = Student(id=student)
            self.gradebook.db.add(self.students[student])
        _fill_in(self.students[student], sender, person, lasting)
        return student

    def _choose_id(self, sender: Placed, lasting: list[str]) -> str:
        if lasting and len(found := self.enrolled.exact.get(lasting[0], set())) == 1:
            return next(iter(found))
        if lasting:
            return safe_id(lasting[0])
        # Moodle's numbers mean someone else in the next assignment.
        return safe_id(
            f"{sender.key} {self.lesson}" if self.outcome.system == "moodle" else sender.key
        )

    def save_people(self) -> None:
        if unknown := self.options.matches.keys() - set(self.aliases.values()):
            raise CourseError(f"--match names {min(unknown)}, who has not handed in {self.lesson}.")
        self.gradebook.db.commit()
        self.store.set_aliases(self.lesson, self.aliases)

    def take(self, student: str, files: list[Placed], match: Person | str) -> None:
        time = files[0].time or (match.time if isinstance(match, Person) else None)
        order = (
            time.isoformat() if time else f"{max(file.upload for file in files) or '':>20}".rstrip()
        )
        earlier = self.arrivals.get(student)
        if earlier and order and len(order) == len(earlier.order) and order < earlier.order:
            self.outcome.notes["Passed over"][files[0].entry.name] = "a later attempt is already in"
            return
        staging = self.course.root / ".importing"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        if self._write(files, staging):
            folder = self.course.folder("submitted", student, self.lesson)
            digest = Folder.scan(staging).digest()
            change = self._move_in(staging, folder, student, digest)
            if time:
                write_atomically(folder / "timestamp.txt", _stamp(time, self.options.zone))
            elif not (folder / "timestamp.txt").exists():
                self.outcome.counts["with no time"] += 1
            arrival = Arrival(digest, order or (earlier.order if earlier else ""), files[0].late)
            self.store.set_arrival(self.lesson, student, arrival)
            self.outcome.counts.update({change: 1, "marked late": bool(arrival.late)})
        shutil.rmtree(staging, ignore_errors=True)

    def _write(self, files: list[Placed], staging: Path) -> bool:
        written = False
        for file in self._unpacked(files):
            try:
                if file.path[-1] in NBGRADER_FILES:  # or a student could set their own time
                    raise ValueError("nbgrader keeps that name for itself")
                data, target = file.entry.read(), staging.joinpath(*file.path)
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("xb") as new:
                    written = new.write(data) >= 0
            except UNREADABLE as error:
                why = getattr(error, "strerror", None) or str(error)
                self.outcome.notes["Not placed"][file.entry.name] = why
        return written

    def _unpacked(self, files: list[Placed]) -> Iterator[Placed]:
        for file in files:
            try:
                inner = (
                    self.archive.unpack(file.entry)
                    if file.path[-1].lower().endswith(".zip")
                    else []
                )
            except UNREADABLE:
                inner = []  # kept as it is, for grading to flag
            safe = not any(part.startswith(".") for part in file.path)
            yield from [replace(file, entry=e, path=e.parts) for e in inner] or [
                file if safe else replace(file, path=tuple(f"_{part}" for part in file.path))
            ]

    def _move_in(self, staging: Path, folder: Path, student: str, digest: str) -> str:
        change = "new"
        if folder.exists():
            if Folder.scan(folder).digest() == digest:
                return "unchanged"
            archive = self.course.root / "earlier" / student / self.lesson
            archive.mkdir(parents=True, exist_ok=True)
            shutil.move(
                folder, next(p for n in itertools.count(1) if not (p := archive / str(n)).exists())
            )
            change = "changed"
        folder.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(staging, folder)
        return change


def _fill_in(student: Student, sender: Placed, person: Person | None, lasting: list[str]) -> None:
    """A roster knows best. A file name only fills what is blank."""
    if person and person.name:
        student.first_name, student.last_name = map(
            safe_name, (person.first_name, person.last_name)
        )
    elif not student.first_name and not student.last_name:
        student.first_name, student.last_name = map(safe_name, split_name(sender.name))
    student.email = student.email or (safe_name(person.email) if person else None)
    student.lms_user_id = student.lms_user_id or (safe_name(lasting[0]) if lasting else None)


def _stamp(time: datetime, zone: ZoneInfo | None) -> bytes:
    """With no zone, the clock reading stays bare, and the late policy's zone applies."""
    if zone is None:
        return f"{time:%Y-%m-%d %H:%M:%S}".encode()
    return f"{time.replace(tzinfo=zone).astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC".encode()
