"""Match each uploader to a row or a group of a sheet: by id, or else by name."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from ..lms.detect import lms_named
from ..lms.sheet import RosterRow
from ..records import Uploader
from ..text import squeeze, words
from .roster import Roster

MAX_WORDS = 16
Span = tuple[int, int]  # the start and the end of a run of words


@dataclass
class UploaderMatches:
    """Who each uploader was found to be. The dictionaries and the set use the uploader's key."""

    rows: dict[str, str] = field(default_factory=dict)  # the key of the uploader's row
    groups: dict[str, str] = field(default_factory=dict)
    unmatched: dict[str, str] = field(default_factory=dict)  # why, in words
    strangers: set[str] = field(default_factory=set)  # unmatched uploaders whom no row fits
    contradictions: list[str] = field(default_factory=list)  # numbers whose names disagree


def match_uploaders(
    uploaders: Collection[Uploader], rows: list[RosterRow], groups: Collection[str]
) -> UploaderMatches:
    """Match each uploader to one row of a sheet, or to one of the groups."""
    matcher, matches = _Matcher(rows, groups), UploaderMatches()
    candidates: dict[Uploader, list[str]] = {}
    for uploader in uploaders:
        is_numbered = matcher.is_numbered and lms_named(uploader.lms).has_assignment_sheets
        if is_numbered:
            named_groups = matcher.groups_called(uploader.name)
            fitting = matcher.by_number(uploader, matches.contradictions)
        else:
            named_groups = matcher.groups_called(uploader.key)
            fitting = matcher.by_id(uploader)
        if len(named_groups) > 1:
            could_be = " or ".join(named_groups)
            matches.unmatched[uploader.key] = f"{uploader.name} could be {could_be}"
        elif named_groups and (is_numbered or not fitting):
            matches.groups[uploader.key] = named_groups[0]
        else:
            candidates[uploader] = fitting

    claims = Counter(fitting[0] for fitting in candidates.values() if len(fitting) == 1)
    for uploader, fitting in candidates.items():
        name = uploader.name or uploader.key
        if len(fitting) == 1 and (claims[fitting[0]] == 1 or fitting[0] == uploader.key):
            matches.rows[uploader.key] = fitting[0]
        elif fitting:
            matches.unmatched[uploader.key] = f"{name} could be more than one student"
        else:
            matches.unmatched[uploader.key] = f"{name} is not in the roster"
            matches.strangers.add(uploader.key)
    return matches


class _Matcher:
    """Finds the groups, or the keys of the rows, that could be an uploader."""

    def __init__(self, rows: list[RosterRow], groups: Collection[str]):
        self.roster = Roster.of_rows(rows)
        self.rows = {row.key: row for row in reversed(rows)}
        self.is_numbered = any(row.participant for row in rows)
        self.groups: dict[str, list[str]] = defaultdict(list)
        for group in sorted(groups):
            if squeeze(group):
                self.groups[squeeze(group)].append(group)

    def groups_called(self, name: str) -> list[str]:
        """Return the groups with this name, allowing for what a file's name does to it.

        A file's name has a space for an underscore, and may lack other punctuation.
        """
        alike = self.groups.get(squeeze(name), [])
        return [group for group in alike if name in (group, group.replace("_", " "))] or alike

    def by_number(self, uploader: Uploader, contradictions: list[str]) -> list[str]:
        """Return the row with the uploader's participant number, if the name beside it fits.

        The name matters because the number could be a group's. If the name is that of another row,
        add a line to `contradictions`.
        """
        row, name = self.rows.get(uploader.key), squeeze(uploader.name)
        if row is None or name in self.groups:
            return []
        if row.group:  # before Moodle 4.1 each member had a copy, named for the group too
            return [row.key] if name.startswith(squeeze(row.group)) else []
        named = self.roster.with_name(name)
        if named and row.key not in named:
            contradictions.append(
                f"number {row.participant} is {uploader.name}, but here {row.name}"
            )
            return []
        return [row.key]

    def by_id(self, uploader: Uploader) -> list[str]:
        """Return the rows with the uploader's id, or else those that a free-text name mentions."""
        if uploader.key in self.rows:
            return [uploader.key]
        if uploader.is_lasting and (found := self.roster.with_id(uploader.key, self.rows)):
            return found
        if lms_named(uploader.lms).has_free_names:
            return self._named_in(uploader.name or uploader.key)
        return []

    def _named_in(self, text: str) -> list[str]:
        """Return whoever has an id in the text, or else whoever has all of it as their name."""
        parts = words(text)[:MAX_WORDS]
        spans = [(a, b) for a in range(len(parts)) for b in range(a + 1, len(parts) + 1)]
        names = {(a, b): self.roster.with_name("".join(parts[a:b])) for a, b in spans}
        name_spans = [span for span in spans if names[span]]
        # The "Lee" in a full name such as Sam Lee is not the username lee.
        id_spans = [
            (a, b)
            for a, b in spans
            if " ".join(parts[a:b]) in self._ids_as_words and not _is_within((a, b), name_spans)
        ]
        by_id = set()
        for a, b in id_spans:
            if _is_within((a, b), [other for other in id_spans if other != (a, b)]):
                continue
            for key in self._ids_as_words[" ".join(parts[a:b])]:
                if self._is_meant_as_id(parts[a:b], parts[:a] + parts[b:], text, self.rows[key]):
                    by_id.add(key)
        by_name = {key for span in name_spans for key in names[span]}
        return sorted(by_id & by_name or by_id) or self.roster.with_name(text)

    def _is_meant_as_id(self, found: list[str], rest: list[str], text: str, row: RosterRow) -> bool:
        """Whether the words `found` in a text are a row's id, and not part of someone's name.

        `rest` has the text's other words. The "Martin" in Zoe Martin is not the username martin,
        unless that student is called Zoe.
        """
        could_be_a_name = len(found) == 1 and found[0].isalpha()
        if not could_be_a_name or not rest or set(rest) & set(words(row.name)):
            return True
        return found[0] not in self._words_of_names and any(key in text for key in row.ids)

    @cached_property
    def _ids_as_words(self) -> dict[str, list[str]]:
        """The rows' keys by each id without its punctuation, which a file's name may lose."""
        index = defaultdict(list)
        for row in self.rows.values():
            for key in {" ".join(words(key)) for key in (*row.ids, row.email)}:
                if len(key) > 2:  # a short number in a name is more likely the lab's
                    index[key].append(row.key)
        return dict(index)

    @cached_property
    def _words_of_names(self) -> set[str]:
        return {word for row in self.rows.values() for word in words(row.name)}


def _is_within(span: Span, others: list[Span]) -> bool:
    return any(start <= span[0] and span[1] <= end for start, end in others)
