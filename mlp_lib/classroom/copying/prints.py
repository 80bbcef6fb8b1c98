"""What is compared: short runs of words, and of code with its own names taken out."""

import builtins
import keyword
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ..lms.text import fold

CODE_RUN, PROSE_RUN = 7, 4
KEPT_NAMES = {*keyword.kwlist, *vars(builtins), "nd", "np", "mx", "autograd", "math"}
CODE = re.compile(
    r"""(?P<comment>\#.*)|(?P<string>\"\"\"[\s\S]*?(?:\"\"\"|\Z)|'''[\s\S]*?(?:'''|\Z)"""
    r"""|"[^"\n]*"?|'[^'\n]*'?)|(?P<name>[^\W\d]\w*)|\d[\w.]*(?:(?<=e)-\d+)?|\S"""
)
WORD = re.compile(r"\$[^$\n]{1,200}\$|[^\W_]+(?:[.'’][^\W_]+)*")  # a formula is one word
SIGNATURE = re.compile(r"^def [^#\n]*", re.MULTILINE)  # given, or a matter of habit
RANDOM_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")  # as JupyterLab makes them
Span = tuple[int, int]
Token = tuple[str, Span]


@dataclass(frozen=True)
class Piece:
    """A cell that a student changed or added."""

    source: str
    is_code: bool
    answers: str = ""  # the name of the lesson's answer cell, if it is one
    id: str = ""
    is_wrong: bool = False

    @property
    def title(self) -> str:
        return self.answers or "an added cell"


@dataclass(frozen=True)
class Part:
    """A piece's code, or its prose. Copying the one says nothing of the other."""

    piece: Piece
    is_prose: bool
    runs: dict[int, Span]  # where each stands, by its hash

    @property
    def kind(self) -> str:
        if self.is_prose:
            return "comments" if self.piece.is_code else "text"
        return "code" if self.piece.answers else "added code"

    @property
    def run_length(self) -> int:
        return PROSE_RUN if self.is_prose else CODE_RUN


def parts_of(piece: Piece, kept_names: Collection[str]) -> list[Part]:
    code, prose = _split(piece.source, kept_names) if piece.is_code else ([], _words(piece.source))
    parts = [Part(piece, False, _runs(code, CODE_RUN)), Part(piece, True, _runs(prose, PROSE_RUN))]
    return [part for part in parts if part.runs]


def code_as_typed(piece: Piece) -> tuple[str, ...]:
    """Of an answer, without its spacing and its prose."""
    code = _split(piece.source, ())[0] if piece.is_code and piece.answers else []
    return tuple(piece.source[start:end] for _, (start, end) in code)


def _words(text: str, offset: int = 0) -> list[Token]:
    return [
        (fold(word[0]).replace(" ", ""), (offset + word.start(), offset + word.end()))
        for word in WORD.finditer(text)
    ]


def _split(source: str, kept_names: Collection[str]) -> tuple[list[Token], list[Token]]:
    code: list[Token] = []
    prose: list[Token] = []
    for match in CODE.finditer(SIGNATURE.sub(lambda found: " " * len(found[0]), source)):
        text, kind = match[0], match.lastgroup
        if kind == "comment" or (kind == "string" and " " in text):
            prose += _words(text, match.start())
        elif kind == "name" and not (text in KEPT_NAMES or text in kept_names):
            is_attribute = code and code[-1][0] == "."
            code.append((text if is_attribute else "a name", match.span()))
        else:
            code.append((text.replace("'", '"'), match.span()))
    return code, prose


def _runs(tokens: list[Token], length: int) -> dict[int, Span]:
    def each() -> Iterator[tuple[int, Span]]:
        texts = [text for text, _ in tokens]
        for start in range(len(tokens) - length + 1):
            span = tokens[start][1][0], tokens[start + length - 1][1][1]
            yield hash(tuple(texts[start : start + length])), span

    return dict(each())
