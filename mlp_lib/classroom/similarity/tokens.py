"""Split a cell into code and prose, and each of those into short, overlapping runs of tokens.

In code, the student's own names all become the same token, so renaming hides nothing.
"""

import builtins
import functools
import keyword
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..text import fold
from .cells import ComparedCell

CODE_RUN_LENGTH = 7  # tokens
PROSE_RUN_LENGTH = 4  # words
COMMON_NAMES = {*keyword.kwlist, *vars(builtins), "nd", "np", "mx", "autograd", "math"}
ANY_NAME = "a name"
CODE_TOKEN = re.compile(
    r"""
      (?P<comment> \#.* )
    | (?P<string> \"\"\"[\s\S]*?(?:\"\"\"|\Z) | '''[\s\S]*?(?:'''|\Z) | "[^"\n]*"? | '[^'\n]*'? )
    | (?P<name> [^\W\d]\w* )
    | \d[\w.]*(?:(?<=e)-\d+)?  # a number
    | \S
    """,
    re.VERBOSE,
)
WORD = re.compile(r"\$[^$\n]{1,200}\$|[^\W_]+(?:[.'’][^\W_]+)*")  # a formula is one word
SIGNATURE = re.compile(r"^def [^#\n]*", re.MULTILINE)  # ignored: it is given, or a matter of habit

Run = int  # the hash of a few tokens in a row
Span = tuple[int, int]  # where something starts and ends in a cell's source


class Tokens(NamedTuple):
    """A cell's code, or its prose: each token as it is compared, and where it stands."""

    texts: list[str]
    spans: list[Span]
    run_length: int

    def runs(self) -> list[Run]:
        """Return the run that starts at each token, for as far as there are enough tokens left."""
        shifted = [self.texts[offset:] for offset in range(self.run_length)]
        return list(map(hash, zip(*shifted, strict=False)))


class SplitCell(NamedTuple):
    """A cell's tokens, divided into code and prose."""

    code: Tokens
    prose: Tokens  # Markdown, or else the comments, and strings of several words


def split(cell: ComparedCell, kept_names: Collection[str] = ()) -> SplitCell:
    """Split a cell into its code and its prose. Names in `kept_names` stay as they are."""
    code = Tokens([], [], CODE_RUN_LENGTH)
    prose = Tokens([], [], PROSE_RUN_LENGTH)
    if not cell.is_code:
        _add_words(prose, cell.source, offset=0)
        return SplitCell(code, prose)

    source = SIGNATURE.sub(lambda signature: " " * len(signature[0]), cell.source)
    previous = ""
    for match in CODE_TOKEN.finditer(source):
        text, kind = match[0], match.lastgroup
        if kind == "comment" or (kind == "string" and " " in text):
            _add_words(prose, text, match.start())
            continue
        if kind == "string":
            text = text.replace("'", '"')
        elif kind == "name":
            is_attribute = previous == "."
            if not (is_attribute or text in COMMON_NAMES or text in kept_names):
                text = ANY_NAME
        code.texts.append(text)
        code.spans.append(match.span())
        previous = text
    return SplitCell(code, prose)


def _add_words(prose: Tokens, text: str, offset: int) -> None:
    words, spans = _words_in(text)
    prose.texts.extend(words)
    prose.spans.extend([(offset + start, offset + end) for start, end in spans])


@functools.lru_cache(maxsize=256)  # nearly every answer repeats a docstring of the lesson's
def _words_in(text: str) -> tuple[Sequence[str], Sequence[Span]]:
    matches = list(WORD.finditer(text))
    return [_folded(match[0]) for match in matches], [match.span() for match in matches]


@functools.lru_cache(maxsize=16384)
def _folded(word: str) -> str:
    return fold(word).replace(" ", "")


def code_as_typed(cell: ComparedCell) -> tuple[str, ...]:
    """Return a cell's code with its own names, but without its spacing and its prose."""
    return tuple(cell.source[start:end] for start, end in split(cell).code.spans)
