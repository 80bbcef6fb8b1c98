"""Give each attempt its folder in submitted/, where the LMS copies group work to each member.

Marks go with a folder, so a group keeps its folder through changes of members or of name.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from ..lms.web.api import ClassList, RemoteAttempt
from ..roster.roster import Person
from .enrolment import RosterDraft, safe_id, safe_name


def assign_copied_work(
    draft: RosterDraft, listing: ClassList, students: Mapping[str, str]
) -> dict[str, str]:
    """Give each attempt's members a submission, and return those by uploader.

    `students` is by the key of each row.
    """
    attempts = [attempt for attempt in listing.attempts if attempt.files]
    groups = {participant.row.group for participant in listing.participants}
    folders = _existing_folders(draft, attempts, groups, students)
    in_use = {*draft.timeline.attempts, *draft.before.submissions}
    folders_of_group = defaultdict(list)
    for attempt in attempts:
        if attempt.uploader not in folders:
            folders[attempt.uploader] = _new_folder(draft, attempt, students, in_use)
            in_use.add(folders[attempt.uploader])
        for student in (students[key] for key in attempt.members):
            if group := draft.enrolments[student].group:
                folders_of_group[group].append(folders[attempt.uploader])
    for attempt in attempts:
        folder = folders[attempt.uploader]
        for student in (students[key] for key in attempt.members):
            enrolment = draft.enrolments[student]
            others = sorted(set(folders_of_group[enrolment.group]) - {folder})
            draft.enrolments[student] = replace(
                enrolment, submission=folder, other_submissions=others
            )
    return folders


def _existing_folders(
    draft: RosterDraft, attempts: list[RemoteAttempt], groups: set[str], students: Mapping[str, str]
) -> dict[str, str]:
    """Return, by uploader, the folder that each attempt can take over.

    The first choice is the folder with the same files, then the group's, then a member's.
    """
    timeline = draft.timeline
    imported = filter(None, map(timeline.last_imported, draft.before.submissions))
    latest = sorted(imported, key=lambda attempt: attempt.recorded)
    by_version = {one.version: one.submission for one in latest}
    by_number = {one.upload_number: one.submission for one in latest if one.upload_number}
    by_group = {one.group: one.submission for one in latest if one.group}
    folders_of_present_groups = {by_group.get(group) for group in groups}

    candidates = [(one, by_version.get(one.version)) for one in attempts]
    candidates += [(one, by_number.get(one.upload_number)) for one in attempts]
    candidates += [(one, by_group.get(one.group)) for one in attempts]
    owned = dict(draft.before.submission_of)
    for placeholder, student in draft.revealed.items():
        owned[student] = owned.get(placeholder) or owned.get(student, "")
    for attempt in attempts:
        for key in attempt.members:
            folder = owned.get(students[key])
            if folder not in folders_of_present_groups:
                candidates.append((attempt, folder))
    folders: dict[str, str] = {}
    taken = set()
    for attempt, folder in candidates:
        if folder and folder not in taken and attempt.uploader not in folders:
            folders[attempt.uploader] = folder
            taken.add(folder)
    return folders


def _new_folder(
    draft: RosterDraft, attempt: RemoteAttempt, students: Mapping[str, str], in_use: set[str]
) -> str:
    """Return the name for a new folder: a lone student's id, or else a new placeholder."""
    student = students[attempt.members[0]]
    if not attempt.group and len(attempt.members) == 1 and student not in in_use:
        return student
    name = f"group {attempt.group}" if attempt.group else f"group of {student}"
    while safe_id(name) in in_use or safe_id(name) in draft.enrolments:
        name += "'"
    folder = safe_id(name)
    draft.placeholders.add(folder)
    draft.people.setdefault(folder, Person(last_name=safe_name(attempt.group)))
    return folder
