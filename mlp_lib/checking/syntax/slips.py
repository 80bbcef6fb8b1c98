"""Small changes that are worth a try. One counts only if the changed answer then works.

The likelier and the more telling come first. Advice says where to look, and not what to write.
"""

import ast

from . import edits
from .mends import mend

SLIPS = [
    mend(
        "return-in-loop",
        "{} is indented too far, so it ends the call early.",
        edits.moved_out(ast.Return),
    ),
    mend("no-return", "The function can end at {} with no `return`.", edits.returning),
    mend("not-called", "{} names a method, but has no brackets to call it.", edits.with_brackets),
    mend(
        "wrong-name",
        "{} is none of the function's own arguments or variables.",
        edits.own_for_global,
    ),
    mend("result-dropped", "{} makes a new array, which is never kept.", edits.kept),
    mend(
        "not-in-place",
        "{} puts something new in the array's place, and does not write into it.",
        "A = A - B -> A -= B",
        "A = A + B -> A += B",
        "A = B -> A[:] = B",
    ),
    mend("in-place", "{} writes into an array that must stay as it is.", edits.not_in_place),
    mend("no-keepdims", "{} drops the axis that it reduces.", edits.reduced("keepdims=True")),
    mend("extra-axis", "{} keeps an axis that should go.", edits.reduced(without="keepdims")),
    mend(
        "wrong-axis",
        "Look at which axis {} works along.",
        *(edits.reduced(f"axis={n}", *more) for more in ([], ["keepdims=True"]) for n in (1, 0)),
        "A.shape[0] -> A.shape[1]",
        "A.shape[1] -> A.shape[0]",
        "len(A) -> A.shape[1]",
        "A.size -> len(A)",
        "A.shape -> len(A)",
    ),
    mend(
        "wrong-container",
        "Look at what kind of object {} gives.",
        *map(
            edits.results_as,
            ["nd.array(A)", "A.asscalar()", "int(A)", "int(A.asscalar())", "list(A.values())"],
        ),
    ),
    mend(
        "nested", "{} holds pairs, and should be flat.", edits.results_as("sum(map(list, A), [])")
    ),
    mend("index-not-an-int", "An index in {} is not an integer.", edits.whole_index),
    mend(
        "wrong-library", "Look at whose function {} calls, and what it takes.", edits.other_library
    ),
    mend(
        "wrong-argument",
        "Look at what each argument of {} means.",
        "A.normal(B, *R) -> A.normal(0, B, *R)",
        "A.uniform(B) -> A.uniform(shape=B)",
        "A.uniform(B, C, D) -> A.uniform(B, C, shape=D)",
        "A[:B] -> A[::B]",
        "range(A, B) -> range(A, B, 2)",
        "range(A) -> range(0, A, 2)",
    ),
    mend(
        "sign",
        "Look at the sign in {}.",
        "-A -> A",
        edits.results_as("-A"),
        edits.around_values("-A"),
    ),
    mend("wrong-order", "Look at the order of the parts of {}.", edits.reordered),
    mend("wrong-function", "Look at which function {} calls.", edits.other_function),
    mend(
        "wrong-operator",
        "Look at the operator in {}.",
        edits.other_operator,
        "A * B -> nd.dot(A, B)",
        "nd.dot(A, B) -> A * B",
        edits.added_up,
        "A[:] = B -> A += B",
        "A += B -> A[:] = B",
        "A -= B -> A[:] = B",
        "not A -> A",
        "continue -> break",
        "break -> continue",
    ),
    mend("extra-step", "Look at whether all of {} belongs there.", edits.without_step),
    mend(
        "brackets",
        "Look at the brackets in {}, and at what is done first.",
        edits.regrouped,
        edits.taken_out_of_call,
    ),
    mend(
        "transposed",
        "Look at which way round the arrays lie in {}.",
        "A.T -> A",
        "A.reshape(*R) -> A.T",
        edits.transposed,
        edits.results_as("A.T"),
        edits.around_values("A.reshape((-1, 1))"),
    ),
    mend(
        "indentation", "Look at how far {} is indented.", edits.moved_in, edits.moved_out(ast.stmt)
    ),
    mend(
        "off-by-one",
        "Look at the numbers in {}.",
        edits.by_one,
        "enumerate(A) -> enumerate(A, 1)",
    ),
    mend("wrong-number", "Look at the number {}, and its exponent.", edits.other_number),
    mend("no-copy", "{} makes no copy, so a change to one changes the other.", edits.copied),
    mend(
        "lines-out-of-order", "Look at the order of {} and the line before it.", edits.lines_swapped
    ),
    mend(
        "missing-step",
        "Compare {} with the formula, step by step.",
        *map(edits.around_values, ["A ** 0.5", "A ** 2", "nd.log(A)", "A / 2", "2 * A"]),
    ),
    mend("wrong-result", "Look at what {} returns.", "return A, B -> return A", edits.other_result),
    mend("wrong-variable", "Look at which variables {} uses.", edits.other_variable),
]
