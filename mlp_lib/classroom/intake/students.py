"""Decide which student of the gradebook each row of a sheet is, if any."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ..lms.sheet import Person, is_participant_key
from ..lms.text import loosely, squeeze, words
from ..record.books import Who
from ..record.facts import Seat


class Directory:
    """Students, by an id that they go by."""

    def __init__(self, pairs: Iterable[tuple[str, str]]):
        self.exact: dict[str, set[str]] = defaultdict(set)
        self.loose: dict[str, set[str]] = defaultdict(set)
        for key, student in pairs:
            if key:
                self.exact[key].add(student)
                self.loose[loosely(key)].add(student)


def students_of(
    people: list[Person], known: Mapping[str, Who], seats: Mapping[str, Seat], stand_ins: set[str]
) -> list[str | None]:
    """By each row's first id, then its second: one student's number can be another's other one."""
    real = {student: who for student, who in known.items() if student not in stand_ins}
    lasting = {s: [k for k in seats[s].keys if not is_participant_key(k)] for s in seats}
    directories = [
        Directory((key, student) for student, keys in lasting.items() for key in keys[:1]),
        Directory((student, student) for student in real),
        Directory((key, s) for s, who in real.items() for key in (who.lms_user_id, who.email)),
        Directory((key, student) for student, keys in lasting.items() for key in keys),
    ]
    found: list[str | None] = [None] * len(people)
    for rank in range(max((len(person.ids) for person in people), default=0)):
        for exact in (True, False):
            for directory in directories:
                is_sure = rank == 0 and directory is not directories[-1]
                _claim(people, found, rank, directory, exact, None if is_sure else known)
    numbered = {seat.keys[0]: student for student, seat in seats.items() if seat.keys}
    seated = [numbered.get(person.keys[0]) if person.participant else None for person in people]
    same = sum(
        student is not None and student == one for student, one in zip(found, seated, strict=True)
    )
    # In what is otherwise the same worksheet, a known number with new ids has a new address.
    is_same_sheet, taken = 2 * same >= len(people), set(found)
    for index, (person, student) in enumerate(zip(people, seated, strict=True)):
        if student and not found[index] and student not in taken:
            is_same = student in real and (
                is_same_sheet or squeeze(real[student].name) == squeeze(person.name)
            )
            found[index] = student if is_same or not person.ids else None
    return found


def _claim(
    people: list[Person],
    found: list[str | None],
    rank: int,
    directory: Directory,
    exact: bool,
    names: Mapping[str, Who] | None,
) -> None:
    """Where one row and one student fit each other alone. With `names`, those must not clash."""
    taken, claims = set(found), defaultdict(list)
    for index, person in enumerate(people):
        if found[index] is None and rank < len(person.ids):
            key = person.ids[rank]
            fitting = directory.exact.get(key) if exact else directory.loose.get(loosely(key))
            if fitting and len(free := fitting - taken) == 1:
                claims[min(free)].append(index)
    for student, rows in claims.items():
        ours = set(words(names[student].name)) if names and student in names else set()
        theirs = set(words(people[rows[0]].name))
        if len({people[row].keys[0] for row in rows}) == 1 and not (
            ours and theirs and not ours & theirs
        ):
            for row in rows:
                found[row] = student
