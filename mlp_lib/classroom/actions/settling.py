"""`mlp-course score`: an instructor's decisions. Each settles one thing, and can be undone."""

from dataclasses import replace
from datetime import UTC, datetime

from ...plumbing.errors import CourseError
from ..database.open_course import OpenCourse
from ..database.store import TERM
from ..grades import deciding
from ..grades.choices import command
from ..grades.final import FinalGrade, grade_of
from ..grades.history import describe_decision, describe_student
from ..grades.listing import decisions_needed, held_lines, held_summary, remark_on
from ..grades.reasons import ABOUT_ONE_STUDENT, ABOUT_THE_LMS_GRADE, HEADINGS, by_reason, reasons_of
from ..grades.scores import earlier_attempts
from ..grades.term import doubt_about_absence
from ..publishing import publish
from ..records import SETS_THE_TOTAL, Decision
from ..times import now, parse_typed, show_time
from .students import students_called

ABSENT = "absent"  # what --reason takes, besides the reason of a hold
OWN_DECISION = "they have a decision of their own ({grade})"


class Settling:
    """One run of `mlp-course score`. Each public method does one thing, and returns its lines.

    It is for the student or group called `name`. If that is None (`--all`), it is for everyone who
    is held for `reason`, or held at all. Their grades are in `chosen`.
    """

    def __init__(
        self, course: OpenCourse, lesson: str, name: str | None, reason: str | None, note: str = ""
    ):
        if reason not in (None, ABSENT, *HEADINGS):
            raise CourseError(
                f"{reason} is no reason. The reasons are: {', '.join([*HEADINGS, ABSENT])}."
            )
        self.course = course
        self.lesson = lesson
        self.name = name
        self.reason = reason
        self.note = note
        self.made = now()
        self.before = publish(course, lesson)
        self.snapshot = self.before.snapshot
        self.timeline = self.snapshot.timeline
        self.skipped: dict[str, str] = {}  # why each student was skipped, by their label
        if name is None:
            self.chosen = [grade for grade in self.before.grades if self._has_the_reason(grade)]
        else:
            students = students_called(self.snapshot.roster, name)
            self.chosen = [grade_of(self.snapshot, student) for student in students]

    def _has_the_reason(self, grade: FinalGrade) -> bool:
        if self.reason == ABSENT:
            return grade.state == "absent"
        reasons = by_reason(grade.open_holds)
        return self.reason in reasons if self.reason else bool(reasons)

    # ---- Looking

    def describe(self) -> list[str]:
        """Return the record of whoever is named, or else the list of those who are held."""
        if self.name is None:
            grades = self.chosen if self.reason else self.before.grades
            if self.reason == ABSENT:
                return [f"{grade.label}: absent" for grade in grades] or ["Nobody is absent."]
            return decisions_needed(self.snapshot, grades) or ["Nobody is held."]
        log = self.course.database.changes
        changes = [*log.all(self.lesson).values(), *log.all(TERM).values()]
        return [
            line
            for grade in self.chosen
            for line in describe_student(self.snapshot, grade, changes)
        ]

    # ---- Deciding. Each returns the lines to print.

    def accept(self) -> list[str]:
        """Settle the holds of one reason. A hold on a group's work is settled for every member."""
        if self.reason == ABSENT:
            raise CourseError("An absent student has no score to accept. Give 0, or --excuse.")
        decisions = []
        for grade, reason in self._to_accept():
            holds = by_reason(grade.holds).get(reason)
            if holds and deciding.can_accept(grade, reason):
                decisions.append(deciding.accept(self.snapshot, grade, holds, self.made))
            elif holds and self.name is None:
                self.skipped[grade.label] = "there is no score to accept"
        why_none = (
            f"has no hold to accept for {self.reason}" if self.reason else "has no hold to accept"
        )
        return self._record(decisions, why_none)

    def _to_accept(self) -> list[tuple[FinalGrade, str]]:
        """Return each grade to accept, with the reason to accept it for."""
        if self.name is None:
            with_reasons = [(grade, self._sole_reason(grade)) for grade in self.chosen]
            return [(grade, reason) for grade, reason in with_reasons if reason]
        reasons = list(by_reason([hold for grade in self.chosen for hold in grade.holds]))
        if self.reason is None and len(reasons) > 1:
            refusal = f"{self.name} is held for {' and '.join(reasons)}. Name one with --reason."
            raise CourseError("\n".join([refusal, *held_lines(self.snapshot, self.chosen)]))
        reason = self.reason or next(iter(reasons), "")
        grades = self.chosen if reason in ABOUT_ONE_STUDENT else self._with_group()
        return [(grade, reason) for grade in grades]

    def _sole_reason(self, grade: FinalGrade) -> str:
        """Return the reason that `--all --accept` settles for a student, or "" to skip them."""
        if self.reason in (None, "mark") and deciding.has_total_on_older_work(grade):
            self.skipped[grade.label] = "accepting ignores their new work; decide for them alone"
            return ""
        if self.reason:
            return self.reason
        reason, *others = by_reason(grade.open_holds)
        if others:
            self.skipped[grade.label] = f"held for {' and '.join([reason, *others])}; add --reason"
            return ""
        if reason in ABOUT_THE_LMS_GRADE:
            self.skipped[grade.label] = (
                f"accepting overwrites the LMS's grade; add --reason {reason}"
            )
            return ""
        if reason == "status":
            self.skipped[grade.label] = "it could be a draft; say what the status means"
            return ""
        return reason

    def give_total(self, points: float) -> list[str]:
        """Give a total. It settles the holds on the score, but none on lateness."""
        self._check_total(points)
        # A total for several students overwrites the LMS's grades only if --reason asks for that.
        is_for_one = self.name and len(self.chosen) == 1
        spared = () if is_for_one else tuple(set(ABOUT_THE_LMS_GRADE) - {self.reason})
        if self.name and not is_for_one:
            for grade in self.chosen:
                if self._has_own_decision(grade, self.chosen):
                    self.skipped[grade.label] = OWN_DECISION.format(grade=grade)
        decisions = [
            deciding.give_total(self.snapshot, grade, points, self.made, spared)
            for grade in self._chosen_unless_skipped()
        ]
        if not self.skipped:
            decisions = self._as_one_for_group(decisions)
        return self._record(decisions, "has only members with decisions of their own")

    def _has_own_decision(self, grade: FinalGrade, members: list[FinalGrade]) -> bool:
        """Whether a member has a kept grade, or a total or excuse that no other one got."""
        if grade.total_kind == "keep":
            return True
        if grade.state != "excused" and grade.total_kind != "total":
            return False
        decisions = self.timeline.decisions_on(grade.student)
        made = [one.made for one in decisions if one.kind in ("excuse", "total")]
        if not made:  # they are excused in the LMS
            return True
        return not any(
            decision.made == made[-1]
            for member in members
            if member.student != grade.student
            for decision in self.timeline.decisions_on(member.student)
        )

    def excuse(self) -> list[str]:
        """Excuse those who are chosen. A group's excuse is not for anyone who joins it later."""
        grades = [grade for grade in self._chosen_unless_skipped() if grade.state != "excused"]
        decisions = [deciding.decision_on(self.snapshot, g, "excuse", self.made) for g in grades]
        return self._record(decisions, "needs no excuse")

    def keep_lms_grade(self, typed: float | None) -> list[str]:
        """Take the LMS's grade: from its sheet, or as the instructor has read it there."""
        if typed is not None and self.name is None:
            raise CourseError("With POINTS, --keep is for one student.")
        if self.name:
            self._check_reason()
        decisions = []
        for grade in self.chosen:
            reasons = set(by_reason(grade.holds))
            if self.name is None and reasons.isdisjoint([*ABOUT_THE_LMS_GRADE, "locked"]):
                continue
            points = deciding.lms_points(self.snapshot, grade.student) if typed is None else typed
            maximum = deciding.lms_maximum(self.snapshot, grade.student)
            if typed is not None and not 0 <= typed <= maximum:
                raise CourseError(f"The LMS's grade is out of {maximum:g}, so {typed:g} is not it.")
            if points is not None:
                decision = deciding.keep_lms_grade(self.snapshot, grade, points, self.made)
                decisions.append(replace(decision, is_typed=typed is not None))
            else:
                self._cannot_keep(grade)
        return self._record(decisions)

    def _cannot_keep(self, grade: FinalGrade) -> None:
        """Skip a student whose grade in the LMS is not known. Raise CourseError if named."""
        why = "has no points in the last sheet that was read."
        if self.timeline.status_of(grade.student).is_locked:
            why = "has a locked or overridden grade, which may not be the one in the sheet."
        next_command = command("score", self.lesson, grade.student, "POINTS", "--keep")
        advice = f"{why} Look it up in the LMS's gradebook, and run: {next_command}"
        if self.name:
            raise CourseError(f"{grade.student} {advice}")
        self.skipped[grade.label] = advice

    def keep_attempt(self, number: int, typed: float | None) -> list[str]:
        """Count an earlier attempt in place of the latest: with its own points, or a total."""
        if self.name is None:
            raise CourseError("--attempt is for one student or group.")
        self._check_reason()
        if typed is not None:
            self._check_total(typed)
        decisions = []
        members = self._with_group()
        for grade in members:
            earlier = self.timeline.earlier_attempts_of(grade.submission)
            if number not in [attempt.number for attempt in earlier]:
                known = ", ".join(str(attempt.number) for attempt in earlier) or "none"
                raise CourseError(
                    f"{self.name} has no earlier attempt {number}. Theirs are: {known}."
                )
            points = self._points_of_attempt(grade, number) if typed is None else typed
            decision = deciding.keep_attempt(self.snapshot, grade, number, points, self.made)
            decision = replace(decision, is_typed=typed is not None)
            if why := self._why_to_skip_member(grade, members, decision):
                self.skipped[grade.label] = why
            else:
                decisions.append(decision)
        return self._record(decisions, "has no member who would gain")

    def _why_to_skip_member(
        self, grade: FinalGrade, members: list[FinalGrade], decision: Decision
    ) -> str:
        """Say why a member should not get the group's earlier attempt, or return "".

        A group's earlier attempt counts for every member whom that does no harm.
        """
        if [one.student for one in self.chosen] == [grade.student]:
            return ""
        if grade.state == "excused" or self._has_own_decision(grade, members):
            return OWN_DECISION.format(grade=grade)
        if deciding.grade_after(self.snapshot, grade, decision).after_penalty < grade.after_penalty:
            return f"the latest attempt gives them more ({grade})"
        return ""

    def _points_of_attempt(self, grade: FinalGrade, number: int) -> float:
        attempt = earlier_attempts(self.snapshot, grade.submission, grade.scores).get(number)
        if attempt is None or attempt.unmarked:
            next_command = command(
                "score", self.lesson, grade.student, "POINTS", "--attempt", str(number)
            )
            raise CourseError(
                f"Attempt {number} has no full score for the lesson as it is. Its files are in "
                f"earlier/. Work out its total, and run: {next_command}"
            )
        return attempt.points

    def count_new_group(self) -> list[str]:
        """Give those who have changed group the work of the new one."""
        self._check_reason()
        moves = [deciding.move_to_new_group(self.snapshot, g, self.made) for g in self.chosen]
        return self._record(list(filter(None, moves)), "has no new group whose work is imported")

    def set_time(self, text: str) -> list[str]:
        """Record when the work was handed in, for the chosen students and their groups."""
        self._check_reason()
        time = parse_typed(text, self.timeline.policy.zone or "UTC").isoformat()
        return self._record(
            [
                deciding.give_time(self.snapshot, grade, time, self.made)
                for grade in self._with_group()
            ]
        )

    def undo(self) -> list[str]:
        """Take back the latest decision on whoever is named, or the whole of the latest command."""
        in_force = [d for d in self.timeline.decisions if not d.undone and d.kind != "extension"]
        if self.name is None:
            fitting = [d for d in in_force if self.reason is None or self.reason in reasons_of(d)]
        else:
            fitting = self._decisions_about(self.chosen, in_force)
            if self._has_held_total():
                fitting = [d for d in fitting if d.kind in SETS_THE_TOTAL]
            elif self.reason:
                fitting = [d for d in fitting if self.reason in reasons_of(d)]
        undone = [decision for decision in fitting if decision.made == fitting[-1].made]
        if self.name and undone and undone[0].kind in ("accept", "time", "attempt"):
            # These were made for the whole group at once.
            same_command = [d for d in in_force if d.made == undone[0].made]
            is_personal = undone[0].kind == "accept" and undone[0].reason in ABOUT_ONE_STUDENT
            if not is_personal:
                undone = self._decisions_about(self._with_group(), same_command)
        lines = [
            f"  {d.student}: {describe_decision(d, self.timeline.policy.zone)}" for d in undone
        ]
        now_lines = self._store(
            [replace(d, undone=self.made) for d in undone], "has no decision to undo"
        )
        return ["Taken back:", *lines, *now_lines] if lines else now_lines

    # ---- Steps that the decisions share

    def _has_held_total(self) -> bool:
        """Whether --reason names a hold on the total by hand, which --undo then takes back."""
        holds = by_reason(self.chosen[0].holds).get(self.reason or "", [])
        return any(hold.code.startswith("total-") for hold in holds)

    def _decisions_about(
        self, grades: list[FinalGrade], decisions: list[Decision]
    ) -> list[Decision]:
        students = {grade.student for grade in grades}
        return [one for one in decisions if students.intersection(self.timeline.subjects_of(one))]

    def _with_group(self) -> list[FinalGrade]:
        """Return those who are chosen, and if they were named, all who share their submission.

        Someone who has left the group is decided on alone.
        """
        if self.name is None:
            return self.chosen
        has_left, members = self.timeline.has_left_group, self.snapshot.roster.members
        students = [grade.student for grade in self.chosen]
        for grade in self.chosen:
            if not has_left(grade.student):
                students += [s for s in members.get(grade.submission, []) if not has_left(s)]
        return [grade_of(self.snapshot, student) for student in sorted(set(students))]

    def _check_total(self, points: float) -> None:
        maximum = self.snapshot.lesson.max_score
        if not 0 <= points <= maximum:
            raise CourseError(f"{self.lesson} is out of {maximum:g}, so {points:g} is no total.")

    def _check_reason(self) -> None:
        """Raise CourseError if --all has no reason, or if the reason is not the named student's."""
        if self.name is None and self.reason is None:
            raise CourseError(
                "With --all, say whom that is for, such as --reason flagged or --reason absent."
            )
        if self.name and self.reason and not any(map(self._has_the_reason, self.chosen)):
            what = "absent" if self.reason == ABSENT else f"held for {self.reason}"
            raise CourseError(
                f"Nothing was changed, since {self.name} is not {what}: {self.chosen[0]}."
            )

    def _chosen_unless_skipped(self) -> list[FinalGrade]:
        """Return the chosen grades, less the skipped. An absence that is in doubt is skipped."""
        self._check_reason()
        if self.name is None and self.reason == ABSENT:
            for grade in self.chosen:
                if why := self._doubt_about_absence(grade):
                    self.skipped[grade.label] = why
        return [grade for grade in self.chosen if grade.label not in self.skipped]

    def _doubt_about_absence(self, grade: FinalGrade) -> str:
        """Say why an absent student may yet have work that counts, or return ""."""
        deadline, due = grade.lateness.deadline, self.snapshot.lesson.due
        if doubt := doubt_about_absence(self.snapshot, grade):
            return doubt
        if not self.snapshot.roster.submission_of:
            return "nothing has been imported for this lesson"
        if deadline and deadline > datetime.now(UTC):
            return f"they have until {show_time(deadline, self.timeline.policy.zone)}"
        if due and deadline is None:
            return "they have no deadline"
        return ""

    def _as_one_for_group(self, decisions: list[Decision]) -> list[Decision]:
        """Merge the members' totals into one decision, if their group was named.

        That one is also for those who join the group later.
        """
        group = self.snapshot.roster.group_called(self.name) if self.name else ""
        if not group or len({decision.digest for decision in decisions}) != 1:
            return decisions
        ids = sorted({hold for decision in decisions for hold in decision.settles})
        return [replace(decisions[0], student=group, settles=ids, is_for_group=True)]

    def _record(self, decisions: list[Decision], why_none: str = "") -> list[str]:
        """Add the note and the reason to the decisions, and `_store` them."""
        noted = [
            replace(one, note=self.note, reason=one.reason or self.reason or "")
            for one in decisions
        ]
        return self._store(noted, why_none)

    def _store(self, decisions: list[Decision], why_none: str) -> list[str]:
        """Store decisions, and return lines on what became of the students whom they touch.

        If someone was named and there are no decisions, raise CourseError with `why_none`.
        """
        if self.name and not decisions:
            grade = self.chosen[0]
            refusal = f"{self.name} {why_none}: {grade}. {remark_on(grade)}".strip()
            raise CourseError("\n".join([refusal, *held_lines(self.snapshot, self.chosen)]))
        self.course.database.put_decisions(self.lesson, decisions)
        after = publish(self.course, self.lesson) if decisions else self.before
        before = {grade.student: str(grade) for grade in self.before.grades}
        decided = {student for one in decisions for student in self.timeline.subjects_of(one)}
        touched = [
            g for g in after.grades if g.student in decided or str(g) != before.get(g.student)
        ]
        withdrawn = sorted(decided.intersection(after.snapshot.roster.withdrawn))
        touched += [grade_of(after.snapshot, student) for student in withdrawn]
        lines = ["Now:", *(f"  {grade.label}: {grade}" for grade in touched)]
        if not touched:
            lines = ["That changed nothing."]
        if self.skipped:
            lines += ["Skipped:", *(f"  {who}: {why}" for who, why in self.skipped.items())]
        if self.name:
            lines += held_lines(after.snapshot, touched)
        return [*lines, held_summary(self.lesson, after.grades)]
