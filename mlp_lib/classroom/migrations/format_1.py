"""Convert from format 1 (release 0.1.0), which had a table of columns for each kind of record."""

import json
from collections import defaultdict
from dataclasses import replace

from ...grading.in_nbgrader.graded_cells import answer_digests
from ..database.gradebook import GradebookEntry, read_entries, read_lesson, read_people
from ..database.open_course import OpenCourse
from ..database.store import TERM
from ..database.timestamps import read_timestamp, with_timestamp
from ..lms import canvas, moodle
from ..lms.sheet import is_participant_key
from ..records import (
    FROM_FOLDER,
    Attempt,
    AutogradeResult,
    Decision,
    Enrolment,
    LatePolicy,
    LmsSettings,
    Mark,
    Uploader,
    cell_key,
)
from ..roster.roster import Person
from ..times import now
from .graded_notebooks import move_to_database

OLD_TABLES = ("status", "arrival", "alias", "policy", "extension")


def convert(course: OpenCourse) -> None:
    """Convert every lesson's records to today's format, and drop the old tables."""
    for lesson in course.lessons():
        _LessonConverter(course, lesson).convert()
    for table in OLD_TABLES:
        course.database.connection.execute(f"DROP TABLE {table}")


class _LessonConverter:
    """Converts the rows of one lesson."""

    def __init__(self, course: OpenCourse, name: str):
        self.course = course
        self.database = course.database
        self.name = name
        self.lesson = read_lesson(course.gradebook, name)
        self.people = read_people(course.gradebook)
        self.zone = ""
        self.uploaders: dict[str, Uploader] = {}  # by submission

    def _rows(self, table: str) -> list[tuple]:
        """Return this lesson's rows of an old table, without the lesson."""
        query = f"SELECT * FROM {table} WHERE lesson = ? ORDER BY rowid"
        return [row[1:] for row in self.database.connection.execute(query, [self.name])]

    def convert(self) -> None:
        for zone, per_day, grace_minutes, cap in self._rows("policy"):
            self.zone = zone
            policy = LatePolicy(zone, per_day, grace_minutes, cap)
            self.database.late_policies.put(TERM, {self.name: policy})
            self.database.lms_settings.put(TERM, {self.name: LmsSettings(zone)})
        for student, until in self._rows("extension"):
            self.database.put_decisions(self.name, [Decision(student, "extension", now(), until)])
        self._convert_aliases()
        results = self._convert_statuses()
        entries = read_entries(self.course.gradebook, self.lesson)
        arrivals = {submission: row for submission, *row in self._rows("arrival")}
        for submission in sorted(results.keys() | arrivals.keys()):
            result = results.get(submission, AutogradeResult())
            attempt = self._attempt(submission, result, arrivals.get(submission))
            attempt = self._with_time(attempt, entries.get(submission))
            self.database.attempts.put(self.name, {attempt.key: attempt})
        for submission, entry in entries.items():
            self._convert_marks_on_older_work(submission, entry)

    def _convert_aliases(self) -> None:
        """Turn the aliases into uploaders, enrolments, placeholders and matches.

        A submission's first alias was its uploader's key. Any others tied it to a sheet.
        """
        aliases = defaultdict(list)
        for key, submission in self._rows("alias"):
            aliases[submission].append(key)
        for submission, (key, *others) in aliases.items():
            lms, person = _lms_of_key(key), self.people.get(submission, Person())
            uploader = Uploader(key, person.name, lms, not lms, submission)
            self.uploaders[submission] = uploader
            self.database.uploaders.put(self.name, {key: uploader})
            if others and lms == "brightspace" and submission == key.replace(" ", "-"):
                self.database.put_decisions(
                    self.name, [Decision(submission, "match", now(), others[0])]
                )
                self.database.placeholders.put(TERM, {submission: True})
            elif others:
                enrolment = Enrolment([key, *others], submission)
                self.database.enrolments.put(self.name, {submission: enrolment})
            elif lms == "canvas" or (lms and not person.lms_user_id):
                self.database.placeholders.put(TERM, {submission: True})

    def _convert_statuses(self) -> dict[str, AutogradeResult]:
        """Store each old status as an autograding result, and return those by submission."""
        results = {}
        for submission, state, digest, rules, notes, hidden in self._rows("status"):
            # With no graded notebook there are no answers, and marks hold for these files only.
            cells = []
            if state != "flagged":
                cells = move_to_database(self.course, self.lesson, submission)
            results[submission] = AutogradeResult(
                state,
                digest,
                rules,
                json.loads(notes),
                json.loads(hidden),
                answers=answer_digests(cells),
                attempt=1,
            )
        self.database.results.put(self.name, results)
        return results

    def _attempt(self, submission: str, result: AutogradeResult, arrival: list | None) -> Attempt:
        """Return a submission's attempt: number 2 if its files have changed since it was graded."""
        attempt = Attempt(submission, 1, result.digest, FROM_FOLDER)
        if arrival:
            attempt = self._imported(attempt, *arrival)
        present = self.course.submitted(self.name).digest(submission)
        if present is not None and present != result.digest:
            return replace(attempt, number=2, digest=attempt.digest if arrival else present)
        return attempt

    def _imported(self, attempt: Attempt, digest: str, order: str, late: int | None) -> Attempt:
        """Return the attempt with the details from its row in the table of arrivals.

        `order` was Canvas's attachment id, or another LMS's clock.
        """
        number, clock = (int(order), "") if order.isdigit() else (0, order)
        unknown = Uploader(attempt.submission, name="", lms="", is_lasting=True)
        uploader = self.uploaders.get(attempt.submission, unknown)
        source = uploader.lms or ("canvas" if number else "import")
        if source == "moodle":
            path = moodle.feedback_path(uploader.name, uploader.key.split()[-1], self.name)
        else:
            path = canvas.feedback_path(uploader.name, uploader.key, number)
        return replace(
            attempt,
            digest=digest,
            source=source,
            upload_number=number,
            lms_clock=clock,
            is_late=None if late is None else bool(late),
            feedback_path=path,
        )

    def _with_time(self, attempt: Attempt, entry: GradebookEntry | None) -> Attempt:
        """Return the attempt with the time from its timestamp.txt, or from a copy of that."""
        folder = self.course.folder("submitted", attempt.submission, self.name)
        if folder.is_dir():
            return with_timestamp(attempt, read_timestamp(folder), self.zone)
        # The folder was moved, but grading made copies of its time.
        graded = self.course.folder("autograded", attempt.submission, self.name)
        text = read_timestamp(graded) or attempt.lms_clock
        if not text and entry and entry.timestamp:
            text = f"{entry.timestamp} UTC"
        return with_timestamp(attempt, text, self.zone)

    def _convert_marks_on_older_work(self, submission: str, entry: GradebookEntry) -> None:
        """Record the manual marks that were given to an earlier attempt.

        Format 1 set needs_manual_grade on those. Any other mark is found by the first sync.
        """
        for cell, score in entry.scores.items():
            if score.manual is not None and score.needs_manual_grade:
                maximum = self.lesson.maxima[cell]
                mark = Mark(score.manual, score.extra, maximum, "older", "older", [score.manual])
                self.database.marks.put(self.name, {cell_key(submission, cell): mark})


def _lms_of_key(key: str) -> str:
    """Return the LMS of a key that lasts for one assignment only, or "" for a lasting id."""
    if is_participant_key(key):
        return "moodle"
    if key.startswith(canvas.ANONYMOUS_PREFIX):
        return "canvas"
    return "brightspace" if key.startswith("brightspace ") else ""
