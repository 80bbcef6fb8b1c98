"""Decide which student in the gradebook an LMS means. By id; by name only where it is unique."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from .lms.downloads import Placed
from .lms.sheets import Person
from .lms.text import fold

MAX_ID_LENGTH = 60


def safe_id(text: str) -> str:
    """An id names a folder and appears in Formgrader's pages. Different texts stay different."""
    safe = re.sub(r"^[.\-@]|[^\w.@\-]", "_", text.replace(" ", "-"))[:MAX_ID_LENGTH]
    digest = hashlib.sha256(text.encode()).hexdigest()[:6]
    return safe if safe == text.replace(" ", "-") else f"{safe}-{digest}"


def safe_name(text: str) -> str | None:
    """Formgrader puts names into its pages unescaped."""
    return re.sub(r"[<>\x00-\x1f]", "", text)[:128] or None


@dataclass
class Directory:
    """Students, by any of the ids that they go by."""

    exact: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    loose: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> "Directory":
        directory = cls()
        for key, student in pairs:
            directory.exact[key].add(student)
            directory.loose[_loosely(key)].add(student)
        return directory

    def find(self, key: str) -> set[str]:
        return self.exact.get(key) or self.loose.get(_loosely(key), set())


def _loosely(key: str) -> str:
    """A spreadsheet turns 00123 into 123, or into 123.0."""
    number = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", key)
    return number[1] if number else fold(key)


def match_roster(
    senders: Mapping[str, Placed], roster: list[Person]
) -> tuple[dict[str, Person], dict[str, str]]:
    """The senders' rows in the roster, and for the other senders, why there is none."""
    by_key: dict[str, list[Person]] = defaultdict(list)
    by_name: dict[str, list[Person]] = defaultdict(list)
    for rank in range(3):  # a row's first id wins over another row's second
        taken = set(by_key)
        for person in roster:
            for key in {_loosely(key) for key in person.keys[rank : rank + 1]} - taken:
                by_key[key].append(person)
    for person in roster:
        by_name[_words(person.name)].append(person)
    namesakes = Counter(_words(sender.name) for sender in senders.values())
    numbered = any(person.participant for person in roster)
    matches, doubts = {}, {}
    for key, sender in senders.items():
        if sender.lasting or numbered:
            rows, shared = by_key.get(_loosely(key), []), False
        else:
            rows, shared = by_name.get(_words(sender.name), []), namesakes[_words(sender.name)] > 1
        if len(rows) == 1 and not shared:
            matches[key] = rows[0]
        else:
            doubt = "could be more than one student" if rows else "is not in the roster"
            doubts[key] = f"{sender.name or key} {doubt}"
    return matches, doubts


def _words(name: str) -> str:
    """`Last, First` is the same name as `First Last`."""
    last, _, first = name.rpartition(",") if name.count(",") == 1 else ("", "", name)
    return fold(f"{first} {last}")
