"""Record what a run of the grader finds, and sum it up in final grades."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from ...checking.show import printable
from ...grading.in_nbgrader.class_run import GradedSubmission
from ...grading.in_nbgrader.gradebook import LessonGradebook
from ...grading.in_nbgrader.graded_cells import answer_digests
from ...grading.in_nbgrader.layout import share_with_group
from ...grading.read.folder import NBGRADER_FILES
from ...plumbing.files import replace_files
from ..database.answers import store_answers
from ..database.gradebook import read_entries
from ..database.open_course import OpenCourse
from ..database.snapshot import Snapshot
from ..database.sync import sync_marks
from ..grades.final import FinalGrade, all_grades, by_submission
from ..grades.in_force import settled_ids
from ..grades.listing import decisions_needed, remark_on
from ..grades.reasons import by_reason
from ..grades.scores import scores_of
from ..publishing import LessonGrades, publish
from ..records import BEFORE_INIT, AutogradeResult, Change, EarlierScores, cell_key
from ..text import two_decimals
from ..times import now


class GradingRun(Protocol):
    """Whatever grades a lesson's submissions: our `ClassRun`, or `StockRun` for nbgrader's own."""

    rules: str  # a digest of all that goes into a result, besides the submission
    notebooks: list[str]
    exercise_files: dict[str, str]

    def grade_all(self, folders: Mapping[str, Path]) -> Iterator[GradedSubmission]: ...


@dataclass(frozen=True)
class AutogradeSummary:
    """What came of autograding one lesson. `str` gives the text to print."""

    snapshot: Snapshot
    grades: list[FinalGrade]
    results: dict[str, AutogradeResult]  # of the submissions that this run tried
    totals_before: dict[str, float]
    unchanged: int

    @property
    def needing_attention(self) -> int:
        """The number of submissions that grading itself could not settle."""
        unsettled = [
            g for g in self.grades if {"flagged", "grader"} & by_reason(g.open_holds).keys()
        ]
        return len({grade.submission for grade in unsettled})

    def __str__(self) -> str:
        lesson = self.snapshot.lesson.name
        repaired = {n: " ".join(r.notes) for n, r in self.results.items() if r.state == "repaired"}
        graded = sum(result.is_graded for result in self.results.values())
        lines = [
            f"{lesson}: {graded} graded ({len(repaired)} repaired), "
            f"{self.unchanged} unchanged, {self.needing_attention} needing attention."
        ]
        missing = {g.submission: remark_on(g) for g in self.grades if g.needs_its_folder}
        sections = {
            "Repaired": repaired,
            "Scores that moved": self._changed_scores(),
            "Not graded": missing,
        }
        for title, notes in sections.items():
            if notes:
                lines += [f"{title}:", *(f"  {who}: {why}" for who, why in notes.items())]
        lines += decisions_needed(self.snapshot, self.grades)
        if unmarked := {g.submission for g in self.grades if g.state == "needs manual grade"}:
            if self.snapshot.lesson.written_questions:
                lines.append(f"{len(unmarked)} with written answers: mlp-course mark {lesson}")
            else:
                lines.append(f"{len(unmarked)} with a task to mark in Formgrader: jupyter lab")
        return printable("\n".join(lines))

    def _changed_scores(self) -> dict[str, str]:
        """Return "before -> after" for each submission whose total has changed."""
        moved = {}
        for submission, grade in by_submission(self.grades).items():
            if submission in self.totals_before and grade.has_points:
                before = two_decimals(self.totals_before[submission])
                after = two_decimals(grade.after_penalty)
                if before != after:
                    moved[submission] = f"{before} -> {after}"
        return moved


class Regrade:
    """Keeps one lesson's records while the grader works through its submissions.

    Call `begin`, then `save` for each graded submission, and then `finish`.
    """

    def __init__(
        self,
        course: OpenCourse,
        lesson: str,
        run: GradingRun,
        gradebook: LessonGradebook,
        file_mode: int,
    ):
        self.course = course
        self.lesson = lesson
        self.run = run
        self.gradebook = gradebook
        self.file_mode = file_mode
        self.before: LessonGrades = publish(course, lesson)
        self._grades_before = by_submission(self.before.grades)
        self._saved: dict[str, AutogradeResult] = {}
        self._totals_before: dict[str, float] = {}
        self._retired: set[str] = set()

    def needs_grading(self, submission: str) -> bool:
        """Whether a submission needs grading: it is new, or it or the rules have changed.

        One that the grader held is tried again too, since the cause may have been on this machine.
        """
        snapshot, grade = self.before.snapshot, self._grades_before.get(submission)
        result = snapshot.result_of(submission)
        is_same_work = result.is_graded and result.digest == snapshot.digests.get(submission)
        has_notebooks = any(
            (self._autograded_folder(submission) / n).is_file() for n in self.run.notebooks
        )
        is_same_grader = result.rules == self.run.rules and has_notebooks
        is_up_to_date = (
            is_same_work
            and submission in snapshot.entries
            and (is_same_grader or result.rules == BEFORE_INIT)
        )
        return not is_up_to_date or bool(grade and "grader" in by_reason(grade.open_holds))

    def begin(self, submissions: Collection[str]) -> None:
        """Record the submissions that have no result yet as pending.

        If the run is then killed, their entries are not taken for grades from before init.
        """
        new = [name for name in submissions if name not in self.before.snapshot.results]
        self.course.database.results.put(self.lesson, dict.fromkeys(new, AutogradeResult()))

    def retire_old_result(self, submission: str) -> None:
        """Note a submission's old total, and mark its result as pending.

        This must come before any new scores are written.
        """
        if submission in self.before.snapshot.results and submission not in self._retired:
            self._retired.add(submission)
            self._retire(submission)

    def save(self, graded: GradedSubmission) -> str:
        """Store one submission's result, and return its grade in words.

        The result is written last, so a run that is killed on the way leaves work to redo.
        """
        database, submission = self.course.database, graded.submission
        self.retire_old_result(submission)
        if graded.files:
            replace_files(
                self._autograded_folder(submission), graded.files, NBGRADER_FILES, self.file_mode
            )
            share_with_group(self.course.directory, self._autograded_folder(submission))
            self.gradebook.save(submission, graded.result)
        result = self._saved[submission] = self._result_to_store(graded)
        scores = graded.result.scores if graded.result else None
        own_cells = graded.result.own_cells if graded.result else []
        with database.transaction():
            store_answers(database, self.lesson, submission, graded.cells, own_cells)
            database.log(
                self.lesson,
                [Change(submission, "autograde", "nbgrader autograde", {"scores": scores})],
            )
            database.results.put(self.lesson, {submission: result})
        grades = by_submission(all_grades(self._snapshot_of(submission, result)))
        return str(grades.get(submission, "it counts for nobody"))

    def finish(self, selected: Collection[str]) -> AutogradeSummary:
        """Publish the lesson, and return a summary of the selected submissions."""
        after = publish(self.course, self.lesson)
        grades = [g for g in after.grades if g.submission in selected or g.needs_its_folder]
        unchanged = len(selected) - len(self._saved)
        return AutogradeSummary(after.snapshot, grades, self._saved, self._totals_before, unchanged)

    def _snapshot_of(self, submission: str, result: AutogradeResult) -> Snapshot:
        """Return a snapshot of one submission with this result.

        Its marks are synced again, since someone may be marking in Formgrader.
        """
        before = self.before.snapshot
        entries = read_entries(self.course.gradebook, before.lesson, [submission])
        sync_marks(self.course, before.lesson, entries)
        marks = {}
        for cell in before.lesson.maxima:
            key = cell_key(submission, cell)
            if mark := self.course.database.marks.get(self.lesson, key):
                marks[key] = mark
        return replace(
            before, only=[submission], entries=entries, marks=marks, results={submission: result}
        )

    def _retire(self, submission: str) -> None:
        old = self.before.snapshot.results[submission]
        snapshot = self._snapshot_of(submission, old)
        total, entry = old.total_before, snapshot.entries.get(submission)
        if total is None and entry and entry.is_autograded:
            total = entry.total
        if total is not None:
            self._totals_before[submission] = total
        with self.course.database.transaction():
            self._keep_scores_of_earlier_attempt(snapshot, submission, old)
            pending = replace(old, state="pending", total_before=total)
            self.course.database.results.put(self.lesson, {submission: pending})

    def _keep_scores_of_earlier_attempt(
        self, snapshot: Snapshot, submission: str, old: AutogradeResult
    ) -> None:
        """Store the scores in `old`, if a later attempt has replaced the one that they are for.

        They are needed if the attempt that replaces it is late, and earns less.
        """
        timeline = snapshot.timeline
        attempts = timeline.earlier_attempts_of(submission)
        attempt = next((one for one in attempts if one.number == old.attempt), None)
        if attempt is None or not old.is_graded:
            return
        members = timeline.roster.members.get(submission, [])
        settled = settled_ids(
            [one for member in members for one in timeline.decisions_on(member)], None
        )
        scores = scores_of(snapshot, submission, settled)
        cells = {
            c: None if c in scores.held_cells else points for c, points in scores.cells.items()
        }
        earlier = EarlierScores(
            submission, attempt.number, cells, old.answers, snapshot.lesson.maxima
        )
        changes = {attempt.key: earlier} if timeline.was_handed_in(attempt) else {}
        for older in snapshot.earlier_scores.get(submission, []):
            # These answers were the same until now, and followed this attempt's marks.
            same = [cell for cell in cells if old.answers.get(cell) == older.answers.get(cell, "")]
            if older.attempt != attempt.number and older.maxima == earlier.maxima:
                updated = older.cells | {cell: cells[cell] for cell in same}
                changes[older.key] = replace(older, cells=updated)
        self.course.database.earlier_scores.put(self.lesson, changes)

    def _result_to_store(self, graded: GradedSubmission) -> AutogradeResult:
        attempt = self.before.snapshot.timeline.latest_attempts.get(graded.submission)
        common = AutogradeResult(
            digest=graded.digest, attempt=attempt.number if attempt else 0, graded_at=now()
        )
        old = self.before.snapshot.result_of(graded.submission)
        if old.digest == graded.digest:
            common = replace(common, nbgrader_penalty=old.nbgrader_penalty)
        result = graded.result
        if result is None:
            return replace(
                common, state="flagged", notes=[graded.flag], is_about_files=graded.is_about_files
            )
        return replace(
            common,
            state="repaired" if result.repairs else "graded",
            rules=self.run.rules,
            notes=result.repairs,
            hidden_outputs={
                n: test.hidden_output for n, test in result.tests.items() if test.hidden_output
            },
            holds=result.holds,
            answers=answer_digests(graded.cells),
            exercise_files=self.run.exercise_files,
            file=result.file,
        )

    def _autograded_folder(self, submission: str) -> Path:
        return self.course.folder("autograded", submission, self.lesson)


def expire_results(course: OpenCourse, lesson: str, totals: dict[str, float]) -> bool:
    """Mark each result as due for a regrade, noting its total. Return whether there are any."""
    results = course.database.results.all(lesson)
    course.database.results.put(
        lesson,
        {
            submission: replace(result, state="pending", total_before=totals.get(submission))
            for submission, result in results.items()
            if result.state != "pending"
        },
    )
    return bool(results)
