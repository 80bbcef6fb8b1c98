"""Take over the grades that nbgrader gave before `mlp-course init` was run in its folder."""

from dataclasses import replace
from datetime import UTC

from ...grading.in_nbgrader.graded_cells import answer_digests
from ...grading.in_nbgrader.stock_notebooks import stock_graded_cells
from ..records import BEFORE_INIT, FROM_FOLDER, Attempt, AutogradeResult, Change, cell_key
from ..times import in_utc, now
from .answers import store_answers
from .gradebook import GradebookEntry
from .open_course import OpenCourse
from .snapshot import Snapshot
from .store import TERM


def adopt_earlier_grades(course: OpenCourse, snapshot: Snapshot) -> bool:
    """Record each scored entry that this grader has never seen. Return whether there were any."""
    entries = {
        submission: entry
        for submission, entry in snapshot.entries.items()
        if submission not in snapshot.results and entry.has_scores
    }
    if entries:
        with course.database.transaction():
            for submission, entry in entries.items():
                _adopt(course, snapshot, submission, entry)
            policy = snapshot.timeline.policy
            if not policy.per_day and any(entry.penalty for entry in entries.values()):
                policy = replace(policy, was_nbgraders=True)
                course.database.late_policies.put(TERM, {snapshot.lesson.name: policy})
    return bool(entries)


def _adopt(course: OpenCourse, snapshot: Snapshot, submission: str, entry: GradebookEntry) -> None:
    """Record an entry's scores as its result, or as pending if newer work has come in since."""
    database, lesson = course.database, snapshot.lesson
    graded_time = entry.timestamp.replace(tzinfo=UTC) if entry.timestamp else None
    attempt = snapshot.timeline.latest_attempts.get(submission)
    if attempt is None:  # its folder is gone
        time = graded_time.isoformat() if graded_time else ""
        attempt = Attempt(submission, 1, "", FROM_FOLDER, time=time, zone="UTC")
        database.attempts.put(lesson.name, {attempt.key: attempt})
    handed_in = in_utc(attempt.time, attempt.zone)
    is_newer = handed_in and graded_time and handed_in > graded_time
    if is_newer or (attempt.number, attempt.source) != (1, FROM_FOLDER):
        database.results.put(lesson.name, {submission: AutogradeResult()})
        return
    folder = course.folder("autograded", submission, lesson.name)
    cells = stock_graded_cells(folder, lesson.notebooks)
    store_answers(database, lesson.name, submission, cells, [])
    result = AutogradeResult(
        state="graded",
        digest=snapshot.digests.get(submission, ""),
        rules=BEFORE_INIT,
        answers=answer_digests(cells),
        attempt=attempt.number,
        graded_at=now(),
        nbgrader_penalty=entry.penalty,
    )
    database.results.put(lesson.name, {submission: result})
    # The next sync ties each mark to this result.
    database.marks.put(lesson.name, {cell_key(submission, cell): None for cell in entry.scores})
    scores = {cell: score.auto for cell, score in entry.scores.items()}
    database.log(lesson.name, [Change(submission, "autograde", BEFORE_INIT, {"scores": scores})])
