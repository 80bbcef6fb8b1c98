"""The part of a notebook that has to run in order, for one exercise."""

import re
from collections import Counter
from dataclasses import replace

from ... import exercises
from .analysis import Statement
from .files import Files
from .needs import Code
from .student_copy import StudentCopy

CALLS_CHECK = re.compile(rb"\bcheck\b")


def cells_for(copy: StudentCopy, name: str, files: Files) -> list[Code]:
    """Down to the last cell that could define or check it. The run's end is its last check."""
    everywhere = any(_could_reach_later(s, name) for s in copy.statements) or any(
        CALLS_CHECK.search(data) for path, data in files.contents.items() if path.endswith(".py")
    )
    cells, end = [], 0
    for index, code in enumerate(copy.code):
        reaching = frozenset(s for s in code.statements if _could_reach(s, name))
        cells.append(replace(code, goals=reaching))
        end = index + 1 if reaching or (everywhere and code.own) else end
    if end and [s.source for s in cells[end - 1].statements] == [f"check({name})"]:
        end -= 1
    return cells[:end]


def _could_reach(statement: Statement, name: str) -> bool:
    if name in statement.binds | statement.checks or statement.is_star_import or statement.reflects:
        return True
    if statement.is_magic:
        return bool({name, "check", "run"} & statement.reads_now)
    others = {f"check({other})" for other in exercises.by_name()}
    return _names_check(statement) and statement.source not in others


def _could_reach_later(statement: Statement, name: str) -> bool:
    """It makes something that a later cell can call."""
    renames = statement.is_import and "check as " in statement.source
    hides = statement.binds and (_names_check(statement) or statement.reflects)
    return bool(renames or hides or name in statement.changes_when_called)


def _names_check(statement: Statement) -> bool:
    return "check" in statement.reads | statement.attributes


def is_all_picked(copy: StudentCopy, name: str, cells: list[Code]) -> bool:
    """Whether running these cells could do nothing but what the picked statements did."""
    lines = next(iter(copy.program.readings(name)), [])
    picked = {line.statement for line in lines}
    own = [statement for code in cells for statement in code.own | code.goals]
    others = {f"check({other})" for other in exercises.by_name() if other != name}
    left_out = [s for s in own if s not in picked and s.source not in others]
    borrowed = picked.difference(own)
    bound = Counter(bound for statement in [*own, *borrowed] for bound in statement.binds)
    read = {name}.union(*(statement.reads for statement in picked))
    return (
        all(statement.source in copy.lesson.given_sources for statement in borrowed)
        and all((s.is_plain_function or s.is_constant) and not s.binds & read for s in left_out)
        and all(bound[n] <= 1 for n in read)
        and not any(s.is_compound or s.is_star_import or s.checks or s.reflects for s in picked)
        and "get_ipython" not in read
    )
