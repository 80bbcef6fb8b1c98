"""Check an answer by running again what it needs of this kernel's cells, as the grader would.

For Windows and macOS, where `check` works on a copy, and some things cannot be copied.
"""

from collections.abc import Iterable
from pathlib import Path

from ..checking import Exercise
from ..checking.assess import DEFAULT_SEED
from ..checking.limits import Limits
from ..checking.verdict import Verdict
from ..grading.read.folder import modules_in
from ..grading.read.picker import Line, Program
from ..grading.read.statements import statements_of
from ..grading.run.spawning import SpawningRunner
from ..grading.score.guess import grade_answer


def replay(exercise: Exercise, cells: Iterable[str], limits: Limits) -> Verdict:
    """In a scratch folder: a statement that is run again must not write over a student's file."""
    lines = [Line(s, index) for index, cell in enumerate(cells) for s in statements_of(cell)]
    program, runner = Program(lines, [exercise.name]), SpawningRunner(limits)
    return grade_answer(exercise, program, modules_in(Path.cwd()), runner, DEFAULT_SEED)
