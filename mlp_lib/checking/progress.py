"""Score how near a wrong result is to the right one. The search goes on from the nearest."""

from typing import Any

import numpy as np

from .calls import Observation, values_of
from .targets import Difference, Fault, Target
from .trial import Case

RIGHT = 6.0
# Before values can be compared, a result has to have the right type, length and shape.
STAGES = {Fault.TYPE: 1.0, Fault.LENGTH: 1.5, Fault.SHAPE: 2.0, Fault.VALUES: 3.0}
COMPARABLE = STAGES[Fault.VALUES]  # from here up, the result has the right shape
FLAWED = 3.0  # it fails in some way that has no stage, such as a property
ALL_BUT_FORM = 5.0  # the right numbers, but in the wrong form or with the wrong gradient


def nearness(case: Case, seen: Observation, difference: Difference | None) -> float:
    """Return a number from 0, for an error, to RIGHT."""
    if difference is None:
        return RIGHT
    if seen.error:
        return 0.5 if seen.result is not None else 0
    if difference.slip or difference.fault is Fault.GRADIENT:
        return ALL_BUT_FORM
    scores = [_of_value(case.returns, seen.result)] if case.returns else []
    for name, target in case.updates.items():
        scores.append(_of_value(target, seen.changed.get(name, values_of(case.args[name]))))
    score = sum(scores) / len(scores) if scores else RIGHT
    return FLAWED if score == RIGHT else min(score, ALL_BUT_FORM)


def _of_value(target: Target, got: Any) -> float:
    """Return the nearness of one value to its target. For a Group, that is its items' mean."""
    difference = target.compare(got, "result")
    if difference is None:
        return RIGHT
    items = getattr(target, "items", None)
    if isinstance(items, dict) and isinstance(got, list) and len(got) == len(items):
        pairs = zip(items.values(), got, strict=True)
        return float(np.mean([_of_value(one, item) for one, item in pairs if one]))
    if difference.slip:
        return ALL_BUT_FORM
    if difference.wrong is None or not isinstance(difference.want, np.ndarray):
        return STAGES.get(difference.fault, FLAWED)
    return STAGES[Fault.VALUES] + _likeness(difference.got, difference.want, difference.wrong)


def _likeness(got: np.ndarray, want: np.ndarray, wrong: np.ndarray) -> float:
    """Return a score of up to 1, which is high if most entries are right or all in proportion."""
    if np.isnan(got).all():
        return -COMPARABLE  # no better than an error: it is what `nd.array(None)` gives
    if not np.isfinite(got).all() or not got.any():
        return 0
    share_right = 1 - float(wrong.mean())
    if got.size < 3 or np.ptp(got) == 0 or np.ptp(want) == 0:
        return max(0.05, share_right)
    correlation = np.corrcoef(got.ravel().astype(np.float64), want.ravel())[0, 1]
    # Rounded, so that the order of two results does not depend on the processor.
    return round(max(0.05, share_right, float(np.nan_to_num(correlation)) ** 8), 3)
