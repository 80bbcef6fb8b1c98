"""The description of an exercise: its cases, the mistakes it can name, and its hints."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..plumbing.errors import CourseError
from . import proofreading
from .mistakes import Mistake
from .syntax.repairs import Repair
from .trial import Case, in_float32


@dataclass(frozen=True, eq=False)
class Exercise:
    """All that the checker knows about one exercise. Its file assigns one to `EXERCISE`.

    `name` is that of the function or class to write, and `lesson` that of the lesson's folder.
    docs/adding-an-exercise.md has an example.
    """

    name: str
    lesson: str
    # The points for each part: a named group of cases, all of which have to pass. No other part
    # counts unless the first passes. Right numbers in the wrong form cost the last part.
    parts: Mapping[str, float]
    draw_cases: Callable[[np.random.Generator], Iterable[Case]]  # within a part, smallest first
    mistakes: Sequence[Mistake]  # the first that fits is named
    hints: Sequence[str]  # what `hint` shows, in order
    builtins: Sequence[str] = ()  # operators that do the whole job and earn 0; `*` is a wildcard
    # A working version, made of built-ins. A later answer that calls this exercise's function is
    # checked with it if the student's own is wrong, so that the mistake costs only once.
    stand_in: Callable[..., Any] | None = None
    time_factor: int = 1  # multiplies the time limits
    hides_mnist: bool = False  # for an answer that is judged on images that it must not see
    # For an answer whose result is noisy: the same cases with a margin, which the grader uses.
    draw_cases_with_margin: Callable[[np.random.Generator], Iterable[Case]] | None = None

    # Parts that do not build on each other. Passing any of them counts as passing the first.
    independent_parts: Sequence[str] = ()
    repairs: Sequence[Repair] = ()  # for mistakes with objects that only this exercise has

    @property
    def basic_parts(self) -> Sequence[str]:
        """The parts of which an answer has to pass at least one, to earn any part at all."""
        return self.independent_parts or list(self.parts)[:1]

    @property
    def points(self) -> float:
        return sum(self.parts.values())


@functools.lru_cache(maxsize=32)
def cases_of(exercise: Exercise, seed: int, with_margin: bool = False) -> list[Case]:
    """Return an exercise's cases, in the order of its parts.

    Raise CourseError if the exercise itself is written wrongly.
    """
    draw = exercise.draw_cases
    if with_margin and exercise.draw_cases_with_margin:
        draw = exercise.draw_cases_with_margin
    try:
        cases = [in_float32(case) for case in draw(np.random.default_rng(seed))]
        problems = [
            *proofreading.problems_in_cases(cases, exercise.parts),
            *proofreading.problems_in_mistakes(exercise.mistakes, cases),
        ]
        if isinstance(exercise.hints, str):
            problems.append("`hints` is a list of them, and not one text")
        for part in sorted(set(exercise.independent_parts) - exercise.parts.keys()):
            problems.append(f"`independent_parts` has {part!r}, which is no part")
    except Exception as error:  # it may be an instructor's own Python
        problems = [f"its cases cannot be drawn. {proofreading.describe(error)}"]
    if problems:
        raise CourseError(f"The exercise {exercise.name} needs fixing: {problems[0]}.")
    order = list(exercise.parts)
    return sorted(cases, key=lambda case: order.index(case.part))
