"""Convert from format 2 (release 0.2.0), which stored holds as English sentences.

Most records have the same stored form in both formats. The sentences become codes, and each
decision comes to name the holds that it settles by their ids.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ...grading.hold import Hold
from ..database import schema
from ..database.gradebook import read_lesson
from ..database.open_course import OpenCourse
from ..database.snapshot import Snapshot, read_timeline, take_snapshot
from ..grades.final import FinalGrade, grade_of, grader_holds, holds_not_about_points
from ..grades.reasons import reason_of
from ..grades.scores import scores_of
from ..lms.moodle_worksheet import state_in
from ..records import REASSIGNED, Decision
from .graded_notebooks import move_to_database

Stored = dict[str, Any]

# The sentences of 0.2.0, by the code that each becomes.
OTHER_VERSION = "The notebook was made from another version of the lesson"
GRADER_SENTENCES = {
    "extra-cells": OTHER_VERSION + r": it has (?P<cells>.*), which this course's lacks\.",
    "missing-cells": OTHER_VERSION + r", or cells were deleted: it lacks (?P<cells>.*)\.",
    "changed-cells": OTHER_VERSION + r": the signature or the contract of (?P<cells>.*) differs\.",
    "check-showed-more": (
        r"(?P<exercise>\S+): the saved check showed (?P<shown>\d+)% for the same code, which earns "
        r"(?P<earned>\d+)% here\..*"
    ),
    "newer-python": (
        r"(?P<exercise>\S+) does not parse on this Python (?P<ours>\S+), and was saved by Python "
        r"(?P<theirs>\S+)\."
    ),
    "files-left-out": r"The code may need (?P<files>.*), left out for being over a limit\.",
    "several-notebooks": r"There is different work in (?P<files>.*)\. The best was graded\.",
    "unreadable-notebook": r"(?P<file>.*?\.ipynb) cannot be read\. (?P<error>.*)",
    "limit-reached": r"(?P<exercise>\S+): the notebook (?P<limit>.*)\.",
    "other": r"(?P<text>.*)",
}
IMPORT_SENTENCES = {
    "import-interrupted": r"An import stopped .*",
    "over-limit": r"It is over (?P<most_files>[\d,]+) files or (?P<megabytes>\d+) MB\.",
    "not-written": r"It could not be written \((?P<why>.*)\)\. Import it again\.",
    "file-refused": r"(?P<file>.*) was refused: (?P<why>.*)\.",
    "file-unreadable": r"(?P<file>.*?) cannot be read: (?P<why>.*)\.",
}
# Of the named groups above, NUMBERS become integers, and DETAILS go into a hold's `details`.
NUMBERS = ("shown", "earned", "most_files", "megabytes")
DETAILS = ("ours", "theirs", "error", "limit", "most_files", "megabytes", "why")
TIME_SENTENCES = {
    "timestamp-unreadable": (
        'timestamp.txt says "{timestamp}", which is not clearly a date and time.'
    ),
    "time-unreadable": "The time that the LMS gives cannot be read, or could be of either month.",
    "time-reused": (
        "The files changed, but the worksheet's time did not. Export into a fresh worksheet, or "
        "accept if it is one."
    ),
    "time-without-zone": (
        "Its time has no zone. Name one with `mlp-course late {lesson} --zone ZONE`."
    ),
    "extension-unreadable": (
        "The date of their extension or override in the worksheet cannot be read."
    ),
    "extension-gone": "An earlier worksheet gave them until {until}, and the latest does not.",
    "late-without-time": "",
}


def convert(course: OpenCourse) -> None:
    """Convert every record to today's format, in place."""
    sentences: dict[tuple[str, str, str], str] = {}  # by lesson, submission and the hold's id

    def convert_result(lesson: str, submission: str, result: Stored) -> Stored:
        result["holds"] = []
        for sentence in result.pop("doubts"):
            hold = _parse(sentence, GRADER_SENTENCES)
            sentences[lesson, submission, hold.id] = sentence
            result["holds"].append(schema.HOLD.dump(hold))
        return result

    def convert_problem(lesson: str, submission: str, sentence: str) -> Stored:
        hold = _parse(sentence, IMPORT_SENTENCES)
        sentences[lesson, submission, hold.id] = sentence
        return schema.HOLD.dump(hold)

    _rewrite(course, "statuses", convert_result)
    _rewrite(course, "problems", convert_problem)
    _rewrite(course, "hand_ins", _convert_attempt)
    _rewrite(course, "standings", _convert_status)
    _rewrite(course, "edits", _convert_edit)
    _rewrite(course, "lms", _convert_lms_settings)
    for lesson in course.lessons():
        _complete_lms_records(course, lesson)
        _keep_times_of_totals(course, lesson)
    for lesson in course.lessons():
        info = read_lesson(course.gradebook, lesson)
        for submission, result in course.database.results.all(lesson).items():
            if result.state != "flagged":
                move_to_database(course, info, submission)
        _convert_decisions(course, lesson, sentences)


def _rewrite(course: OpenCourse, table: str, convert_row: Callable[[str, str, Any], Any]) -> None:
    """Change each stored record of a table, given its lesson, its key and its JSON value."""
    connection = course.database.connection
    for lesson, key, text in connection.execute(f"SELECT * FROM {table}").fetchall():
        converted = json.dumps(convert_row(lesson, key, json.loads(text)))
        query = f"UPDATE {table} SET fact = ? WHERE lesson = ? AND key = ?"
        connection.execute(query, [converted, lesson, key])


def _parse(sentence: str, patterns: dict[str, str]) -> Hold:
    """Return the hold for a sentence, by the first pattern that fits it."""
    for code, pattern in patterns.items():
        if match := re.fullmatch(pattern, sentence, re.DOTALL):
            data = {
                name: int(text.replace(",", "")) if name in NUMBERS else text
                for name, text in match.groupdict().items()
            }
            details = {name: data.pop(name) for name in DETAILS if name in data}
            return Hold(code, data, details)
    return Hold("not-written", details={"why": sentence})


def _convert_attempt(lesson: str, key: str, attempt: Stored) -> Stored:
    codes = {sentence: code for code, sentence in TIME_SENTENCES.items()}
    if attempt["source"] == "withdrawn":
        attempt["source"] = REASSIGNED
    if attempt["doubt"]:
        attempt["doubt"] = codes.get(attempt["doubt"], "timestamp-unreadable")
    return attempt


def _convert_status(lesson: str, student: str, status: Stored) -> Stored:
    """Fill in a status's state if that is blank, since format 2 knew fewer wordings."""
    return status | {"attempt": status["attempt"] or state_in(status["status"])}


def _convert_edit(lesson: str, key: str, edit: Stored) -> Stored:
    return edit | {"state": "conflict"} if edit["state"] == "rival" else edit


def _convert_lms_settings(term: str, lesson: str, settings: Stored) -> Stored:
    settings["zone_source"] = "given" if settings.pop("zone_was_given") else "deadline"
    return settings


def _complete_lms_records(course: OpenCourse, lesson: str) -> None:
    """Fill in what format 3 knows of a cell's past, from the last sheet that was read."""
    database = course.database
    statuses, sent = database.lms_statuses.all(lesson), database.sent_grades.all(lesson)
    unsent = statuses.keys() - sent.keys()
    database.lms_statuses.put(
        lesson, {s: replace(statuses[s], is_first_grade=True) for s in unsent}
    )
    database.sent_grades.put(
        lesson,
        {s: replace(sent[s], graded=statuses[s].graded) for s in sent.keys() & statuses.keys()},
    )


def _keep_times_of_totals(course: OpenCourse, lesson: str) -> None:
    """Tie each total that was given by hand to the latest attempt, to keep its lateness.

    In format 2 a total went by the latest attempt's time. Now it goes by that of its own attempt.
    """
    timeline = read_timeline(course, lesson)
    for decision in timeline.decisions:
        attempts = filter(None, map(timeline.attempt_of, timeline.subjects_of(decision)))
        if decision.kind == "total" and (latest := next(attempts, None)):
            course.database.put_decisions(lesson, [replace(decision, attempt=latest.number)])


def _convert_decisions(
    course: OpenCourse, lesson: str, sentences: dict[tuple[str, str, str], str]
) -> None:
    """Replace the hashes by which each decision named its holds with those holds' ids."""
    settling = [one for one in course.database.decisions.all(lesson).values() if one.settles]
    if not settling:
        return
    snapshot = take_snapshot(course, lesson)
    converted = []
    for decision in settling:
        ids = set()
        for student in snapshot.timeline.subjects_of(decision):
            for hashed, hold in _holds_by_old_hash(snapshot, student, sentences):
                if hashed in decision.settles:
                    ids.add(hold.id)
        if decision.kind == "accept":
            decision = replace(decision, reason=decision.value, value="")
        converted.append(replace(decision, settles=sorted(ids)))
    course.database.put_decisions(lesson, converted)


def _holds_by_old_hash(
    snapshot: Snapshot, student: str, sentences: dict[tuple[str, str, str], str]
) -> Iterator[tuple[str, Hold]]:
    """Yield each hold that a student has or could have again, after its hash in format 2."""
    decisions = [replace(one, settles=[]) for one in snapshot.timeline.decisions_on(student)]
    # An excuse hides holds, and so do a total and a lesson that waits for a regrade.
    without_excuses = [one for one in decisions if one.kind != "excuse"]
    times_only: list[Decision] = [one for one in decisions if one.kind in ("time", "extension")]
    for chosen_decisions in (without_excuses, times_only):
        grade = grade_of(snapshot, student, chosen_decisions)
        holds = [*grade.holds, *holds_not_about_points(snapshot, grade, share=None)]
        holds += [
            *grader_holds(snapshot, grade),
            *scores_of(snapshot, grade.submission, set()).holds,
        ]
        for hold in holds:
            for reason, about in _old_identities(hold, grade, sentences):
                yield hashlib.sha256(repr((reason, about)).encode()).hexdigest()[:24], hold


def _old_identities(
    hold: Hold, grade: FinalGrade, sentences: dict[tuple[str, str, str], str]
) -> list[tuple[str, tuple]]:
    """Return the reason and the values that format 2 hashed for a hold."""
    reason, about, student = reason_of(hold), hold.about, grade.student
    if reason in ("grader", "refused"):
        own = {name: value for name, value in about.items() if name not in ("submission", "digest")}
        sentence = sentences[grade.lesson, grade.submission, Hold(hold.code, own).id]
        if reason == "grader":
            return [(reason, (grade.submission, grade.digest, sentence))]
        return [(reason, (grade.submission, sentence, grade.digest))]
    if hold.code in TIME_SENTENCES:
        sentence = TIME_SENTENCES[hold.code].format_map(about | hold.details)
        # A time that was given by hand went under the student's id.
        owners = grade.submission, student
        return [(reason, (owner, about["attempt"], about["time"], sentence)) for owner in owners]
    if reason == "markers":
        return [(reason, (about["submission"], *about["edits"]))]
    if hold.code == "group-differs":
        others = about["others"].split(", ")
        return [(reason, (student, about["submission"], about["digest"], *others))]
    if hold.code == "changed-group":
        return [(reason, (student, about["submission"], about["group"]))]
    if reason == "missing":
        reason = "changed"
    if reason in ("slip", "locked", "changed"):
        return [(reason, tuple((about | {"student": student}).values()))]
    return [(reason, tuple(about.values()))]
