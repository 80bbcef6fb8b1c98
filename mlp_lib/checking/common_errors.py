"""What MXNet's and Python's errors mean, in any exercise."""

import re

from .mistakes import mistake
from .symptoms import crashes, raises, when, writes
from .syntax.patterns import called_name
from .syntax.words import OTHER_KEYWORDS, UNKNOWN_KEYWORD, in_mxnet
from .trial import Trial

GRAPH_CUT = (
    "The values are right, but no gradient reaches the input: autograd has lost track of it. "
    "A trip through NumPy (asnumpy, asscalar, nd.array), detach or attach_grad cuts the graph."
)
NOT_ARRAY_LIKE = "source_array must be array like"
NO_ATTRIBUTE = r"^AttributeError: (module 'mxnet[\w.]*'|'NDArray' object) has no attribute '(\w+)'"


def _groups_in_error(pattern: str, t: Trial) -> tuple[str, ...]:
    found = re.search(pattern, t.seen.error)
    return found.groups() if found else ()


def _missing_attribute(t: Trial) -> str:
    """Return the message for a name that `nd` or an NDArray does not have."""
    owner, name = _groups_in_error(NO_ATTRIBUTE, t)
    return in_mxnet(name, is_method="NDArray" in owner)


def _wrong_keyword(t: Trial) -> str:
    """Return the message for a keyword argument that a function does not take."""
    (name,) = _groups_in_error(UNKNOWN_KEYWORD, t)
    ours = f" MXNet's word for it is `{OTHER_KEYWORDS[name]}`." if name in OTHER_KEYWORDS else ""
    return f"The function that you call takes no argument `{name}`.{ours}"


def _failed_in_other_answer(t: Trial) -> bool:
    """Whether the error came up in a function that the answer calls, and does not define."""
    is_called = any(called_name(node) == t.seen.failed_in for node in t.code.nodes)
    return bool(t.seen.failed_in) and is_called and t.seen.failed_in not in t.code.defined_names


# The answer itself still has its `raise`, or its text is not known.
raise_is_own = when(lambda t: t.code.still_raises or not t.code.functions)

COMMON_ERRORS = [
    mistake("leftover-raise", raises("^NotImplementedError$") & raise_is_own).say(
        "Your code runs into `raise NotImplementedError()`, which ends the call. Delete that line."
    ),
    mistake("unfinished-helper", raises("^NotImplementedError$")).say(
        "Your code reaches a `raise NotImplementedError()`. Finish the function that has it."
    ),
    mistake("endless-calls", raises("^RecursionError")).say(
        "Your function calls itself without end, directly or through another. Answers that only "
        "call each other earn nothing: one of them has to do the work."
    ),
    mistake("fails-in-helper", crashes & when(_failed_in_other_answer)).say(
        lambda t: (
            f"The error comes up inside `{t.seen.failed_in}`. If that works by itself, you "
            "are passing it the wrong thing: compare your call with its `def` line and docstring."
        )
    ),
    mistake(
        "in-place-while-recording",
        raises("Inplace operations .* not supported when recording|Assigning to NDA"),
    ).say(
        "You change an array in place (`+=`, `/=`, `x[...] = ` or `out=`), which MXNet refuses "
        "inside autograd.record(). Make a new array instead."
    ),
    mistake("graph-cut", raises("not in a computational graph")).say(GRAPH_CUT),
    mistake("array-as-condition", raises("truth value of an (NDArray|array)")).say(
        "A whole array is used as one True or False. Python's `if`, `and`, `max` and `min` cannot "
        "work entry by entry; use an NDArray operation that does."
    ),
    mistake(
        "signature",
        raises("^TypeError.* positional argument") & when(lambda t: not t.seen.error_line),
    ).say("Your function does not take the exercise's arguments. Restore its `def` line."),
    mistake("undefined-name", raises("^NameError")).say(
        "Your code uses a name that is not defined. Check its spelling, and that the notebook "
        "defines or imports it."
    ),
    mistake("not-set-yet", raises("^UnboundLocalError")).say(
        "Your code reads one of its variables before any line has set it."
    ),
    mistake("no-such-operation", raises(NO_ATTRIBUTE)).say(_missing_attribute),
    mistake("matmul-operator", raises("unsupported operand.* for @")).say(
        "NDArrays have no `@`. The matrix product is `nd.dot`."
    ),
    mistake("pytorch-keyword", raises(UNKNOWN_KEYWORD)).say(_wrong_keyword),
    mistake("sizes-apart", raises("Invalid context string|has no attribute 'device_typeid'")).say(
        "A number stands where MXNet expects a device. A shape is one argument, a tuple, as in "
        "`nd.zeros((2, 3))`."
    ),
    mistake("not-a-number-yet", raises(r"^TypeError: (int|float)\(\) argument .*'NDArray'")).say(
        "Python's `int` and `float` do not take an NDArray, even one with a single entry. "
        "`.asscalar()` takes the number out."
    ),
    mistake("list-of-arrays", writes("nd.array(A, *R)") & raises(NOT_ARRAY_LIKE)).say(
        "`nd.array` takes plain numbers, in lists or in a NumPy array. It cannot join a list of "
        "NDArrays, nor lists of unequal lengths."
    ),
    mistake(
        "numpy-into-mxnet",
        raises("must have NDArray type|type <class '[\\w.]+'> not supported|must be NDArray"),
    ).say(
        "An MXNet operator was given something that is not an NDArray, such as a NumPy array, a "
        "list or a plain number."
    ),
    mistake("shapes-do-not-broadcast", raises("could not be broadcast")).say(
        "Two of your arrays have shapes that do not broadcast. Shapes line up from the right, and "
        "each pair of sizes must be equal or hold a 1."
    ),
    mistake("product-shapes", raises("dot shape error|shapes .* not aligned")).say(
        "The shapes in a matrix product do not fit: the left array needs as many columns as the "
        "right one has rows. Write down each shape: the order or a transpose may be wrong."
    ),
    mistake("reshape-size", raises("(?i)cannot reshape|shape size is different|target shape")).say(
        "You reshape an array into a shape with another number of entries."
    ),
    mistake("no-such-axis", raises("(?i)axis.* (exceeds|out of (range|bounds))")).say(
        "You name an axis that the array does not have. Axes count from 0."
    ),
    mistake("mixed-dtypes", raises("Incompatible attr in node.*(float|int)\\d")).say(
        "Two of your arrays have different dtypes, which MXNet will not mix."
    ),
    mistake("not-one-number", raises("only 0-dimensional arrays can be conv")).say(
        "An array is used where a plain number is needed. If it has one entry, `.item()` takes "
        "that out of a NumPy array, and `.asscalar()` out of MXNet's."
    ),
    mistake(
        "not-one-number", raises("current array is not a scalar|only .* arrays can be conv")
    ).say("An array with several entries is used where one number is needed."),
    mistake(
        "index-out-of-range", raises("^IndexError.*(out of (range|bounds)|too many indices)")
    ).say(
        "An index goes past the end of its list or array, or names an axis that it does not have."
    ),
    mistake(
        "not-an-int", raises("cannot be interpreted as an integer|indices must be integers")
    ).say(
        "Something that is not a Python int is used where one is needed, as a count or an index."
    ),
    mistake("unpacks-wrong-count", raises("values to unpack")).say(
        "A line such as `a, b = items` works for one number of items only, and here it gets "
        "another number. Your code has to work for every length that the docstring allows."
    ),
    mistake("calls-a-value", raises("object is not callable")).say(
        "Round brackets call a function, and what stands before them here is not one. An index "
        "takes square brackets, an attribute none, and a product needs its `*`."
    ),
    mistake("not-called", raises("'(function|method)'")).say(
        "A function or method is named here without being called. It needs its round brackets."
    ),
    mistake("none-is-used", raises("NoneType")).say(
        "A value in this line is None. That is what a function with no `return` gives, and what "
        "`.grad` is for an array that was never attached."
    ),
    mistake(
        "list-as-array", raises("'(list|tuple)'.* (attribute|and)|operand.*'list'|multiply seq")
    ).say("A Python list or tuple is used as if it were an array or a number."),
    mistake("divides-by-zero", raises("^ZeroDivisionError")).say("Your code divides by 0."),
]
