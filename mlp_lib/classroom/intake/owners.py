"""Match each uploaded folder to the students who get its grade, in a draft of the roster.

A *submission* here is the name of a folder in submitted/. Scores and manual marks are stored by
it, so an uploader keeps theirs from one import to the next wherever that is possible.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from ...plumbing.errors import CourseError
from ..lms.sheet import is_participant_key, split_name
from ..records import FROM_FOLDER, Attempt, Decision, Enrolment, Uploader
from ..roster.roster import IdKind, Person, Roster
from ..roster.uploaders import UploaderMatches
from ..text import normalised_id
from ..times import now
from .enrolment import RosterDraft, safe_id, safe_name


def earlier_uploaders(draft: RosterDraft) -> list[Uploader]:
    """Return the uploader of each submission. A folder put there by hand is its own uploader."""
    uploaders = [
        one for one in draft.uploaders.values() if one.submission in draft.before.submissions
    ]
    imported = {uploader.submission for uploader in draft.uploaders.values()}
    for submission, attempt in draft.timeline.latest_attempts.items():
        if attempt.source == FROM_FOLDER and submission not in imported:
            uploaders.append(
                Uploader(
                    submission, name="", lms=FROM_FOLDER, is_lasting=True, submission=submission
                )
            )
    return uploaders


def choose_folders(
    draft: RosterDraft,
    uploaders: list[Uploader],
    matches: UploaderMatches,
    students: Mapping[str, str],
    upload_numbers: Mapping[str, int],
) -> None:
    """Give each uploader a submission: their earlier one if possible, so that its grades stay.

    `students` has a student's id for the key of each row in the sheet. `upload_numbers` has the
    LMS's number for the latest upload, by the key of each uploader.
    """
    roster = draft.roster()
    student_of = {one.key: _student_behind(roster, one, matches, students) for one in uploaders}
    of_their_group = _existing_group_submissions(draft, roster, set(student_of.values()))
    once_anonymous = {
        attempt.upload_number: submission
        for submission, attempt in draft.timeline.latest_attempts.items()
        if submission in draft.placeholders and attempt.upload_number
    }
    uses = Counter(uploader.submission for uploader in draft.uploaders.values())
    for uploader in uploaders:
        student, group = student_of[uploader.key], matches.groups.get(uploader.key, "")
        known = draft.uploaders.get(uploader.key)
        earlier = known.submission if known else ""
        uploads_for_group = student in of_their_group
        if not uploads_for_group and _is_someone_elses(draft, earlier, uploader, student, matches):
            if uses[earlier] == 1:
                draft.reassigned.add(earlier)
            earlier = ""
        submission = (
            of_their_group.get(student)
            or earlier
            or once_anonymous.get(upload_numbers[uploader.key])
            or student
            or _new_placeholder(draft, uploader, group)
        )
        draft.uploaders[uploader.key] = replace(uploader, submission=submission)
        if group and submission not in draft.enrolments:
            draft.placeholders.add(submission)
        if student and student not in draft.enrolments and submission in draft.placeholders:
            draft.enrolments[student] = Enrolment([uploader.key], submission)
            _fill_in_person(draft, student, uploader, group="")
        if submission not in draft.enrolments:
            _fill_in_person(draft, submission, uploader, group)


def _student_behind(
    roster: Roster, uploader: Uploader, matches: UploaderMatches, students: Mapping[str, str]
) -> str:
    """Return an uploader's id as a student, or "" for a group or someone with no lasting id."""
    if uploader.key in matches.rows:
        return students[matches.rows[uploader.key]]
    if not uploader.is_lasting or uploader.key in matches.groups:
        return ""
    # With no row to confirm it, only an exact id will do.
    for kind in (IdKind.IN_COURSE, IdKind.OF_ACCOUNT):
        found = roster.look_up(uploader.key, kind, is_exact=True)
        known = [student for student in found if student not in roster.placeholders]
        if len(known) == 1:
            return known[0]
    return safe_id(uploader.key)


def _existing_group_submissions(
    draft: RosterDraft, roster: Roster, uploading: set[str]
) -> dict[str, str]:
    """Return the submission that a group already has, by the member who now uploads for it.

    Canvas names a group's files for one member, and not always for the same one.
    """
    found = {}
    from_web = {
        (attempt.group, submission)
        for submission, attempt in draft.timeline.latest_attempts.items()
        if attempt.version and submission in draft.placeholders  # only a web API gives a version
    }
    for group, members in roster.groups.items():
        owned = {draft.before.submission_of.get(member) for member in members}
        submissions = {one for one in owned if one in members or (group, one) in from_web}
        uploading_members = uploading.intersection(members)
        if len(submissions) == 1 and len(uploading_members) == 1:
            (member,) = uploading_members
            if not _has_participant_number(draft, member):
                found[member] = str(submissions.pop())
    return found


def _has_participant_number(draft: RosterDraft, student: str) -> bool:
    """Whether the LMS knows this student by a participant number, as Moodle does.

    Such an LMS names a group's files for the group, and not for a member.
    """
    return is_participant_key(draft.enrolments[student].keys[0])


def _is_someone_elses(
    draft: RosterDraft, submission: str, uploader: Uploader, student: str, matches: UploaderMatches
) -> bool:
    """Whether a folder is named for a student who is not, or may not be, this uploader."""
    if submission not in draft.before.enrolments or submission in draft.placeholders:
        return False
    if uploader.key in matches.unmatched:
        return not uploader.is_lasting and uploader.key not in matches.strangers
    return bool(student or uploader.key in matches.groups) and submission != student


def _new_placeholder(draft: RosterDraft, uploader: Uploader, group: str) -> str:
    """Add a placeholder for a group or an unidentified uploader, and return its id."""
    if group:
        submission = safe_id(f"group {group}")
    elif is_participant_key(uploader.key):
        submission = safe_id(f"{uploader.key} {draft.lesson}")
    else:
        submission = safe_id(uploader.key)
    draft.placeholders.add(submission)
    return submission


def _fill_in_person(draft: RosterDraft, student: str, uploader: Uploader, group: str) -> None:
    """Give someone whom no sheet has named the name and id of their upload."""
    person = draft.people.get(student, Person())
    if not person.name:
        first_name, last_name = ("", group) if group else split_name(uploader.name)
        person = replace(person, first_name=safe_name(first_name), last_name=safe_name(last_name))
    if uploader.is_lasting and student not in draft.placeholders and not person.lms_user_id:
        person = replace(person, lms_user_id=safe_name(uploader.key))
    draft.people[student] = person


def assign_owners(
    draft: RosterDraft,
    uploaders: list[Uploader],
    matches: UploaderMatches,
    students: Mapping[str, str],
    overrule: bool,
) -> None:
    """Give the matched uploaders' submissions to their students.

    Without `overrule`, a student or a submission that an import has assigned stays as it is.
    """
    groups = draft.roster().groups
    claimed = {enrolment.submission for enrolment in draft.enrolments.values()}
    assigned: dict[str, str] = {}
    for uploader in uploaders:
        submission = draft.uploaders.get(uploader.key, uploader).submission
        if uploader.key in matches.groups:
            assigned |= dict.fromkeys(groups.get(matches.groups[uploader.key], []), submission)
        elif uploader.key in matches.rows and (overrule or submission not in claimed):
            assigned[students[matches.rows[uploader.key]]] = submission
    moving, in_sheet = {*assigned.values(), *draft.reassigned}, set(students.values())
    for student, enrolment in draft.enrolments.items():
        if student in assigned and (overrule or not enrolment.submission):
            draft.enrolments[student] = replace(enrolment, submission=assigned[student])
        elif overrule and enrolment.submission in moving:
            is_named_by_sheet = student in in_sheet and _has_participant_number(draft, student)
            if not enrolment.group or is_named_by_sheet:
                draft.enrolments[student] = replace(enrolment, submission="")


def keep_work_of_old_group(draft: RosterDraft) -> None:
    """Leave students whom the worksheet has moved to another group with their old submission.

    They stay enrolled in the old group, and so are held for the instructor to decide.
    """
    for student, old in draft.stored_enrolments.items():
        new = draft.enrolments.get(student)
        had_submission = (
            old.is_imported and old.submission and old.submission not in draft.reassigned
        )
        if not new or not had_submission or old.group in ("", new.group):
            continue
        is_group_only_renamed = new.submission == old.submission
        if (
            _has_participant_number(draft, student)
            and new.keys[0] == old.keys[0]
            and not is_group_only_renamed
        ):
            draft.enrolments[student] = replace(new, group=old.group, submission=old.submission)


def match_by_hand(draft: RosterDraft, by_hand: Mapping[str, str]) -> None:
    """Add the decisions of --match to the draft. Raise if they do not fit the roster.

    `by_hand` has a student's id or a group, by submission. They apply to this lesson alone.
    """
    if not by_hand:
        return
    uploaded = (uploader.submission for uploader in draft.uploaders.values())
    roster = draft.roster(submissions={*draft.before.submissions, *uploaded}, matches={})
    made = now()
    for submission, key in by_hand.items():
        if submission not in roster.submissions:
            raise CourseError(f"--match names {submission}, who has handed in nothing.")
        if roster.enrolments and not roster.enrolled_as(key):
            raise CourseError(f"--match names {key}, which is no one id or group in the roster.")
        if draft.before.matches.get(submission) != key:
            draft.new_matches.append(Decision(submission, "match", made, key))
    all_matches = {**draft.before.matches, **by_hand}
    claims = {s: own for s, own in roster.submission_of.items() if own not in all_matches}
    for submission, key in all_matches.items():
        for student in roster.enrolled_as(key) or [normalised_id(key)]:
            if (other := claims.setdefault(student, submission)) != submission:
                raise CourseError(f"{student} cannot be both {submission} and {other}.")


def _own_submission(draft: RosterDraft, student: str, arrived: Collection[str]) -> str:
    """Return the submission that a student has just uploaded, or else the one that they had."""
    if student in arrived:
        return student
    return draft.enrolments[student].submission or student


def share_within_groups(
    draft: RosterDraft, arrived: Collection[str], attempts: Mapping[str, Attempt]
) -> None:
    """Give each group's latest submission to its members. Those who sent their own keep it."""

    def recency(submission: str) -> tuple[int, str, str]:
        attempt = attempts.get(submission) or Attempt(submission, 0, "", "")
        return attempt.upload_number, attempt.lms_clock, attempt.recorded

    for members in draft.roster().groups.values():
        if _has_participant_number(draft, members[0]):
            continue
        own = {member: _own_submission(draft, member, arrived) for member in members}
        submissions = {name for name in own.values() if name in attempts or name in arrived}
        if not submissions:
            continue
        competing = sorted(submissions.intersection(arrived) or submissions)
        if len(competing) == 1:
            competing = []
        for member in members:
            submission = own[member] if own[member] in competing else max(submissions, key=recency)
            others = [other for other in competing if other != submission]
            draft.enrolments[member] = replace(
                draft.enrolments[member], submission=submission, other_submissions=others
            )
