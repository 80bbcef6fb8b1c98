"""Read each incoming attempt's files and stage them, from a download and from the web alike."""

from collections import Counter
from collections.abc import Iterable

from ...grading.hold import Hold
from ...plumbing.errors import CourseError
from ..grades.reasons import describe_hold
from ..lms.download import Upload
from .files import MAX_MB, UploadedFiles, read_files
from .staging import IncomingAttempt, Staging
from .summary import NOT_PLACED, NOT_TAKEN, REFUSED, ImportSummary

MAX_TOTAL_GB = 4


def refuse_if_too_large(attempts: Iterable[list[Upload]]) -> None:
    """Raise if the attempts together are too large, not counting any that is refused alone."""
    sizes = (sum(upload.file.size for upload in uploads) for uploads in attempts)
    if sum(size for size in sizes if size <= MAX_MB * 2**20) > MAX_TOTAL_GB * 2**30:
        raise CourseError(f"The download unpacks to over {MAX_TOTAL_GB} GB. Import it in parts.")


class AttemptTaker:
    """Stages attempts one by one, and notes in a summary what became of each."""

    def __init__(self, staging: Staging, summary: ImportSummary):
        self.staging = staging
        self.summary = summary
        self._lessons: Counter[str] = Counter()  # attempts by lesson, where "" is this one

    def take(self, incoming: IncomingAttempt) -> None:
        """Read an attempt's files and stage them, or note why they are not taken."""
        staging, notes = self.staging, self.summary.notes
        files = read_files(incoming.uploads)
        if files.notebooks:
            self._lessons[staging.other_lesson(files.notebooks)] += 1
        notes[NOT_PLACED].update(files.skipped)
        notes[REFUSED].update(files.refused)
        if not files.files and not files.problem:
            return
        if objection := staging.objection(incoming, files):
            notes[NOT_TAKEN][incoming.uploads[0].file.name] = objection
        elif problem := files.problem or self._stage(incoming, files):
            staging.refuse(incoming, problem)
            notes[REFUSED][incoming.submission] = describe_hold(problem)

    def skip_unchanged(self) -> None:
        """Count an attempt whose files are in already, and need not be read again."""
        self.summary.counts["unchanged"] += 1
        self._lessons[""] += 1

    def refuse_another_lesson(self, advice: str) -> None:
        """Raise, with this advice, if most of the notebooks are of another lesson."""
        lessons = self._lessons
        if 2 * lessons[""] < lessons.total() and not self.staging.force:
            other = max(filter(None, lessons), key=lessons.__getitem__)
            raise CourseError(
                f"Nothing was imported: {lessons[other]} of the {lessons.total()} submissions are "
                f"of {other}, not {self.staging.lesson}. {advice}, or add --force."
            )

    def _stage(self, incoming: IncomingAttempt, files: UploadedFiles) -> Hold | None:
        """Stage an attempt and count it. Return a hold if its files could not be written."""
        try:
            change, attempt = self.staging.take(incoming, files)
        except OSError as error:
            return Hold("not-written", details={"why": error.strerror or str(error)})
        self.summary.counts[change] += 1
        if attempt.is_late:
            self.summary.counts["marked late"] += 1
        if not attempt.time:
            self.summary.counts["with no time"] += 1
        return None
