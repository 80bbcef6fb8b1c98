"""A mend is a kind of small change. Applying it wherever it can go makes variants of an answer."""

import ast
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .code import Code, quote
from .patterns import fill, match, rebuilt, text

# Yields what could stand in a node's place: a node or a list, alone or with the node to quote.
Rule = Callable[[Any, ast.FunctionDef], Iterable[Any]]
FEW_PLACES = 3


@dataclass(frozen=True)
class Mend:
    name: str
    advice: str  # where {} is the code in question
    rules: Sequence[Rule]
    is_habit: bool = False  # the syntax alone shows the mistake, whatever else is wrong


@dataclass(frozen=True)
class Variant:
    mend: Mend
    place: str  # the code that was changed, quoted
    places: int
    sources: dict[str, str]  # of the functions that differ

    @property
    def advice(self) -> str:
        return self.mend.advice.replace("{}", self.place)


@dataclass(frozen=True)
class _Change:
    function: str
    node: ast.AST
    new: Any
    quoted: ast.AST


def mend(name: str, advice: str, *rules: Rule | str) -> Mend:
    """A rule can be text, as in `A @ B -> nd.dot(A, B)`."""
    return Mend(name, advice, [_rule(rule) if isinstance(rule, str) else rule for rule in rules])


def habit(name: str, advice: str, *rules: Rule | str) -> Mend:
    return Mend(name, advice, mend(name, advice, *rules).rules, is_habit=True)


def variants(code: Code, mends: Iterable[Mend]) -> Iterator[Variant]:
    """With one place changed, and then with several that one rule fits, fewest first."""
    for one in mends:
        for rule in one.rules:
            places = _places(code, rule)
            for change in (change for place in places for change in place):
                yield _variant(code, one, change, {id(change.node): rule}, [change])
            sizes = range(2, len(places) + 1) if len(places) <= FEW_PLACES else [len(places)]
            for chosen in (some for n in sizes for some in itertools.combinations(places, n)):
                yield _variant(code, one, chosen[0][0], {id(p[0].node): rule for p in chosen})


def translation(code: Code, habits: Sequence[Mend]) -> Iterator[Variant]:
    """With every habit changed at once."""
    found = [(h, rule, p[0]) for h in habits for rule in h.rules for p in _places(code, rule)]
    if found:
        rules = {id(change.node): rule for _, rule, change in reversed(found)}
        yield _variant(code, found[0][0], found[0][2], rules)


def _places(code: Code, rule: Rule) -> list[list[_Change]]:
    places = [
        [_Change(name, node, *_with_quote(new, node)) for new in rule(node, function)]
        for name, function in code.functions.items()
        for node in _walk(function)
    ]
    return list(filter(None, places))


@functools.lru_cache(maxsize=16)
def _walk(function: ast.FunctionDef) -> list[ast.AST]:
    """What a `print` or an `assert` holds cannot be the mistake."""
    found: list[ast.AST] = []
    pending: list[ast.AST] = [function]
    while pending:
        found.append(node := pending.pop())
        if not isinstance(node, ast.Assert) and match("print(*R)", node) is None:
            pending += reversed([child for child in ast.iter_child_nodes(node) if child._fields])
    return found


def _with_quote(new: Any, node: ast.AST) -> tuple[Any, ast.AST]:
    return new if isinstance(new, tuple) else (new, node)


def _variant(
    code: Code, one: Mend, first: _Change, rules: dict[int, Rule], only: Sequence[_Change] = ()
) -> Variant:
    def changed(function: ast.FunctionDef) -> str:
        def change(node: ast.AST, copy: ast.AST) -> Any:
            if id(node) not in rules:
                return copy
            # On the copy, so that a change inside another is kept.
            options = [only[0].new] if only else rules[id(node)](copy, function)
            return _with_quote(next(iter(options), copy), node)[0]

        return text(rebuilt(function, change))

    names = [first.function] if only else code.functions
    sources = {name: changed(code.functions[name]) for name in names}
    return Variant(one, quote(first.quoted), len(rules), sources)


def _rule(written: str) -> Rule:
    pattern, template = written.split(" -> ")

    def rule(node: ast.AST, _: ast.FunctionDef) -> list[ast.AST]:
        found = match(pattern, node)
        return [] if found is None else [fill(template, **found)]

    return rule
