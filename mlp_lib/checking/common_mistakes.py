"""Mistakes that look the same in any exercise. An exercise's own are tried first."""

import itertools
import re
from typing import Any

import numpy as np

from .calls import leaves
from .common_errors import COMMON_ERRORS, GRAPH_CUT
from .effort import reads_values
from .mistakes import mistake, slip
from .symptoms import (
    Symptom,
    all_zero,
    at,
    crashes,
    flawed,
    gives,
    has_nan,
    holds,
    is_numpy,
    reshaped,
    side_effect,
    times,
    when,
    wrong_array,
    wrong_dtype,
    wrong_gradient,
    wrong_length,
    wrong_shape,
    wrong_type,
    wrong_values,
)
from .targets import Described, Group, Property, Tensor, close
from .trial import Trial

MAX_ITEMS_TO_REORDER = 6


def _always_the_same(t: Trial) -> bool:
    """Whether the answer returned this same wrong result in every case, of four or more."""
    seen = [outcome.seen.result for outcome in t.outcomes if not outcome.seen.error]
    return len(seen) > 3 and bool(t.args) and all(_is_same(result, t.got) for result in seen)


def _is_same(a: Any, b: Any) -> bool:
    return type(a) is type(b) and np.array_equal(a, b)


def _in_another_order(t: Trial) -> bool:
    """Whether the items of the returned tuple or list would be right in some other order."""
    target = t.case.returns
    if not isinstance(target, Group) or len(target.items) > MAX_ITEMS_TO_REORDER:
        return False
    if any(isinstance(item, Property) for item in target.items.values()):
        return False  # it may accept anything
    if t.label not in target.items:
        return False
    orders = itertools.permutations(t.result)
    return any(target.compare(list(order), "result") is None for order in orders)


def _factor(got: np.ndarray, want: np.ndarray) -> float:
    """Return `got / want`, at the entry where `want` is furthest from 0."""
    largest = abs(want).argmax()
    return got.flat[largest] / want.flat[largest]


def _unused(t: Trial) -> list[str]:
    """Return the names of the arguments that the answer never reads."""
    return [t.code.parameters[i] for i in range(len(t.args)) if t.code.never_reads(i)]


def _used_for_shape(t: Trial) -> list[str]:
    """Return the names of the array arguments of which the answer reads only the shape."""
    pairs = zip(t.code.parameters, t.args.values(), strict=False)
    return [
        name
        for name, value in pairs
        if isinstance(value, np.ndarray) and not reads_values(t.code, name)
    ]


def _reductions(want: np.ndarray) -> list[np.ndarray]:
    """Return the sums and means of an array: of all of it, and along each axis."""
    axes = [None, *range(want.ndim)]
    return [np.ravel(reduce(want, axis=axis)) for reduce in (np.sum, np.mean) for axis in axes]


def _right_items(t: Trial) -> list[str]:
    """Return the names of the right arrays in a returned tuple or list that has a wrong item."""
    items = getattr(t.case.returns, "items", {})
    if t.label not in items:
        return []
    return [
        name
        for (name, target), got in zip(items.items(), t.result, strict=True)
        if isinstance(target, Tensor | Described) and not target.compare(got, name)
    ]


def _only_first_is_right(wrong: np.ndarray) -> bool:
    return len(wrong) > 1 and not wrong[0].any() and all(row.any() for row in wrong[1:])


def _arrays_of(count: int) -> Symptom:
    """Return a symptom: a returned array is wrong, and should hold `count` values or more.

    With fewer distinct values, another symptom could match by chance.
    """

    def test(t: Trial) -> bool:
        is_array = isinstance(t.got, np.ndarray) and isinstance(t.want, np.ndarray)
        return is_array and t.label not in t.args and len(np.unique(t.want)) >= count

    return when(test) & when(lambda t: t.case.returns is not None)


wrong_result = wrong_array | wrong_type | wrong_length | flawed
# A returned array is wrong in the first part, and its expected entries are not all the same.
varied = _arrays_of(2) & when(lambda t: t.case.part == t.outcomes[0].case.part)
scaled = times(_factor) & when(lambda got, want: 1e-3 < abs(_factor(got, want)) < 1e3)
shifted = gives(lambda got, want: want + (got - want).flat[0]) & _arrays_of(3)
reduced = when(lambda got, want: any(close(abs(got.ravel()), abs(r)) for r in _reductions(want)))
scrambled = when(lambda got, want: close(np.sort(got, None), np.sort(want, None), atol=1e-3))
# The first part was passed, so the failure is in a later one.
is_later_part = when(lambda t: t.passed(lambda case: case.part == t.outcomes[0].case.part))
returns_none = wrong_type & at("result") & when(lambda got: got is None)
sometimes_returns = when(
    lambda t: not t.case.through and any(o.seen.result is not None for o in t.outcomes)
)
one_for_each_row = when(lambda got, want: np.ndim(want) == 2 and got.size == len(want) > 1)
no_gradient = when(lambda t: not any(np.any(array) for array in leaves(t.seen.gradient)))

COMMON_MISTAKES = [
    mistake("constant", wrong_array & at("result") & when(_always_the_same)).say(
        "Your function returns the same thing in every case that was tried."
    ),
    *COMMON_ERRORS,
    mistake("graph-cut", wrong_gradient & no_gradient).say(GRAPH_CUT),
    mistake("no-return", returns_none & sometimes_returns).say(
        lambda t: f"In some cases your function ends with no `return`. One is: {t.case.about}."
    ),
    mistake("no-return", returns_none).say("Your function returns None."),
    mistake(
        "returns-numpy",
        wrong_type & is_numpy & when(lambda t: re.search("be an NDArray", t.difference.message)),
    ).say("You return a NumPy array, where an NDArray is wanted."),
    mistake("wrong-dtype", wrong_dtype).say(
        "The values are right, but their dtype is not. MXNet will not mix dtypes in the next step."
    ),
    mistake("changes-input", side_effect & when(lambda t: t.label in t.args)).say(
        "You change one of your inputs in place, and the caller still needs it. `x += ...` and "
        "`x[...] = ...` write into the caller's array; `x = x + ...` makes a new one."
    ),
    mistake("replaces-list-items", side_effect & when(lambda t: t.seen.replaced)).say(
        "You put new arrays into the list, or take some out. The rest of the program still holds "
        "the old arrays, so the list must keep the very same ones."
    ),
    slip("out-of-order", wrong_array & when(_in_another_order)).say(
        lambda t: f"Every item is right, but not in its place: {', '.join(t.case.returns.items)}."
    ),
    slip("reshaped", _arrays_of(1) & reshaped).say("The values are right, but their shape is not."),
    slip("transposed", wrong_array & varied & gives(lambda want: want.T)).say(
        "The values are right, but rows and columns have changed places."
    ),
    slip("sign", varied & times(-1)).say("The sizes are right, but every sign is reversed."),
    slip("constant-factor", varied & scaled).say(
        lambda t: f"Every entry of your {t.label} is {t.ask(_factor):.4g} times what it should be."
    ),
    mistake("constant-offset", varied & shifted).say(
        lambda t: f"Every entry of your {t.label} is off by {(t.got - t.want).flat[0]:.4g}."
    ),
    slip("reduced", wrong_shape & varied & reduced & ~holds(lambda: 0)).say(
        "Apart from any sign, this is a sum or a mean of the right values. Return the values "
        "themselves."
    ),
    slip("scrambled", _arrays_of(4) & scrambled).say(
        "The right numbers are all there, but in the wrong places. Note that a reshape does not "
        "transpose: it keeps the entries in their order."
    ),
    slip("running-total", varied & gives(lambda want: want.cumsum(axis=0), rtol=0.02)).say(
        "Each of your entries is the right one plus all those before it. Something is not cleared "
        "from one round to the next."
    ),
    mistake("return-in-loop", wrong_result & when(lambda t: t.code.returns_in_loop)).say(
        "A `return` is the last line inside your loop, so the loop ends in its first round."
    ),
    mistake("placeholder", wrong_values & all_zero & when(_right_items)).say(
        lambda t: (
            f"Right: {', '.join(_right_items(t))}. But your {t.label} is all zeros, as if "
            "it were still to be worked out."
        )
    ),
    mistake("unused-argument", wrong_result & when(_unused)).say(
        lambda t: (
            f"Your function never uses `{'` or `'.join(_unused(t))}`, which the result "
            "has to depend on."
        )
    ),
    mistake("unused-argument", wrong_array & when(_used_for_shape)).say(
        lambda t: (
            f"Your function takes only the shape of `{_used_for_shape(t)[0]}`. The result "
            "has to depend on its values too."
        )
    ),
    mistake("one-for-each-row", wrong_shape & one_for_each_row).say(
        lambda t: (
            f"Your {t.label} has one number for each row, and it needs one for each entry. "
            "A step is missing at the end, or a sum is one too many."
        )
    ),
    mistake("wrong-type", wrong_type).say(lambda t: t.difference.message),
    mistake("wrong-count", wrong_length).say(lambda t: t.difference.message),
    mistake("not-a-number", varied & has_nan).say(
        "Even ordinary inputs give NaN. It comes from the log or root of a negative number, or "
        "from 0 / 0."
    ),
]

# These say where an answer fails, and not why. They are for when nothing better is known.
BROAD_MISTAKES = [
    mistake("only-the-first", varied & when(_only_first_is_right)).say(
        lambda t: f"The first row or entry of your {t.label} is right, and each later one is not."
    ),
    mistake("one-item", wrong_array & when(_right_items)).say(
        lambda t: f"Right: {', '.join(_right_items(t))}. The mistake is in how you find {t.label}."
    ),
    mistake("special-case", (wrong_result | wrong_gradient | crashes) & is_later_part).say(
        lambda t: (
            f"The simplest cases are right. The first that goes wrong is: {t.case.about}. "
            "Trace your code by hand on the input below."
        )
    ),
]
