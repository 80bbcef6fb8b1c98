"""The description of an exercise: its cases, the mistakes it can name, and its hints."""

import functools
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import CourseError
from .mistakes import Mistake
from .trial import Case


@dataclass(frozen=True, eq=False)
class Exercise:
    name: str
    lesson: str
    # Points by part. No other counts without the first; a slip of form costs the last.
    parts: Mapping[str, float]
    draw_cases: Callable[[np.random.Generator], Iterable[Case]]  # within a part, smallest first
    mistakes: Sequence[Mistake]  # the first that fits is named
    hints: Sequence[str]
    builtins: Sequence[str] = ()  # operators that are the exercise; `*` is a wildcard
    # Built-ins that do the job, for when another answer calls this one and this one is wrong.
    stand_in: Callable[..., Any] | None = None
    time_factor: int = 1  # multiplies the time limits
    hides_mnist: bool = False  # for an answer that is judged on images that it must not see

    @property
    def points(self) -> float:
        return sum(self.parts.values())


@functools.lru_cache(maxsize=32)
def cases_of(exercise: Exercise, seed: int) -> list[Case]:
    order = list(exercise.parts)
    try:
        cases = list(exercise.draw_cases(np.random.default_rng(seed)))
        used = {case.part for case in cases}
    except Exception as error:  # it may be an instructor's own Python
        place = traceback.extract_tb(error.__traceback__)[1:2]
        where = "".join(f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in place)
        problem = f"{type(error).__name__}: {str(error).strip()[-300:]}{where}"
        raise CourseError(f"The cases of {exercise.name} cannot be drawn. {problem}") from None
    if odd := sorted(used.symmetric_difference(order)):  # a part with no case would be a gift
        raise CourseError(f"{exercise.name} needs both points and cases for its part {odd[0]!r}.")
    return sorted(cases, key=lambda case: order.index(case.part))
