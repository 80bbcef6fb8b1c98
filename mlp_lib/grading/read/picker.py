"""Pick out of a whole notebook the few statements that one answer needs.

This is a fast guess, and a rescue for notebooks that do not run from the top. It cannot be made
complete, so add no cases to it: what it misses, the run in order finds.
"""

import bisect
import builtins
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from .analysis import Statement


@dataclass(frozen=True)
class Line:
    statement: Statement
    cell: int | None  # its index in the student's notebook; None for the course's own


class Program:
    """A notebook's statements in order. A position is an index into `lines`."""

    def __init__(self, lines: Iterable[Line], answers: Collection[str]):
        self.answers = frozenset(answers)
        self.lines = [line for line in lines if not self._trains(line.statement)]
        self._binders: dict[str, list[int]] = defaultdict(list)
        self._changers: dict[str, list[int]] = defaultdict(list)
        self._last_check: dict[str, int] = {}
        self._stars: list[int] = []
        self._answer_cells: dict[int | None, set[str]] = defaultdict(set)
        for position, line in enumerate(self.lines):
            self._index(position, line)

    def __getitem__(self, position: int) -> Statement:
        return self.lines[position].statement

    def _trains(self, statement: Statement) -> bool:
        uses_answers = statement.goes_backward or statement.reads_now & self.answers
        return statement.is_loop and bool(uses_answers) and not statement.defines & self.answers

    def _index(self, position: int, line: Line) -> None:
        statement = line.statement
        if statement.error:
            return
        for name in statement.binds:
            self._binders[name].append(position)
        if not statement.reads_now & self.answers or statement.stores_into & self.answers:
            for name in statement.may_change:
                self._changers[name].append(position)
        self._last_check.update(dict.fromkeys(statement.checks, position))
        self._answer_cells[line.cell] |= statement.defines & self.answers
        if statement.is_star_import:
            self._stars.append(position)

    def definitions(self, name: str) -> list[int]:
        """Where `name` is defined as something other than an untouched stub."""
        return [p for p in self._binders[name] if name in self[p].defines and not self[p].is_stub]

    def answer(self, name: str) -> int | None:
        """The last binding, but no stub, and nothing below the check of a definition."""
        definitions = self.definitions(name)
        end = self._horizon(name, definitions[-1]) if definitions else len(self.lines)
        return max(
            (p for p in self._binders[name] if p <= end and not self[p].is_stub), default=None
        )

    def broken_answer(self, name: str) -> Line | None:
        broken = (line for line in reversed(self.lines) if line.statement.error)
        return next((line for line in broken if name in line.statement.binds), None)

    def mentions(self, name: str) -> bool:
        return bool(self._binders[name]) or self.broken_answer(name) is not None

    def _horizon(self, name: str, position: int) -> int:
        """Where the student last checked this answer, or else the end of its cell."""
        if self._last_check.get(name, -1) > position:
            return self._last_check[name]
        cell = self.lines[position].cell
        while position + 1 < len(self.lines) and self.lines[position + 1].cell == cell:
            position += 1
        return position

    def readings(self, name: str) -> list[list[Line]]:
        """What to run for an answer: with its helpers as they stood at its check, and, if some
        were defined again further down, with those."""
        root = self.answer(name)
        if root is None:
            return []
        horizon = self._horizon(name, root)
        roots = list(self._with_fallbacks(name, root))
        first, second = (self.needs(roots, horizon, latest) for latest in (False, True))
        return [first] if first == second else [first, second]

    def needs(self, roots: list[int], horizon: int, latest_helpers: bool = False) -> list[Line]:
        """The roots and all that they rest on, with values as they stood at `horizon`."""
        chosen: set[int] = set()
        resolved: set[tuple[str, int]] = set()
        pending, unbound = list(roots), False
        while pending:
            position = pending.pop()
            if position in chosen:
                continue
            chosen.add(position)
            statement = self[position]
            wanted = [(name, self._before(name, position)) for name in statement.reads_now]
            wanted += [(name, None) for name in statement.reads_later]
            for name, earlier in wanted:
                binder = self._final(name, horizon, latest_helpers) if earlier is None else earlier
                unbound |= binder is None and not hasattr(builtins, name)
                for binding in self._with_fallbacks(name, binder):
                    if (name, binding) in resolved:
                        break
                    resolved.add((name, binding))
                    pending += [binding, *self._changes(name, binding, horizon)]
        # A `*` import further down may supply a missing name, but must not shadow the answer's.
        late_stars = [p for p in self._stars if p > max(roots) and unbound]
        chosen.update(p for p in self._stars if p < max(roots))
        return [self.lines[p] for p in (*late_stars, *sorted(chosen))]

    def _before(self, name: str, position: int) -> int | None:
        binders = self._binders[name]
        index = bisect.bisect_left(binders, position) - 1
        while index >= 0 and self[binders[index]].is_stub and self.definitions(name):
            index -= 1
        return binders[index] if index >= 0 else None

    def _final(self, name: str, horizon: int, latest_helpers: bool) -> int | None:
        """The binding that a function sees when it is called."""
        if name in self.answers and (answer := self.answer(name)) is not None:
            return answer
        if latest_helpers:
            # A helper in another answer's cell is that answer's, even if it has the same name.
            later = [p for p in self.definitions(name) if p > horizon]
            later = [p for p in later if not self._answer_cells[self.lines[p].cell]]
            if later:
                return later[-1]
        binder, binders = self._before(name, horizon + 1), self._binders[name]
        only_the_courses = binder is None or self.lines[binder].cell is None
        if only_the_courses and binders and self._is_students_own(name, binders[-1]):
            return binders[-1]
        return binder if binder is not None else next(reversed(binders), None)

    def _is_students_own(self, name: str, position: int) -> bool:
        return name in self[position].defines and self.lines[position].cell is not None

    def _with_fallbacks(self, name: str, binder: int | None) -> Iterator[int]:
        """A binding, and the earlier ones that stand if it fails or is skipped."""
        while binder is not None:
            yield binder
            statement = self[binder]
            unsure = statement.is_compound or statement.is_import
            if not unsure and (name not in self.answers or name in statement.defines):
                return
            binder = self._before(name, binder)

    def _changes(self, name: str, binder: int, horizon: int) -> list[int]:
        """What fills in or alters a value after it is bound. Modules are never altered."""
        if self[binder].is_import:
            return []
        rebound = bisect.bisect_right(self._binders[name], binder)
        end = min([*self._binders[name][rebound : rebound + 1], len(self.lines)])
        end = min(end, horizon + 1) if binder <= horizon else end
        changers = self._changers[name]
        between = changers[
            bisect.bisect_right(changers, binder) : bisect.bisect_left(changers, end)
        ]
        if name in self[binder].defines:
            return [p for p in between if name in self[p].stores_into]
        return between
