"""What the course records. database/schema.py says how each record is stored.

A *student* gets a grade. A *submission* is a folder in submitted/, with its entry in the gradebook,
and each time that new files arrive in it is an *attempt*. Mostly a student and their submission
share an id. The submission of a group, or of an uploader who was not known at first, has a
*placeholder* for its id, and keeps it so that no manual mark has to move.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from ..grading.hold import Hold
from .times import now

# Sources of an attempt, besides the name of an LMS.
FROM_FOLDER = "folder"  # someone put it in submitted/
REASSIGNED = "reassigned"  # no attempt: the submission's files proved to be someone else's

BEFORE_INIT = "nbgrader, before mlp-course init"  # the `rules` of a result that was taken over

# Why an attempt's time cannot be used. Each is the code of the hold that it leads to.
TimeProblem = Literal["", "timestamp-unreadable", "time-unreadable", "time-reused"]


@dataclass(frozen=True)
class Attempt:
    """One set of files that a student or group handed in: when, and from where."""

    submission: str
    number: int
    digest: str  # of the files as they came, before any repair
    source: str
    recorded: str = field(default_factory=now)
    time: str = ""
    zone: str = ""  # the time zone of `time`, if that has no offset of its own
    time_problem: TimeProblem = ""
    timestamp_text: str = ""  # timestamp.txt as last seen, so that an edit to it is noticed
    group: str = ""
    status: str = ""  # in the LMS's words
    is_late: bool | None = None  # whether the LMS marks it as late; None if it does not say
    # These three say which of two attempts is the later.
    lms_clock: str = ""
    upload_number: int = 0
    saved: str = ""  # the date of its newest file
    feedback_path: str = ""  # where the LMS takes its feedback, in a zip
    feedback_name: str = ""  # the name that the student sees for that file, if it differs
    version: str = ""  # a web API's label for these files, to compare without a download

    @property
    def key(self) -> str:
        return f"{self.submission}/{self.number}"


@dataclass(frozen=True)
class Uploader:
    """The student or group whom a download names as the source of some files."""

    key: str
    name: str
    lms: str
    is_lasting: bool  # whether `key` is the student's id in other assignments too
    submission: str = ""


@dataclass(frozen=True)
class Enrolment:
    """Who a student is in one lesson: their ids in the LMS, their group and their submission."""

    keys: list[str]  # the LMS's ids for them
    submission: str = ""
    group: str = ""
    other_submissions: list[str] = field(default_factory=list)  # other uploads by their group
    is_imported: bool = True  # False if they have only been seen in a sheet given to export


@dataclass(frozen=True)
class SentGrades:
    """What exports wrote in a student's cell, since the last grade that was seen to arrive."""

    cells: list[str]
    replaced: str  # what the last export found in the cell
    modified: str = ""  # the time of submission that it found, since reopening blanks a grade
    graded: str | None = None  # the time of grading that it found; None if that is not known


@dataclass(frozen=True)
class Connection:
    """The course in an LMS that this one is tied to. The token is never stored with it."""

    lms: str
    site: str
    course: str
    title: str
    account: str  # the name of the token's owner


@dataclass(frozen=True)
class Pairing:
    """A lesson's assignment in the connected course."""

    assignment: str
    title: str = ""
    deducts_lateness: bool = False  # whether the LMS applies a late policy of its own
    was_imported: bool = False


@dataclass(frozen=True)
class Delivery:
    """The feedback that uploads have left for one student."""

    page: str = ""  # its digest
    attempt: int = 0  # the LMS's number for the attempt that the page is attached to
    # The LMS's sign of hidden feedback just after the upload, if all of that is the upload's own.
    hidden_feedback: str = ""


# Where a zone comes from: the deadline, --zone for this lesson, or --zone for another one.
ZoneSource = Literal["deadline", "given", "remembered"]


@dataclass(frozen=True)
class LmsSettings:
    """What is known about one lesson's assignment in the LMS."""

    zone: str = ""  # the time zone of the times that the LMS writes
    zone_source: ZoneSource = "deadline"
    column: str = ""  # the header of the sheet's column that was last filled
    lms: str = ""  # the name of the LMS whose sheet was last read
    due: str = ""  # the due date, as a web API last gave it


@dataclass(frozen=True)
class LatePolicy:
    """What late work costs in one lesson, and the time zone of its deadline."""

    zone: str = ""
    per_day: float = 0  # this and `cap` are percentages of the points earned
    grace_minutes: float = 0
    cap: float = 100
    # Whether nbgrader's late plug-in took points before `mlp-course init`, and no rate is set yet.
    was_nbgraders: bool = False


@dataclass(frozen=True)
class AutogradeResult:
    """What came of autograding a submission."""

    # "pending": the lesson has changed since, or a run was killed while it saved the scores.
    state: Literal["pending", "graded", "repaired", "flagged"] = "pending"
    digest: str = ""  # of the files
    rules: str = ""  # a digest of all else that went into the result
    notes: list[str] = field(default_factory=list)  # the repairs, or the reason for the flag
    hidden_outputs: dict[str, str] = field(default_factory=dict)  # for the instructor alone
    holds: list[Hold] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)  # a digest, by graded cell
    attempt: int = 0
    total_before: float | None = None  # the total before a change to the lesson
    exercise_files: dict[str, str] = field(default_factory=dict)  # own exercises' digests, by file
    file: str = ""  # the name of the file that was graded
    is_about_files: bool = False  # whether a flag is about the files; if so, the student is told
    graded_at: str = ""  # so that pages made from an earlier result are seen to be stale
    nbgrader_penalty: float = 0  # what nbgrader's late plug-in took off, before init

    @property
    def is_graded(self) -> bool:
        return self.state in ("graded", "repaired")


@dataclass(frozen=True)
class EarlierScores:
    """What an attempt had earned when a later one replaced it."""

    submission: str
    attempt: int
    cells: dict[str, float | None]  # None where a marker had yet to grade it
    answers: dict[str, str]  # a digest, by graded cell
    maxima: dict[str, float]

    @property
    def key(self) -> str:
        return f"{self.submission}/{self.attempt}"


@dataclass(frozen=True)
class Mark:
    """A manual score or extra credit, and what it was given for."""

    points: float | None
    extra: float | None
    maximum: float
    digest: str  # of the submission's files
    answer: str  # a digest of the answer that was marked
    in_gradebook: list[float | None]  # the values expected there; any other is a new mark

    def is_for(self, result: AutogradeResult, cell: str) -> bool:
        """Whether this mark was given to the answer, or the files, that `result` is for."""
        has_same_answer = cell in result.answers and self.answer == result.answers[cell]
        return has_same_answer or self.digest == result.digest


def cell_key(submission: str, cell: str) -> str:
    """Return the key under which a record about one cell of one submission is stored."""
    return f"{submission}/{cell}"


@dataclass(frozen=True)
class Edit:
    """One marker's mark for one answer, or their version of one rubric item.

    Edits are never deleted: only their `state` changes.
    """

    id: str  # `browser:number`, where each browser's numbers grow
    question: str
    subject: str  # a submission, or an item's id
    by: str  # the marker
    is_item: bool = False  # whether it is about a rubric item, and not an answer
    seen: list[str] = field(default_factory=list)  # the ids of the edits that its marker saw
    text: str = ""  # a comment, or an item's wording
    points: float | None = None  # an item's; for an answer, those beyond its ticks
    is_removed: bool = False  # of an item; a removed one still counts wherever it is ticked
    ticks: list[str] = field(default_factory=list)  # the ids of the ticked rubric items
    answer: str = ""  # a digest of the answer that was marked
    maximum: float = 0
    total: float | None = None  # what it put in the gradebook
    required_items: list[str] = field(default_factory=list)  # those that then made up full marks
    state: Literal["standing", "conflict", "replaced"] = "standing"

    def follows(self, other: "Edit") -> bool:
        """Whether this edit's marker had seen the other edit, or a later one from its browser."""
        browser, _, number = other.id.rpartition(":")
        for known in (self.id, *self.seen):
            known_browser, _, known_number = known.rpartition(":")
            if known_browser == browser and int(known_number) >= int(number):
                return True
        return False


@dataclass(frozen=True)
class NbgraderExtension:
    """A submission's extension in the gradebook, in seconds."""

    granted: float | None  # through nbgrader
    in_gradebook: list[float | None]  # the values expected there; any other is newly granted


DecisionKind = Literal[
    "accept", "total", "keep", "attempt", "excuse", "time", "extension", "match", "move"
]
SETS_THE_TOTAL = ("total", "keep", "attempt")


@dataclass(frozen=True)
class Decision:
    """An instructor's decision about one student or group, in one lesson.

    What `value` holds depends on the kind:

    - keep: when the LMS's grade was first seen
    - attempt: the number of the earlier attempt that counts
    - time, extension: the time
    - match: the id in the roster that the submission `student` belongs to
    - move: the submission of the group that the student has moved to
    """

    student: str
    kind: DecisionKind
    made: str  # when; the decisions of one command share this time
    value: str = ""
    points: float = 0
    maximum: float = 0
    digest: str = ""  # of the files that it was about
    attempt: int = 0  # that it was about
    settles: list[str] = field(default_factory=list)  # the ids of holds
    undone: str = ""  # when it was taken back, if it was
    is_for_group: bool = False
    note: str = ""
    reason: str = ""  # of the hold that it accepts, or as --reason gave it
    source: str = ""  # where it was made, if not on the command line
    is_typed: bool = False  # the points of a kept grade or attempt were given by hand

    @property
    def key(self) -> str:
        return f"{self.made} {self.kind} {self.student}"


ChangeKind = Literal[
    "autograde",
    "mark",
    "comment",
    "timestamp",
    "extension",
    "deadline",
    "slip days",
    "export",
    "upload",
    "withdraw",
    "readmit",
]


@dataclass(frozen=True)
class Change:
    """An entry in a student's history, for what neither an attempt nor a decision records."""

    subject: str  # a submission or a student; empty if it is about everyone
    kind: ChangeKind
    source: str
    data: dict[str, Any]
    time: str = field(default_factory=now)
