"""The term report's list of similar submissions, as templates/similar.html shows it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup

from ..similarity.cells import ComparedCell, read_cells
from ..similarity.evidence import SOLUTION, Kind, Match
from ..similarity.handed_out import HandedOut
from ..similarity.highlights import shared_spans
from ..similarity.pairs import SimilarPair, find_similar_pairs
from ..similarity.tokens import Span

MAX_SIDE_BY_SIDE = 100  # pairs in each lesson; the rest are only named
WORDING: dict[Kind, str] = {
    "code": "code",
    "added code": "added code",
    "comments": "comments",
    "text": "text",
    "cell id": "the cell's random id",
}


@dataclass(frozen=True)
class ComparedSubmission:
    """What the comparison needs to know of one submission."""

    name: str  # to show
    own_cells: Sequence[Mapping[str, Any]]  # each has "source", "is_code", "answers" and "id"
    wrong_answers: Collection[str]
    groups: Set[str]  # the names of those that its students are in


@dataclass(frozen=True)
class SideBySide:
    """A cell of each of two submissions, with what they share highlighted."""

    titles: list[str]
    sources: list[Markup]
    shared: str  # in words


@dataclass(frozen=True)
class ShownPair:
    names: list[str]
    times_threshold: float
    cells: list[SideBySide]


def similar_submissions(
    submissions: Mapping[str, ComparedSubmission], released: list[Path], solution: list[Path]
) -> list[ShownPair]:
    """List one lesson's similar pairs, the most similar first. Members of a group are left out.

    `submissions` is by any id but "". The paths are those of the lesson's released notebooks and
    its solution notebooks.
    """
    handed_out = HandedOut(read_cells(released))
    cells = {key: _cells_of(submission) for key, submission in submissions.items()}
    names = {key: submission.name for key, submission in submissions.items()}
    names[SOLUTION] = "the solution notebook"

    shown: list[ShownPair] = []
    for pair in find_similar_pairs(cells, handed_out, read_cells(solution)):
        one, other = pair.submissions
        if other != SOLUTION and submissions[one].groups & submissions[other].groups:
            continue
        compared = _side_by_side(pair, handed_out) if len(shown) < MAX_SIDE_BY_SIDE else []
        shown.append(ShownPair([names[one], names[other]], pair.times_threshold, compared))
    return shown


def _cells_of(submission: ComparedSubmission) -> list[ComparedCell]:
    return [
        ComparedCell(
            source=cell["source"],
            is_code=cell["is_code"],
            answer_name=cell["answers"],
            id=cell["id"],
            is_wrong=cell["answers"] in submission.wrong_answers,
        )
        for cell in submission.own_cells
    ]


def _side_by_side(pair: SimilarPair, handed_out: HandedOut) -> list[SideBySide]:
    matches_by_cells: dict[tuple[ComparedCell, ComparedCell], list[Match]] = defaultdict(list)
    for match in pair.matches:
        matches_by_cells[match.cells].append(match)

    compared = []
    for cells, matches in matches_by_cells.items():
        runs = {run for match in matches for run in match.runs}
        titles = [cell.answer_name or "an added cell" for cell in cells]
        sources = [
            _highlighted(cell.source, shared_spans(cell, runs, handed_out)) for cell in cells
        ]
        shared = " and ".join(WORDING[match.kind] for match in matches)
        if all(cell.is_wrong for cell in cells):
            shared += ", in a wrong answer"
        compared.append(SideBySide(titles, sources, shared))
    return compared


def _highlighted(source: str, spans: list[Span]) -> Markup:
    parts = []
    done = 0
    for start, end in spans:
        parts.append(source[done:start])
        parts.append(Markup("<mark>%s</mark>") % source[start:end])
        done = end
    parts.append(source[done:])
    return Markup().join(parts)  # which escapes the plain parts
