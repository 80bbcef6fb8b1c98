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
from ..grading.read.definitions import Definitions, Line
from ..grading.read.folder import FileRules, Folder
from ..grading.read.statements import statements_of
from ..grading.run.time_budget import PastLimit, TimeBudget
from ..grading.score.first_pass import FirstPass
from ..grading.score.judging import Judging
from ..notebook.saved import checked_before
from ..running.spawned import SpawnRunner


def replay(exercise: Exercise, cells: Sequence[str], limits: Limits) -> Verdict:
    """Run the statements in `cells` that an answer needs, and return its verdict.

    They run in a scratch folder, so that none can write over a student's file.
    """
    lines = [Line(s, index) for index, cell in enumerate(cells) for s in statements_of(cell)]
    folder = Folder.scan(Path.cwd(), only_readable=True)
    files = folder.files_around(folder.root, "\n".join(cells), FileRules())
    order = [*checked_before(exercise.name), exercise.name]
    judging = Judging(DEFAULT_SEED, with_margin=False, cpu_seconds=limits.cpu_seconds, order=order)
    with TimeBudget(SpawnRunner(limits)) as budget:
        first_pass = FirstPass(Definitions(lines, [exercise.name]), files, budget, judging)
        try:
            return first_pass.thorough(exercise).verdict
        except PastLimit:
            return no_points(exercise)
