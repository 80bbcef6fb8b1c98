"""Put new attempts into submitted/, and what they replace into earlier/.

All go to a staging folder first, so that a full disk spoils none. Each is then moved by a rename.
"""

import contextlib
import itertools
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ...grading.hold import Hold
from ...grading.read.folder import Folder
from ..database.open_course import OpenCourse
from ..database.snapshot import Snapshot
from ..database.sync import IMPORT_INTERRUPTED
from ..database.timestamps import write_timestamp
from ..lms.base import Lms
from ..lms.download import Upload
from ..lms.sheet import UNREADABLE, LmsStatus, wording_of
from ..records import REASSIGNED, Attempt
from ..times import compare_clocks, now
from .attempt_times import with_clock
from .files import UploadedFiles, other_lesson

NOTEBOOKS_READ = 20  # of a folder, to tell which lesson it holds
BYTES_READ = 20 * 2**20  # of each


@dataclass(frozen=True)
class IncomingAttempt:
    """An uploader's latest attempt in the download."""

    submission: str
    uploads: list[Upload]
    group: str
    status: LmsStatus

    @property
    def clock(self) -> str:
        """Its time, from its files' names or else from the sheet."""
        return self.uploads[0].clock or self.status.modified

    @property
    def upload_number(self) -> int:
        """The highest of its files' numbers, which grow with time. It is 0 if the LMS has none."""
        return max(upload.number for upload in self.uploads)


@contextlib.contextmanager
def staging_folder(course: Path) -> Iterator[Path]:
    """Yield the path for an import's temporary folder, and remove that folder afterwards."""
    folder = course / ".importing"
    shutil.rmtree(folder, ignore_errors=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


class Staging:
    """The attempts of one import, from when they are read until they are on record."""

    def __init__(
        self,
        course: OpenCourse,
        before: Snapshot,
        lms: Lms,
        folder: Path,
        *,
        reassigned: set[str],
        force: bool,
        new_zone: str | None,
        has_other_clocks: bool,  # the times on record were another assignment's, or another zone's
    ):
        self.course = course
        self.before = before
        self.timeline = before.timeline
        self.lesson = before.lesson.name
        self.lms = lms
        self.folder = folder
        self.reassigned = reassigned
        self.force = force
        self.has_new_zone = bool(new_zone)
        self.zone = new_zone or self.timeline.lms_settings.zone
        self.has_other_clocks = has_other_clocks
        # These three are by submission.
        self.staged: dict[str, Attempt] = {}  # with files to move in
        self.confirmed: dict[str, Attempt] = {}  # whose files are in submitted/ already
        self.problems: dict[str, Hold] = {}
        self._cell_ids = {
            assignment.name: {cell.name for n in assignment.notebooks for cell in n.source_cells}
            for assignment in course.gradebook.assignments
        }

    def other_lesson(self, notebooks: dict[str, bytes]) -> str:
        """Return the other lesson that these notebooks belong to, or "" if there is none."""
        return other_lesson(notebooks, self.lesson, self._cell_ids)

    def has_already(self, incoming: IncomingAttempt) -> bool:
        """Whether a web API's attempt was imported before, and so need not be downloaded."""
        submission = incoming.submission
        current, imported = self._current(submission), self.timeline.last_imported(submission)
        if self.force or not current or not imported or submission in self.timeline.import_problems:
            return False
        was_draft_until_now = imported.status == "draft" and incoming.status.text != "draft"
        is_same = (imported.version, imported.group) == (incoming.status.version, incoming.group)
        has_files = submission in self.before.digests or self._was_repaired(current)
        return is_same and has_files and not was_draft_until_now

    def objection(self, incoming: IncomingAttempt, files: UploadedFiles) -> str:
        """Return why an attempt should not replace the current one, or "" if it may.

        This guards against a mix-up of downloads: an old one, or another lesson's.
        """
        submission = incoming.submission
        current, present = self._current(submission), self.before.digests.get(submission)
        if self.force or not current or files.digest in (current.digest, present):
            return ""
        other = self.other_lesson(files.notebooks)
        if not files.problem and not self._holds_this_lesson(submission):
            if files.notebooks and not other:
                return ""
        elif files.files and not files.notebooks:
            return "it has no notebook, and the attempt that is already in has one"
        elif other:
            return f"it is of {other}"
        if self.lms.is_web:  # which cannot be an old download
            return ""
        return self._why_outdated(incoming, current, files)

    def _why_outdated(
        self, incoming: IncomingAttempt, current: Attempt, files: UploadedFiles
    ) -> str:
        """Return why a downloaded attempt seems older than the current one, or "" if it is not."""
        order = _compare(incoming.upload_number, current.upload_number)
        if not order and not self.has_other_clocks:
            order = self._compare_times(incoming, current)
        if order < 0:
            return "a later attempt is already in"
        # A time from the sheet says nothing of which download this is.
        is_dated_later = order > 0 and not self.lms.has_times_in_sheet
        has_older_files = bool(files.saved) and files.saved < current.saved
        if not is_dated_later and self.lms.name == current.source and has_older_files:
            return "its files are older than those that are already in"
        if order == 0 and files.digest in self._earlier_digests(incoming.submission):
            return "it was imported before, and replaced since"
        return ""

    def take(self, incoming: IncomingAttempt, files: UploadedFiles) -> tuple[str, Attempt]:
        """Stage an attempt. Return what that changes, such as "new", and the attempt's record."""
        submission = incoming.submission
        current, present = self._current(submission), self.before.digests.get(submission)
        if current and files.digest == current.digest:
            attempt = self._seen_again(incoming, current, files)
            change = "unchanged" if _has_same_time(attempt, current) else "with a new time"
            if present == files.digest or (self._was_repaired(current) and not self.force):
                self.confirmed[submission] = attempt
                return change, attempt
        else:
            attempt = self._new_attempt(incoming, files)
            change = "changed" if current else "new"
            if current and present == files.digest:  # an instructor had put these very files there
                timed = attempt if attempt.time else current
                self.confirmed[submission] = replace(
                    attempt,
                    number=current.number,
                    time=timed.time,
                    zone=timed.zone,
                    time_problem="",
                    timestamp_text=current.timestamp_text,
                )
                return "unchanged", self.confirmed[submission]
        folder = self.folder / submission
        try:
            files.write(folder)
            self.staged[submission] = write_timestamp(replace(attempt, timestamp_text=""), folder)
        except OSError:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        return change, attempt

    def refuse(self, incoming: IncomingAttempt, problem: Hold) -> None:
        """Hold a submission whose latest attempt cannot be taken."""
        upload_identity = {"clock": incoming.clock, "upload": incoming.upload_number}
        problem = replace(problem, about=problem.about | upload_identity)
        known = self.timeline.import_problems.get(incoming.submission)
        if known and known.code == problem.code:
            is_another_upload = any(
                _compare(problem.about[k], known.about.get(k, "")) for k in upload_identity
            )
            if not is_another_upload:
                problem = known
        self.problems[incoming.submission] = problem

    def commit(self) -> None:
        """Move the staged files into submitted/, and record the attempts.

        Each submission is held while its files move, in case the run is killed.
        """
        database, folders = self.course.database, self.course.submitted(self.lesson)
        emptied = self.reassigned - self.staged.keys()
        moving = [*emptied, *self.staged]
        database.import_problems.put(self.lesson, dict.fromkeys(moving, Hold(IMPORT_INTERRUPTED)))
        for submission in moving:
            folder = self._submitted(submission)
            if folder.exists():
                self._move_to_earlier(submission, folder)
                folders.remove(submission)
            if submission in self.staged:
                folder.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(self.folder / submission, folder)
                folders.add(submission, folder, self.staged[submission].digest)
        attempts = [
            Attempt(name, self._next_number(name), "", REASSIGNED) for name in self.reassigned
        ]
        attempts += self.staged.values()
        for submission, attempt in self.confirmed.items():
            current = self.timeline.latest_attempts[submission]
            if not _has_same_time(attempt, current):
                attempt = write_timestamp(attempt, self._submitted(submission))
            if attempt != current:
                attempts.append(attempt)
        solved: dict[str, Hold | None] = dict.fromkeys([*moving, *self.confirmed])
        with database.transaction():
            database.attempts.put(self.lesson, {attempt.key: attempt for attempt in attempts})
            database.import_problems.put(self.lesson, solved | self.problems)

    def _compare_times(self, incoming: IncomingAttempt, current: Attempt) -> int:
        return compare_clocks(incoming.clock, current.lms_clock, current.zone or self.zone)

    def _current(self, submission: str) -> Attempt | None:
        """Return a submission's latest attempt, unless its files proved to be someone else's."""
        if submission in self.reassigned:
            return None
        return self.timeline.latest_attempts.get(submission)

    def _next_number(self, submission: str) -> int:
        attempts = self.timeline.attempts.get(submission)
        return attempts[-1].number + 1 if attempts else 1

    def _holds_this_lesson(self, submission: str) -> bool:
        """Whether a submission's folder has a notebook of this lesson. A missing folder counts."""
        if submission not in self.before.digests:
            return True
        notebooks = Folder.scan(self._submitted(submission)).notebooks[:NOTEBOOKS_READ]
        starts = {path.name: _start_of(path) for path in notebooks}
        return bool(starts) and not self.other_lesson(starts)

    def _earlier_digests(self, submission: str) -> set[str]:
        """Return the digests of a submission's attempts: those on record, and those in earlier/."""
        folders = filter(Path.is_dir, self._earlier(submission).glob("*"))
        on_record = {attempt.digest for attempt in self.timeline.attempts[submission]}
        return on_record.union(Folder.scan(folder).digest() for folder in folders)

    def _was_repaired(self, current: Attempt) -> bool:
        """Whether an instructor has changed its files, in a folder that may since have moved."""
        present = self.before.digests.get(current.submission)
        result = self.before.result_of(current.submission)
        if present is None and result.attempt == current.number:
            present = result.digest
        return bool(present) and present != current.digest

    def _new_attempt(self, incoming: IncomingAttempt, files: UploadedFiles) -> Attempt:
        """Return the record of an attempt whose files differ from the current ones."""
        submission = incoming.submission
        number = self._next_number(submission)
        earlier = self.timeline.attempts.get(submission, [])
        if submission in self.reassigned:
            number += 1  # after the REASSIGNED entry that `commit` adds
            earlier = []
        attempt = Attempt(submission, number, files.digest, self.lms.name, zone=self.zone)
        return with_clock(
            _with_lms_details(attempt, incoming, files.saved), incoming.clock, earlier
        )

    def _seen_again(
        self, incoming: IncomingAttempt, current: Attempt, files: UploadedFiles
    ) -> Attempt:
        """Return the record for files that are the same as those of the current attempt.

        It keeps its time, unless the new one corrects it or the files were handed in again.
        """
        if not self.force and _compare(incoming.upload_number, current.upload_number) < 0:
            return current
        attempt = replace(current, source=self.lms.name)
        attempt = _with_lms_details(attempt, incoming, max(current.saved, files.saved))
        is_later_upload = _compare(incoming.upload_number, current.upload_number) > 0
        if is_later_upload and attempt.is_late and not current.is_late:
            return replace(self._as_next_attempt(attempt), time="", time_problem="")
        is_rezoned = self.has_new_zone and current.zone != self.zone and current.lms_clock
        replaces_time = is_rezoned or self.force or self.has_other_clocks or not current.time
        if self.lms.is_web and self._compare_times(incoming, current) <= 0:
            replaces_time = True  # its time is exact
        if not replaces_time and not self._was_handed_in_again(incoming, current, files):
            return attempt
        if not replaces_time and not current.time_problem:
            attempt = self._as_next_attempt(attempt)
        clock = incoming.clock or current.lms_clock
        timed = with_clock(attempt, clock, self.timeline.attempts[incoming.submission])
        return replace(timed, zone=self.zone) if timed.lms_clock else timed

    def _as_next_attempt(self, attempt: Attempt) -> Attempt:
        """Return the attempt under a new number, so that its first time stays on record."""
        return replace(attempt, number=self._next_number(attempt.submission), recorded=now())

    def _was_handed_in_again(
        self, incoming: IncomingAttempt, current: Attempt, files: UploadedFiles
    ) -> bool:
        """Whether the student has handed in the same files again, at a later time."""
        if self._compare_times(incoming, current) <= 0:
            return False
        if not self.lms.has_times_in_sheet:
            return True
        # The sheet's later time may be that of files which this download does not have.
        state = self.timeline.state_in(incoming.status.text, self.lms.name)
        if state == "reopened":
            return False
        old_state = self.timeline.state_in(current.status, self.lms.name)
        new_wording = wording_of(incoming.status.text)
        is_reworded = current.status and wording_of(current.status) != new_wording
        was_draft_until_now = old_state in ("draft", "") and state != "draft" and is_reworded
        return files.saved > current.saved or bool(was_draft_until_now or current.time_problem)

    def _submitted(self, submission: str) -> Path:
        return self.course.folder("submitted", submission, self.lesson)

    def _earlier(self, submission: str) -> Path:
        return self.course.root / "earlier" / submission / self.lesson

    def _move_to_earlier(self, submission: str, folder: Path) -> None:
        self._earlier(submission).mkdir(parents=True, exist_ok=True)
        places = (self._earlier(submission) / str(number) for number in itertools.count(1))
        shutil.move(folder, next(place for place in places if not place.exists()))


def _with_lms_details(attempt: Attempt, incoming: IncomingAttempt, saved: str) -> Attempt:
    """Return the attempt with whatever the download and the sheet say of it, except its time."""
    is_late = incoming.uploads[0].is_late
    main_upload = max(
        incoming.uploads, key=lambda one: (one.path[-1].lower().endswith(".ipynb"), one.number)
    )
    group = incoming.group
    if not group and not incoming.status.version:  # only a web API is sure that there is none
        group = attempt.group
    return replace(
        attempt,
        group=group,
        version=incoming.status.version or attempt.version,
        status=incoming.status.text or attempt.status,
        is_late=attempt.is_late if is_late is None else is_late,
        upload_number=incoming.upload_number or attempt.upload_number,
        saved=saved,
        feedback_path=main_upload.feedback_path or attempt.feedback_path,
        feedback_name=main_upload.feedback_name or attempt.feedback_name,
    )


def _has_same_time(new: Attempt, old: Attempt) -> bool:
    return not new.time or (new.time, new.zone) == (old.time, old.zone)


def _compare(new: int | str, old: int | str) -> int:
    """Return 1 if `new` is the later, -1 if `old` is, and 0 if they are equal or one is unknown."""
    if not new or not old or UNREADABLE in (new, old) or new == old:
        return 0
    return 1 if str(new).zfill(20) > str(old).zfill(20) else -1


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(BYTES_READ)
