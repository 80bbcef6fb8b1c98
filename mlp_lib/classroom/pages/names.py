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
    """People leave the accents out of their own names."""
    if text.isascii():
        return words(text)
    return words(ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold().translate(LETTERS))


@functools.lru_cache(maxsize=20_000)  # a class's answers use the same words again and again
def _plain_word(word: str) -> str:
    return "".join(_plain_words(word))


def words_of_lesson(course: Course, lesson: str) -> set[str]:
    """Return the words that are never masked: a student called Max cannot hide that one."""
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
        self._phrases = {phrase for phrase in phrases if _is_telling(phrase, ordinary)}
        self._starts = {phrase[0] for phrase in self._phrases}
        self._unspaced = [p[0] for p in self._phrases if len(p) == 1 and WITHOUT_SPACES.match(p[0])]

    def masked(self, text: str) -> str:
        found = list(WORD.finditer(text))
        folded, pieces, done = [_plain_word(word[0]) for word in found], [], 0
        for index, word in enumerate(found):
            if word.start() >= done and (length := self._length(folded[index : index + MAX_WORDS])):
                pieces += [text[done : word.start()], MASK]
                done = found[index + length - 1].end()
        text = "".join([*pieces, text[done:]])
        for name in (
            sorted(self._unspaced, key=len, reverse=True) if WITHOUT_SPACES.search(text) else ()
        ):
            text = text.replace(name, MASK)
        return text

    def restored(self, text: str, original: str) -> str:
        """Put back, in order, what was masked in the text that this one was made from."""
        hidden, rest = [], original
        for piece in self.masked(original).split(MASK):
            name, _, rest = rest.partition(piece) if piece else ("", "", rest)
            if name:
                hidden.append(name)
        names = iter([*hidden, *filter(None, [rest])])
        return re.sub(re.escape(MASK), lambda _: next(names, "you"), text)

    def _length(self, run: list[str]) -> int:
        """Of the longest name that these words begin with."""
        lengths = range(len(run), 0, -1) if run[0] in self._starts else ()
        return next((n for n in lengths if tuple(run[:n]) in self._phrases), 0)

    def are_in(self, text: str) -> bool:
        return any(self.masked(form) != form for form in {text, CAMEL_JOINT.sub(" ", text)})


def _is_telling(phrase: tuple[str, ...], ordinary: set[str]) -> bool:
    """A short number is more likely a figure in the answer."""
    text = "".join(phrase)
    shortest = 4 if text.isdigit() else 2 if WITHOUT_SPACES.match(text) else 3
    return len(text) >= shortest and (len(phrase) > 1 or text not in ordinary)
