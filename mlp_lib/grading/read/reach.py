"""Choose the cells to run, from the top of a notebook, to grade one exercise."""

import re
from dataclasses import replace

from ... import exercises
from ...running.files import Files
from .analysis import Statement
from .needs import CodeCell
from .student_copy import StudentCopy

CALLS_CHECK = re.compile(rb"\bcheck\b")


def cells_for(copy: StudentCopy, name: str, files: Files) -> list[CodeCell]:
    """Return the cells down to the last that could define or check an exercise.

    There are none if the exercise is blank. A last cell that is only `check(name)` is left out,
    since the answer is observed at the end of the run anyway.
    """
    is_indirect = _could_be_reached_indirectly(copy, name, files)
    cells, end = [], 0
    for index, code in enumerate(copy.code):
        reaching = frozenset(s for s in code.statements if _could_reach(s, name))
        cells.append(replace(code, goals=reaching))
        if reaching or (is_indirect and code.student_statements):
            end = index + 1
    goals = [statement for code in cells for statement in code.goals]
    if not is_indirect and all(s.is_stub or s.source == f"check({name})" for s in goals):
        return []
    if end and [s.source for s in cells[end - 1].statements] == [f"check({name})"]:
        end -= 1
    return cells[:end]


def _could_be_reached_indirectly(copy: StudentCopy, name: str, files: Files) -> bool:
    """Whether any of the student's cells could define or check an exercise without naming it."""
    if any(_could_reach_later(statement, name) for statement in copy.statements):
        return True
    modules = [data for path, data in files.contents.items() if path.endswith(".py")]
    return any(CALLS_CHECK.search(module) for module in modules)


def _could_reach(statement: Statement, name: str) -> bool:
    """Whether running a statement could define or check the exercise `name`."""
    if (
        name in statement.binds | statement.checks
        or statement.is_star_import
        or statement.uses_exec_or_globals
    ):
        return True
    if statement.is_magic:
        return bool({name, "check", "run"} & statement.reads_now)
    others = {f"check({other})" for other in exercises.by_name()}
    return _names_check(statement) and statement.source not in others


def _could_reach_later(statement: Statement, name: str) -> bool:
    """Whether a statement makes something that a later cell could call to define or check it."""
    renames = statement.is_import and "check as " in statement.source
    hides = statement.binds and (_names_check(statement) or statement.uses_exec_or_globals)
    return bool(renames or hides or name in statement.changes_when_called)


def _names_check(statement: Statement) -> bool:
    return "check" in statement.reads | statement.attributes
