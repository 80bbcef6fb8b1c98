"""Find mistakes in an exercise's own description, before any answer is judged by it."""

import inspect
import re
import traceback
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .calls import leaves
from .mistakes import Mistake
from .trial import Case, Trial

# What a formula's parameters may be called, besides the names of a case's arguments.
TRIAL_WORDS = {"t", *dir(Trial), *Trial.__annotations__}


def problems_in_cases(cases: Sequence[Case], parts: Mapping[str, float]) -> Iterator[str]:
    """Yield a description of each thing that is wrong with an exercise's cases or parts."""
    # A part with no case, or a case with nothing to compare, would be a gift to any answer.
    for part in sorted({case.part for case in cases}.symmetric_difference(parts)):
        yield f"its part {part!r} needs both points and cases"
    for case in cases:
        targets = [case.returns, case.gradient, *case.updates.values()]
        targets = [target for target in targets if target is not None]
        if not targets and not case.flaw:
            yield f"the case {case.about!r} compares nothing: give it `returns=` or `updates=`"
        if not all(hasattr(target, "compare") for target in targets):
            yield f"the case {case.about!r} expects a bare value: use `near` or `Number`"
        if case.gradient is not None and case.head is None:
            yield f"the case {case.about!r} has `gradient=`, and needs `head=` too"
        if any("<" in getattr(one, "__qualname__", "") for one in leaves(list(case.args.values()))):
            yield f"the case {case.about!r} passes a function that is not at the top of the file"


def problems_in_mistakes(mistakes: Sequence[Mistake], cases: Sequence[Case]) -> Iterator[str]:
    """Yield a description of each missing message, and of each unknown name in a formula."""
    known = TRIAL_WORDS.union(*(case.args for case in cases))
    for mistake in mistakes:
        if not mistake.message:
            yield f"the mistake {mistake.name!r} has no `.say(...)`"
        for formula in getattr(mistake.symptom, "formulas", ()):
            for name in inspect.signature(formula).parameters.keys() - known:
                yield f"the symptom of {mistake.name!r} asks for `{name}`, which no case has"


def describe(error: BaseException) -> str:
    """Return an error's message, with the last file and line of an exercise that led to it."""
    frames = traceback.walk_tb(error.__traceback__)
    own = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in frames
        if re.match(r"mlp_lib\.\w*exercises\.", frame.f_globals.get("__name__", ""))
    ]
    return f"{type(error).__name__}: {str(error).strip()[-300:]}{own[-1] if own else ''}"
