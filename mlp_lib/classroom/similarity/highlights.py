"""Find where in a cell the shared runs are, leaving out whatever was handed out."""

from collections.abc import Set

from .cells import ComparedCell
from .handed_out import HandedOut
from .tokens import Run, Span, Tokens


def shared_spans(cell: ComparedCell, runs: Set[Run], handed_out: HandedOut) -> list[Span]:
    """Return the stretches of a cell's source that are in these runs, in order and apart.

    A run can reach across a docstring, or begin in the lesson's words and end in the student's. So
    this goes token by token.
    """
    code, prose = handed_out.split(cell)
    shared_code = _spans_in_runs(code, runs)
    shared_prose = _spans_in_runs(prose, runs) - _spans_in_runs(prose, handed_out.runs)
    in_given_lines = _positions_in_given_lines(cell.source, handed_out)

    joined: list[Span] = []
    for start, end in sorted(shared_code | shared_prose):
        if start in in_given_lines:
            continue
        if joined and _is_only_punctuation(cell.source[joined[-1][1] : start]):
            start, _ = joined.pop()
        joined.append((start, end))
    return joined


def _spans_in_runs(tokens: Tokens, runs: Set[Run]) -> set[Span]:
    spans = set()
    for index, run in enumerate(tokens.runs()):
        if run in runs:
            spans.update(tokens.spans[index : index + tokens.run_length])
    return spans


def _positions_in_given_lines(source: str, handed_out: HandedOut) -> set[int]:
    positions: set[int] = set()
    start = 0
    for line in source.splitlines(keepends=True):
        if line.strip() in handed_out.lines:
            positions.update(range(start, start + len(line)))
        start += len(line)
    return positions


def _is_only_punctuation(gap: str) -> bool:
    """Whether a highlight may go on across this text, which it does only within a line."""
    return "\n" not in gap and not any(character.isalnum() for character in gap)
