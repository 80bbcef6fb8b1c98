"""What is recorded. Each is stored as JSON, so a field's name is part of the format.

A *student* gets a grade. A *work* is a folder in submitted/, and its entry in the gradebook. Mostly
the two share an id. A group's work, or that of a sender who was not known at first, has an id of
its own: a *stand-in*, which stays so that no manual mark is orphaned.

Times are ISO text. A *clock* is one with no offset, as an LMS writes it.
"""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal
from zoneinfo import ZoneInfo

BY_HAND = "folder"  # the source of work that no import brought
WITHDRAWN = "withdrawn"  # of the entry that ends a work which proved to be someone else's
INTERRUPTED = "An import stopped while it moved their files. Run it again."


def now() -> str:
    return datetime.now(UTC).isoformat()


def in_zone(time: str, zone: str) -> datetime | None:
    """None if there is no time. A clock whose zone is not known stays bare."""
    moment = datetime.fromisoformat(time) if time else None
    return (
        moment.replace(tzinfo=ZoneInfo(zone)) if moment and zone and not moment.tzinfo else moment
    )


def in_utc(time: str, zone: str) -> datetime | None:
    moment = in_zone(time, zone)
    return moment.astimezone(UTC) if moment and moment.tzinfo else None


@dataclass(frozen=True)
class HandIn:
    work: str
    attempt: int
    digest: str  # of the files as they came, before any mend
    source: str  # the LMS, BY_HAND or WITHDRAWN
    recorded: str = field(default_factory=now)
    time: str = ""
    zone: str = ""  # of `time`, if that is a clock
    doubt: str = ""  # why the time that was given cannot be used
    stamp: str = ""  # timestamp.txt as last seen, which tells when someone edits it
    group: str = ""
    status: str = ""  # in the LMS's words
    late: bool | None = None  # by the LMS's mark
    # These three say which of two attempts is the later.
    lms_clock: str = ""
    upload: int = 0
    saved: str = ""  # the date of its newest file
    reply_to: str = ""  # the path at which the LMS takes its feedback, in a zip
    reply_as: str = ""  # the name under which the student is shown that, if it is another

    @property
    def key(self) -> str:
        return f"{self.work}/{self.attempt}"


@dataclass(frozen=True)
class Sender:
    """Who a download says that some files are from."""

    key: str
    name: str
    system: str
    lasting: bool  # whether `key` is the student's id in other assignments too
    work: str = ""


@dataclass(frozen=True)
class Seat:
    """Who a student is in one lesson."""

    keys: list[str]  # the LMS's ids for them
    work: str = ""
    group: str = ""
    rivals: list[str] = field(default_factory=list)  # other works from their group
    imported: bool = True  # or else only a sheet for export has shown them


@dataclass(frozen=True)
class Standing:
    """What a student's row says, in the freshest sheet that was seen."""

    participant: str = ""
    group: str = ""
    status: str = ""
    attempt: Literal["", "submitted", "draft", "reopened", "none"] = ""
    modified: str = ""  # this and the next three are clocks, or UNREADABLE
    graded: str = ""
    extension: str = ""
    due: str = ""  # or NEVER
    lapsed: str = ""  # an extension or override that only an earlier sheet showed
    locked: bool = False
    late: bool = False  # by its status
    cell: str = ""  # the lesson's grade
    cell_since: str = ""  # when it was first seen to be so
    was_cleared: bool = False
    maximum: float | None = None
    sheets: list[str] = field(default_factory=list)  # those that have shown the row, in order


UNREADABLE = "unreadable"
NEVER = "never"


@dataclass(frozen=True)
class Sent:
    """What exports wrote in a student's cell, since the last grade that was seen to arrive."""

    cells: list[str]
    replaced: str  # what the last one found there
    modified: str = ""  # and in Moodle's time of submission, since reopening blanks a grade


@dataclass(frozen=True)
class Lms:
    zone: str = ""  # of its clocks
    zone_was_given: bool = False  # or else it is the deadline's
    column: str = ""  # the header of the one that was last filled


@dataclass(frozen=True)
class Policy:
    zone: str = ""
    per_day: float = 0  # this and `cap` are percentages of the points earned
    grace_minutes: float = 0
    cap: float = 100


@dataclass(frozen=True)
class Status:
    """What came of grading a work."""

    # "pending": the lesson has changed since, or a run was killed while it saved the scores.
    state: Literal["pending", "graded", "repaired", "flagged"] = "pending"
    digest: str = ""  # of the files
    rules: str = ""  # a digest of all else that went into the result
    notes: list[str] = field(default_factory=list)  # the repairs, or the reason for the flag
    hidden_outputs: dict[str, str] = field(default_factory=dict)  # for the instructor alone
    doubts: list[str] = field(default_factory=list)  # why a person must look
    answers: dict[str, str] = field(default_factory=dict)  # a digest, by graded cell
    attempt: int = 0
    total_before: float | None = None  # a change to the lesson
    exercise_files: dict[str, str] = field(default_factory=dict)  # digests of the course's own
    file: str = ""  # the one that was graded
    is_unreadable: bool = False  # whether a flag is about the files, and so the student's to hear

    @property
    def is_graded(self) -> bool:
        return self.state in ("graded", "repaired")


@dataclass(frozen=True)
class Mark:
    """A manual score or extra credit, and what it was given for."""

    points: float | None
    extra: float | None
    maximum: float
    digest: str  # of the work's files
    answer: str
    shown: list[float | None]  # in the gradebook; any other value there is a new mark


@dataclass(frozen=True)
class Edit:
    """What one marker made of one answer, or of one item of a rubric. None is ever deleted."""

    id: str  # `desk:number`. A desk is one marker's browser, and its numbers grow.
    question: str
    subject: str  # a work, or an item's id
    by: str
    is_item: bool = False
    seen: list[str] = field(default_factory=list)  # the ids of those that it was made in sight of
    text: str = ""  # a comment, or an item's wording
    points: float | None = None  # an item's; for an answer, those beyond its ticks
    is_removed: bool = False  # an item, which still counts wherever it is ticked
    ticks: list[str] = field(default_factory=list)
    answer: str = ""  # its digest
    maximum: float = 0
    total: float | None = None  # what it put in the gradebook
    asked_for: list[str] = field(default_factory=list)  # the items that then made up full marks
    state: Literal["standing", "rival", "replaced"] = "standing"

    def follows(self, other: "Edit") -> bool:
        """Whether its marker knew of the other."""
        desk, _, number = other.id.rpartition(":")
        known = (one.rpartition(":") for one in (self.id, *self.seen))
        return any(at == desk and int(latest) >= int(number) for at, _, latest in known)


@dataclass(frozen=True)
class Grant:
    """An entry's extension in the gradebook, in seconds."""

    given: float | None  # through nbgrader
    shown: list[float | None]


Kind = Literal["accept", "total", "excuse", "keep", "time", "extension", "match"]


@dataclass(frozen=True)
class Decision:
    student: str  # or a group
    kind: Kind
    made: str
    value: str = ""  # a time, the id that is matched, or the reasons that are accepted
    points: float = 0
    maximum: float = 0
    digest: str = ""  # of the files that it was about
    attempt: int = 0
    settles: list[str] = field(default_factory=list)  # the keys of holds
    undone: str = ""
    is_for_group: bool = False

    @property
    def key(self) -> str:
        return f"{self.made} {self.kind} {self.student}"
