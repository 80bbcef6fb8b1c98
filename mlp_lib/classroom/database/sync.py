"""Record what has changed outside the database.

That is a new folder or timestamp.txt in submitted/, and a mark or an extension in the gradebook.
A mark is tied to the answer and the maximum that are on record when it is found. Those change only
in a regrade or a new release of the lesson, and both sync first.
"""

from collections.abc import Collection
from dataclasses import replace

from ..records import (
    FROM_FOLDER,
    REASSIGNED,
    Attempt,
    AutogradeResult,
    Change,
    Mark,
    NbgraderExtension,
    cell_key,
)
from .earlier_grades import adopt_earlier_grades
from .gradebook import CellScore, GradebookEntry, LessonInfo, read_extensions, read_lesson
from .open_course import OpenCourse
from .snapshot import (
    NO_RESULT,
    Snapshot,
    earlier_lessons_with_slip_days,
    read_attempts,
    take_snapshot,
)
from .timestamps import read_timestamp, with_timestamp

IMPORT_INTERRUPTED = "import-interrupted"  # the code of a hold on files that were being moved
IN_GRADEBOOK = "found in the gradebook, from Formgrader or a script"


def sync(course: OpenCourse, lesson: str, only: Collection[str] | None = None) -> Snapshot:
    """Record a lesson's outside changes, and return a snapshot that has them.

    With `only`, the marks and scores of other submissions are not read.
    """
    for name in [*earlier_lessons_with_slip_days(course, lesson), lesson]:
        sync_times(course, name)
    snapshot = take_snapshot(course, lesson, only)
    if adopt_earlier_grades(course, snapshot):
        snapshot = take_snapshot(course, lesson, only)
    sync_marks(course, snapshot.lesson, snapshot.entries)
    return replace(snapshot, marks=course.database.marks.all(lesson))


def sync_times(course: OpenCourse, lesson: str) -> None:
    """Record a lesson's extensions and, once in a command, its new attempts and timestamps."""
    info = read_lesson(course.gradebook, lesson)
    with course.database.transaction():
        if lesson not in course.synced_folders:
            _sync_attempts(course, lesson)
        _sync_extensions(course, info)
    course.synced_folders.add(lesson)


def _sync_attempts(course: OpenCourse, lesson: str) -> None:
    """Record each folder in submitted/ that is new, or whose timestamp.txt has changed."""
    database, folders = course.database, course.submitted(lesson)
    attempts, problems = read_attempts(database, lesson), database.import_problems.all(lesson)
    zone = course.lms_settings(lesson).zone
    changed, history = {}, []
    for submission, folder in folders.paths.items():
        if submission in problems and problems[submission].code == IMPORT_INTERRUPTED:
            continue
        text = read_timestamp(folder)
        last = attempts[submission][-1] if submission in attempts else None
        if last and last.source != REASSIGNED:
            if text in ("", last.timestamp_text):
                continue
            # A new time with new files is a new attempt. But in an imported folder, it is the
            # instructor's correction, unless nbgrader's exchange has written there.
            takes_attempts = (
                last.source == FROM_FOLDER or (folder / "submission_secret.txt").exists()
            )
            if not takes_attempts or folders.digest(submission) == last.digest:
                changed[last.key] = with_timestamp(last, text, zone)
                history.append(Change(submission, "timestamp", "timestamp.txt", {"text": text}))
                continue
        number = last.number + 1 if last else 1
        new = Attempt(submission, number, folders.digest(submission) or "", FROM_FOLDER)
        changed[new.key] = with_timestamp(new, text, zone)
    database.attempts.put(lesson, changed)
    database.log(lesson, history)


def _sync_extensions(course: OpenCourse, lesson: LessonInfo) -> None:
    """Record each extension that someone has granted or changed through nbgrader."""
    known = course.database.nbgrader_extensions.all(lesson.name)
    granted = {}
    for submission, seconds in read_extensions(course.gradebook, lesson).items():
        expected = known[submission].in_gradebook if submission in known else [None]
        if seconds not in expected:
            granted[submission] = NbgraderExtension(seconds, [seconds])
    course.database.nbgrader_extensions.put(lesson.name, granted)
    course.database.log(
        lesson.name,
        [
            Change(submission, "extension", IN_GRADEBOOK, {"seconds": extension.granted})
            for submission, extension in granted.items()
        ],
    )


def sync_marks(course: OpenCourse, lesson: LessonInfo, entries: dict[str, GradebookEntry]) -> None:
    """Record the manual scores and extra credit that are new in these entries."""
    database = course.database
    changed, history = {}, []
    for submission, entry in entries.items():
        result = database.results.get(lesson.name, submission) or NO_RESULT
        for cell, score in entry.scores.items():
            key = cell_key(submission, cell)
            known = database.marks.get(lesson.name, key)
            if is_new_mark(known, score):
                mark = new_mark(score.manual, score.extra, lesson.maxima[cell], result, cell)
            else:
                mark = _brought_up_to_date(known, score, result, cell)
            if mark != known:
                changed[key] = mark
            if _points_and_extra(mark) != _points_and_extra(known):
                history.append(mark_change(submission, cell, mark, IN_GRADEBOOK))
    if changed:
        with database.transaction():
            database.marks.put(lesson.name, changed)
            database.log(lesson.name, history)


def is_new_mark(known: Mark | None, score: CellScore) -> bool:
    """Whether someone has entered or cleared a score since this mark was recorded."""
    if known is None or score.manual not in known.in_gradebook:
        return True
    return known.points is None and known.extra != score.extra


def new_mark(
    points: float | None, extra: float | None, maximum: float, result: AutogradeResult, cell: str
) -> Mark | None:
    """Return a mark on the answer that was last graded, or None if there is nothing to record."""
    if points is None and not extra:
        return None
    return Mark(points, extra, maximum, result.digest, result.answers.get(cell, ""), [points])


def _brought_up_to_date(
    mark: Mark | None, score: CellScore, result: AutogradeResult, cell: str
) -> Mark | None:
    """Return a recorded mark with the gradebook's extra credit, and with current digests.

    A mark stays valid while either the files or the answer are the same. While one of them is, the
    digest of the other is updated.
    """
    if mark is None:
        return None
    digest, answer = mark.digest, mark.answer
    if mark.is_for(result, cell):
        digest, answer = result.digest, result.answers.get(cell) or mark.answer
    if (digest, answer, score.extra) == (mark.digest, mark.answer, mark.extra):
        return mark
    return replace(mark, digest=digest, answer=answer, extra=score.extra)


def _points_and_extra(mark: Mark | None) -> tuple[float | None, float]:
    return (mark.points, mark.extra or 0) if mark else (None, 0)


def mark_change(submission: str, cell: str, mark: Mark | None, source: str) -> Change:
    """Return the entry in a student's history for a mark that was given, or cleared."""
    points, extra = _points_and_extra(mark)
    return Change(submission, "mark", source, {"cell": cell, "points": points, "extra": extra})
