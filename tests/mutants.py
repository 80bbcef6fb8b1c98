"""Plant small mistakes in right answers. This shares nothing with the checker's own repairs."""

import ast
import contextlib
import copy
import faulthandler
import functools
import io
import json
import os
import resource
import signal
import warnings

import numpy as np
import oracles
from support import ROOT, defined

from mlp_lib import exercises
from mlp_lib.checking.assess import Assessor
from mlp_lib.checking.observe import drain_errors, observe
from mlp_lib.checking.transcript import Transcript

SWAPS = [
    (ast.Add, ast.Sub), (ast.Mult, ast.Div), (ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Lt, ast.Gt),
    (ast.Eq, ast.NotEq), (ast.In, ast.NotIn), (ast.And, ast.Or), (ast.Break, ast.Continue),
    ("sum", "mean"), ("max", "min"), ("maximum", "minimum"), ("zeros", "ones"), ("value", "grad"),
    ("zeros_like", "ones_like"), ("normal", "uniform"),
]  # fmt: skip
HABITS = {"axis": "dim", "keepdims": "keepdim", "asscalar": "item", "asnumpy": "numpy"}
ROUNDS = 40  # of an oracle
SECONDS = 3  # for one mutant


def others(value):
    return [pair[1 - pair.index(value)] for pair in SWAPS if value in pair]


def replacements(node, variables):
    """Yield the kind of each mistake that this node can have, and the node that has it."""

    def like(**fields):
        new = copy.copy(node)
        vars(new).update(fields)
        return new

    for kind in others(type(node)):
        yield "operator", kind()
    match node:
        case ast.Constant(bool() as value):
            yield "number", ast.Constant(not value)
        case ast.Constant(int() as value):
            yield "number", ast.Constant(value + 1)
            yield "number", ast.parse(str(value - 1), mode="eval").body
        case ast.UnaryOp(ast.USub() | ast.Not(), operand):
            yield "sign", operand
        case ast.Attribute(owner, "T") | ast.Call(ast.Attribute(owner, "copy")):
            yield "step", owner
        case ast.Attribute(attr=name):
            yield from (("function", like(attr=other)) for other in others(name))
            if name in HABITS:
                yield "habit", like(attr=HABITS[name])
        case ast.keyword(name) if name in HABITS:
            yield "habit", like(arg=HABITS[name])
        case ast.Call(args=args, keywords=keywords):
            if len(args) == 2:
                yield "order", like(args=args[::-1])
            for dropped in keywords:
                if dropped.arg in ("axis", "keepdims"):
                    yield "axis", like(keywords=[one for one in keywords if one is not dropped])
        case ast.BinOp(left, sign, right):
            yield from (("omission", left), ("omission", right))
            if isinstance(sign, ast.Sub | ast.Div):
                yield "order", like(left=right, right=left)
        case ast.Name(name, ast.Load()) if name in variables:
            yield "spelling", ast.Name(f"{name}_")
            yield "variable", ast.Name(variables[variables.index(name) - 1])
        case ast.Expr(ast.Call()) | ast.AugAssign() | ast.If() | ast.Assign():
            yield "omission", ast.Pass()
        case ast.While(test, body):
            yield "operator", ast.If(test, body, [])


def nodes_of(tree):
    """Return those that are inside a function."""
    members = [one for node in tree.body if isinstance(node, ast.ClassDef) for one in node.body]
    functions = [node for node in (*tree.body, *members) if isinstance(node, ast.FunctionDef)]
    return [node for function in functions for line in function.body for node in ast.walk(line)]


def mutations(source):
    """Return each as (its kind, the node's place, which of its replacements)."""
    tree = ast.parse(source)
    return [
        (kind, place, number)
        for place, node in enumerate(nodes_of(tree))
        for number, (kind, _) in enumerate(replacements(node, variables_of(tree)))
    ]


def variables_of(tree):
    names = [getattr(node, "arg", None) for node in ast.walk(tree) if isinstance(node, ast.arg)]
    stored = [node for node in ast.walk(tree) if isinstance(getattr(node, "ctx", 0), ast.Store)]
    return list(dict.fromkeys(names + [node.id for node in stored if isinstance(node, ast.Name)]))


def mutated(source, *chosen):
    """Return the source with these mutations made."""
    tree = ast.parse(source)
    for node in ast.walk(tree):  # Python shares one object between all uses of an operator
        if hasattr(node, "op"):
            node.op = copy.copy(node.op)
        if hasattr(node, "ops"):
            node.ops = [copy.copy(op) for op in node.ops]
    nodes, variables = nodes_of(tree), variables_of(tree)
    numbers = {id(nodes[place]): number for _, place, number in chosen}

    class Mutator(ast.NodeTransformer):
        def visit(self, node):
            self.generic_visit(node)
            options = list(replacements(node, variables)) if id(node) in numbers else []
            return options[numbers[id(node)] % len(options)][1] if options else node

    return ast.unparse(ast.fix_missing_locations(Mutator().visit(tree)))


@functools.cache
def definitions_in(lesson):
    """Return the functions and classes of a solution notebook."""
    cells = json.loads((ROOT / "solutions" / lesson / f"{lesson}.ipynb").read_text())["cells"]
    trees = [ast.parse("".join(cell["source"])) for cell in cells if cell["cell_type"] == "code"]
    found = [node for tree in trees for node in tree.body if hasattr(node, "name")]
    return "\n".join(map(ast.unparse, found)) + "\nfrom mxnet import gluon\n"


def fate_of(name, source):
    """Return "caught" by the checker, "right" by the oracle too, or else "survived"."""
    exercise = exercises.by_name()[name]
    names = defined(definitions_in(exercise.lesson) + source)

    def run(job):
        messages = []
        observe(names[name], names, {}, job, messages.append)
        return Transcript(messages, None)

    try:
        rng = np.random.default_rng(0)
        for _ in range(ROUNDS):
            getattr(oracles, name)(names[name], rng, names)
        return "right"
    except Exception as error:
        drain_errors()
        why = " ".join(repr(error).split())[:300]
    names = defined(definitions_in(exercise.lesson) + source)
    is_right = Assessor(exercise, [], run, seed=0).observe_and_judge().verdict.state == "right"
    return f"survived: {why}" if is_right else "caught"


def fates(name, sources):
    """Return the fate of each. One that crashes its process, or hangs, has that fate."""
    found = []
    while len(found) < len(sources):
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            _report_fates(name, sources[len(found) :], writing)
        os.close(writing)
        with open(reading) as pipe:
            found += pipe.read().splitlines()
        if os.waitpid(child, 0)[1]:
            found.append("crashed")
    return found


def _report_fates(name, sources, pipe):
    try:
        resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30,) * 2)
        signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        faulthandler.disable()  # many mutants crash, and pytest would print a stack for each
        warnings.simplefilter("ignore")
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        for source in sources:
            signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)
            signal.alarm(
                10 * SECONDS
            )  # MXNet can wait for ever on a heap that a mutant has damaged
            with contextlib.redirect_stdout(io.StringIO()):
                os.write(pipe, f"{fate_of(name, source)}\n".encode())
        os._exit(0)
    finally:
        os._exit(1)
