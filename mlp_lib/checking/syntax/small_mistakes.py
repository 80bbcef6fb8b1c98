"""Small changes that are worth a try. One counts only if the changed answer then does better.

The likelier and the more telling come first. Advice says what is wrong, and not what to write.
"""

import ast

from . import expression_edits as expressions
from . import line_edits as lines
from . import name_edits as names
from .expression_edits import results_as, when_error, when_result, with_keywords, wrapped
from .repairs import long_shot, omission, repair, telltale

IN_CALLS = (ast.BinOp, ast.Call, ast.Compare)

SYNTAX = [
    telltale(
        "wrong-string",
        "Your code tests for {string}, which it is never given. The docstring has the spelling.",
        names.other_string,
    ),
    telltale(
        "return-in-loop",
        "{code} is indented inside {block}. It belongs after that block: where it is, it ends the "
        "call too early, or is not always reached.",
        lines.moved_below_block(ast.Return),
    ),
    repair(
        "no-return",
        "`{function}` needs a `return` at its end.",
        lines.returning,
    ),
    repair(
        "no-return", "The result of {code} is worked out, but not returned.", lines.returning_value
    ),
    telltale(
        "not-called",
        "{code} only names a function. It needs round brackets to call it.",
        expressions.with_brackets,
    ),
    telltale("never-called", "You define `{name}`, but never call it.", lines.helper_called),
    telltale(
        "wrong-brackets",
        "In {code}, round brackets make a call. An index takes square ones.",
        expressions.square_brackets,
    ),
    telltale(
        "wrong-brackets",
        "In {code}, square brackets make an index. A call takes round ones.",
        expressions.round_brackets,
    ),
    telltale(
        "wrong-brackets",
        "Python reads {code} as a call. A product needs its `*`.",
        expressions.multiplied,
    ),
    telltale(
        "wrong-name",
        "{code} uses `{name}`, which is the notebook's, and not one of this function's arguments "
        "or variables. Work from the arguments.",
        names.own_for_global,
    ),
    repair(
        "no-such-attribute",
        "In {code}, the object before the dot has no `{name}`.",
        names.other_attribute,
    ),
    telltale(
        "result-dropped",
        "{code} works out a new value, which is never kept. It does not change what it was given.",
        lines.result_kept,
    ),
    telltale(
        "keeps-none",
        "In {code}, the method does its work in place, and returns None. You keep that None.",
        *(f"B = A.{name}(*R) -> A.{name}(*R)" for name in ("append", "extend", "add", "reverse")),
        "B = A.attach_grad() -> A.attach_grad()",
        "return A.reverse() -> return A[::-1]",
    ),
    telltale(
        "not-in-place",
        "{code} makes a new array, and the caller's stays as it was. The new values have to be "
        "written into the existing one.",
        "A = A - B -> A -= B",
        "A = A + B -> A += B",
        "A = B -> A[:] = B",
    ),
    telltale(
        "not-in-place",
        "{code} hands back new arrays, and the caller's stay as they were. The new values have to "
        "be written into those.",
        lines.written_back,
    ),
    repair(
        "in-place",
        "{code} changes an array in place, but the caller or autograd still needs its old "
        "values. Make a new array instead.",
        lines.not_in_place,
    ),
    long_shot(
        "extra-line",
        "The line {code} should not be there. Work out what it changes.",
        lines.dropped,
    ),
    long_shot(
        "extra-line",
        "{code} treats some cases differently from others. The same code would serve them all.",
        lines.without_condition,
    ),
]

SHAPES = [
    repair(
        "wrong-axis",
        "In {code}, the axis is not the one that you need. Axes are numbered anew after each sum.",
        expressions.first_axis_each_time,
    ),
    telltale(
        "no-keepdims",
        "{code} drops the axis that it works along, so its result has the wrong shape for what "
        "follows. See `keepdims`.",
        with_keywords("keepdims=True"),
    ),
    repair(
        "extra-axis",
        "{code} keeps the axis that it works along, with size 1. Here that axis should go.",
        with_keywords(without="keepdims"),
    ),
    repair(
        "wrong-axis",
        "{code} works along the wrong axis. Axis 0 runs down each column, and axis 1 along each "
        "row.",
        *(with_keywords(f"axis={n}", has_axis=True) for n in (1, 0)),
        *(with_keywords(f"axis={n}", "keepdims=True", has_axis=True) for n in (1, 0)),
    ),
    repair(
        "wrong-axis",
        "{code} has no `axis`, so it takes in the whole array at once. It should work along one "
        "axis.",
        *(with_keywords(f"axis={n}", has_axis=False) for n in (1, 0)),
        *(with_keywords(f"axis={n}", "keepdims=True", has_axis=False) for n in (1, 0)),
    ),
    repair(
        "wrong-axis",
        "{code} works along one axis only. It should take in the whole array.",
        with_keywords(without="axis", has_axis=True),
    ),
    repair(
        "wrong-shape",
        "{code} drops every axis of size 1, even one that should stay.",
        "A.squeeze() -> A.reshape(-1)",
        "B.squeeze(A) -> A.reshape(-1)",
    ),
    repair(
        "wrong-size",
        "{code} is the size of the wrong axis. A matrix's shape is (rows, columns).",
        "A.shape[0] -> A.shape[1]",
        "A.shape[1] -> A.shape[0]",
        "A.shape[-1] -> A.shape[0]",
    ),
    repair(
        "wrong-size",
        "{code} is the length of the first axis alone, which is not the number that you need.",
        *(f"len(A) -> A.{name}" for name in ("shape[1]", "size", "ndim", "shape")),
        *(f"A.shape[0] -> A.{name}" for name in ("size", "shape")),
    ),
    repair(
        "wrong-size",
        "{code} is not the size that you need. `.size` counts all entries, `.ndim` counts the "
        "axes, and `.shape` is a tuple of their lengths.",
        *(f"A.size -> A.{name}" for name in ("shape[0]", "shape[1]", "shape", "ndim")),
        *(f"A.shape -> A.{name}" for name in ("shape[0]", "shape[1]", "size", "ndim")),
        "A.shape[1] -> A.size",
    ),
    repair(
        "wrong-index",
        "In {code}, one index picks a whole row. An entry of a matrix takes a row and a column.",
        expressions.with_row_index,
    ),
    repair(
        "wrong-index",
        "In {code}, the `:` takes those columns in every row, and not one column for each row.",
        "A[:, B] -> A[np.arange(len(B)), B]",
    ),
    repair(
        "wrong-index",
        "{code} finds the first place that has this value. The value can occur again.",
        names.for_index_of,
    ),
    repair(
        "wrong-index",
        "{code} gives a tuple, with an array of places for each axis.",
        "np.where(A) -> np.where(A)[0]",
        "np.nonzero(A) -> np.nonzero(A)[0]",
    ),
    repair(
        "wrong-variable",
        "In {code}, `{name}` is the wrong variable. Notice that nothing uses `{unused}`.",
        names.unused_variable,
    ),
]

TYPES = [
    telltale(
        "wrong-library",
        "{code} is {whose}. Use MXNet's `nd` version, which takes NDArrays, and which autograd can "
        "follow.",
        names.mxnet_for_numpy,
    ),
    telltale(
        "wrong-library",
        "In {code}, `{name}` is Python's own, which does not work on an array as you mean it to. "
        "Use an operation from `nd`.",
        names.mxnet_for_python,
    ),
    telltale(
        "wrong-library",
        "{code} is MXNet's, which takes only NDArrays. It is given a number or a NumPy array.",
        when_error("NDArray|not supported", names.numpy_for_mxnet),
    ),
    telltale(
        "not-a-number",
        "In {code}, {A} is an NDArray, even with one entry. `.asscalar()` takes the number out.",
        "int(A) -> int(A.asscalar())",
        "float(A) -> float(A.asscalar())",
        "B.append(A) -> B.append(A.asscalar())",
    ),
    telltale(
        "list-of-arrays",
        "{code} is given a list of NDArrays, which `nd.array` cannot join. It takes plain numbers.",
        "nd.array(A, *R) -> nd.array([one.asnumpy() for one in A], *R)",
        "nd.array(A, *R) -> nd.array([one.asscalar() for one in A], *R)",
    ),
    telltale(
        "wrong-container",
        "{code} does not give an NDArray.",
        *when_result("is a .*should be an NDArray", results_as("nd.array(A)")),
    ),
    telltale(
        "wrong-container",
        "{code} does not give a plain Python number of the kind that is asked for.",
        *when_result(
            "should be a Python", *map(results_as, ["A.asscalar()", "int(A)", "int(A.asscalar())"])
        ),
    ),
    telltale(
        "wrong-container",
        "{code} does not give a list, which is what is asked for.",
        "return A -> return [A]",
        "return A -> return list(A.values())",
    ),
    telltale(
        "nested",
        "{code} puts lists or tuples inside your list. It should be one flat list.",
        "A.append(B) -> A.extend(B)",
        "return A -> return sum(map(list, A), [])",
    ),
    repair(
        "wrong-argument",
        "In {code}, `append` takes one item at a time.",
        "A.append(B, C) -> A.extend([B, C])",
    ),
    telltale(
        "wrong-container", "{code} makes a dictionary, not a set or a list.", "A = {} -> A = set()"
    ),
    telltale(
        "merged-keys",
        "{code} keeps only one entry for each key, and the same one can occur twice.",
        "dict(A).items() -> A",
    ),
    telltale(
        "index-not-an-int",
        "In {code}, the index {index} is not an integer.",
        when_error("ind|int", expressions.whole_index),
    ),
    telltale(
        "not-an-ndarray",
        "{code} is not an NDArray, and MXNet cannot work with it. Convert it first.",
        when_error("NDArray|not supported", wrapped("nd.array(A)", parents=IN_CALLS)),
    ),
    repair(
        "array-for-shape",
        "In {code}, {value} is the array itself, where only its shape is wanted.",
        when_error("Error", expressions.shape_as_argument),
    ),
    repair(
        "wrong-dtype",
        "{code} makes float32 unless it is given a `dtype`, and that is too coarse here.",
        expressions.as_float64,
    ),
    repair(
        "wrong-argument",
        "The arguments of {code} do not mean what you take them to. Shift+Tab shows their order.",
        "A.normal(B, *R) -> A.normal(0, B, *R)",
        "A.normal(loc=B, shape=C) -> A.normal(scale=B, shape=C)",
        "A.normal(B) -> A.normal(shape=B)",
        "A.uniform(B) -> A.uniform(shape=B)",
        "A.uniform(B, C, D) -> A.uniform(B, C, shape=D)",
        "A.randn(B) -> A.randn(*B)",
        "A.rand(B) -> A.rand(*B)",
    ),
]

FORMULAS = [
    repair(
        "sign",
        "{code} has a minus sign that does not belong there.",
        "-A -> A",
    ),
    repair(
        "wrong-operator",
        "In {code}, `=` and the sign have changed places, so the old value is lost.",
        lines.sign_before_equals,
    ),
    repair(
        "at-a-tie",
        "{code} gives the wrong answer when its two sides are equal.",
        expressions.other_at_a_tie,
    ),
    repair(
        "wrong-order",
        "In {code}, the two sides of `{sign}` are the wrong way round.",
        expressions.sides_swapped,
    ),
    repair(
        "wrong-operator",
        "In {code}, `{sign}` is the wrong operation.",
        expressions.other_arithmetic,
    ),
    repair("sign", "In {code}, {number} has the wrong sign.", expressions.negated_number),
    repair("sign", "The result of {code} has the wrong sign.", results_as("-A")),
    repair(
        "wrong-comparison",
        "{code} is the wrong comparison. Work through by hand when it should be true.",
        expressions.other_comparison,
        expressions.other_connective,
    ),
    repair(
        "wrong-comparison",
        "The condition {code} is the wrong way round.",
        "not A -> A",
        lines.condition_reversed,
    ),
    repair(
        "wrong-order",
        "The arguments of {code} are in the wrong order.",
        expressions.arguments_reordered,
    ),
    repair(
        "wrong-order", "The items of {code} are in the wrong order.", expressions.items_reordered
    ),
    repair("wrong-function", "In {code}, `{name}` is the wrong function.", names.other_function),
    repair(
        "wrong-product",
        "{code} multiplies entry by entry. A matrix product is needed here.",
        "A * B -> nd.dot(A, B)",
    ),
    repair(
        "wrong-product",
        "{code} is a matrix product. Here the arrays should be multiplied entry by entry.",
        "nd.dot(A, B) -> A * B",
        "nd.dot(A.T, B) -> A * B",
        "nd.dot(A, B.T) -> A * B",
    ),
    repair(
        "overwrites",
        "{code} replaces what {target} held. It should add to it.",
        lines.added_up,
    ),
    repair(
        "adds-on",
        "{code} builds on the old value of {A}. It should replace it.",
        "A += B -> A[:] = B",
        "A -= B -> A[:] = B",
        "A += B -> A = B",
        "A -= B -> A = -B",
    ),
    repair(
        "transposed",
        "In {code}, the transposes do not fit. Write down the shape of each factor, and of the "
        "result that you need.",
        expressions.other_product(swaps=False),
    ),
    repair(
        "transposed",
        "In {code}, the order of the factors and their transposes do not fit. Write down the shape "
        "of each, and of the result that you need.",
        expressions.other_product(swaps=True),
    ),
    repair(
        "fixed-number",
        "{code} has the fixed number {number}. That value has to come from the arguments.",
        names.for_fixed_number,
    ),
    long_shot(
        "extra-step",
        "In {code}, {part} should not be there.",
        expressions.without_operand,
    ),
    long_shot(
        "extra-step",
        "In {code}, the call of `{name}` should not be there.",
        expressions.without_call,
    ),
    long_shot("extra-step", "{code} takes only a part of {whole}.", expressions.without_index),
    repair(
        "brackets",
        "In {code}, the steps are done in the wrong order: a bracket is missing or misplaced.",
        expressions.regrouped,
        expressions.taken_out_of_call,
    ),
    repair(
        "brackets",
        "In {code}, `{sign}` applies to the whole right side, as if that were in brackets.",
        expressions.regrouped_update,
    ),
    repair(
        "wrong-order",
        "{code} applies `{first}` and then `{second}`. The order of those two matters.",
        expressions.calls_swapped,
    ),
    repair("transposed", "{code} is transposed, and should not be.", "A.T -> A"),
    repair(
        "transposed",
        "{code} keeps the entries in their order. A reshape is not a transpose.",
        "A.reshape(*R) -> A.T",
    ),
    repair(
        "transposed", "The result of {code} has its rows and columns exchanged.", results_as("A.T")
    ),
]

CONTROL = [
    repair(
        "break-or-continue",
        "{code} ends the whole loop, which has more to do.",
        "break -> continue",
        "return -> continue",
    ),
    repair(
        "break-or-continue",
        "{code} skips only this one round. The loop should end here.",
        "continue -> break",
    ),
    repair("if-for-while", "{code} runs once at most. Once is not always enough.", lines.as_loop),
    repair(
        "indentation",
        "{code} is not indented under {block}, so it is not part of that block. It should be.",
        lines.moved_into_block_above,
    ),
    repair(
        "indentation",
        "{code} stands after the loop over `{name}`, so it runs only for the last `{name}`.",
        lines.given_own_loop,
    ),
    repair(
        "indentation",
        "{code} is indented under {block}. It belongs after that block.",
        lines.moved_below_block(ast.stmt),
    ),
    repair(
        "misplaced-line",
        "{code} is inside {block}. It belongs before that block.",
        lines.moved_above_block,
    ),
    repair(
        "misplaced-line",
        "{code} comes before {block}. It belongs inside that block.",
        lines.moved_into_block_below,
    ),
    repair(
        "wrong-step",
        "{code} does not pick out the items that you need. Print what it gives for a short list.",
        "A[:B] -> A[::B]",
        expressions.other_slice,
        expressions.every_second,
        "range(A, B) -> range(A, B, 2)",
        "range(A) -> range(0, A, 2)",
        "range(A, B, 2) -> range(A, B)",
    ),
    repair(
        "off-by-one",
        "{code} {does} too {when}. Remember that Python counts from 0, and stops before the end.",
        expressions.bound_by_one,
    ),
    repair(
        "off-by-one",
        "{code} starts counting at the wrong number.",
        "enumerate(A) -> enumerate(A, 1)",
        "enumerate(A, 1) -> enumerate(A)",
        "enumerate(A, start=1) -> enumerate(A)",
    ),
    repair(
        "off-by-one", "In {code}, {number} is the wrong number.", expressions.other_whole_number
    ),
    repair("off-by-one", "In {code}, {value} is off by one.", expressions.value_by_one),
    long_shot(
        "wrong-number",
        "In {code}, {number} is the wrong size. Check the number, and any exponent.",
        expressions.other_size_of_number,
    ),
    repair(
        "wrong-number",
        "{code} is 1. A small number is written as in `1e-3`.",
        "1 ** A -> 10.0 ** A",
    ),
    repair(
        "wrong-number",
        "{code} has a fixed index, where the loop's own is needed.",
        names.loop_index_for_number,
    ),
    long_shot("wrong-start", "{code} sets the wrong value.", expressions.other_start),
    repair("wrong-value", "In {code}, {value} is the wrong way round.", expressions.other_truth),
    repair(
        "wrong-direction",
        "{code} has things in the reverse of the order that is needed.",
        expressions.loop_reversed,
        "return A -> return A[::-1]",
        "A.append(B) -> A.insert(0, B)",
        "A.insert(0, B) -> A.append(B)",
        "A.pop(0) -> A.pop()",
        "A.pop() -> A.pop(0)",
    ),
    repair(
        "no-copy",
        "{code} makes no copy: both names share the same numbers, so a change to one changes both.",
        expressions.copied,
    ),
    repair(
        "lines-out-of-order",
        "{code} runs after {other}. The order of those two matters.",
        lines.moved_earlier,
    ),
]

OMISSIONS = [
    repair(
        "result-dropped",
        "{code} stores its result in {name}, which nothing reads.",
        lines.other_variable_assigned,
    ),
    repair(
        "wrong-variable",
        "In {code}, `{name}` does not hold what this step needs. Is it the right variable?",
        names.other_variable,
    ),
    repair(
        "inconsistent",
        "In {code}, `{name}` is used as it is, though elsewhere you use {other}. The two have to "
        "match.",
        expressions.as_elsewhere,
    ),
    repair(
        "wrong-variable",
        "In {code}, `{first}` and `{second}` have changed places.",
        names.variables_swapped,
    ),
    repair("wrong-result", "{code} returns more than is asked for.", "return A, B -> return A"),
    omission(
        "missing-term", "{code} leaves out `{name}`, which nothing uses.", expressions.with_unused
    ),
    omission(
        "missing-term",
        "In {code}, a term is missing. Compare it with the formula, one step at a time.",
        expressions.with_variable_added,
    ),
    repair(
        "not-a-column",
        "In {code}, there is a plain vector where a column is needed. Print the shapes.",
        wrapped("A.reshape((-1, 1))", parents=(ast.BinOp, ast.Compare)),
    ),
    repair(
        "extra-axis",
        "{code} is a column. Combined with a plain vector, that broadcasts to a whole table.",
        wrapped("A.squeeze(axis=1)"),
    ),
    omission(
        "not-summed",
        "The entries of {code} are never added up.",
        wrapped("A.sum(axis=1)", "A.sum(axis=0)", "A.sum()", parents=()),
    ),
    repair(
        "not-averaged",
        "{code} is too large by a factor of the number of rows.",
        expressions.over_batch,
    ),
    long_shot("sign", "{code} has the wrong sign.", wrapped("-A", parents=(ast.Call,))),
    omission(
        "missing-step",
        "{code} is off by a factor of 2. Compare it with the formula.",
        wrapped("A / 2", "2 * A", parents=()),
    ),
    omission(
        "missing-step",
        "{code} lacks a square or a square root. Compare it with the formula.",
        wrapped("A ** 0.5", "A ** 2", parents=(ast.BinOp, ast.Call, ast.keyword)),
    ),
    omission(
        "missing-step",
        "{code} lacks a step of the formula. Compare the two, one step at a time.",
        wrapped("nd.log(A)", "nd.exp(A)", parents=(ast.BinOp, ast.Call)),
        wrapped("1 - A", "nd.relu(A)", parents=()),
    ),
]

SMALL_MISTAKES = [*SYNTAX, *SHAPES, *TYPES, *FORMULAS, *CONTROL, *OMISSIONS]
# Repairs that cannot cure an error or a wrong shape.
FOR_VALUES = ("sign", "missing-step", "wrong-number", "not-averaged", "wrong-start", "inconsistent")
# Repairs that cannot cure wrong values.
FOR_SHAPES = ("extra-axis", "not-a-column", "not-summed", "wrong-container", "wrong-shape")
