"""Tell a real effort, which earns a little however wrong it is, from a stub or a constant."""

import ast
from collections.abc import Sequence

import numpy as np

from .calls import Observation, leaves
from .syntax.code import ANSWER, REFLECTION, Code
from .syntax.patterns import called_name
from .syntax.scope import Context, Scope

STEPS = (ast.Call, ast.BinOp, ast.UnaryOp, ast.Compare, ast.AugAssign, ast.For, ast.While)
MIN_STEPS = 3
MIN_STEPS_WITH_ERROR = 6  # since no result shows what they do
ONLY_FOR_SHAPE = ("shape", "size", "ndim", "dtype", "len", "zeros_like", "ones_like")


def is_real_effort(code: Code, observed: Sequence[Observation]) -> bool:
    """Whether an answer works something out from its arguments, in several steps."""
    if not code.functions or not observed:
        return False
    nodes = [node for one in code.functions.values() for node in Scope(one, Context()).nodes]
    steps = sum(isinstance(node, STEPS) and called_name(node) != "print" for node in nodes)
    if not code.parameters or ignores_its_input(code):
        return False
    if all(seen.error for seen in observed):
        return steps >= MIN_STEPS_WITH_ERROR
    return steps >= MIN_STEPS and _varies(observed)


def ignores_its_input(code: Code) -> bool:
    """Whether an answer takes arguments, and reads at most their shapes."""
    return bool(code.parameters) and not any(reads_values(code, name) for name in code.parameters)


def reads_values(code: Code, parameter: str) -> bool:
    """Whether an answer may read more of an argument than its shape."""
    scope = Scope(code.functions[ANSWER], Context())
    for node in scope.nodes:
        if isinstance(node, ast.Name) and node.id == parameter:
            parent = scope.parent(node)
            if (getattr(parent, "attr", "") or called_name(parent)) not in ONLY_FOR_SHAPE:
                return True
    return code.mentions(REFLECTION)


def _varies(observed: Sequence[Observation]) -> bool:
    """Whether some array in the results has unequal entries or, with no arrays, results differ."""
    values = leaves([[seen.result, *seen.changed.values()] for seen in observed])
    arrays = [one for one in values if isinstance(one, np.ndarray) and one.size > 1]
    if arrays:
        return any(len(np.unique(array[np.isfinite(array)])) > 1 for array in arrays)
    return len({repr(seen.result) for seen in observed if not seen.error}) > 1
