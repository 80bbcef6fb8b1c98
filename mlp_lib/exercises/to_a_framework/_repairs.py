"""Repairs that the checker tries on a wrong answer that uses Gluon, in order to name its mistake.

checking/syntax/repairs.py describes how a repair is written.
"""

import ast
import re
from collections.abc import Iterator
from typing import Any

from ...checking.syntax.patterns import altered, called_name, dotted_name, fill
from ...checking.syntax.repairs import Replacement, after_error, certain, edit, repair
from ...checking.syntax.scope import Scope
from ...checking.syntax.words import functions
from . import DENSE_SIZES_ERROR, SEQUENTIAL_ERROR

# What Gluon's errors say.
ARRAY_OF_PARAMETER = "'Parameter' object has no attribute '(asnumpy|T|numpy|detach)'"
NOT_INITIALISED = "^AssertionError.*has not been initialized"
NOT_SET_UP = "'Residual' object has no attribute '(_children|_params|_reg_params)'"
NOT_READY = "^RuntimeError.*has not been initialized"
NOT_RECORDED = "not in a computational graph"
STALE = "has not been updated by backward"

# A template for one expression that makes a `Sequential` of some layers.
AS_SEQUENTIAL = "(lambda made: made.add({}) or made)(gluon.nn.Sequential())"


def _swap_sizes(node: Any, _: Scope) -> Iterator[ast.AST]:
    """In a call of `Dense`, swap the number of outputs with `in_units`."""
    if called_name(node) == "Dense" and node.args:
        for inputs in (one for one in node.keywords if one.arg == "in_units"):
            others = [one for one in node.keywords if one is not inputs]
            keywords = [altered(inputs, value=node.args[0]), *others]
            yield altered(node, args=[inputs.value, *node.args[1:]], keywords=keywords)


def _is_init(node: Any) -> bool:
    return isinstance(node, ast.FunctionDef) and node.name == "__init__"


def _set_up_block(node: Any, scope: Scope) -> Iterator[ast.AST]:
    """Start `__init__` with the missing call of `Block.__init__`."""
    if _is_init(node) and re.search(NOT_SET_UP, scope.context.error):
        yield altered(node, body=[ast.Expr(fill("gluon.Block.__init__(self)")), *node.body])


def _store_in_self(node: Any, scope: Scope) -> Iterator[ast.AST]:
    """In `__init__`, store in `self` a layer that is only in a local variable."""
    if _is_init(scope.function) and "'Residual' object has no attribute" in scope.context.error:
        match node:
            case ast.Assign([ast.Name(name) as local], ast.Call()):
                yield altered(node, targets=[local, fill(f"self.{name}")])


def _read_from_self(node: Any, scope: Scope) -> Iterator[ast.AST]:
    """In `forward`, call a layer through `self`."""
    if not isinstance(node, ast.Name) or not scope.is_called(node) or _is_init(scope.function):
        return
    is_known = node.id in functions() or node.id in scope.context.functions
    if scope.context.error.startswith("NameError") and scope.is_outside(node.id) and not is_known:
        yield fill(f"self.{node.id}")


def _self_for_class(node: Any, scope: Scope) -> Iterator[ast.AST]:
    """Use `self` where a layer is stored in the class itself."""
    is_of_class = isinstance(node, ast.Attribute) and dotted_name(node.value) == "Residual"
    if is_of_class and re.search(NOT_READY, scope.context.error):
        yield altered(node, value=fill("self"))


def _take_self(node: Any, _: Scope) -> Iterator[ast.AST]:
    """Give `forward` its first parameter."""
    if isinstance(node, ast.FunctionDef) and node.name == "forward" and len(node.args.args) == 1:
        yield altered(node, args=altered(node.args, args=[ast.arg("self"), *node.args.args]))


def _record(node: Any, scope: Scope) -> Iterator[ast.AST]:
    """Record a line that calls the network or the loss, or that reduces the loss."""
    if not isinstance(node, ast.Assign) or not re.search(NOT_RECORDED, scope.context.error):
        return
    calls = {called_name(one) for one in ast.walk(node)}
    is_recorded = any(isinstance(one, ast.With) for one in scope.path_to(node))
    if calls & {*scope.parameters, "mean", "sum"} and "asscalar" not in calls and not is_recorded:
        yield altered(fill("with autograd.record(): pass"), body=[node])


def _go_backward(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Put a backward pass before the trainer's step, trying each variable as the loss."""
    is_step = isinstance(node, ast.Expr) and called_name(node.value) == "step"
    if is_step and re.search(STALE, scope.context.error):
        for name in scope.variables:
            yield edit([ast.Expr(fill(f"{name}.backward()")), node])


GLUON_REPAIRS = [
    certain(
        "pytorch-layer",
        "{code} is PyTorch's layer. Gluon has `Dense(outputs, in_units=inputs)`, and "
        "`Activation('relu')`.",
        "A.Linear(B, C) -> A.Dense(C, in_units=B)",
        "A.ReLU() -> A.Activation('relu')",
    ),
    certain(
        "two-sizes",
        "{code} gives two sizes in a row. Only the number of outputs comes first; the number of "
        "inputs goes by name, as `in_units=`.",
        after_error(DENSE_SIZES_ERROR, "A.Dense(B, C, *R) -> A.Dense(C, *R, in_units=B)"),
        after_error(DENSE_SIZES_ERROR, "A.Dense(B, C, *R) -> A.Dense(B, *R, in_units=C)"),
    ),
    certain(
        "append-for-add",
        "{code} treats a `Sequential` as a list. It takes a new layer with `add`.",
        after_error("Sequential' object has no attribute 'append'", "A.append(B) -> A.add(B)"),
    ),
    certain(
        "replaces-parameter",
        "{code} would replace the parameter itself. Put the values into it, with `set_data`.",
        after_error("Changing attribute type", "A.weight = B -> A.weight.set_data(B)"),
        after_error("Changing attribute type", "A.bias = B -> A.bias.set_data(B)"),
    ),
    certain(
        "assigns-to-data",
        "{code} is PyTorch's way. In Gluon it replaces a method: use `set_data`.",
        "A.weight.data = B -> A.weight.set_data(B)",
        "A.bias.data = B -> A.bias.set_data(B)",
    ),
    repair(
        "sizes-swapped",
        "{code} has its sizes the wrong way round. The number of outputs comes first.",
        _swap_sizes,
    ),
    certain(
        "parameter-as-array",
        "In {code}, a Gluon parameter is not itself an array. Its `data()` gives you that.",
        after_error(ARRAY_OF_PARAMETER, "A.asnumpy() -> A.data().asnumpy()"),
        after_error(ARRAY_OF_PARAMETER, "A.detach().numpy() -> A.data().asnumpy()"),
        after_error(ARRAY_OF_PARAMETER, "A.detach().cpu().numpy() -> A.data().asnumpy()"),
        after_error(ARRAY_OF_PARAMETER, "A.numpy() -> A.data().asnumpy()"),
        after_error(ARRAY_OF_PARAMETER, "A.T -> A.data().T"),
    ),
    certain(
        "not-called",
        "In {code}, `data` is a method. It needs round brackets to call it.",
        after_error("'function' object has no attribute", "A.data.asnumpy() -> A.data().asnumpy()"),
        after_error("'function' object has no attribute", "A.data.numpy() -> A.data().numpy()"),
    ),
    certain(
        "layers-in-constructor",
        "{code} is PyTorch's way. Gluon's `Sequential` starts empty, and takes layers with `add`.",
        after_error(SEQUENTIAL_ERROR, f"A.Sequential(*R) -> {AS_SEQUENTIAL.format('*R')}"),
    ),
]

NETWORK_REPAIRS = [
    certain(
        "not-called",
        "{code} only names the class. Round brackets make a network from it.",
        "A = B.Sequential -> A = B.Sequential()",
    ),
    certain(
        "assigns-to-method",
        "{code} replaces a method. Call it instead, with the array in round brackets.",
        "A.set_data = B -> A.set_data(B)",
    ),
    certain(
        "not-initialised",
        "{code} comes before the parameter has an array. Call `initialize()` first.",
        after_error(
            NOT_INITIALISED, "A.weight.set_data(B) -> (A.initialize(), A.weight.set_data(B))"
        ),
    ),
    certain(
        "size-unknown",
        "{code} needs the layer's array, which it has only once it knows its number of inputs. "
        "Give it `in_units`.",
        after_error("^DeferredInitializationError", "A.data()[:] = B -> A.set_data(B)"),
    ),
    repair(
        "list-of-layers",
        "In {code}, put the layers in a `Sequential`.",
        f"return A -> return {AS_SEQUENTIAL.format('*A')}",
    ),
]

BLOCK_REPAIRS = [
    certain(
        "class-attribute",
        "{code} belongs to the class, so Gluon does not register it. Write `self` for `Residual`.",
        _self_for_class,
    ),
    certain("takes-no-self", "{code} needs `self` as its first parameter.", _take_self),
    certain(
        "bare-relu",
        "{code} calls `relu`, which this notebook does not define. MXNet's is `nd.relu`.",
        after_error("name 'relu' is not defined", "relu(A) -> nd.relu(A)"),
    ),
    certain(
        "activation-as-function",
        "In {code}, `Activation` makes a layer from a name. To apply ReLU, use `nd.relu`.",
        "A.Activation(B(C)) -> nd.relu(B(C))",
    ),
    certain(
        "trailing-comma",
        "The comma at the end of {code} puts the layer into a tuple. Delete it.",
        after_error("'tuple' object is not callable", "A = (B,) -> A = B"),
    ),
    certain("no-super", "`__init__` has to start with `super().__init__()`.", _set_up_block),
    certain(
        "no-self",
        "{code} keeps the layer in a local variable, which `forward` cannot see. Store it in "
        "`self`.",
        _store_in_self,
    ),
    certain(
        "no-self", "{code} lacks its `self.`, through which methods share a layer.", _read_from_self
    ),
]

LOOP_REPAIRS = [
    certain("not-recorded", "{code} has to be inside `with autograd.record():`.", _record),
    certain(
        "outside-record",
        "In {code}, the sum or mean is taken outside `autograd.record()`, so it is not recorded.",
        after_error(NOT_RECORDED, "A.sum().backward() -> A.backward()"),
        after_error(NOT_RECORDED, "A.mean().backward() -> A.backward(A.ones_like() / len(A))"),
    ),
    repair("no-backward", "{code} needs a backward pass before it.", _go_backward),
    certain(
        "zero-grad",
        "{code} is PyTorch's. MXNet overwrites the gradients at each backward pass, so delete it.",
        after_error("has no attribute 'zero_grad'", "A.zero_grad() -> None"),
    ),
    certain(
        "step-without-size",
        "{code} is PyTorch's. Gluon's `step` needs the number to divide the gradients by.",
        after_error("argument: 'batch_size'", "A.step() -> A.step(1)"),
    ),
]
