"""Grade a submission to an assignment, which can have several notebooks."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ...notebook.reading import UnreadableNotebook, read_notebook
from ...running.runner import Runner
from ..errors import Ungradable
from ..hold import Hold
from ..read.folder import FileRules, Folder
from ..read.lesson import Lesson
from ..read.submission import MAX_NOTEBOOKS, candidates
from ..score.grade import grade_best
from ..score.result import Result
from .layout import cell_name

Value = TypeVar("Value")


def grade_notebooks(
    lessons: list[Lesson], folder: Folder, rules: FileRules, runner: Runner, seed: int
) -> dict[str, Result]:
    """Return a result for each of the assignment's notebooks, by its name."""
    if len(lessons) == 1:
        return {lessons[0].name: grade_best(candidates(folder, lessons[0], rules), runner, seed)}
    meant_for = {
        path: _lesson_of(path, lessons) for path in folder.notebooks[: MAX_NOTEBOOKS * len(lessons)]
    }
    if not any(meant_for.values()):
        names = ", ".join(f"{lesson.name}.ipynb" for lesson in lessons)
        found = folder.listed(folder.own_files) or "no regular file"
        raise Ungradable(f"There is none of {names}, only: {found}.", is_about_files=True)
    results = {}
    for lesson in lessons:
        if lesson.name not in meant_for.values():
            results[lesson.name] = _not_handed_in(lesson)
            continue
        others = [path for path, name in meant_for.items() if name not in ("", lesson.name)]
        try:
            found_copies = candidates(replace(folder, other_notebooks=others), lesson, rules)
        except Ungradable as reason:
            raise Ungradable(f"{lesson.name}: {reason}", is_about_files=True) from None
        results[lesson.name] = grade_best(found_copies, runner, seed)
    return results


def _lesson_of(path: Path, lessons: list[Lesson]) -> str:
    """Return the notebook that a file was made from: by the cells that they share, or its name."""
    try:
        cells = read_notebook(path).cells
    except UnreadableNotebook:
        cells = []
    signs = {cell.digest for cell in cells} | {cell.grade_id for cell in cells if cell.grade_id}

    def fit(lesson: Lesson) -> tuple[int, bool, bool]:
        own = {sign for cell in lesson.cells for sign in (cell.digest, cell.grade_id)}
        return len(signs & own), path.stem == lesson.name, lesson.name in path.name

    best = max(lessons, key=fit)
    return best.name if any(fit(best)) else ""


def _not_handed_in(lesson: Lesson) -> Result:
    """Return a result of 0 for a missing notebook, as nbgrader would, but with a hold."""
    return Result(
        answers={cell.grade_id: None for cell in lesson.cells if cell.is_answer},
        scores={cell.grade_id: 0.0 for cell in lesson.cells if cell.is_graded},
        holds=[Hold("missing-notebook", {"file": f"{lesson.name}.ipynb"})],
    )


def combined(results: Mapping[str, Result]) -> Result:
    """Return the results of an assignment's notebooks as one, with `cell_name` for each cell."""
    if len(results) == 1:
        return next(iter(results.values()))
    whole = Result(file=", ".join(result.file for result in results.values() if result.file))
    for notebook, result in results.items():
        whole.verdicts.update(_by_cell_name(result.verdicts, notebook, results))
        whole.tests.update(_by_cell_name(result.tests, notebook, results))
        whole.answers.update(_by_cell_name(result.answers, notebook, results))
        whole.scores.update(_by_cell_name(result.scores, notebook, results))
        whole.repairs.extend(f"{notebook}: {repair}" for repair in result.repairs)
        whole.own_cells.extend(result.own_cells)
        for hold in result.holds:
            whole.holds.append(replace(hold, about=hold.about | {"notebook": notebook}))
    return whole


def _by_cell_name(
    values: Mapping[str, Value], notebook: str, notebooks: Collection[str]
) -> dict[str, Value]:
    """Return one notebook's values, with each key turned into a `cell_name`."""
    return {cell_name(notebook, name, notebooks): value for name, value in values.items()}
