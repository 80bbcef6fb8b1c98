"""Find students' names and ids in what they wrote, for the pages that must show none."""

import functools
import re
import unicodedata
from collections.abc import Iterable

from ..course import Course
from ..roster.roster import Roster
from ..text import words

MASK = "[name]"
WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+")
ACCENT = re.compile(r"[\u0300-\u036f]")
LETTERS = str.maketrans(dict(zip("ıøłđðæœþ", [*"ioldd", "ae", "oe", "th"], strict=True)))
CAMEL_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])")
WITHOUT_SPACES = re.compile(r"[\u2e80-\ud7ff]")  # Chinese, Japanese and Korean
MAX_WORDS = 8


def _plain_words(text: str) -> list[str]:
    """Return a text's words without accents, since people leave those out of their own names."""
    if text.isascii():
        return words(text)
    return words(ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold().translate(LETTERS))


@functools.lru_cache(maxsize=20_000)  # a class's answers use the same words again and again
def _plain_word(word: str) -> str:
    return "".join(_plain_words(word))


def words_of_lesson(course: Course, lesson: str) -> set[str]:
    """Return the words in a lesson, which are never masked.

    Otherwise a student called Max would have "max" masked in their answer.
    """
    paths = course.folder("release", ".", lesson).glob("*.ipynb")
    texts = [path.read_text("utf-8", "replace") for path in paths]
    return {*words(" ".join(texts).replace("\\n", " ")), "adam"}


def _names_and_ids(roster: Roster, student: str) -> list[str]:
    """Return each way in which a student might write their own name or id."""
    person = roster.person(student)
    parts = _plain_words(person.name)
    names = [person.name, f"{person.last_name} {person.first_name}", "".join(parts), *parts]
    names.append(person.last_name + person.first_name)
    names += ["".join(_plain_words(part)) for part in person.name.split()]  # O'Brien
    ids = [student, person.lms_user_id, person.email, person.email.partition("@")[0]]
    if student in roster.enrolments:
        ids += [roster.enrolments[student].group, *roster.enrolments[student].keys]
    return [*names, *ids]


class Names:
    """The names and ids of some students, to find and mask in a text."""

    def __init__(self, roster: Roster, students: Iterable[str], ordinary: set[str]):
        texts = {text for student in students for text in _names_and_ids(roster, student) if text}
        phrases = {tuple(_plain_words(text)) for text in texts}
        self._phrases = {phrase for phrase in phrases if _is_distinctive(phrase, ordinary)}
        self._starts = {phrase[0] for phrase in self._phrases}
        self._unspaced = [p[0] for p in self._phrases if len(p) == 1 and WITHOUT_SPACES.match(p[0])]

    def masked(self, text: str) -> str:
        """Return a text with "[name]" in place of each of these names and ids."""
        found = list(WORD.finditer(text))
        folded, pieces, done = [_plain_word(word[0]) for word in found], [], 0
        for index, word in enumerate(found):
            if word.start() < done:  # it is part of the name that was just masked
                continue
            if length := self._words_in_name_at_start(folded[index : index + MAX_WORDS]):
                pieces += [text[done : word.start()], MASK]
                done = found[index + length - 1].end()
        text = "".join([*pieces, text[done:]])
        if WITHOUT_SPACES.search(text):
            for name in sorted(self._unspaced, key=len, reverse=True):
                text = text.replace(name, MASK)
        return text

    def restored(self, text: str, original: str) -> str:
        """Return a text with each "[name]" replaced, in order, by the names in `original`."""
        hidden, rest = [], original
        for piece in self.masked(original).split(MASK):
            if piece:
                name, _, rest = rest.partition(piece)
                if name:
                    hidden.append(name)
        if rest:  # the original ends with a name
            hidden.append(rest)
        names = iter(hidden)
        return re.sub(re.escape(MASK), lambda _: next(names, "you"), text)

    def _words_in_name_at_start(self, run: list[str]) -> int:
        """Return the number of words in the longest name that these words begin with, or 0."""
        if run[0] in self._starts:
            for length in range(len(run), 0, -1):
                if tuple(run[:length]) in self._phrases:
                    return length
        return 0

    def are_in(self, text: str) -> bool:
        """Whether a text has any of these names or ids, even inside a camelCase word."""
        return any(self.masked(form) != form for form in {text, CAMEL_JOINT.sub(" ", text)})


def _is_distinctive(phrase: tuple[str, ...], ordinary: set[str]) -> bool:
    """Whether a name or id is long and unusual enough to mask.

    A short number, for example, is more likely a figure in the answer.
    """
    text = "".join(phrase)
    if text.isdigit():
        shortest = 4
    elif WITHOUT_SPACES.match(text):
        shortest = 2
    else:
        shortest = 3
    return len(text) >= shortest and (len(phrase) > 1 or text not in ordinary)
