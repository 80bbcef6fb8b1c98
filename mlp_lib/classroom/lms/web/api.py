"""The interface that each LMS's web API implements, and the plain data that crosses it."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol, TypeVar

from ..base import Lms
from ..sheet import RosterRow

Item = TypeVar("Item")
PAGE_NAME = re.compile(r".*-feedback-(?P<digest>[0-9a-f]{12})\.html")


class Progress(Protocol):
    """A function that yields each item, while it shows how far a long step has come."""

    def __call__(self, items: Sequence[Item], label: str) -> Iterable[Item]: ...


@dataclass(frozen=True)
class Assignment:
    """An assignment's settings in the LMS."""

    id: str
    title: str
    due: str = ""  # in UTC, like every time here
    maximum: float = 0
    obstacle: str = ""  # why no grade can safely be uploaded to it
    takes_pages: bool = True  # whether a feedback page can be attached
    notes: list[str] = field(default_factory=list)  # on what an upload does


@dataclass(frozen=True)
class Grading:
    """One student's attempt, grade and feedback in the LMS: all that a save could overwrite."""

    attempt: int  # the LMS's number for the latest one
    work: str  # changes whenever the student hands in, or the attempt's state changes
    grade: str = ""  # points as they were entered, or the LMS's word for an excuse
    is_outdated: bool = False  # the grade was given to an earlier attempt
    # Set if there may be a comment or a file that cannot be read. It changes whenever one is saved.
    hidden_feedback: str = ""
    pages: tuple[str, ...] = ()  # the digests of this course's feedback pages, if looked for


@dataclass(frozen=True)
class Participant:
    """One student of an assignment, as the LMS has them now."""

    user: str  # the LMS's id. It is never shown or stored under blind marking.
    row: RosterRow
    grading: Grading
    graded_with: tuple[str, ...] = ()  # everyone whom one grade reaches, if that is a whole group
    is_gradebook_behind: bool = False  # it shows another attempt's grade, until the next save


@dataclass(frozen=True)
class RemoteFile:
    """A file of an attempt, which is downloaded when `read` is called."""

    path: str
    size: int
    read: Callable[[], bytes]  # raises ValueError if this one file cannot be had


@dataclass(frozen=True)
class RemoteAttempt:
    """The attempt to grade, of one student or group."""

    uploader: str  # the key of a student's row, or one for the group
    members: list[str]  # the key of each row that it belongs to
    group: str
    time: str
    state: str
    version: str  # changes whenever its files or its time do
    files: list[RemoteFile]
    upload_number: int = 0  # the `Upload.number` that the same files would have in a download


@dataclass(frozen=True)
class ClassList:
    """An assignment's students and their attempts, as the LMS has them now."""

    participants: list[Participant]
    attempts: list[RemoteAttempt]
    deducts_lateness: bool = False  # by a late policy of the LMS's own
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class EarlierReadings:
    """What the course has on record about an assignment, and the LMS may no longer show."""

    participants: set[str]  # the numbers that students have had under blind marking
    groups: dict[str, int]  # the id of the group for which each version was handed in


@dataclass(frozen=True)
class Page:
    """A feedback page. Its file's name holds its digest, so the LMS shows which one it has."""

    lesson: str
    contents: bytes

    @property
    def digest(self) -> str:
        return digest_of(self.contents)

    @property
    def file_name(self) -> str:
        return f"{self.lesson}-feedback-{self.digest}.html"


class AssignmentApi(ABC):
    """One assignment in the LMS."""

    lms: Lms
    assignment: Assignment

    @abstractmethod
    def read_class(self, earlier: EarlierReadings, progress: Progress) -> ClassList:
        """Read the students, their attempts, deadlines and grades. No file is downloaded."""

    @abstractmethod
    def read_grading(self, user: str) -> Grading:
        """Read again the grading of one student whom `read_class` has listed."""

    @abstractmethod
    def save(self, user: str, grade: str, page: Page | None) -> str:
        """Save a grade, a page or both, just after `read_grading`. All else stays as it is.

        Return why the page was left out, if it was. Only reading back shows what has arrived.
        """


class SiteApi(ABC):
    """One LMS site, as the owner of a token sees it."""

    lms: ClassVar[Lms]
    takes_password: ClassVar[bool] = False

    @abstractmethod
    def __init__(self, site: str, token: str): ...

    @staticmethod
    @abstractmethod
    def split_address(url: str) -> tuple[str, str]:
        """Return the site in an address from a browser, and the course's id if it has one."""

    @staticmethod
    @abstractmethod
    def about_tokens(site: str) -> str:
        """Tell an instructor where to get a token."""

    @staticmethod
    def token_in(text: str) -> str:
        """Return the token in what an instructor has pasted."""
        return text

    @staticmethod
    def sign_in(site: str, username: str, password: str) -> str:
        """Exchange a password for a token, if `takes_password`."""
        raise NotImplementedError

    @abstractmethod
    def account(self) -> str:
        """Test the token, and return its owner's name."""

    @abstractmethod
    def courses(self) -> dict[str, str]:
        """Return the titles of the owner's courses, by id."""

    @abstractmethod
    def assignments(self, course: str) -> list[Assignment]:
        """Return a course's assignments to which students can upload files."""

    @abstractmethod
    def open(self, course: str, assignment: str) -> AssignmentApi | None:
        """Return the API of one assignment, or None if the course has no such assignment."""


def digest_of(data: bytes) -> str:
    """Return a short hash of some bytes."""
    return hashlib.sha256(data).hexdigest()[:12]


def version_of(*facts: object) -> str:
    """Return a short text that changes whenever one of these does."""
    return digest_of(ascii(facts).encode())


def page_digest_in(file_name: str) -> str:
    """Return the digest in the name of a feedback page, or "" for any other file."""
    match = PAGE_NAME.fullmatch(file_name)
    return match["digest"] if match else ""


def grade_text(points: float) -> str:
    """Write points with two or five decimals. Three could be mistaken for thousands."""
    return f"{points:.5f}".removesuffix("000")
