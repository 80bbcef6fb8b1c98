"""`mlp-course import`: from an LMS's download and roster to submitted/ and the database."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...plumbing.errors import CourseError
from ..database.open_course import OpenCourse
from ..database.snapshot import Snapshot
from ..database.sync import sync
from ..grades.listing import decisions_needed, unmatched_extension_lines
from ..lms.archive import Archive, open_archive
from ..lms.detect import lms_named, read_download, read_groups, read_sheet
from ..lms.download import Clues, Upload, latest_uploads
from ..lms.sheet import LmsStatus, RosterRow, Sheet
from ..outputs import KnownSheets
from ..publishing import publish
from ..records import Uploader
from ..roster.uploaders import UploaderMatches, match_uploaders
from ..text import fold, normalised_id
from ..times import check_zone, show_time
from . import owners
from .attempt_times import set_lms_zone
from .columns import ColumnFinder
from .enrolment import RosterDraft
from .roster_news import roster_news
from .staging import IncomingAttempt, Staging, staging_folder
from .statuses import record_sheet, sheet_identity
from .summary import NOT_MATCHED, NOT_PLACED, PASSED_OVER, REFUSED, ImportSummary
from .taking import AttemptTaker, refuse_if_too_large
from .zones import (
    changed_zone_error,
    has_changed_zone,
    refuse_contradicted_zone,
    remembered_zone,
    unmarked_lateness,
)

OLD_ROSTER = (
    "The roster is older than a sheet that was read before, so its statuses and grades were not "
    "taken. --force takes them."
)


@dataclass(frozen=True)
class ImportOptions:
    """The options of `mlp-course import` for a download."""

    roster: Path | None = None
    groups: Path | None = None
    encoding: str | None = None
    zone: str | None = None
    lms: str | None = None
    matches: Mapping[str, str] = field(default_factory=dict)  # the id in the sheet, by submission
    force: bool = False


def import_download(
    course: OpenCourse, lesson: str, download: Path, options: ImportOptions
) -> ImportSummary:
    """Import a zip or folder of submissions, and return what to tell the instructor."""
    if options.zone:
        check_zone(options.zone)
    with open_archive(download) as archive, staging_folder(course.root) as folder:
        before = sync(course, lesson)
        run = _Import(course, before, archive, options)
        incoming = run.find_owners()
        staging = run.stage(incoming, folder)
        run.save(staging)
    after = publish(course, lesson)
    run.add_remarks(after.snapshot)
    run.summary.to_decide = decisions_needed(after.snapshot, after.grades)
    return run.summary


class _Import:
    """One import of a download. Its steps are `find_owners`, `stage`, `save`, `add_remarks`."""

    def __init__(
        self, course: OpenCourse, before: Snapshot, archive: Archive, options: ImportOptions
    ):
        self.course = course
        self.before = before
        self.lesson = before.lesson.name
        self.options = options
        self.zone = options.zone or remembered_zone(course, before.timeline)
        self.summary = ImportSummary()
        self.draft = RosterDraft(course, before.timeline)
        self.students: dict[str, str] = {}  # by the key of each row of the sheet

        self.sheet: Sheet | None = None
        if options.roster:
            self.sheet = read_sheet(options.roster, options.encoding)
            self.summary.remarks += self.sheet.notes
        self.has_changed_zone = bool(self.sheet and has_changed_zone(before.timeline, self.sheet))
        self.group_rows: list[RosterRow] = []
        if options.groups:
            self.group_rows, notes = read_groups(options.groups, options.encoding)
            self.summary.remarks += notes

        ids = [key for row in [*self.rows, *self.group_rows] for key in (*row.ids, row.group)]
        clues = Clues(self.lesson, set(map(fold, [*self.draft.people, *ids])))
        self.lms, uploads = read_download(archive.entries, clues, options.lms)
        self.summary.source = self.lms.title
        self.uploads = latest_uploads(
            [one for one in uploads if not self._is_from_test_student(one)]
        )
        self._note_unused_files(archive, uploads)
        refuse_if_too_large(self.uploads.values())
        if self.sheet:
            names = [files[0].name for files in self.uploads.values()]
            self.sheet = lms_named(self.sheet.lms).with_groups(self.sheet, names)

    @property
    def rows(self) -> list[RosterRow]:
        return self.sheet.rows if self.sheet else []

    def _is_from_test_student(self, upload: Upload) -> bool:
        if self.sheet:
            return upload.uploader in self.sheet.test_students
        return self.lms.is_test_student(upload.name)

    def _note_unused_files(self, archive: Archive, uploads: list[Upload]) -> None:
        """Note in the summary each file that will not be imported, and why."""
        notes = self.summary.notes
        notes[REFUSED].update(archive.refused)
        placed = {upload.file.name for upload in uploads}
        for file in archive.entries:
            if file.name not in placed and file.refusal:
                notes[REFUSED][file.name] = file.refusal
            elif file.name not in placed:
                notes[NOT_PLACED][file.name] = "its name does not say whose it is"
        taken = {upload.file.name for files in self.uploads.values() for upload in files}
        for upload in uploads:
            if upload.file.name in taken:
                continue
            if self._is_from_test_student(upload):
                notes[PASSED_OVER][upload.file.name] = f"it is from {self.lms.title}'s test student"
            elif upload.path:
                notes[PASSED_OVER][upload.file.name] = "another attempt counts"
            elif upload.uploader not in self.uploads:
                notes[PASSED_OVER][upload.file.name] = "the attempt has no file"

    # ---- 1. Who is who

    def find_owners(self) -> list[IncomingAttempt]:
        """Enrol the roster in the draft, and give each upload a submission and its students."""
        draft = self.draft
        uploaders = [
            Uploader(key, files[0].name, self.lms.name, files[0].is_lasting)
            for key, files in self.uploads.items()
        ]
        earlier = [one for one in owners.earlier_uploaders(draft) if one.key not in self.uploads]
        groups = {*draft.before.groups, *(row.group for row in [*self.rows, *self.group_rows])}
        matches = match_uploaders(uploaders, self.rows, groups)
        self._refuse_roster_that_does_not_fit(uploaders, matches)
        self._refuse_doubtful_zone()

        group_submissions = [
            one.submission for key, one in draft.uploaders.items() if key in matches.groups
        ]
        self.students = draft.enrol(self.rows, is_import=True, reserved=group_submissions)
        self._enrol_groups()
        numbers = {key: max(one.number for one in files) for key, files in self.uploads.items()}
        owners.choose_folders(draft, uploaders, matches, self.students, numbers)
        owners.assign_owners(draft, uploaders, matches, self.students, overrule=True)
        if earlier:
            earlier_matches = match_uploaders(earlier, self.rows, groups)
            owners.assign_owners(draft, earlier, earlier_matches, self.students, overrule=False)
        owners.keep_work_of_old_group(draft)
        owners.match_by_hand(draft, self.options.matches)

        by_hand = {**draft.before.matches, **self.options.matches}
        for key, why in matches.unmatched.items():
            submission = draft.uploaders[key].submission
            if self.sheet and submission not in by_hand and not self.lms.is_anonymous(key):
                self.summary.notes[NOT_MATCHED][submission] = why
        return self._incoming_attempts(matches, by_hand)

    def _refuse_roster_that_does_not_fit(
        self, uploaders: list[Uploader], matches: UploaderMatches
    ) -> None:
        """Raise if the roster contradicts the download, or lacks most of its uploaders."""
        if not self.sheet or self.options.force:
            return
        named = [one for one in uploaders if not self.lms.is_anonymous(one.key)]
        strangers = [one.name or one.key for one in named if one.key in matches.strangers]
        matched_by_hand = len({*self.options.matches, *self.draft.before.matches})
        if matches.contradictions:
            why = f"in the download, {matches.contradictions[0]}."
        elif 2 * (len(strangers) - matched_by_hand) > len(named):
            why = (
                f"it lacks {len(strangers)} of the {len(named)} uploaders, such as {strangers[0]}."
            )
            why = f"{why} {lms_named(self.sheet.lms).without_groups}".strip()
        else:
            return
        raise CourseError(
            f"Nothing was imported. {self.options.roster} does not fit this download: {why} "
            "Take both from the same assignment, or add --force."
        )

    def _refuse_doubtful_zone(self) -> None:
        """Raise if the sheet's times seem to be in another zone than the one that would be used."""
        timeline, zone = self.before.timeline, self.options.zone
        if not self.sheet:
            return
        is_change_confirmed = zone and (zone != timeline.lms_settings.zone or self.options.force)
        if self.has_changed_zone and not is_change_confirmed:
            raise changed_zone_error(self.sheet)
        if not zone:
            refuse_contradicted_zone(timeline, self.sheet, self.zone)

    def _enrol_groups(self) -> None:
        strangers = self.draft.enrol_groups(self.group_rows, may_add_students=not self.sheet)
        if 2 * len(strangers) > len(self.group_rows):
            raise CourseError(
                f"Nothing was imported. Most of {self.options.groups} is not in the roster, such "
                f"as {strangers[0].key}. Take both from the same course."
            )
        for row in strangers:
            self.summary.notes[PASSED_OVER][row.key] = "a group's member, but not in the roster"
        if groups := self.draft.roster().groups:
            members = sum(map(len, groups.values()))
            self.summary.remarks.append(f"Groups: {len(groups)}. Students in them: {members}.")

    def _incoming_attempts(
        self, matches: UploaderMatches, by_hand: Mapping[str, str]
    ) -> list[IncomingAttempt]:
        """Return each uploader's attempt, with the status from their row of the sheet."""
        by_key = {row.key: row for row in reversed(self.rows)}
        by_any_name = {
            normalised_id(name): row
            for row in reversed(self.rows)
            for name in (row.group, *row.keys)
            if name
        }
        submissions = {key: self.draft.uploaders[key].submission for key in self.uploads}
        uses = Counter(submissions.values())
        incoming = []
        for key, submission in submissions.items():
            uploads, group = self.uploads[key], matches.groups.get(key, "")
            if uses[submission] > 1:
                why = f"another uploader is {submission} too"
                self.summary.notes[NOT_PLACED][uploads[0].file.name] = why
                continue
            row = by_any_name.get(normalised_id(by_hand.get(submission) or group))
            row = row or by_key.get(matches.rows.get(key, ""))
            if not group and submission in self.draft.enrolments:
                group = self.draft.enrolments[submission].group
            incoming.append(
                IncomingAttempt(submission, uploads, group, row.status if row else LmsStatus())
            )
        return incoming

    # ---- 2. The files

    def stage(self, attempts: list[IncomingAttempt], folder: Path) -> Staging:
        """Read each attempt, and write the new ones to the staging folder."""
        staging = Staging(
            self.course,
            self.before,
            self.lms,
            folder,
            reassigned=self.draft.reassigned,
            force=self.options.force,
            new_zone=self.zone,
            has_other_clocks=self.has_changed_zone or self._has_other_numbers(),
        )
        taker = AttemptTaker(staging, self.summary)
        for incoming in attempts:
            taker.take(incoming)
        taker.refuse_another_lesson("Import it as that lesson")
        return staging

    def _has_other_numbers(self) -> bool:
        """Whether the last sheet numbered the participants differently from this one."""
        for row in self.rows:
            known = self.before.timeline.status_of(self.students[row.key])
            is_comparable = row.participant and known.participant and not known.is_from_web
            if is_comparable and known.participant != row.participant:
                return True
        return False

    # ---- 3. The record

    def save(self, staging: Staging) -> None:
        """Store the roster and the sheet, and move the staged files into submitted/."""
        course, options = self.course, self.options
        attempts = self.before.timeline.latest_attempts | staging.confirmed | staging.staged
        arrived = {self.draft.uploaders[key].submission for key in self.uploads}
        owners.share_within_groups(self.draft, arrived, attempts)
        self.draft.save()
        if self.sheet and options.roster:
            column = ColumnFinder(course, self.lesson, self.sheet).likely()
            identity = sheet_identity(options.roster)
            is_fresh = record_sheet(
                course,
                self.lesson,
                self.sheet,
                identity,
                column,
                self.students,
                options.force,
                self.has_changed_zone,
            )
            if not is_fresh:
                self.summary.remarks.append(OLD_ROSTER)
        for path in filter(None, (options.roster, options.groups)):
            KnownSheets(course.database).add_input(path)
        staging.commit()
        if self.zone:
            set_lms_zone(course, self.lesson, self.zone, "given" if options.zone else "remembered")

    def add_remarks(self, after: Snapshot) -> None:
        """Add remarks on zones, deadlines and the roster to the summary."""
        remarks, timeline = self.summary.remarks, after.timeline
        if any(map(self.lms.is_anonymous, self.uploads)):
            remarks.append(self.lms.about_anonymous)
        if not self.sheet and self.lms.without_roster:
            remarks.append(self.lms.without_roster)
        has_clocks = any(attempt.lms_clock for attempt in timeline.latest_attempts.values())
        if timeline.lms_settings.zone and has_clocks:
            remarks.append(
                f"{self.lms.title}'s times are read in {timeline.lms_settings.zone}. If your "
                "profile there has another zone, import again with --zone."
            )
        if not self.options.zone:
            statuses = [row.status for row in self.rows]
            evidence = unmarked_lateness(statuses, timeline, timeline.lms_settings.zone)
            if evidence:
                remarks.append(
                    f"Check that zone against the sheet before you export: {evidence}. That is "
                    f"right only if {self.lms.title} has a later deadline, or none."
                )
        theirs, ours, zone = timeline.usual_lms_due, timeline.lesson.due, timeline.policy.zone
        if theirs and ours and theirs != ours:
            remarks.append(
                f"The worksheet's due date is {show_time(theirs, zone)}. This course's, "
                f"{show_time(ours, zone)}, is the one that counts."
            )
        remarks += unmatched_extension_lines(after)
        if self.sheet:
            in_sheet = set(self.students.values())
            remarks += roster_news(self.course, self.before.roster, after, in_sheet)
