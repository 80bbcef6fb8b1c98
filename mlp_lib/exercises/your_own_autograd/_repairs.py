"""Repairs that the checker tries on a wrong answer that uses nodes, in order to name its mistake.

checking/syntax/repairs.py describes how a repair is written. Below, the argument `node` is a node
of the answer's syntax tree, and `Node` is the lesson's class.
"""

import ast
from collections.abc import Iterator
from typing import Any

from ...checking.syntax.patterns import altered, dotted_name, fill
from ...checking.syntax.repairs import Replacement, certain, edit, repair
from ...checking.syntax.scope import Scope, nearest

ATTRIBUTES = ("value", "grad", "parents", "op")
NOT_OF_A_NODE = r"'Node' object has no attribute '(\w+)'"


def _other_attribute(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Where a `Node` lacks an attribute, try that of its value, and each that it does have."""
    if isinstance(node, ast.Attribute) and node.attr == scope.context.in_error(NOT_OF_A_NODE):
        yield edit(altered(node, value=fill("A.value", A=node.value)), name=node.attr)
        for name in nearest(node.attr, ATTRIBUTES, len(ATTRIBUTES)):
            yield edit(altered(node, attr=name), name=node.attr)


def _array_of_node(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Where a `Node` may be used as an array, try its `.value` and its `.grad`."""
    parent = scope.parent(node)
    is_used = isinstance(parent, ast.Call | ast.BinOp | ast.AugAssign | ast.Assign | ast.ListComp)
    if scope.context.error and is_used and not scope.is_called(node):
        shown = scope.statement_of(node)
        if dotted_name(node).endswith("parents"):
            yield edit(fill("[one.value for one in A]", A=node), shown, value=node)
        elif dotted_name(node) in scope.variables or isinstance(node, ast.Call):
            yield edit(fill("A.value", A=node), shown, value=node)
            yield edit(fill("A.grad", A=node), shown, value=node)


def _array_itself(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Where `.value` is asked of an NDArray, leave it out."""
    is_array = "'NDArray' object has no attribute 'value'" in scope.context.error
    if is_array and isinstance(node, ast.Attribute) and node.attr == "value":
        yield edit(node.value, array=node.value)


NODE_REPAIRS = [
    certain(
        "node-backward",
        "{code} is how MXNet and PyTorch do it. A node has no `backward`: you have written a "
        "function for that job.",
        "A.backward() -> backpropagate(A)",
        "A.value.backward() -> backpropagate(A)",
        "A.backpropagate() -> backpropagate(A)",
    ),
    certain(
        "grad-is-none",
        "{code} is PyTorch's way to clear a gradient. Here gradients are added to `.grad`, so it "
        "has to stay an array.",
        "A.grad = None -> A.grad = nd.zeros_like(A.value)",
    ),
    certain(
        "root-is-a-number",
        "{code} stores a Python number. A `.grad` has to stay an NDArray, as the rules expect.",
        "A.grad = 1 -> A.grad = nd.ones_like(A.value)",
    ),
    certain(
        "no-such-attribute",
        "In {code}, a node has no `.{name}`. It has `.value`, `.grad`, `.op` and `.parents`, and "
        "the first two are its arrays.",
        _other_attribute,
    ),
    certain(
        "array-as-node", "In {code}, {array} is an array already, and not a node.", _array_itself
    ),
    repair(
        "node-as-array",
        "In {code}, {value} stands for nodes, where their arrays are needed.",
        _array_of_node,
    ),
    repair(
        "value-or-grad",
        "{code} mixes up a node's value and its gradient.",
        "A.value -> A.grad",
        "A.grad -> A.value",
    ),
]
