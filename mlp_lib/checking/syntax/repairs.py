"""Make variants of an answer, by applying repairs to its syntax tree.

A *rule* is a function that takes one node and its Scope, and yields each thing that could stand in
the node's place. A *repair* is a kind of small change: some rules, and the advice to give if one of
them helps. A *variant* is the answer with one or more repairs made.
"""

import ast
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .code import Code
from .patterns import fill, match, parse, rebuilt, text
from .quoting import quote, quote_with_place
from .scope import Context, Scope

FEW_PLACES = 3  # with up to this many places alike, every combination of them is tried


@dataclass(frozen=True)
class Replacement:
    """What could stand in a node's place: another node, or a list of statements."""

    new: Any
    quoted: ast.AST | None = None  # the code that the advice is about, if not that node
    words: Mapping[str, Any] = field(default_factory=dict)  # for the advice: text, or code


def edit(new: Any, quoted: ast.AST | None = None, **words: Any) -> Replacement:
    """Return a Replacement, whose `words` fill the names in braces in the repair's advice."""
    return Replacement(new, quoted, words)


# Yields a Replacement, or just its `new`, for each way to change a node.
Rule = Callable[[Any, Scope], Iterable[Any]]


@dataclass(frozen=True)
class Repair:
    """A kind of small change to try, and what to tell the student if it helps."""

    name: str  # of the mistake that it repairs
    advice: str  # {code} is the code in question; other names in braces are a Replacement's words
    rules: Sequence[Rule]
    is_certain: bool = False  # the text or the error shows the mistake, whatever else is wrong
    is_telltale: bool = False  # if it helps at all, it is the mistake
    is_long_shot: bool = False  # it often helps by luck, so it counts only if all is then right
    adds_a_step: bool = False  # a long shot that could supply the idea of an exercise


def repair(name: str, advice: str, *rules: Rule | str) -> Repair:
    """Describe a change that is worth a try. A rule can be text: `A @ B -> nd.dot(A, B)`."""
    return Repair(
        name, advice, [_rule_from_text(rule) if isinstance(rule, str) else rule for rule in rules]
    )


def certain(name: str, advice: str, *rules: Rule | str) -> Repair:
    """Describe the repair of something that is wrong wherever it stands."""
    return Repair(name, advice, repair(name, advice, *rules).rules, is_certain=True)


def telltale(name: str, advice: str, *rules: Rule | str) -> Repair:
    """Describe the repair of something that is seldom written on purpose."""
    return replace(repair(name, advice, *rules), is_telltale=True)


def long_shot(name: str, advice: str, *rules: Rule | str) -> Repair:
    """Describe a change that often helps by luck, such as dropping a step."""
    return Repair(name, advice, repair(name, advice, *rules).rules, is_long_shot=True)


def omission(name: str, advice: str, *rules: Rule | str) -> Repair:
    """Describe a change that adds a step."""
    return replace(long_shot(name, advice, *rules), adds_a_step=True)


def after_error(pattern: str, written: str) -> Rule:
    """Return a rule that applies only where the answer's error matches the pattern."""
    plain = _rule_from_text(written)

    def rule(node: Any, scope: Scope) -> Iterable[Any]:
        return plain(node, scope) if re.search(pattern, scope.context.error) else []

    return rule


@dataclass(frozen=True)
class AppliedRepair:
    """One repair, as it was made in one answer."""

    repair: Repair
    quoted: ast.AST
    words: Mapping[str, Any]
    places: int = 1  # in how many places it was made

    @property
    def kind(self) -> tuple[Any, ...]:
        """A key that is equal for two changes that repair the same mistake."""
        words = [word for name, word in self.words.items() if name.islower()]
        return id(self.repair), *(text(one) if isinstance(one, ast.AST) else one for one in words)

    @property
    def advice(self) -> str:
        """The repair's advice, with the student's own code filled in."""
        words = {
            name: quote(word) if isinstance(word, ast.AST) else word
            for name, word in self.words.items()
        }
        advice = self.repair.advice.format(code=quote_with_place(self.quoted), **words)
        return advice if self.places == 1 else f"{advice} You do the same in another place."


@dataclass(frozen=True)
class Variant:
    """A copy of a wrong answer with some small changes made, to see whether it then works.

    If it does, its changes show what the student's mistakes are.
    """

    code: Code
    changes: tuple[AppliedRepair, ...] = ()
    sources: Mapping[str, str] = field(default_factory=dict)  # of the functions that differ
    size: int = 0  # how many nodes the answer had as it was written

    @classmethod
    def of(cls, code: Code) -> "Variant":
        """Return the answer as it is."""
        return cls(code, size=len(code.nodes))

    @property
    def mistakes(self) -> list[AppliedRepair]:
        """Its changes, with the same repair in two places as one."""
        first: dict[tuple[Any, ...], AppliedRepair] = {}
        for change in self.changes:
            known = first.get(change.kind)
            first[change.kind] = replace(known, places=known.places + 1) if known else change
        return list(first.values())

    @property
    def guesses(self) -> int:
        """How many of its changes are only tries, and not repairs of a certain mistake."""
        return sum(not change.repair.is_certain for change in self.changes)

    @property
    def is_certain(self) -> bool:
        return self.guesses == 0


@dataclass(frozen=True)
class _Place:
    """A node that a rule can change, and each way to do it."""

    function: str
    node: ast.AST
    repair: Repair
    rule: Rule
    edits: list[Replacement]

    def change(self, option: int = 0, places: int = 1) -> AppliedRepair:
        """Return the record of making edit number `option` here."""
        chosen = self.edits[option]
        quoted = chosen.quoted if hasattr(chosen.quoted, "typed") else None
        return AppliedRepair(self.repair, quoted or self.node, chosen.words, places)


class Variants:
    """Makes the variants that are one more change away from `base`."""

    def __init__(self, base: Variant, context: Context):
        self._base = base
        self._scopes = {name: Scope(one, context) for name, one in base.code.functions.items()}

    def one_by_one(self, repairs: Iterable[Repair]) -> Iterator[Variant]:
        """Yield variants that use one rule: in each place alone, and then in several together."""
        for one in repairs:
            for rule in one.rules:
                places = self._places(one, rule)
                for place in places:
                    for option in range(len(place.edits)):
                        yield self._variant([place], option, [place.change(option)])
                for chosen in _groups(places):
                    yield self._variant(chosen, 0, [chosen[0].change(0, len(chosen))])

    def all_at_once(self, repairs: Iterable[Repair]) -> Iterator[Variant]:
        """Yield one variant with all these repairs made everywhere, or none if none applies."""
        places: list[_Place] = []
        changes = []
        for one in repairs:
            taken = {id(place.node) for place in places}
            found = [place for rule in one.rules for place in self._places(one, rule)]
            found = [place for place in found if id(place.node) not in taken]
            if found:
                places += found
                changes.append(found[0].change())
        if places:
            yield self._variant(places, 0, changes)

    def _places(self, one: Repair, rule: Rule) -> list[_Place]:
        places = []
        for name, scope in self._scopes.items():
            for node in scope.nodes:
                if edits := [_as_replacement(new) for new in rule(node, scope)]:
                    places.append(_Place(name, node, one, rule, edits))
        return places

    def _variant(
        self, places: Sequence[_Place], option: int, changes: list[AppliedRepair]
    ) -> Variant:
        """Return the base with edit number `option` made in each of these places."""
        functions, sources = dict(self._base.code.functions), dict(self._base.sources)
        for name in dict.fromkeys(place.function for place in places):
            here = [place for place in places if place.function == name]
            functions[name] = _changed(self._scopes[name], here, option)
            sources[name] = text(functions[name])
        return Variant(Code(functions), (*self._base.changes, *changes), sources, self._base.size)


def _groups(places: list[_Place]) -> Iterator[Sequence[_Place]]:
    """Yield the places that may have the same mistake, two or more at a time."""
    if len(places) < 2:
        return
    by_kind = defaultdict(list)
    for place in places:
        by_kind[place.change().kind].append(place)
    for alike in by_kind.values():
        sizes = range(2, len(alike) + 1) if len(alike) <= FEW_PLACES else [len(alike)]
        for size in sizes:
            yield from itertools.combinations(alike, size)


def _changed(scope: Scope, places: list[_Place], option: int) -> ast.FunctionDef:
    """Return a copy of the scope's function, with edit number `option` made in each place."""
    by_node = {id(place.node): place for place in reversed(places)}
    around = {id(node) for place in places for node in scope.path_to(place.node)[1:]}

    def change(node: Any, copy: ast.AST) -> Any:
        if id(node) not in by_node:
            return copy
        place = by_node[id(node)]
        if id(node) in around:  # it holds another change, which only the copy has
            return _as_replacement(next(iter(place.rule(copy, scope)), copy)).new
        return place.edits[option].new

    return rebuilt(scope.function, change, around | by_node.keys())


def _as_replacement(new: Any) -> Replacement:
    return new if isinstance(new, Replacement) else Replacement(new)


def _rule_from_text(written: str) -> Rule:
    """Return the rule for a text such as `A @ B -> nd.dot(A, B)`."""
    pattern, template = written.split(" -> ")
    kind = type(parse(pattern))

    def rule(node: Any, _: Scope) -> list[Replacement]:
        found = match(pattern, node) if type(node) is kind else None
        if found is None:
            return []
        new = fill(template, **found)
        if isinstance(node, ast.stmt) and isinstance(new, ast.expr):
            new = ast.Expr(new)
        if not hasattr(new, "typed"):
            new.typed = node.typed  # so that a second change can be made in it
        return [Replacement(new, None, found)]

    return rule
