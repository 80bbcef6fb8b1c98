"""Check an answer by running again what it needs of this kernel's cells, as the grader would.

For Windows and macOS, where `check` works on a copy, and some things cannot be copied.
"""

from collections.abc import Sequence
from pathlib import Path

from ..checking import Exercise
from ..checking.assess import DEFAULT_SEED
from ..checking.judge import no_points
from ..checking.limits import Limits
from ..checking.verdict import Verdict
from ..grading.read.folder import FileRules, Folder
from ..grading.read.picker import Line, Program
from ..grading.read.statements import statements_of
from ..grading.run.allowance import Allowance, PastLimit
from ..grading.run.spawning import SpawningRunner
from ..grading.score.guess import guess


def replay(exercise: Exercise, cells: Sequence[str], limits: Limits) -> Verdict:
    """In a scratch folder: a statement that is run again must not write over a student's file."""
    lines = [Line(s, index) for index, cell in enumerate(cells) for s in statements_of(cell)]
    folder = Folder.scan(Path.cwd(), only_readable=True)
    files = folder.files_around(folder.root, "\n".join(cells), FileRules())
    allowance = Allowance(SpawningRunner(limits), files)
    try:
        return guess(exercise, Program(lines, [exercise.name]), allowance, DEFAULT_SEED)
    except PastLimit:
        return no_points(exercise)
