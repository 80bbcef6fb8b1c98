"""`mlp-course check`: what the autograder would give, through the autograder's own code."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from ..checking import show
from ..checking.assess import DEFAULT_SEED
from ..checking.limits import Limits
from ..errors import CourseError
from ..grading.folder import read_modules
from ..grading.grade import Result, grade
from ..grading.lesson import Lesson
from ..grading.reading import Ungradable, read_notebook
from ..grading.sandbox.client import Sandbox, Unconfinable
from ..grading.work import Work
from ..syllabus import lesson_paths


class NotALesson(Ungradable):
    pass


def check_paths(paths: list[Path]) -> bool:
    """Whether everything given has full automatic marks."""
    if missing := [path for path in paths if not path.exists()]:
        raise CourseError(f"There is no {missing[0]}.")
    lessons = [Lesson.load(path) for path in lesson_paths().values()]
    with _best_sandbox() as sandbox:
        outcomes = [
            (_show_folder if p.is_dir() else _show_notebook)(p, lessons, sandbox) for p in paths
        ]
    return all(outcomes)


@contextlib.contextmanager
def _best_sandbox() -> Iterator[Sandbox]:
    with Sandbox(1, Limits(), confine=True) as confined:
        try:
            confined.require_working()
        except Unconfinable:
            print("This machine cannot confine code, so the notebook runs with your own rights.")
        else:
            yield confined
            return
    with Sandbox(1, Limits(), confine=False) as unconfined:
        yield unconfined


def _grade_file(path: Path, lessons: list[Lesson], sandbox: Sandbox) -> tuple[Lesson, Result]:
    notebook = read_notebook(path)
    likeness, lesson = max(
        ((Work(le, notebook).likeness, le) for le in lessons), key=lambda p: p[0]
    )
    if not likeness:
        raise NotALesson("It has none of the course's exercises.")
    beside = [*path.parent.glob("*.py"), *path.parent.glob("[!.]*/*.py")]
    modules = read_modules(path.parent, list(filter(Path.is_file, beside)))
    return lesson, grade(lesson, notebook, modules, sandbox, DEFAULT_SEED)


def _automatic(lesson: Lesson, result: Result) -> tuple[float, float]:
    tests = [cell for cell in lesson.cells if cell.is_test]
    return sum(result.scores[str(cell.name)] or 0 for cell in tests), sum(c.points for c in tests)


def _written(lesson: Lesson, result: Result) -> list[str]:
    questions = [str(cell.name) for cell in lesson.cells if cell.is_answer and cell.is_graded]
    states = {name: "blank" if result.answers[name] is None else "written" for name in questions}
    return [f"{name}: {state} (graded by your instructor)" for name, state in states.items()]


def _show_notebook(path: Path, lessons: list[Lesson], sandbox: Sandbox) -> bool:
    try:
        lesson, result = _grade_file(path, lessons, sandbox)
    except Ungradable as reason:
        print(f"{path} cannot be graded. {reason}")
        return False
    points, possible = _automatic(lesson, result)
    verdicts = [show.as_text(verdict) for verdict in result.verdicts.values()]
    total = f"{path} ({lesson.name}): {points:g} of {possible:g} automatic points"
    print(*verdicts, "\n".join([*result.repairs, *_written(lesson, result), total]), sep="\n\n")
    return points == possible


def _show_folder(folder: Path, lessons: list[Lesson], sandbox: Sandbox) -> bool:
    best: dict[str, float] = {}
    complete = True
    for path in sorted(folder.rglob("*.ipynb")):
        name = path.relative_to(folder)
        if any(part.startswith(".") for part in name.parts):
            continue
        try:
            lesson, result = _grade_file(path, lessons, sandbox)
        except NotALesson:
            continue
        except Ungradable as reason:
            print(f"{name} cannot be graded. {reason}")
            complete = False
            continue
        points, possible = _automatic(lesson, result)
        marks = [f"{show.MARKS[v.state]} {exercise}" for exercise, v in result.verdicts.items()]
        print(f"{points:4g} of {possible:g}  {name}")
        for line in ["  ".join(marks), *_written(lesson, result)]:
            print(" " * 12 + line)
        best[lesson.name] = max(points, best.get(lesson.name, 0))
        complete &= points == possible
    if absent := [lesson.name for lesson in lessons if lesson.name not in best]:
        print(f"No notebook here for: {', '.join(absent)}")
    possible = sum(cell.points for lesson in lessons for cell in lesson.cells if cell.is_test)
    print(f"The course: {sum(best.values()):g} of {possible:g} automatic points.")
    if not complete:
        print("Run `mlp-course check NOTEBOOK` to see the mistakes in one.")
    return complete and bool(best)
