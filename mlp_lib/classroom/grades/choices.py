"""The ways to settle each hold, each with its command and the grade that it leads to."""

import shlex
from dataclasses import dataclass, replace
from datetime import timedelta

from ...grading.hold import Hold
from ..database.snapshot import Snapshot
from ..lms.sheet import AttemptState
from ..records import Decision, Edit
from ..text import counted, two_decimals
from ..times import now
from . import deciding
from .final import FinalGrade, State, grade_of
from .in_force import latest_total
from .reasons import NOT_HANDED_IN, by_reason, describe_hold
from .scores import EarlierAttempt, earlier_attempts, item_conflicts

TIME = "YYYY-MM-DD HH:MM"
# What `--accept` does, in words, for each reason.
ACCEPT_ACTIONS = {
    "refused": "Count the earlier attempt",
    "mark": "Keep the old mark",
    "markers": "Keep the mark that stands, and drop the other",
    "points": "Keep the mark, up to the maximum",
    "newer": "Count these files, at the time that they first came in",
    "late": "Take nothing off",
    "time": "Go by the times as they stand",
    "penalty": "Let the LMS deduct by its own time",
    "slip": "Count their slip days as unspent",
    "changed": "Overwrite the LMS's grade",
    "missing": "Overwrite that 0",
    "comment": "Look at it in the LMS, and send the grade alone",
    "locked": "Make it final here, and leave the LMS as it is",
}


@dataclass(frozen=True)
class Choice:
    """One way to settle a hold, as it is offered to the instructor."""

    action: str  # what to do, in words
    outcome: str  # the grade that it leads to
    command: str

    def __str__(self) -> str:
        return f"{self.action} ({self.outcome}): {self.command}"


@dataclass(frozen=True)
class Explanation:
    """A student's holds for one reason, in words, and the ways to settle them."""

    reason: str
    text: str
    choices: list[Choice]

    def __str__(self) -> str:
        return (
            f"Held ({self.reason}): {self.text} To settle it: {' | '.join(map(str, self.choices))}"
        )


def explain_holds(snapshot: Snapshot, grade: FinalGrade) -> list[Explanation]:
    """Say why a student is held, and what can be done about each reason."""
    return [
        Explanation(
            reason,
            " ".join(map(describe_hold, holds)),
            _ChoiceFinder(snapshot, grade, reason, holds).choices(),
        )
        for reason, holds in by_reason(grade.open_holds).items()
    ]


def command(*words: str) -> str:
    """Return the `mlp-course` command with these arguments, quoted for a shell."""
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
    """Return the way to keep an earlier attempt, if a late one replaced it and may earn less."""
    if grade.total is not None or not grade.lateness.days or grade.scores.unmarked:
        return None
    if not grade.has_points:
        return None
    best, choice = grade.after_penalty + 1e-9, None
    for number, attempt in earlier_attempts(snapshot, grade.submission, grade.scores).items():
        lowest, highest = _grades_with_attempt(snapshot, grade, number, attempt)
        saves_slip_days = highest.lateness.slip_days < grade.lateness.slip_days
        is_as_good_and_cheaper = saves_slip_days and highest.after_penalty >= grade.after_penalty
        if highest.after_penalty > best or (not choice and is_as_good_and_cheaper):
            best, choice = (
                highest.after_penalty,
                _count_attempt(grade, number, attempt, lowest, highest),
            )
    return choice


def _grades_with_attempt(
    snapshot: Snapshot, grade: FinalGrade, number: int, attempt: EarlierAttempt
) -> list[FinalGrade]:
    """Return the lowest and the highest grade that an earlier attempt can get, once marked."""
    open_points = sum(snapshot.lesson.maxima[cell] for cell in attempt.unmarked)
    grades = []
    for points in (attempt.points, attempt.points + open_points):
        decision = deciding.keep_attempt(snapshot, grade, number, points, now())
        decision = replace(decision, is_typed=bool(attempt.unmarked))
        grades.append(deciding.grade_after(snapshot, grade, decision))
    return grades


def _count_attempt(
    grade: FinalGrade, number: int, attempt: EarlierAttempt, lowest: FinalGrade, highest: FinalGrade
) -> Choice:
    """Return the choice of counting an earlier attempt, which may have to be marked first."""
    score = "score", grade.lesson, grade.student
    if not attempt.unmarked:
        keep = command(*score, "--attempt", str(number))
        outcome = outcome_of(highest)
        saved = grade.lateness.slip_days - highest.lateness.slip_days
        if saved > 0:
            outcome += f", and {counted(saved, 'slip day')} back"
        return Choice(f"Count attempt {number}, as it was graded then", outcome, keep)
    action = (
        f"Read its {' and '.join(attempt.unmarked)} in earlier/{grade.submission}/, add your "
        f"mark to {two_decimals(attempt.points)}, and count attempt {number} with that total"
    )
    outcome = f"{two_decimals(lowest.after_penalty)} to {outcome_of(highest)}"
    return Choice(action, outcome, command(*score, "POINTS", "--attempt", str(number)))


class _ChoiceFinder:
    """Finds the ways to settle one student's holds for one reason."""

    def __init__(self, snapshot: Snapshot, grade: FinalGrade, reason: str, holds: list[Hold]):
        self.snapshot = snapshot
        self.grade = grade
        self.reason = reason
        self.holds = holds
        self.codes = {hold.code for hold in holds}

    def choices(self) -> list[Choice]:
        """Return every choice. Those that lose nobody's work come before accepting."""
        return [*self._listed_before_accepting(), *self._accept(), *self._listed_after_accepting()]

    def _listed_before_accepting(self) -> list[Choice]:
        if "changed-group" in self.codes:
            return [self._count_new_group(), *self._count_earlier_attempts()]
        if "reopened" in self.codes:  # a worksheet hides the grade, and a web API does not
            return [self._look_up_grade()]
        if self.reason in ("flagged", "refused", "newer"):
            return [self._import_again()]
        finders = {
            "changed": self._keep_lms_grade,
            "missing": self._keep_lms_grade,
            "locked": self._keep_lms_grade,
            "late": self._correct_time,
            "time": self._correct_time,
            "markers": self._take_other_marks,
            "status": self._explain_status,
            "mark": self._mark_again,
            "points": self._mark_again,
            "draft": self._count_earlier_attempts,
        }
        return finders[self.reason]() if self.reason in finders else []

    def _count_new_group(self) -> Choice:
        move = deciding.move_to_new_group(self.snapshot, self.grade, now())
        group = self.holds[0].about["group"]
        if move is None:
            again = self._import_again()
            return replace(again, action=f"{again.action}, if {group} has handed in")
        action = f"Count the work of {group}"
        if self.snapshot.only is not None and move.value not in self.snapshot.only:
            return Choice(action, "that group's points", self._score_command("--new-group"))
        return self._choice(action, move, "--new-group")

    def _count_earlier_attempts(self) -> list[Choice]:
        """Return a choice for each earlier attempt that could count instead.

        The latest attempt may be a draft, or from after the student left their group.
        """
        snapshot, grade = self.snapshot, self.grade
        choices = []
        for number, attempt in earlier_attempts(snapshot, grade.submission, grade.scores).items():
            lowest, highest = _grades_with_attempt(snapshot, grade, number, attempt)
            choices.append(_count_attempt(grade, number, attempt, lowest, highest))
        return choices

    def _listed_after_accepting(self) -> list[Choice]:
        """Return the choice of giving 0 or a total by hand, where that makes sense."""
        if self.reason in NOT_HANDED_IN:
            total = deciding.give_total(self.snapshot, self.grade, 0, now())
            return [self._choice("Give 0", total, "0")]
        is_about_total = any(code.startswith("total-") for code in self.codes)
        if self.reason in ("flagged", "refused", "grader", "group") or is_about_total:
            total = deciding.give_total(self.snapshot, self.grade, 0, now())
            share = deciding.grade_after(self.snapshot, self.grade, total).lateness.share_lost
            outcome = f"POINTS less {two_decimals(100 * share)}%" if share else "POINTS"
            return [Choice("Give a total", outcome, self._score_command("POINTS"))]
        return []

    def _score_command(self, *words: str) -> str:
        return command("score", self.grade.lesson, self.grade.student, *words)

    def _choice(self, action: str, decision: Decision, *words: str) -> Choice:
        """Return the choice that makes `decision`, by `mlp-course score` with these words."""
        after = deciding.grade_after(self.snapshot, self.grade, decision)
        return Choice(action, outcome_of(after), self._score_command(*words))

    def _accept(self) -> list[Choice]:
        if not deciding.can_accept(self.grade, self.reason):
            return []
        decision = deciding.accept(self.snapshot, self.grade, self.holds, now())
        action = ACCEPT_ACTIONS.get(self.reason, "Let the score count")
        if "total-on-older-work" in self.codes:
            action = "Keep that total, and ignore the new work"
        elif self.reason == "time" and self.grade.lateness.days is None:
            action = ACCEPT_ACTIONS["late"]  # there is no time to go by
        elif "changed-group" in self.codes:
            action = f"Count the work of {self.holds[0].details['old_group']}"
        return [self._choice(action, decision, "--accept", "--reason", self.reason)]

    def _import_again(self) -> Choice:
        if self.snapshot.timeline.status_of(self.grade.student).is_from_web:
            action, again = "Import again", command("import", self.grade.lesson)
        else:
            action = "Import a fresh download"
            again = command("import", self.grade.lesson, "DOWNLOAD")
            if self.grade.student in self.snapshot.timeline.lms_statuses:
                again += " --roster SHEET.csv"
        if self.reason == "flagged":
            action = "Ask for a new file"
        return Choice(action, "graded afresh", again)

    def _keep_lms_grade(self) -> list[Choice]:
        points = deciding.lms_points(self.snapshot, self.grade.student)
        if points is not None:
            decision = deciding.keep_lms_grade(self.snapshot, self.grade, points, now())
            return [self._choice("Keep the LMS's grade", decision, "--keep")]
        excuse = deciding.decision_on(self.snapshot, self.grade, "excuse", now())
        return [self._look_up_grade(), self._choice("Give no grade", excuse, "--excuse")]

    def _look_up_grade(self) -> Choice:
        maximum = deciding.lms_maximum(self.snapshot, self.grade.student)
        keep = self._score_command("POINTS", "--keep")
        return Choice("Look the grade up in the LMS, and keep it", f"POINTS of {maximum:g}", keep)

    def _correct_time(self) -> list[Choice]:
        """Return the choice of giving the extension, or the time of handing in, by hand."""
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
            outcome += f", if on time; {two_decimals(late.after_penalty)} if {late.lateness}"
        return [Choice("Give the time", outcome, self._score_command("--handed-in", TIME))]

    def _explain_status(self) -> list[Choice]:
        return [self._explain_wording("submitted"), self._explain_wording("draft")]

    def _explain_wording(self, state: AttemptState) -> Choice:
        """Return the choice of saying that the LMS's unknown status means `state`."""
        outcome = "held as a draft"
        if state == "submitted":
            accepted = deciding.accept(self.snapshot, self.grade, self.holds, now())
            outcome = outcome_of(deciding.grade_after(self.snapshot, self.grade, accepted))
        wording = command("wording", self.holds[0].about["wording"], state)
        return Choice(f'Say that it means "{state}", for everyone', outcome, wording)

    def _mark_again(self) -> list[Choice]:
        """Return the choices of marking each held cell again, or of taking a total back."""
        grade = self.grade
        if any(code.startswith("total-") for code in self.codes):
            decisions = self.snapshot.timeline.decisions_on(grade.student)
            rest = [one for one in decisions if one is not latest_total(decisions)]
            after = grade_of(self.snapshot, grade.student, rest)
            undo = self._score_command("--undo", "--reason", self.reason)
            return [Choice("Take the total back", outcome_of(after), undo)]
        choices = []
        for cell in dict.fromkeys(hold.about["cell"] for hold in self.holds):
            lowest, highest = (
                self._with_mark(cell, points) for points in (0, self.snapshot.lesson.maxima[cell])
            )
            is_written = cell in self.snapshot.lesson.written_questions
            choices.append(
                Choice(
                    f"Mark {cell} again" if is_written else f"Mark {cell} again in Formgrader",
                    f"{two_decimals(lowest.after_penalty)} to {outcome_of(highest)}",
                    command("mark", grade.lesson) if is_written else "jupyter lab",
                )
            )
        return choices

    def _take_other_marks(self) -> list[Choice]:
        """Return a choice for each mark that is in conflict with the one that stands."""
        edits, submission = self.snapshot.edits, self.grade.submission
        choices = []
        for hold in self.holds:
            cell = hold.about["cell"]
            for edit, points in self._marks_waiting(hold.code, cell):
                action = f"Choose {edit.by}'s {two_decimals(points)} for {cell}, on your page"
                outcome = outcome_of(self._with_mark(cell, points))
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
            mark = edits.edit_behind_mark(self.snapshot.mark_on(submission, cell), cell, submission)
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
        grade, cells = self.grade, self.grade.scores.cells | {cell: points + extra}
        scores = replace(grade.scores, cells=cells)
        holds = [hold for hold in grade.holds if hold.about.get("cell") != cell]
        state: State = "graded"
        if holds:
            state = "held"
        elif scores.unmarked:
            state = "needs manual grade"
        total = grade.total
        if total is not None:  # an earlier attempt counts, and has the same answer
            total += points + extra - (grade.scores.cells[cell] or 0)
        return replace(grade, scores=scores, holds=holds, state=state, total=total)
