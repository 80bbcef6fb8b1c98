"""The ways to settle each hold, each with its command and the grade that it leads to."""

import shlex
from dataclasses import dataclass, replace
from datetime import timedelta

from ...grading.hold import Hold
from ..database.snapshot import Snapshot
from ..lms.sheet import AttemptState
from ..records import SETS_THE_TOTAL, Decision, Edit
from ..text import two_decimals
from ..times import now
from . import deciding
from .final import FinalGrade, grade_of
from .reasons import by_reason, describe_hold
from .scores import item_conflicts

TIME = "YYYY-MM-DD HH:MM"
ACCEPTING = {
    "refused": "Count the earlier attempt",
    "mark": "Keep the old mark",
    "markers": "Keep the mark that stands, and drop the other",
    "points": "Keep the mark, up to the maximum",
    "newer": "Count this older attempt",
    "late": "Take nothing off",
    "time": "Go by the times as they stand",
    "slip": "Count their slip days as unspent",
    "changed": "Overwrite the LMS's grade",
    "missing": "Overwrite that 0",
    "locked": "Make it final here, and leave the LMS as it is",
}


@dataclass(frozen=True)
class Choice:
    action: str
    outcome: str  # the grade that it leads to
    command: str

    def __str__(self) -> str:
        return f"{self.action} ({self.outcome}): {self.command}"


@dataclass(frozen=True)
class Explanation:
    """A student's holds for one reason."""

    reason: str
    text: str
    choices: list[Choice]
    cells: list[str]  # that they are about, if any

    def __str__(self) -> str:
        return " ".join([self.text, "To settle it:", " | ".join(map(str, self.choices))])


def explain_holds(snapshot: Snapshot, grade: FinalGrade) -> list[Explanation]:
    """Say why a student is held, and what can be done about each reason."""
    return [
        Explanation(
            reason,
            " ".join(map(describe_hold, holds)),
            _Chooser(snapshot, grade, reason, holds).choices(),
            [hold.about["cell"] for hold in holds if "cell" in hold.about],
        )
        for reason, holds in by_reason(grade.open_holds).items()
    ]


def command(*words: str) -> str:
    return shlex.join(["mlp-course", *words])


def outcome_of(grade: FinalGrade) -> str:
    """Return a grade in a few words, with whatever would still keep it from being final."""
    points = grade.points_text if grade.has_points else "no score"
    if grade.state == "held":
        return f"{points}, still held for {' and '.join(by_reason(grade.holds))}"
    if grade.state == "needs manual grade":
        return f"{points}, still to be marked"
    if grade.state == "flagged":
        return "no score, still flagged"
    return points if grade.state == "graded" else grade.state


def better_earlier_attempt(snapshot: Snapshot, grade: FinalGrade) -> Choice | None:
    """Return the way to keep an earlier attempt, if a late one replaced it and earns less."""
    if grade.total is not None or not grade.lateness.days or grade.scores.unmarked:
        return None
    if not grade.has_points:
        return None
    outcomes = {
        number: deciding.grade_after(
            snapshot, grade, deciding.keep_attempt(snapshot, grade, number, now())
        )
        for number in deciding.earlier_attempts(snapshot, grade)
    }
    best = max(outcomes, key=lambda number: outcomes[number].so_far, default=None)
    if best is None or outcomes[best].so_far <= grade.so_far + 1e-9:
        return None
    keep = command("score", grade.lesson, grade.student, "--attempt", str(best))
    return Choice(f"Count attempt {best}", outcome_of(outcomes[best]), keep)


class _Chooser:
    def __init__(self, snapshot: Snapshot, grade: FinalGrade, reason: str, holds: list[Hold]):
        self.snapshot = snapshot
        self.grade = grade
        self.reason = reason
        self.holds = holds
        self.codes = {hold.code for hold in holds}

    def choices(self) -> list[Choice]:
        """The choices that lose nobody's work come before accepting."""
        return [*self._before_accepting(), *self._accept(), *self._after_accepting()]

    def _before_accepting(self) -> list[Choice]:
        if self.reason in ("flagged", "refused", "newer") or "changed-group" in self.codes:
            return [self._import_again()]
        if self.reason in ("changed", "missing", "locked"):
            return self._keep_lms_grade()
        if self.reason in ("late", "time"):
            return self._correct_time()
        if self.reason == "markers":
            return self._take_other_marks()
        if self.reason == "status":
            return [self._explain_wording("submitted"), self._explain_wording("draft")]
        if self.reason in ("mark", "points"):
            return self._mark_again()
        return []

    def _after_accepting(self) -> list[Choice]:
        if self.reason in ("draft", "reopened", "removed"):
            total = deciding.give_total(self.snapshot, self.grade, 0, now())
            return [self._choice("Give 0", total, "0")]
        is_about_total = any(code.startswith("total-") for code in self.codes)
        if self.reason in ("flagged", "refused", "grader", "group") or is_about_total:
            share = self.grade.lateness.share
            outcome = f"POINTS less {two_decimals(100 * share)}%" if share else "POINTS"
            return [Choice("Give a total", outcome, self._score("POINTS"))]
        return []

    def _score(self, *words: str) -> str:
        return command("score", self.grade.lesson, self.grade.student, *words)

    def _choice(self, action: str, decision: Decision, *words: str) -> Choice:
        after = deciding.grade_after(self.snapshot, self.grade, decision)
        return Choice(action, outcome_of(after), self._score(*words))

    def _accept(self) -> list[Choice]:
        if not deciding.can_accept(self.grade, self.reason):
            return []
        decision = deciding.accept(self.snapshot, self.grade, self.holds, now())
        action = ACCEPTING.get(self.reason, "Let the score count")
        return [self._choice(action, decision, "--accept", "--reason", self.reason)]

    def _import_again(self) -> Choice:
        action = "Ask for a new file" if self.reason == "flagged" else "Import a fresh download"
        again = command("import", self.grade.lesson, "DOWNLOAD", "--roster", "SHEET.csv")
        return Choice(action, "graded afresh", again)

    def _keep_lms_grade(self) -> list[Choice]:
        points = deciding.lms_points(self.snapshot, self.grade.student)
        if points is not None:
            decision = deciding.keep_lms_grade(self.snapshot, self.grade, points, now())
            return [self._choice("Keep the LMS's grade", decision, "--keep")]
        maximum = deciding.lms_maximum(self.snapshot, self.grade.student)
        excuse = deciding.decision_on(self.snapshot, self.grade, "excuse", now())
        return [
            Choice(
                "Look the grade up in the LMS, and keep it",
                f"POINTS of {maximum:g}",
                self._score("POINTS", "--keep"),
            ),
            self._choice("Give no grade", excuse, "--excuse"),
        ]

    def _correct_time(self) -> list[Choice]:
        grade, deadline = self.grade, self.grade.lateness.deadline
        assert deadline, "only work with a deadline is held for its time"
        if any(code.startswith("extension-") for code in self.codes):
            until = grade.lateness.handed_in or deadline
            decision = Decision(grade.student, "extension", now(), until.isoformat())
            covered = deciding.grade_after(self.snapshot, grade, decision)
            extend = command("extend", grade.lesson, grade.student, "--until", TIME)
            return [
                Choice("Give the extension", f"{outcome_of(covered)}, if it covers them", extend)
            ]
        grace = timedelta(minutes=self.snapshot.timeline.policy.grace_minutes)
        outcomes = []
        for time in (deadline, deadline + grace + timedelta(seconds=1)):
            decision = deciding.give_time(self.snapshot, grade, time.isoformat(), now())
            outcomes.append(deciding.grade_after(self.snapshot, grade, decision))
        outcome = outcome_of(outcomes[0])
        if grade.has_points:
            late = outcomes[1]
            outcome += f", if on time; {two_decimals(late.so_far)} if {late.lateness}"
        return [Choice("Give the time", outcome, self._score("--handed-in", TIME))]

    def _explain_wording(self, state: AttemptState) -> Choice:
        outcome = "held as a draft"
        if state == "submitted":
            accepted = deciding.accept(self.snapshot, self.grade, self.holds, now())
            outcome = outcome_of(deciding.grade_after(self.snapshot, self.grade, accepted))
        wording = command("wording", self.holds[0].about["wording"], state)
        return Choice(f'Say that it means "{state}", for everyone', outcome, wording)

    def _mark_again(self) -> list[Choice]:
        grade = self.grade
        if grade.total is not None:
            decisions = self.snapshot.timeline.decisions_on(grade.student)
            undoable = [one for one in decisions if one.kind != "extension"]
            if undoable[-1].kind not in SETS_THE_TOTAL:
                return []
            rest = [one for one in decisions if one is not undoable[-1]]
            after = grade_of(self.snapshot, grade.student, rest)
            return [Choice("Take the total back", outcome_of(after), self._score("--undo"))]
        choices = []
        for cell in dict.fromkeys(hold.about["cell"] for hold in self.holds):
            lowest, highest = (
                two_decimals(self._with_mark(cell, points).so_far)
                for points in (0, self.snapshot.lesson.maxima[cell])
            )
            is_written = cell in self.snapshot.lesson.written_questions
            choices.append(
                Choice(
                    f"Mark {cell} again" if is_written else f"Mark {cell} again in Formgrader",
                    f"{lowest} to {highest} of {grade.max_score:g}",
                    command("mark", grade.lesson) if is_written else "jupyter lab",
                )
            )
        return choices

    def _take_other_marks(self) -> list[Choice]:
        edits, submission = self.snapshot.edits, self.grade.submission
        choices = []
        for hold in self.holds:
            cell = hold.about["cell"]
            for edit, points in self._marks_waiting(hold.code, cell):
                action = f"Choose {edit.by}'s {two_decimals(points)} for {cell}, on your page"
                outcome = self._with_mark(cell, points).points_text
                choices.append(Choice(action, outcome, command("mark", self.grade.lesson)))
            if not choices and edits.of_answer(cell, submission).conflicts:
                choices.append(
                    Choice(
                        f"Mark {cell} on your page",
                        "as you mark it",
                        command("mark", self.grade.lesson),
                    )
                )
        return choices

    def _marks_waiting(self, code: str, cell: str) -> list[tuple[Edit, float]]:
        """Return each waiting edit, and the points that the answer would have with it."""
        edits, submission = self.snapshot.edits, self.grade.submission
        maximum = self.snapshot.lesson.maxima[cell]
        if code == "marks-differ":
            conflicts = edits.of_answer(cell, submission).conflicts
            totals = [(edit, edits.total_of(edit, maximum)) for edit in conflicts]
        else:
            mark = edits.behind(self.snapshot.mark_on(submission, cell), cell, submission)
            assert mark, "an item is in conflict only where it is ticked"
            totals = []
            for item in item_conflicts(self.snapshot, submission, cell):
                difference = (item.points or 0) - edits.points_of(cell, [item.subject])
                changed = replace(mark, points=(mark.points or 0) + difference)
                totals.append((item, edits.total_of(changed, maximum)))
        return [(edit, total) for edit, total in totals if total is not None]

    def _with_mark(self, cell: str, points: float) -> FinalGrade:
        """Return the grade with another mark on one cell. Its extra credit stays."""
        mark = self.snapshot.mark_on(self.grade.submission, cell)
        extra = mark.extra if mark and mark.extra else 0
        cells = self.grade.scores.cells | {cell: points + extra}
        return replace(self.grade, scores=replace(self.grade.scores, cells=cells))
