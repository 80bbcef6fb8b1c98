"""Keep a decision on a group with the students whom it was meant for, when the groups change."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from ..records import Decision, Enrolment


class GroupChanges:
    """Compares the enrolments, by student, before and after a command.

    `listed` has the group that the LMS gave for each student whom it showed. That can differ from
    `after`: a student who has left a group can stay enrolled in it, with its submission.
    """

    def __init__(
        self,
        before: Mapping[str, Enrolment],
        after: Mapping[str, Enrolment],
        listed: Mapping[str, str],
    ):
        self._before, self._after, self._listed = before, after, listed
        self._old_members: dict[str, list[str]] = defaultdict(list)
        self._new_members: dict[str, list[str]] = defaultdict(list)
        for student in before:
            if student in listed and student in after:
                self._old_members[before[student].group].append(student)
                self._new_members[after[student].group].append(student)

    def carry_over(self, decision: Decision) -> list[Decision]:
        """Return the decisions that replace a decision on a group.

        It stays with the group, follows the group to a new name, or becomes one for each member.
        """
        group = decision.student
        members = self._old_members[group]
        stayed = [student for student in members if self._after[student].group == group]
        moved = [student for student in members if student not in stayed]
        if not moved or any(self._listed[student] == group for student in stayed):
            if self._would_cover_other_work(decision, group):
                return _for_each(stayed, decision)
            return [decision]
        new_name = self._after[moved[0]].group
        was_renamed = self._is_new_name(new_name, moved)
        if was_renamed and not self._would_cover_other_work(decision, new_name):
            return [replace(decision, student=new_name), *_for_each(stayed, decision)]
        return _for_each(members, decision)

    def _is_new_name(self, name: str, moved: list[str]) -> bool:
        """Whether these students all went to one group, which has none of its earlier members."""
        members = set(self._new_members[name])
        return bool(name) and members >= set(moved) and members.isdisjoint(self._old_members[name])

    def _would_cover_other_work(self, decision: Decision, group: str) -> bool:
        """Whether a total or an excuse would pass to a newcomer who brings work of their own."""
        members = self._old_members[decision.student]
        if decision.kind == "extension" or not members:
            return False
        own_submissions = {self._before[student].submission for student in members}
        for student in self._new_members[group]:
            submission = self._before[student].submission
            keeps_it = submission == self._after[student].submission
            if submission and submission not in own_submissions and keeps_it:
                return True
        return False


def _for_each(students: list[str], decision: Decision) -> list[Decision]:
    """Return a copy of a group's decision for each of these students."""
    return [replace(decision, student=student, is_for_group=False) for student in students]
