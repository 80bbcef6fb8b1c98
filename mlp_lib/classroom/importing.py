"""`mlp-course import`: from an LMS download to submitted/ and the gradebook's students."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from zoneinfo import ZoneInfo

from ..grading.in_nbgrader.layout import course_lock, only_notebook
from ..grading.in_nbgrader.store import Store
from .course import Course
from .enrolment import Enrolment
from .identity import match_roster
from .intake import NOT_PLACED, Intake, Outcome
from .lms.archive import Archive, open_archive
from .lms.downloads import Context, Placed, latest_attempts, place
from .lms.sheets import read_sheet
from .lms.text import fold

Attempts = Mapping[str, list[Placed]]


@dataclass(frozen=True)
class Options:
    roster: Path | None = None
    zone: ZoneInfo | None = None
    system: str | None = None
    matches: Mapping[str, str] = field(default_factory=dict)  # the id in the sheet, by student
    force: bool = False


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
        known |= {fold(student.id) for student in gradebook.students}
        system, placed = place(archive.entries, Context(lesson, known), options.system)
        attempts, outcome = latest_attempts(placed), Outcome(system)
        _note_leftovers(outcome, archive, placed, attempts)

        people, doubts = match_roster({key: files[0] for key, files in attempts.items()}, roster)
        enrolment = Enrolment(gradebook, store, lesson)
        students = {key: enrolment.enrol(f[0], people.get(key)) for key, f in attempts.items()}
        enrolment.match(options.matches)
        enrolment.save()
        for key, doubt in doubts.items() if options.roster else ():
            if not enrolment.is_matched(students[key]):
                outcome.notes["Not matched"][students[key]] = doubt

        others = [a.name for a in gradebook.assignments if a.name not in lesson]
        intake = Intake(
            course, lesson, others, store, archive, outcome, options.zone, options.force
        )
        senders = Counter(students.values())
        for key, files in attempts.items():
            student, time = students[key], people[key].time if key in people else None
            if senders[student] == 1:
                intake.take(student, files, files[0].time or time)
            else:
                outcome.notes[NOT_PLACED][files[0].entry.name] = f"another sender is {student} too"
        outcome.notes["Refused"].update(archive.refused)
    return outcome


def _note_leftovers(
    outcome: Outcome, archive: Archive, placed: list[Placed], attempts: Attempts
) -> None:
    owned = {file.entry.name for file in placed}
    taken = {file.entry.name for files in attempts.values() for file in files}
    for entry in archive.entries:
        if entry.name not in owned:
            outcome.notes[NOT_PLACED][entry.name] = "its name does not say whose it is"
    for file in placed:
        if file.entry.name not in taken and (file.path or file.key not in attempts):
            why = "another attempt counts" if file.path else "the attempt has no file"
            outcome.notes["Passed over"][file.entry.name] = why
