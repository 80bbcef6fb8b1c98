"""`mlp-course import` with no download: from the LMS's web API to submitted/ and the database."""

from collections.abc import Mapping
from dataclasses import replace

from ..database.open_course import OpenCourse
from ..database.snapshot import Snapshot
from ..database.store import TERM
from ..database.sync import sync
from ..grades.listing import decisions_needed, unmatched_extension_lines
from ..lms.archive import Archive
from ..lms.download import Upload
from ..lms.sheet import LmsStatus
from ..lms.web.api import AssignmentApi, ClassList, Progress, RemoteAttempt
from ..lms.web.http import LmsError, LmsServerError
from ..publishing import publish
from ..records import Uploader
from ..roster.uploaders import UploaderMatches
from . import owners
from .copied_work import assign_copied_work
from .enrolment import RosterDraft
from .roster_news import roster_news
from .staging import IncomingAttempt, Staging, staging_folder
from .summary import NOT_DOWNLOADED, NOT_PLACED, PASSED_OVER, REFUSED, ImportSummary
from .taking import AttemptTaker, refuse_if_too_large
from .web_statuses import deadline_remarks, earlier_readings, record_class

MAX_FAILURES_IN_A_ROW = 3


def import_from_web(
    course: OpenCourse, lesson: str, api: AssignmentApi, force: bool, progress: Progress
) -> ImportSummary:
    """Import the roster and the new attempts. If the LMS fails midway, keep what has come."""
    before = sync(course, lesson)
    listing = api.read_class(earlier_readings(before.timeline), progress)
    summary = ImportSummary(f'"{api.assignment.title}" in {api.lms.title}')
    draft = RosterDraft(course, before.timeline)
    students = _enrol(draft, listing)
    if api.lms.copies_group_work:
        folders = assign_copied_work(draft, listing, students)
    else:
        folders = _assign_folders(draft, listing, students, api.lms.name)
    incoming = _incoming_attempts(listing, folders, summary)

    with staging_folder(course.root) as folder:
        staging = Staging(
            course,
            before,
            api.lms,
            folder,
            reassigned=draft.reassigned,
            force=force,
            new_zone=None,
            has_other_clocks=False,
        )
        _download(AttemptTaker(staging, summary), incoming, progress)
        draft.save()
        record_class(course, before.timeline, api, listing, students)
        staging.commit()
    pairing = course.database.pairings.all(TERM)[lesson]
    course.database.pairings.put(TERM, {lesson: replace(pairing, was_imported=True)})

    after = publish(course, lesson)
    summary.remarks += _remarks(course, before, after.snapshot, api, listing, students)
    summary.to_decide = decisions_needed(after.snapshot, after.grades)
    return summary


def _enrol(draft: RosterDraft, listing: ClassList) -> dict[str, str]:
    """Enrol everyone, and return the students by the key of their row."""
    rows = [participant.row for participant in listing.participants]
    groups = {attempt.uploader for attempt in listing.attempts if attempt.group}
    group_submissions = [one.submission for key, one in draft.uploaders.items() if key in groups]
    students = draft.enrol(rows, is_import=True, reserved=group_submissions)
    for row in rows:
        student = students[row.key]
        earlier_lms_group = draft.timeline.status_of(student).group or _group_of_web_attempt(
            draft, student
        )
        if earlier_lms_group and not row.group:  # a group that only a file has given stays
            draft.leave_groups([student])
    return students


def _group_of_web_attempt(draft: RosterDraft, student: str) -> str:
    """Return the group of a student's attempt, if that was imported through a web API."""
    attempt = draft.timeline.attempt_of(student)
    return attempt.group if attempt and attempt.version else ""


def _assign_folders(
    draft: RosterDraft,
    listing: ClassList,
    students: Mapping[str, str],
    lms: str,
) -> dict[str, str]:
    """Give each attempt the submission that a download would. Return those, by uploader."""
    rows = {participant.row.key: participant.row for participant in listing.participants}
    attempts = [attempt for attempt in listing.attempts if attempt.files]
    uploaders, matches = [], UploaderMatches()
    for attempt in attempts:
        key = attempt.uploader
        if attempt.group:
            matches.groups[key] = attempt.group
            uploaders.append(Uploader(key, attempt.group, lms, is_lasting=False))
        else:
            matches.rows[key] = key
            uploaders.append(Uploader(key, rows[key].name, lms, not rows[key].participant))
    numbers = dict.fromkeys((uploader.key for uploader in uploaders), 0)
    owners.choose_folders(draft, uploaders, matches, students, numbers)
    owners.assign_owners(draft, uploaders, matches, students, overrule=True)
    for attempt in attempts:
        submission = draft.uploaders[attempt.uploader].submission
        for student in (students[key] for key in attempt.members):
            draft.enrolments[student] = replace(draft.enrolments[student], submission=submission)
    owners.keep_work_of_old_group(draft)
    return {one.uploader: draft.uploaders[one.uploader].submission for one in attempts}


def _incoming_attempts(
    listing: ClassList, folders: Mapping[str, str], summary: ImportSummary
) -> list[IncomingAttempt]:
    """Return the attempts that can be imported, and note the others in the summary."""
    names = {one.row.key: one.row.name or one.row.key for one in listing.participants}
    incoming: dict[str, IncomingAttempt] = {}
    for attempt in listing.attempts:
        who = attempt.group or names[attempt.members[0]]
        if not attempt.files:
            summary.notes[PASSED_OVER][who] = "the attempt has no file"
            continue
        submission = folders[attempt.uploader]
        if submission in incoming:
            summary.notes[NOT_PLACED][who] = f"another uploader is {submission} too"
        elif uploads := _uploads(attempt, submission, summary):
            status = LmsStatus(text=attempt.state, version=attempt.version)
            incoming[submission] = IncomingAttempt(submission, uploads, attempt.group, status)
    return list(incoming.values())


def _uploads(attempt: RemoteAttempt, submission: str, summary: ImportSummary) -> list[Upload]:
    """Return an attempt's files, checked as those of a download are."""
    archive = Archive()
    for file in attempt.files:
        archive.admit(f"{submission}/{file.path}", file.size, "", False, file.read)
    summary.notes[REFUSED].update(archive.refused)
    return [
        Upload(
            file, attempt.uploader, file.parts[1:], number=attempt.upload_number, clock=attempt.time
        )
        for file in archive.without_environments().entries
        if len(file.parts) > 1
    ]


def _download(taker: AttemptTaker, attempts: list[IncomingAttempt], progress: Progress) -> None:
    """Download and stage the attempts that are new. An LMS's errors go into the summary."""
    new = []
    for incoming in attempts:
        if taker.staging.has_already(incoming):
            taker.skip_unchanged()
        else:
            new.append(incoming)
    refuse_if_too_large(incoming.uploads for incoming in new)
    failures = 0  # in a row. One file that the server cannot send must not stop the rest.
    for incoming in progress(new, "Downloading"):
        try:
            taker.take(incoming)
            failures = 0
        except LmsError as error:
            failures += 1
            taker.summary.notes[NOT_DOWNLOADED][incoming.submission] = str(error)
            taker.summary.stopped_by = f"{error} What has come is kept: import again for the rest."
            if not isinstance(error, LmsServerError) or failures == MAX_FAILURES_IN_A_ROW:
                break
    taker.refuse_another_lesson("Pair it anew, with `mlp-course connect --pair LESSON=ID`")


def _remarks(
    course: OpenCourse,
    before: Snapshot,
    after: Snapshot,
    api: AssignmentApi,
    listing: ClassList,
    students: Mapping[str, str],
) -> list[str]:
    remarks = [*listing.notes, *deadline_remarks(before.timeline, after.timeline, api.lms.title)]
    if api.assignment.obstacle:
        remarks.append(f"Its grades cannot be uploaded, since {api.assignment.obstacle}.")
    remarks += unmatched_extension_lines(after)
    return remarks + roster_news(course, before.roster, after, set(students.values()))
