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
    submission: str
    number: int
    digest: str  # of the files as they came, before any repair
    source: str
    recorded: str = field(default_factory=now)
    time: str = ""
    zone: str = ""  # of `time`, if that is a clock
    time_problem: TimeProblem = ""
    timestamp_text: str = ""  # timestamp.txt as last seen, which tells when someone edits it
    group: str = ""
    status: str = ""  # in the LMS's words
    is_late: bool | None = None  # by the LMS's mark
    # These three say which of two attempts is the later.
    lms_clock: str = ""
    upload_number: int = 0
    saved: str = ""  # the date of its newest file
    feedback_path: str = ""  # where the LMS takes its feedback, in a zip
    feedback_name: str = ""  # the name under which the student is shown that, if it is another
    version: str = ""  # by which a web API tells it from another, without a download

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
    """Who a student is in one lesson."""

    keys: list[str]  # the LMS's ids for them
    submission: str = ""
    group: str = ""
    other_submissions: list[str] = field(default_factory=list)  # from their group
    is_imported: bool = True  # or else only a sheet for export has shown them


@dataclass(frozen=True)
class SentGrades:
    """What exports wrote in a student's cell, since the last grade that was seen to arrive."""

    cells: list[str]
    replaced: str  # what the last export found there
    modified: str = ""  # and in the sheet's time of submission, since reopening blanks a grade
    graded: str | None = None  # and in the sheet's time of that grade; None if that is not known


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
    deducts_lateness: bool = False  # the LMS does, by a policy of its own
    was_imported: bool = False


@dataclass(frozen=True)
class Delivery:
    """The feedback that uploads have left for one student."""

    page: str = ""  # its digest
    attempt: int = 0  # the LMS's number for the one that has the page
    hidden_feedback: str = ""  # as the LMS showed it just after, if all of that is the upload's


# Where a zone comes from: the deadline, --zone for this lesson, or --zone for another one.
ZoneSource = Literal["deadline", "given", "remembered"]


@dataclass(frozen=True)
class LmsSettings:
    """What is known about one lesson's assignment in the LMS."""

    zone: str = ""  # of its clocks
    zone_source: ZoneSource = "deadline"
    column: str = ""  # the header of the one that was last filled
    lms: str = ""  # the name of the LMS whose sheet was last read
    due: str = ""  # as a web API last gave it


@dataclass(frozen=True)
class LatePolicy:
    zone: str = ""
    per_day: float = 0  # this and `cap` are percentages of the points earned
    grace_minutes: float = 0
    cap: float = 100
    was_nbgraders: bool = False  # its late plug-in took points before init, and no rate is set yet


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
    total_before: float | None = None  # before a change to the lesson
    exercise_files: dict[str, str] = field(default_factory=dict)  # digests of the course's own
    file: str = ""  # the one that was graded
    is_unreadable: bool = False  # whether a flag is about the files, and so the student's to hear
    graded_at: str = ""  # so that pages made from an earlier result are seen to be stale
    nbgrader_penalty: float = 0  # that its late plug-in took off a result from before init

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
    answer: str  # its digest
    in_gradebook: list[float | None]  # any other value there is a new mark

    def is_for(self, result: AutogradeResult, cell: str) -> bool:
        """Whether it was given to the submission as that was last graded."""
        has_same_answer = cell in result.answers and self.answer == result.answers[cell]
        return has_same_answer or self.digest == result.digest


def cell_key(submission: str, cell: str) -> str:
    """Return the key under which a record about one cell of one submission is stored."""
    return f"{submission}/{cell}"


@dataclass(frozen=True)
class Edit:
    """What one marker made of one answer, or of one item of a rubric. None is ever deleted."""

    id: str  # `browser:number`, where each browser's numbers grow
    question: str
    subject: str  # a submission, or an item's id
    by: str
    is_item: bool = False
    seen: list[str] = field(default_factory=list)  # the ids of the edits that its marker saw
    text: str = ""  # a comment, or an item's wording
    points: float | None = None  # an item's; for an answer, those beyond its ticks
    is_removed: bool = False  # an item, which still counts wherever it is ticked
    ticks: list[str] = field(default_factory=list)
    answer: str = ""  # its digest
    maximum: float = 0
    total: float | None = None  # what it put in the gradebook
    required_items: list[str] = field(default_factory=list)  # those that then made up full marks
    state: Literal["standing", "conflict", "replaced"] = "standing"

    def follows(self, other: "Edit") -> bool:
        """Whether its marker knew of the other."""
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
    in_gradebook: list[float | None]  # any other value there is newly granted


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
    made: str
    value: str = ""
    points: float = 0
    maximum: float = 0
    digest: str = ""  # of the files that it was about
    attempt: int = 0  # that it was about
    settles: list[str] = field(default_factory=list)  # the ids of holds
    undone: str = ""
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
