"""A course's two databases, open together."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from nbgrader.api import Assignment, Gradebook, Student

from ...grading.in_nbgrader.layout import course_lock
from ..course import Course
from .facts import Lms, Policy
from .migration import bring_up_to_date
from .store import TERM, Store

SLIP_DAYS = "slip days"


@dataclass(frozen=True)
class Who:
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    lms_user_id: str = ""

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()


@dataclass
class Books:
    course: Course
    gradebook: Gradebook
    store: Store
    may_write: bool  # only the holder of the course's lock may

    @cached_property
    def lessons(self) -> list[str]:
        return sorted(a.name for a in self.gradebook.db.query(Assignment) if len(a.notebooks) == 1)

    def students(self) -> dict[str, Who]:
        columns = Student.first_name, Student.last_name, Student.email, Student.lms_user_id
        rows = self.gradebook.db.query(Student.id, *columns)
        return {student: Who(*(value or "" for value in row)) for student, *row in rows}

    def policy(self, lesson: str) -> Policy:
        return self.store.policies.of(TERM).get(lesson, Policy())

    def lms(self, lesson: str) -> Lms:
        return self.store.lms.of(TERM).get(lesson, Lms())

    def slip_days(self) -> int:
        return self.store.allowances.of(TERM).get(SLIP_DAYS, 0)


@contextlib.contextmanager
def open_books(course: Course, say: Callable[[str], None] | None = print) -> Iterator[Books]:
    """With no `say`, it does not wait for another run, and meanwhile only reads."""
    with (
        course_lock(course.root, say) as may_write,
        course.gradebook() as gradebook,
        Store(course.root) as store,
    ):
        bring_up_to_date(store, course, gradebook)
        yield Books(course, gradebook, store, may_write)
