"""The one place where the record becomes a state and a score. Everything else shows these."""

from dataclasses import dataclass, field, replace
from typing import Literal

from ..lms.text import two_decimals
from ..record.books import Who
from ..record.facts import Decision, Standing, Status
from ..record.ledger import Ledger
from .holds import NOT_IMPORTED, Hold, attempt_holds, cell_holds, command, ownership_holds
from .lateness import Calendar, Lateness, is_excused
from .scores import Scores, is_full, scores_of

State = Literal[
    "graded", "held", "needs manual grade", "not autograded", "flagged", "absent", "excused"
]
STALE = "It is new, or it or the lesson has changed. Run nbgrader autograde."
MOVED = "It needs grading, but is not in submitted/. Put its folder back, or give a total."


@dataclass(frozen=True)
class FinalGrade:
    lesson: str
    student: str
    who: Who
    max_score: float
    lateness: Lateness
    work: str = ""  # the folder in submitted/
    digest: str = ""  # of its files
    state: State = "absent"
    remark: str = ""
    scores: Scores = field(default_factory=Scores)
    holds: list[Hold] = field(default_factory=list)
    has_results: bool = False  # the grader's, for these files and the lesson as it is
    by_hand: float | None = None  # in place of the cells' sum
    is_from_lms: bool = False  # that total, which no penalty then comes off

    @property
    def label(self) -> str:
        return f"{self.student} {self.who.name}".strip()

    @property
    def has_points(self) -> bool:
        is_scored = self.state in ("graded", "held", "needs manual grade") and self.scores.cells
        return self.by_hand is not None or bool(is_scored)

    @property
    def earned(self) -> float:
        cells = sum(filter(None, self.scores.cells.values()))
        return cells if self.by_hand is None else self.by_hand

    @property
    def penalty(self) -> float:
        return 0 if self.is_from_lms else max(self.earned, 0) * self.lateness.share

    @property
    def so_far(self) -> float:
        return self.earned - self.penalty

    @property
    def penalty_as_shown(self) -> float:
        """So that the three figures add up once each is rounded."""
        return float(two_decimals(self.earned)) - float(two_decimals(self.so_far))

    @property
    def score(self) -> float | None:
        """None unless the grade is final: nothing else may ever be taken for a 0."""
        return self.so_far if self.state == "graded" else None

    @property
    def waits_for(self) -> list[Hold]:
        if self.state == "flagged":  # a total settles the rest too
            return [hold for hold in self.holds if hold.reason == "flagged"]
        return self.holds if self.state == "held" else []

    @property
    def note(self) -> str:
        reasons = dict.fromkeys(hold.reason for hold in self.waits_for)
        commands = dict.fromkeys(command(self.lesson, self.student, reason) for reason in reasons)
        texts = [hold.text for hold in self.waits_for]
        return " ".join(filter(None, [self.remark, *texts, *(f"To settle: {c}" for c in commands)]))

    @property
    def points_text(self) -> str:
        return f"{two_decimals(self.so_far)} of {self.max_score:g}"

    def __str__(self) -> str:
        if not self.has_points:
            return self.state
        late = f", after {two_decimals(self.penalty_as_shown)} off for lateness" * bool(
            self.penalty
        )
        return f"{self.points_text}{late}" + f", {self.state}" * (self.state != "graded")


class Grades:
    """Of one lesson."""

    def __init__(self, ledger: Ledger):
        self.ledger, self.calendar = ledger, Calendar(ledger)

    def all(self) -> list[FinalGrade]:
        return list(map(self.of, self.ledger.owners.students))

    def of(self, student: str) -> FinalGrade:
        ledger, owners = self.ledger, self.ledger.owners
        decisions = owners.decisions_on(student)
        settled = {key for decision in decisions for key in decision.settles}
        standing = ledger.standings.get(student) or Standing()
        lateness, work = self.calendar.lateness(student), owners.work_of.get(student, "")
        grade = FinalGrade(
            ledger.lesson, student, owners.who(student), ledger.max_score, lateness, work
        )
        if work:
            grade = self._as_graded(grade, settled)
        elif standing.attempt == "submitted":
            grade = replace(grade, remark=NOT_IMPORTED)
        if is_excused(decisions, standing, ledger.sent.get(student, [])):
            return replace(grade, state="excused", remark="", holds=[])
        grade = _as_decided(grade, decisions, standing)
        share = grade.so_far / (grade.max_score or 1) if grade.state == "graded" else None
        holds = [
            h for h in [*grade.holds, *self.circumstances(grade, share)] if h.key not in settled
        ]
        is_held = holds and grade.state in ("graded", "needs manual grade")
        is_held = is_held or any(hold.reason == "refused" for hold in holds)
        return replace(grade, holds=holds, state="held" if is_held else grade.state)

    def circumstances(self, grade: FinalGrade, share: float | None) -> list[Hold]:
        """The holds that are not about the cells, settled or not."""
        ledger, student, work = self.ledger, grade.student, grade.work
        standing = ledger.standings.get(student) or Standing()
        holds = [*grade.lateness.holds, *attempt_holds(ledger.hand_ins.get(work), standing)]
        if work:
            holds += ownership_holds(ledger, student, work)
        if problem := ledger.problems.get(work):
            holds.append(Hold("refused", problem, (work, problem, grade.digest)))
        return holds + cell_holds(ledger, student, share)

    def for_work(self, work: str) -> FinalGrade | None:
        """The grade that its entry in the gradebook shows."""
        members = self.ledger.owners.members.get(work, [])
        return leading([self.of(student) for student in members]) if members else None

    def _as_graded(self, grade: FinalGrade, settled: set[str]) -> FinalGrade:
        ledger, work = self.ledger, grade.work
        status, hand_in = ledger.statuses.get(work) or Status(), ledger.hand_ins.get(work)
        if hand_in is None:
            return grade
        digest = ledger.folder_digest(work)
        if digest is None:  # the folder may have been archived since it was graded
            digest = status.digest if status.attempt == hand_in.attempt else hand_in.digest
        grade = replace(grade, digest=digest)
        if status.state == "pending" or status.digest not in (digest, ""):
            remark = STALE if work in ledger.folders else MOVED
            return replace(grade, state="not autograded", remark=remark)
        scores = scores_of(ledger, work, status, settled) if work in ledger.entries else Scores()
        if status.state == "flagged" and (scores.waiting or not scores.cells):
            flag = Hold("flagged", " ".join(status.notes), (work, digest))
            return replace(grade, state="flagged", scores=scores, holds=[flag])
        if not scores.cells and ledger.worth:
            return replace(grade, state="not autograded", remark=STALE)
        doubts = [Hold("grader", doubt, (work, digest, doubt)) for doubt in status.doubts]
        grade = replace(grade, state="graded", scores=scores, holds=[*doubts, *scores.holds])
        grade = replace(grade, has_results=status.is_graded)
        if scores.waiting:
            remark = f"Grade {', '.join(scores.waiting)} with `mlp-course mark`, or in Formgrader."
            return replace(grade, state="needs manual grade", remark=remark)
        return grade


def _as_decided(grade: FinalGrade, decisions: list[Decision], standing: Standing) -> FinalGrade:
    """A total by hand, like a mark, belongs to the work and the maximum that it was given for."""
    totals = [one for one in decisions if one.kind in ("total", "keep")]
    if not totals:
        return grade
    total, holds, maximum = totals[-1], [], grade.max_score
    if total.kind == "keep":
        if (total.digest, total.value) != (grade.digest, standing.cell_since):
            return grade
        kept, remark = total.points * maximum / total.maximum, "The LMS's grade was kept."
        return replace(
            grade, state="graded", remark=remark, holds=[], by_hand=kept, is_from_lms=True
        )
    given = f"The total of {total.points:g} of {total.maximum:g} by hand"
    if total.digest != grade.digest:
        text = f"{given} was given before this work came in; --undo takes it away."
        holds.append(Hold("mark", text, (total.made, grade.digest)))
    points = maximum if is_full(total.points, total.maximum) else min(total.points, maximum)
    if total.maximum != maximum and not is_full(total.points, total.maximum):
        text = f"{given} was given before the lesson came to be worth {maximum:g}."
        holds.append(Hold("points", text, (total.made, maximum)))
    return replace(grade, state="graded", remark="A total by hand.", holds=holds, by_hand=points)


def leading(members: list[FinalGrade]) -> FinalGrade:
    """Of a group: the one whose folder it is, or else one whose grade is the group's."""

    def is_exception(grade: FinalGrade) -> tuple[bool, bool]:
        return grade.student != grade.work, grade.by_hand is not None or grade.state == "excused"

    return min(members, key=is_exception)
