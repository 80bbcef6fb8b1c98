"""Work out which students share each submission in Canvas.

Canvas copies a group's submission to whoever is a member at that moment. So a student who joins
later has no copy, and one who leaves takes theirs along into the next group.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from .canvas_records import Record, attempt_to_grade, file_ids, time_of, version_of_attempt


@dataclass
class SharedSubmission:
    """One submission, and the users who get its grade."""

    submission: Record
    users: list[str]
    group: str = ""  # for which it was handed in, if that can be told


def distinct_submissions(
    submissions: Mapping[str, Record],
    group_of: Mapping[str, str],
    names: Mapping[int, str],
    known_groups: Mapping[str, int],
) -> list[SharedSubmission]:
    """Return each distinct submission. Someone who has left a group stays with its work.

    `submissions` and the present groups in `group_of` are by user. `names` has each group by its
    id, and `known_groups` the group's id for each version that was read before.
    """
    distinct, only_of_leavers = [], []
    by_group = defaultdict(list)
    for users in _users_with_the_same_files(submissions, group_of):
        copies = {user: submissions[user] for user in users}
        group = _group_that_handed_in(copies, group_of, names, known_groups)
        stayed = [user for user in users if group_of[user] == group]
        newest = max((copies[user] for user in stayed or users), key=_time)
        shared = SharedSubmission(newest, users, group)
        if group and not stayed:
            only_of_leavers.append(shared)
        else:
            distinct.append(shared)
            by_group[group].append(shared)
    for shared in only_of_leavers:
        if by_group[shared.group]:  # the group has handed in again since they left
            by_group[shared.group][0].users += shared.users
        else:
            distinct.append(shared)
            by_group[shared.group].append(shared)
    for user, submission in submissions.items():
        group = group_of[user]
        if group and by_group[group] and not submission.get("submitted_at"):
            max(by_group[group], key=lambda shared: _time(shared.submission)).users.append(user)
    return distinct


def _users_with_the_same_files(
    submissions: Mapping[str, Record], group_of: Mapping[str, str]
) -> list[list[str]]:
    users: dict[object, list[str]] = defaultdict(list)
    for user, submission in submissions.items():
        if submission.get("submitted_at"):
            users[file_ids(attempt_to_grade(submission)) or group_of[user] or user].append(user)
    return list(users.values())


def _group_that_handed_in(
    copies: Mapping[str, Record],
    group_of: Mapping[str, str],
    names: Mapping[int, str],
    known_groups: Mapping[str, int],
) -> str:
    """Return the group for which these copies were handed in, or "" if that is unclear.

    An earlier reading counts first, since Canvas relabels a copy when its student is graded. Then
    come the copies' labels, and then the students' present groups.
    """
    known, labelled = set(), set()
    for copy in copies.values():
        version = version_of_attempt(attempt_to_grade(copy))
        known.add(names.get(known_groups.get(version, 0), ""))
        labelled.add(names.get((copy.get("group") or {}).get("id", 0), ""))
    present = {group_of[user] for user in copies}
    for groups in (known - {""}, labelled - {""}, present):
        if len(groups) == 1:
            return groups.pop()
    return ""


def _time(submission: Record) -> str:
    return time_of(submission["submitted_at"])
