"""Record what a run of the grader finds, and sum it up in final grades."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from ...checking.show import printable
from ...grading.in_nbgrader.class_run import ClassRun, Outcome
from ...grading.in_nbgrader.gradebook import Records
from ...grading.in_nbgrader.layout import share_with_group
from ...grading.read.folder import NBGRADER_FILES
from ...plumbing.files import replace_files
from ..lms.text import two_decimals
from ..record.answers import answer_digests
from ..record.books import Books
from ..record.facts import Status
from ..record.ledger import Ledger
from .final import MOVED, FinalGrade, Grades
from .listing import held_lines
from .publishing import by_work, publish, publish_from


@dataclass(frozen=True)
class Summary:
    lesson: str
    grades: list[FinalGrade]
    statuses: dict[str, Status]  # of the works that this run tried
    totals_before: dict[str, float]
    unchanged: int

    @property
    def needing_attention(self) -> int:
        """Those whom grading itself could not settle."""
        reasons = ("flagged", "grader")
        return len({g.work for g in self.grades if any(h.reason in reasons for h in g.waits_for)})

    def __str__(self) -> str:
        repaired = {w: " ".join(s.notes) for w, s in self.statuses.items() if s.state == "repaired"}
        moved = {}
        for work, grade in by_work(self.grades).items():
            before, now = self.totals_before.get(work), two_decimals(grade.so_far)
            if before is not None and grade.has_points and two_decimals(before) != now:
                moved[work] = f"{two_decimals(before)} -> {now}"
        graded = sum(status.is_graded for status in self.statuses.values())
        lines = [
            f"{self.lesson}: {graded} graded ({len(repaired)} repaired), "
            f"{self.unchanged} unchanged, {self.needing_attention} needing attention."
        ]
        missing = {grade.work: grade.remark for grade in self.grades if grade.remark == MOVED}
        sections = {"Repaired": repaired, "Scores that moved": moved, "Not graded": missing}
        for title, notes in sections.items():
            lines += [f"{title}:"] * bool(notes) + [f"  {who}: {why}" for who, why in notes.items()]
        lines += held_lines(self.grades)
        if written := len({g.work for g in self.grades if g.state == "needs manual grade"}):
            lines.append(f"{written} with written answers: mlp-course mark {self.lesson}")
        return printable("\n".join(lines))


class Regrade:
    def __init__(self, books: Books, lesson: str, run: ClassRun, records: Records, file_mode: int):
        self.books, self.run, self.records, self.file_mode = books, run, records, file_mode
        self.ledger = Ledger(books, lesson)
        self.before = by_work(publish(self.ledger))
        self.grades = Grades(self.ledger)
        self.saved: dict[str, Status] = {}
        self.totals_before: dict[str, float] = {}

    def is_due(self, work: str) -> bool:
        """What the grader doubted is tried again: its cause may have been on this machine."""
        status, grade = self.ledger.statuses.get(work) or Status(), self.before.get(work)
        return not (
            status.is_graded
            and (status.rules, status.digest) == (self.run.rules, self.ledger.folder_digest(work))
            and work in self.ledger.entries
            and (self._output(work) / self.run.notebook).is_file()
            and not (grade and any(hold.reason == "grader" for hold in grade.waits_for))
        )

    def save(self, outcome: Outcome) -> str:
        """The status is written last, so a run that is killed on the way leaves work to redo."""
        ledger, work = self.ledger, outcome.student
        if work in ledger.entries:
            ledger.reread(work)  # marks that are there now were given to the earlier answers
        if earlier := ledger.statuses.get(work):
            total = earlier.total_before
            total = (
                ledger.entries[work].total if total is None and work in ledger.entries else total
            )
            self.totals_before |= {} if total is None else {work: total}
            ledger.set_status(work, replace(earlier, state="pending", total_before=total))
        if outcome.files:
            replace_files(self._output(work), outcome.files, NBGRADER_FILES, self.file_mode)
            share_with_group(self.books.course.directory, self._output(work))
            self.records.save(work, outcome.result)
            ledger.reread(work)
        self.saved[work] = self._status(outcome)
        ledger.set_status(work, self.saved[work])
        return str(self.grades.for_work(work) or "it counts for nobody")

    def _status(self, outcome: Outcome) -> Status:
        hand_in, result = self.ledger.hand_ins.get(outcome.student), outcome.result
        attempt = hand_in.attempt if hand_in else 0
        if result is None:
            flagged = Status("flagged", outcome.digest, notes=[outcome.flag], attempt=attempt)
            return replace(flagged, is_unreadable=outcome.is_unreadable)
        return Status(
            "repaired" if result.repairs else "graded",
            outcome.digest,
            self.run.rules,
            result.repairs,
            {name: t.hidden_output for name, t in result.tests.items() if t.hidden_output},
            result.holds,
            answer_digests(outcome.files[self.run.notebook]),
            attempt,
            exercise_files=self.run.exercise_files,
            file=result.file,
        )

    def _output(self, work: str) -> Path:
        return self.books.course.folder("autograded", work, self.ledger.lesson)

    def finish(self, selected: Collection[str]) -> Summary:
        grades = publish_from(self.books, self.ledger.lesson)
        grades = [grade for grade in grades if grade.work in selected or grade.remark == MOVED]
        unchanged = len(selected) - len(self.saved)
        return Summary(self.ledger.lesson, grades, self.saved, self.totals_before, unchanged)
