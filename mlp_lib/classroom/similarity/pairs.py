"""Find the pairs that share more than chance would give any pair in a class of that size."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .cells import ComparedCell
from .evidence import MAX_RARE, SOLUTION, Kind, Match
from .handed_out import HandedOut
from .rare_runs import RareRuns
from .tokens import code_as_typed

MARGIN_BITS = 5  # beyond what chance gives one pair in a class
MIN_CLASS_SIZE = 20  # a smaller class says too little of what is usual
MIN_MATCH_BITS = 2  # a weaker match is ignored, since any two submissions have some
RANDOM_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")  # as JupyterLab makes them

Submissions = Mapping[str, Sequence[ComparedCell]]  # each one's own cells, by its id


@dataclass(frozen=True)
class SimilarPair:
    """Two submissions, and the rare things that they share."""

    submissions: tuple[str, str]  # the second may be the SOLUTION
    matches: list[Match]
    threshold: float  # the bits that such a pair needs to be listed

    @property
    def bits(self) -> float:
        return sum(match.bits for match in self.matches)

    @property
    def times_threshold(self) -> float:
        return self.bits / self.threshold


def find_similar_pairs(
    submissions: Submissions, handed_out: HandedOut, solution: Sequence[ComparedCell]
) -> list[SimilarPair]:
    """Compare submissions with each other and with the solution notebook's cells.

    The pair that is furthest above its threshold comes first.
    """
    class_size = max(len(submissions), MIN_CLASS_SIZE)
    answers = [cell for cell in solution if cell.answer_name]
    matches = [
        *RareRuns({**submissions, SOLUTION: answers}, handed_out, class_size).matches(),
        *_same_cell_ids(submissions, class_size),
        *_same_code_as_solution(submissions, answers, handed_out, class_size),
    ]
    pairs = []
    for two, best in _best_matches(matches).items():
        pair = SimilarPair(two, best, _threshold(class_size, is_with_solution=SOLUTION in two))
        if pair.bits >= pair.threshold:
            pairs.append(pair)
    return sorted(pairs, key=lambda pair: (-round(pair.times_threshold, 6), pair.submissions))


def _threshold(class_size: int, is_with_solution: bool) -> float:
    """Return the bits of evidence that a pair needs in order to be listed.

    The more pairs there are, the more one of them will share by chance.
    """
    possible_pairs = class_size if is_with_solution else math.comb(class_size, 2)
    return math.log2(possible_pairs) + MARGIN_BITS


def _best_matches(matches: list[Match]) -> dict[tuple[str, str], list[Match]]:
    """Return, for each pair, the best match of each kind for each cell of its first submission."""
    worth_counting = [match for match in matches if match.bits >= MIN_MATCH_BITS]
    best: dict[tuple[str, str], dict[tuple[ComparedCell, Kind], Match]] = defaultdict(dict)
    for match in sorted(worth_counting, key=lambda match: -match.bits):
        best[match.submissions].setdefault((match.cells[0], match.kind), match)
    return {two: list(by_cell.values()) for two, by_cell in best.items()}


def _same_cell_ids(submissions: Submissions, class_size: int) -> Iterator[Match]:
    """Yield a match for each two submissions that have a cell with the same random id.

    JupyterLab gives each new cell a random id, which a copy of the file keeps.
    """
    cells_by_id: dict[str, dict[str, ComparedCell]] = defaultdict(dict)
    for submission, cells in submissions.items():
        for cell in cells:
            if RANDOM_ID.fullmatch(cell.id):
                cells_by_id[cell.id][submission] = cell

    bits = _threshold(class_size, is_with_solution=False)  # one such id is enough
    for copies in cells_by_id.values():
        if len(copies) <= MAX_RARE:
            for one, other in itertools.combinations(copies, 2):
                yield Match((one, other), (copies[one], copies[other]), "cell id", bits)


def _same_code_as_solution(
    submissions: Submissions,
    answers: Sequence[ComparedCell],
    handed_out: HandedOut,
    class_size: int,
) -> Iterator[Match]:
    """Match submissions in which most code answers are the solution's, down to their names."""
    solutions = {
        cell.answer_name: cell for cell in answers if cell.is_code and cell not in handed_out.cells
    }
    every_cell = {cell for cells in submissions.values() for cell in cells}
    identical = _identical_to_solutions(every_cell, solutions)
    same_answers = {
        submission: {cell.answer_name: cell for cell in cells if cell in identical}
        for submission, cells in submissions.items()
    }

    # How often an answer is the same by chance is seen in those whose other answers differ.
    by_chance: Counter[str] = Counter()
    for same in same_answers.values():
        if len(same) < len(solutions):
            by_chance.update(same.keys())

    for submission, same in same_answers.items():
        if len(same) > len(solutions) / 2:
            for name, cell in same.items():
                bits = math.log2(class_size / (by_chance[name] + 1))
                runs = handed_out.split(cell).code.runs()
                yield Match((submission, SOLUTION), (cell, solutions[name]), "code", bits, runs)


def _identical_to_solutions(
    cells: set[ComparedCell], solutions: Mapping[str, ComparedCell]
) -> set[ComparedCell]:
    """Return the cells whose code is that of the solution's answer of the same name."""
    wanted = {name: code_as_typed(cell) for name, cell in solutions.items()}
    return {
        cell
        for cell in cells
        if cell.answer_name in wanted and code_as_typed(cell) == wanted[cell.answer_name]
    }
