"""Mistakes that look the same in any exercise. An exercise's own are tried first."""

import numpy as np

from .calls import Other, leaves
from .mistakes import Mistake
from .targets import Fault
from .trial import Trial

GRAPH_CUT = (
    "The values are right, but no gradient reaches the input: autograd has lost track of it. "
    "A trip through NumPy (asnumpy, asscalar, nd.array), detach or attach_grad cuts the graph."
)


def _no_gradient(trial: Trial) -> bool:
    return not any(np.any(array) for array in leaves(trial.seen.gradient))


def _always_the_same(trial: Trial) -> bool:
    results = [outcome.seen.result for outcome in trial.outcomes if not outcome.seen.error]
    return (
        len(results) > 3
        and bool(trial.args)
        and trial.label == "result"
        and all(np.array_equal(result, trial.got) for result in results)
    )


COMMON_MISTAKES = [
    *(
        Mistake(
            "constant",
            fault,
            _always_the_same,
            "Your function returns the same thing whatever it is given. Compute it from the input.",
        )
        for fault in (Fault.VALUES, Fault.SHAPE)
    ),
    Mistake(
        "leftover-raise",
        Fault.ERROR,
        lambda t: t.raised("^NotImplementedError$"),
        "Your code runs on into `raise NotImplementedError()`. Delete that line.",
    ),
    Mistake(
        "in-place-while-recording",
        Fault.ERROR,
        lambda t: t.raised("Inplace operations .* not supported when recording|Assigning to NDA"),
        "You change an array in place (`+=`, `/=`, `x[...] = ` or `out=`), which MXNet refuses "
        "inside autograd.record(). Make a new array instead.",
    ),
    Mistake(
        "graph-cut", Fault.ERROR, lambda t: t.raised("not in a computational graph"), GRAPH_CUT
    ),
    Mistake("graph-cut", Fault.GRADIENT, _no_gradient, GRAPH_CUT),
    Mistake(
        "array-as-condition",
        Fault.ERROR,
        lambda t: t.raised("truth value of an (NDArray|array)"),
        "A whole array is used as one True or False. Python's `if`, `and`, `max` and `min` cannot "
        "work entry by entry; use an NDArray operation that does.",
    ),
    Mistake(
        "signature",
        Fault.ERROR,
        lambda t: t.raised("^TypeError.* positional argument") and not t.seen.error_line,
        "Your function does not take the exercise's arguments. Restore its `def` line.",
    ),
    Mistake(
        "undefined-name",
        Fault.ERROR,
        lambda t: t.raised("^NameError"),
        "Your code uses a name that is not defined. Check its spelling, and that the notebook "
        "defines or imports it.",
    ),
    Mistake(
        "no-such-operation",
        Fault.ERROR,
        lambda t: t.raised("^AttributeError: (module 'mxnet|'NDArray' object)"),
        "MXNet has nothing of that name; it may be NumPy's or PyTorch's word. Type `nd.` and press "
        "Tab to see what there is.",
    ),
    Mistake(
        "matmul-operator",
        Fault.ERROR,
        lambda t: t.raised("unsupported operand.* for @"),
        "NDArrays have no `@`. The matrix product is `nd.dot`.",
    ),
    Mistake(
        "pytorch-keyword",
        Fault.ERROR,
        lambda t: t.raised("Cannot find argument '(dim|keepdim)'"),
        "`dim` and `keepdim` are PyTorch's words. MXNet's reductions take `axis` and `keepdims`.",
    ),
    Mistake(
        "numpy-into-mxnet",
        Fault.ERROR,
        lambda t: t.raised("must have NDArray type|type <class 'numpy.ndarray'> not supported"),
        "An MXNet operator was given something that is not an NDArray, such as a NumPy array or a "
        "plain number.",
    ),
    Mistake(
        "shapes-do-not-broadcast",
        Fault.ERROR,
        lambda t: t.raised("could not be broadcast"),
        "Two of your arrays have shapes that do not broadcast. Shapes line up from the right, and "
        "each pair of sizes must be equal or hold a 1.",
    ),
    Mistake(
        "no-return",
        Fault.TYPE,
        lambda t: t.label == "result" and t.got is None,
        "Your function returns None. Is a `return` missing?",
    ),
    Mistake(
        "returns-numpy",
        Fault.TYPE,
        lambda t: t.got == Other("a NumPy array") and "be an NDArray" in t.difference.message,
        "You return a NumPy array, not an NDArray. Compute with `nd`: autograd cannot follow `np`.",
    ),
    Mistake(
        "wrong-dtype",
        Fault.DTYPE,
        lambda t: True,
        "The values are right, but their dtype is not. MXNet will not mix dtypes in the next step.",
    ),
    Mistake(
        "changes-input",
        Fault.SIDE_EFFECT,
        lambda t: t.label in t.args,
        "You change one of your inputs in place, and the caller still needs it. `x += ...` and "
        "`x[...] = ...` write into the caller's array; `x = x + ...` makes a new one.",
    ),
    Mistake(
        "replaces-list-items",
        Fault.SIDE_EFFECT,
        lambda t: t.seen.replaced,
        "You put new arrays into the list, or take some out. The rest of the program still holds "
        "the old arrays, so the list must keep the very same ones.",
    ),
]
