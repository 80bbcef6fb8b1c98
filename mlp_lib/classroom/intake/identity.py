"""Decide which row of a roster each sender is. By id; by name only where nothing else could fit."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ..lms.sheet import Person
from ..lms.text import loosely, squeeze, words
from ..record.facts import Sender

MAX_ID_LENGTH = 60
MAX_WORDS = 16


def safe_id(text: str) -> str:
    """An id names a folder and appears in Formgrader's pages. Different texts stay different."""
    safe = re.sub(r"^[.\-@]|[^\w.@\-]", "_", text.replace(" ", "-"))[:MAX_ID_LENGTH]
    digest = hashlib.sha256(text.encode()).hexdigest()[:6]
    return safe if safe == text.replace(" ", "-") else f"{safe}-{digest}"


def safe_name(text: str) -> str:
    """Formgrader puts names into its pages unescaped."""
    return re.sub(r"[<>\x00-\x1f]", "", text)[:128]


@dataclass
class Links:
    """All by the sender's key."""

    rows: dict[str, int] = field(default_factory=dict)  # the index among the roster's people
    groups: dict[str, str] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)
    strangers: set[str] = field(default_factory=set)  # those of the doubtful that no row could be
    contradictions: list[str] = field(default_factory=list)


def link(senders: Collection[Sender], people: list[Person], groups: Collection[str]) -> Links:
    roster, links = _Roster(people, groups), Links()
    found = {}
    for sender in senders:
        is_numbered = sender.system == "moodle" and roster.is_numbered
        named = roster.groups_called(sender.name if is_numbered else sender.key)
        rows = roster.by_number(sender, links) if is_numbered else roster.by_ids(sender)
        if len(named) == 1 and (is_numbered or not rows):
            links.groups[sender.key] = named[0]
        elif len(named) > 1:
            links.doubts[sender.key] = f"{sender.name} could be {' or '.join(named)}"
        else:
            found[sender.key] = rows
    claims = Counter(rows[0] for rows in found.values() if len(rows) == 1)
    for sender in (sender for sender in senders if sender.key in found):
        rows, name = found[sender.key], sender.name or sender.key
        if len(rows) == 1 and (claims[rows[0]] == 1 or roster.is_first_id(sender, rows[0])):
            links.rows[sender.key] = rows[0]
        elif rows:
            links.doubts[sender.key] = f"{name} could be more than one student"
        else:
            links.doubts[sender.key] = f"{name} is not in the roster"
            links.strangers.add(sender.key)
    return links


class _Roster:
    def __init__(self, people: list[Person], groups: Collection[str]):
        self.people, self.is_numbered = people, any(person.participant for person in people)
        self.groups: dict[str, list[str]] = defaultdict(list)
        for group in sorted(groups):
            self.groups[squeeze(group)].append(group)
        self.groups.pop("", None)
        self.exact: dict[str, int] = {}
        self.keys: dict[str, list[int]] = defaultdict(list)
        self.ids: dict[str, list[int]] = defaultdict(list)  # as words, which a file's name keeps
        self.names: dict[str, list[int]] = defaultdict(list)
        self.name_words = {word for person in people for word in words(person.name)}
        for index, person in enumerate(people):
            if self.exact.setdefault(person.keys[0], index) == index:  # a row can come twice
                self._add(index, person)

    def _add(self, index: int, person: Person) -> None:
        for key in set(map(loosely, person.keys)):
            self.keys[key].append(index)
        for key in {" ".join(words(key)) for key in (*person.ids, person.email)}:
            # A short number in a name is more likely the lab's.
            self.ids[key] += [index] * (len(key) > 2)
        first, last = person.first_name, person.last_name
        for name in {squeeze(first + last), squeeze(last + first)} - {""}:
            self.names[name].append(index)

    def groups_called(self, name: str) -> list[str]:
        """Moodle writes an underscore as a space."""
        alike = self.groups.get(squeeze(name), [])
        return [group for group in alike if name in (group, group.replace("_", " "))] or alike

    def is_first_id(self, sender: Sender, row: int) -> bool:
        return self.exact.get(sender.key) == row

    def by_number(self, sender: Sender, links: Links) -> list[int]:
        """Moodle's number is a participant's only where the name beside it allows that."""
        row, name = self.exact.get(sender.key), squeeze(sender.name)
        if row is None or name in self.groups:
            return []
        person = self.people[row]
        if person.group:  # before Moodle 4.1 each member had a copy, named for the group too
            return [row] * name.startswith(squeeze(person.group))
        if name in self.names and row not in self.names[name]:
            number = person.participant
            links.contradictions.append(f"number {number} is {sender.name}, but here {person.name}")
            return []
        return [row]

    def by_ids(self, sender: Sender) -> list[int]:
        if sender.key in self.exact:
            return [self.exact[sender.key]]
        if sender.lasting and (rows := self.keys.get(loosely(sender.key))):
            firsts = [r for r in rows if loosely(self.people[r].keys[0]) == loosely(sender.key)]
            return firsts or rows
        if sender.system in ("plain", "brightspace", "moodle"):
            return self._standing_in(sender.name or sender.key)
        return []

    def _standing_in(self, text: str) -> list[int]:
        """Whoever has an id in the text; or else whoever has all of it as their name."""
        parts = words(text)[:MAX_WORDS]
        spans = list(_spans(len(parts)))
        named = [(a, b) for a, b in spans if "".join(parts[a:b]) in self.names]
        by_name = {row for a, b in named for row in self.names["".join(parts[a:b])]}
        # The username lee does not stand in the name Sam Lee.
        apart = [span for span in spans if not _is_within(span, named)]
        ids = [(a, b) for a, b in apart if self.ids.get(" ".join(parts[a:b]))]
        by_id = {
            row
            for a, b in ids
            if not _is_within((a, b), [other for other in ids if other != (a, b)])
            for row in self.ids[" ".join(parts[a:b])]
            if self._is_meant_as_id(parts[a:b], parts[:a] + parts[b:], text, self.people[row])
        }
        return sorted(by_id & by_name or by_id) or self.names.get(squeeze(text), [])

    def _is_meant_as_id(self, found: list[str], rest: list[str], text: str, person: Person) -> bool:
        """The username martin does not stand in Zoe Martin, unless Zoe is that student's name."""
        if (
            not rest
            or len(found) > 1
            or not found[0].isalpha()
            or set(rest) & set(words(person.name))
        ):
            return True
        return found[0] not in self.name_words and any(key in text for key in person.ids)


def _is_within(span: tuple[int, int], others: list[tuple[int, int]]) -> bool:
    return any(start <= span[0] and span[1] <= end for start, end in others)


def _spans(length: int) -> Iterator[tuple[int, int]]:
    return ((start, end) for start in range(length) for end in range(start + 1, length + 1))
