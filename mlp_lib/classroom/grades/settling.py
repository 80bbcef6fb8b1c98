"""`mlp-course score`: a person's decisions. Each is kept with its time, and can be undone."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from ...plumbing.errors import CourseError
from ..lms.sheet import points_in
from ..record.books import Books
from ..record.facts import BY_HAND, Decision, Kind, now
from ..record.ledger import Ledger
from .deadlines import local, parse_typed
from .final import FinalGrade, Grades
from .holds import PERSONAL, REASONS, Hold
from .publishing import publish, publish_from


class Settlement:
    """For the student or group with this name; or, with none, for all who are held."""

    def __init__(self, books: Books, lesson: str, name: str | None, reason: str | None):
        if reason and reason not in REASONS:
            raise CourseError(f"{reason} is no reason. The reasons are: {', '.join(REASONS)}.")
        self.books, self.ledger, self.name, self.reason = books, Ledger(books, lesson), name, reason
        self.before = {grade.student: grade for grade in publish(self.ledger)}
        self.grades, self.made = Grades(self.ledger), now()
        self.decided: set[str] = set()
        self.undone: dict[str, str] = {}
        if name is None:
            self.chosen = [grade for grade in self.before.values() if self._open(grade.waits_for)]
        else:
            self.chosen = [self.before[student] for student in self.ledger.owners.find(name)]
        if name and not self.chosen:
            raise CourseError(
                f"No one student or group goes by {name}. Use an id that `mlp-course export` lists."
            )

    def _open(self, holds: list[Hold]) -> list[Hold]:
        return [hold for hold in holds if self.reason in (None, hold.reason)]

    def accept(self) -> None:
        decisions, named = [], {grade.student for grade in self.chosen}
        for grade in self._with_group():
            holds = [
                h for h in self._open(grade.holds) if h.reason != "refused" or grade.has_points
            ]
            if self.name is None and self.reason is None:  # never overwrite the LMS unasked
                holds = [hold for hold in holds if hold.reason != "changed"]
            elif grade.student not in named:
                holds = [hold for hold in holds if hold.reason not in PERSONAL]
            if holds and grade.state in ("held", "not autograded"):
                reasons = ", ".join(dict.fromkeys(hold.reason for hold in holds))
                decisions.append(self._decision(grade, "accept", holds, value=reasons))
        self._record(decisions, "has no hold to accept")

    def give(self, points: float) -> None:
        """A total also settles what holds the student now."""
        maximum = self.ledger.max_score
        if not 0 <= points <= maximum:
            raise CourseError(
                f"{self.ledger.lesson} is out of {maximum:g}, so {points:g} is no total."
            )
        self._need_reason()
        decisions = []
        for grade in self.chosen:
            holds = self.grades.circumstances(grade, share=None)
            decisions.append(self._decision(grade, "total", holds, points=points, maximum=maximum))
        self._record(self._as_one(decisions), "")

    def excuse(self) -> None:
        self._need_reason()
        chosen = [grade for grade in self.chosen if grade.state != "excused"]
        self._record(self._as_one([self._decision(g, "excuse") for g in chosen]), "needs no excuse")

    def _as_one(self, decisions: list[Decision]) -> list[Decision]:
        """What is decided for a group by its name is also for those who join it."""
        group = self.ledger.owners.group_called(self.name) if self.name else ""
        if not group or len({decision.digest for decision in decisions}) != 1:
            return decisions
        keys = sorted({key for decision in decisions for key in decision.settles})
        return [replace(decisions[0], student=group, settles=keys, is_for_group=True)]

    def keep(self) -> None:
        decisions = []
        for grade in self.chosen:
            row = self.ledger.standings.get(grade.student)
            points = points_in(row.cell) if row else None
            is_meant = self.name or any(hold.reason == "changed" for hold in grade.holds)
            if row and points is not None and is_meant:
                maximum = row.maximum or self.ledger.max_score
                holds = self.grades.circumstances(grade, share=points / maximum)
                facts = {"value": row.cell_since, "points": points, "maximum": maximum}
                decisions.append(self._decision(grade, "keep", holds, **facts))
        self._record(decisions, "has no points in the last sheet that was read")

    def set_time(self, text: str) -> None:
        self._need_reason()
        time = parse_typed(text, self.ledger.policy.zone or "UTC").isoformat()
        self._record(
            [self._decision(grade, "time", value=time) for grade in self._with_group()], ""
        )

    def undo(self) -> None:
        """The latest decision on whoever is named; or the whole of the latest command."""
        standing = [d for d in self.ledger.all_decisions if not d.undone and d.kind != "extension"]
        if self.name is None:
            fitting = [d for d in standing if not self.reason or self.reason in d.value.split(", ")]
        else:
            fitting = [
                d for d in standing if any(self._is_about(d, grade) for grade in self.chosen)
            ]
        undone = [decision for decision in fitting if decision.made == fitting[-1].made]
        if undone and undone[0].kind in ("accept", "time"):  # which were made for the whole group
            group = {grade.student for grade in self._with_group()} | {d.student for d in undone}
            undone = [d for d in standing if d.made == undone[0].made and d.student in group]
        self.undone = {one.student: _words(one, self.ledger.policy.zone) for one in undone}
        self._record([replace(one, undone=self.made) for one in undone], "has no decision to undo")

    def _is_about(self, decision: Decision, grade: FinalGrade) -> bool:
        if decision.student == grade.work and (
            decision.kind == "match" or grade.work not in self.before
        ):
            return True
        return grade.student in self.ledger.owners.subjects_of(decision)

    def _with_group(self) -> list[FinalGrade]:
        members = self.ledger.owners.members
        everyone = (s for g in self.chosen for s in members.get(g.work, [g.student]))
        return (
            [self.before[student] for student in dict.fromkeys(everyone)]
            if self.name
            else self.chosen
        )

    def _need_reason(self) -> None:
        if self.name is None and self.reason is None:
            raise CourseError("With --all, say whom that is for, such as --reason flagged.")

    def _decision(
        self, grade: FinalGrade, kind: Kind, holds: Iterable[Hold] = (), **facts: object
    ) -> Decision:
        hand_in = self.ledger.hand_ins.get(grade.work)
        attempt, keys = hand_in.attempt if hand_in else 0, [hold.key for hold in holds]
        decision = Decision(
            grade.student, kind, self.made, digest=grade.digest, attempt=attempt, settles=keys
        )
        return replace(decision, **facts)  # type: ignore[arg-type]

    def _record(self, decisions: list[Decision], lack: str) -> None:
        if self.name and not decisions:
            grade = self.chosen[0]
            raise CourseError(f"{self.name} {lack}: {grade}. {grade.note}".strip())
        self.ledger.remember(self.books.store.decisions, {one.key: one for one in decisions})
        self.decided = {s for one in decisions for s in self.ledger.owners.subjects_of(one)}

    def outcome(self) -> tuple[dict[str, str], list[FinalGrade]]:
        """What became of those whom it touched, and everyone's grade."""
        grades = publish_from(self.books, self.ledger.lesson)
        touched = [
            grade
            for grade in grades
            if grade.student in self.decided or str(grade) != str(self.before.get(grade.student))
        ]
        return {grade.label: str(grade) for grade in touched}, grades

    def describe(self) -> list[str]:
        lines = []
        for grade in self.chosen:
            time, zone = grade.lateness.handed_in, self.ledger.policy.zone
            lines.append(f"{grade.label}: {grade}. {grade.note}".strip())
            if hand_in := self.ledger.hand_ins.get(grade.work):
                source = "a folder" if hand_in.source == BY_HAND else hand_in.source
                facts = [f"attempt {hand_in.attempt} in submitted/{grade.work}", f"from {source}"]
                facts += [local(time, zone) if time else hand_in.time, str(grade.lateness)]
                lines.append(
                    f"  {', '.join(filter(None, [*facts, hand_in.group, hand_in.status]))}"
                )
            lines += [f"  {line}" for line in self._history(grade)]
        return lines

    def _history(self, grade: FinalGrade) -> list[str]:
        zone = self.ledger.policy.zone

        def when(time: str) -> str:
            return local(datetime.fromisoformat(time), zone)

        return [
            f"{when(one.made)}: {_words(one, zone)}"
            + (one.undone and f" (undone {when(one.undone)})")
            for one in self.ledger.all_decisions
            if self._is_about(one, grade)
        ]


def _words(decision: Decision, zone: str) -> str:
    if decision.kind in ("time", "extension"):
        what = "handed in" if decision.kind == "time" else "extended until"
        return f"{what} {local(datetime.fromisoformat(decision.value), zone)}"
    points = f"{decision.points:g} of {decision.maximum:g}"
    return {
        "accept": f"accepted ({decision.value})",
        "total": f"a total of {points}",
        "excuse": "excused",
        "keep": f"kept the LMS's {points}",
        "match": f"matched {decision.student} to {decision.value}",
    }[decision.kind]
