"""Decide whose grade goes in each row of a sheet. By id, never by guess."""

from collections import Counter
from collections.abc import Collection

from ..grading.in_nbgrader.store import Store
from .course import Course
from .identity import Directory
from .lms.sheets import Person, is_participant_key

Candidates = set[str]  # the students that a row could be


def students_of_rows(
    course: Course, lesson: str, people: list[Person], present: Collection[str]
) -> list[Candidates]:
    """A row can be filled if exactly one of the `present` students fits it."""
    with Store(course.root) as store, course.gradebook() as gradebook:
        aliases = list(store.aliases(lesson).items())
        enrolled = [(k, s.id) for s in gradebook.students for k in (s.lms_user_id, s.email) if k]
    pairs = [*aliases, *enrolled, *((student, student) for student in present)]
    directory = Directory.of(pair for pair in pairs if pair[1] in present)
    found: list[Candidates] = [set() for _ in people]
    # By each row's first id, then its second: one student's number can be another's other number.
    for rank in range(max((len(person.keys) for person in people), default=0)):
        taken = set().union(*found)
        for candidates, person in zip(found, people, strict=True):
            if not candidates and rank < len(person.keys):
                candidates |= directory.find(person.keys[rank]) - taken
    _drop_rivals(people, found, directory)
    _drop_strangers(people, found, directory, aliases)
    return found


def _drop_rivals(people: list[Person], found: list[Candidates], directory: Directory) -> None:
    """Where rows with different ids (007 and 7) lead to one student, only an exact id stands."""
    rows = list(zip(people, found, strict=True))
    claims = Counter(s for s, _ in {(s, p.keys[0]) for p, candidates in rows for s in candidates})
    for person, candidates in rows:
        exact = directory.exact.get(person.keys[0], set())
        candidates -= {student for student in candidates - exact if claims[student] > 1}


def _drop_strangers(
    people: list[Person],
    found: list[Candidates],
    directory: Directory,
    aliases: list[tuple[str, str]],
) -> None:
    """In another assignment's sheet, Moodle's number is someone else, as their other ids show."""
    identified = {student for key, student in aliases if not is_participant_key(key)}
    for person, candidates in zip(people, found, strict=True):
        if person.participant and person.ids:
            confirmed = set().union(*map(directory.find, person.ids))
            candidates -= (candidates - confirmed) & identified
