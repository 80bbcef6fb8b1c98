"""Try small changes to a wrong answer. Those that make it work show what its mistakes are.

Each variant is first tried on one failing case, the *probe*. One that passes it, or comes nearer,
is judged on all cases. If none is then right, the search goes on from the best of them.
"""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence

from .calls import OUT_OF_STEPS, Observation
from .diagnose import is_explained, is_particular, severity_of
from .exercise import Exercise
from .judge import is_open_to_repair, judge
from .mistakes import Severity
from .probe import Probe
from .progress import COMPARABLE
from .repaired import Repaired, with_repair
from .reports import JobReport
from .syntax.habits import HABITS, SUSPICIONS
from .syntax.repairs import Repair, Variant, Variants
from .syntax.scope import Context
from .syntax.small_mistakes import FOR_SHAPES, FOR_VALUES, SMALL_MISTAKES
from .targets import Fault
from .trial import Case
from .trying import Trier
from .verdict import Verdict

MAX_GUESSES = 3  # changes that are not certain, in one variant
MAX_ROUNDS = 8  # each round tries further changes to one variant
BATCHES = (16, 48, 128, 200, 300)  # how many variants are tried on the probe in each batch
MAX_UNSCREENED = 2  # if more variants pass the probe, most were lucky, and a second case is tried
MAX_JUDGED = 8  # variants in one batch that pass the probe, and are then judged on all cases
MAX_NEAR = 4  # variants in one round that fail the probe, and are judged all the same
MAX_LOOKED_AT = 30  # failing variants that are tested for a mistake that the exercise can name
SPARE = 200  # the part of the budget that probes leave for judging what they find
# Smaller budgets (see trying.py): for an answer whose mistake is already named, and for one that
# also has the points for a small mistake, so that only the faulty line is left to find.
BUDGET_IF_NAMED, BUDGET_TO_LOCATE = 900, 500
# How many of its own lines a variant may run in one call, before it is taken to loop for ever.
PROBE_LINES, PROBE_LINES_IF_ENDLESS, LINES = 2000, 200, 100_000
# Only these errors are searched. Taking out a line that was refused a file or a module would
# repair no mistake.
CODE_ERRORS = re.compile(
    "(MXNet|Attribute|Type|Value|Index|Key|Name|UnboundLocal|NotImplemented|ZeroDivision|Axis"
    "|Assertion|Overflow|UFuncType|_UFuncNoLoop|Recursion|Runtime|FloatingPoint"
    "|DeferredInitialization)Error|UserWarning"
)


class Search:
    """The search for the mistakes in one answer, which has this report and this verdict.

    With `to_explain`, it also looks for the faulty line where that can earn no more points.
    """

    def __init__(
        self,
        exercise: Exercise,
        cases: Sequence[Case],
        report: JobReport,
        verdict: Verdict,
        trier: Trier,
        to_explain: bool,
    ):
        self._exercise, self._cases, self._report = exercise, cases, report
        self._verdict, self._trier, self._to_explain = verdict, trier, to_explain
        self._certain = [one for one in exercise.repairs if one.is_certain] + HABITS
        self._lacks_idea = severity_of(exercise, verdict.findings[0]) is Severity.MISSES
        self._tried: set[tuple[tuple[str, str], ...]] = set()
        self._found: list[Repaired] = []
        # The variants to go on from, each with whether its certain repairs have been tried.
        self._pending: list[tuple[Repaired, bool]] = []

    def improved_verdict(self) -> Verdict:
        """Return the verdict with what the best repair shows, and the points that this earns."""
        if not self._is_worth_it():
            return self._verdict
        self._set_budget()
        self._pending = [(self._unchanged_answer(), False)]
        for _ in range(MAX_ROUNDS):
            base, only_guesses = self._pending.pop(0)
            for one in self._one_change_from(base, only_guesses):
                if one.is_right:
                    self._trier.ran_out_of_time = False
                    return with_repair(self._exercise, self._verdict, [one])
                self._found.append(one)
                if self._may_go_on(one):
                    self._pending.append((one, False))
            if not self._pending or self._is_settled():
                break
            self._pending.sort(key=lambda item: item[0].promise, reverse=True)
        return with_repair(self._exercise, self._verdict, self._found)

    def _set_budget(self) -> None:
        """Lower the budget if the answer's mistake is already known."""
        if self._is_named(self._verdict, Severity.SLIP):
            self._trier.budget = BUDGET_TO_LOCATE
        elif self._lacks_idea or self._is_named(self._verdict, Severity.PARTLY):
            self._trier.budget = BUDGET_IF_NAMED

    def _unchanged_answer(self) -> Repaired:
        """Return the answer as a variant with no changes, from which the search starts."""
        observed = self._report.for_cases(self._cases)
        if len(observed) < len(self._cases):  # the process did not survive the next case
            observed.append(Observation(error=OUT_OF_STEPS))
        return Repaired(Variant.of(self._report.code), observed, self._verdict)

    def _is_worth_it(self) -> bool:
        """Whether a search could add anything to the answer's points or to its explanation."""
        if not self._report.code.functions:
            return False
        first = self._verdict.findings[0]
        if first.mistake == "endless-calls" and not self._report.code.calls_itself:
            return False  # two answers only call each other
        if self._verdict.share >= Severity.SLIP.value and is_explained(first):
            is_exact = severity_of(self._exercise, first) is Severity.SLIP
            if not self._to_explain or (is_exact and is_particular(self._exercise, first)):
                return False
        return all(CODE_ERRORS.match(seen.error) for seen in self._report.observed if seen.error)

    def _is_named(self, verdict: Verdict, severity: Severity) -> bool:
        """Whether a verdict names one of the exercise's mistakes, and has this severity's share."""
        return (
            is_particular(self._exercise, verdict.findings[0]) and verdict.share >= severity.value
        )

    def _may_go_on(self, changed: Repaired) -> bool:
        """Whether it is worth trying further changes on top of this variant's."""
        if self._exercise.time_factor > 1 or changed.variant.guesses >= MAX_GUESSES:
            return False
        if changed.variant.is_certain or changed.verdict.points > self._verdict.points:
            return True
        if self._verdict.share < Severity.PARTLY.value:
            return changed.is_sure or not self._lacks_idea
        return self._to_explain and not is_particular(self._exercise, self._verdict.findings[0])

    def _is_settled(self) -> bool:
        """Whether certain repairs leave only a mistake that the exercise can name."""
        certain = [one.verdict for one in self._found if one.variant.is_certain]
        return any(self._is_named(verdict, Severity.PARTLY) for verdict in certain)

    def _one_change_from(self, base: Repaired, only_guesses: bool) -> Iterator[Repaired]:
        """Yield the variants of `base` that help, each judged on all cases."""
        probe = Probe.choose(self._cases, base.observed)
        variants = Variants(base.variant, self._context(base, probe))
        at_once = variants.all_at_once(self._certain)
        if self._exercise.time_factor > 1:  # too slow to try more than the one
            yield from self._judged(list(at_once) if probe.seen.error else [], base, probe)
            return
        if not only_guesses:
            certain = itertools.chain(variants.one_by_one(self._certain), at_once)
            has_helped = False
            for one in self._helpful(certain, base, probe):
                has_helped = True
                yield one
            if has_helped:
                self._pending.append((base, True))
                return
        yield from self._helpful(variants.one_by_one(self._guesses_for(base, probe)), base, probe)
        if probe.nearness < COMPARABLE and not base.variant.changes:  # that may hide a mistake
            hidden = variants.all_at_once([*self._certain, *SUSPICIONS])
            self._pending += [(one, False) for one in self._judged(list(hidden), base, probe)]

    def _guesses_for(self, base: Repaired, probe: Probe) -> list[Repair]:
        """Return the uncertain repairs to try on `base`, without those that cannot help.

        Long shots are rationed, because enough of them would repair any answer.
        """
        useless: tuple[str, ...] = FOR_VALUES if probe.nearness < COMPARABLE else ()
        if probe.difference and probe.difference.fault is Fault.VALUES:
            useless = FOR_SHAPES
        every = [*self._exercise.repairs, *SMALL_MISTAKES]
        guesses = [one for one in every if not one.is_certain and one.name not in useless]
        long_shots = [one.repair for one in base.variant.changes if one.repair.is_long_shot]
        if long_shots and (base.variant.guesses > 1 or long_shots[0].adds_a_step):
            return [one for one in guesses if not one.is_long_shot]
        # Where ordinary values are right, a further step would make them wrong.
        has_formula = not base.verdict.is_credited and base.verdict.share >= Severity.SLIP.value
        if long_shots or self._lacks_idea or has_formula:
            return [one for one in guesses if not one.adds_a_step]
        return guesses

    def _helpful(
        self, variants: Iterable[Variant], base: Repaired, probe: Probe
    ) -> Iterator[Repaired]:
        """Yield the variants that pass the probe, and then a few that come nearer than `base`."""
        fresh = filter(self._is_new, variants)
        is_endless = probe.seen.error.startswith((OUT_OF_STEPS, "RecursionError"))
        lines = PROBE_LINES_IF_ENDLESS if is_endless else PROBE_LINES
        failing: dict[bytes, tuple[Variant, Probe]] = {}  # the first variant with each result
        for size in BATCHES:
            count = min(size, self._trier.affordable(base.variant, [probe.seen], spare=SPARE))
            batch, passing = list(itertools.islice(fresh, count)), []
            for variant, (seen,) in self._trier.observe(batch, [probe.case.call], lines):
                result = probe.with_result(seen)
                if result.difference is None:
                    passing.append(variant)
                elif result.digest != probe.digest:
                    failing.setdefault(result.digest, (variant, result))
            if len(passing) > MAX_UNSCREENED:
                passing = self._screened(passing, base)
            for one in self._judged(passing[:MAX_JUDGED], base, probe):
                if one.verdict.points >= base.verdict.points or one.variant.is_certain:
                    yield one
        yield from self._judged(self._nearest(list(failing.values()), base, probe), base, probe)

    def _screened(self, variants: list[Variant], base: Repaired) -> list[Variant]:
        """Return the variants without those that break a case which `base` passes.

        Such a variant passed the probe by luck.
        """
        control = Probe.control(self._cases, base.observed)
        if control is None:
            return variants
        return [
            variant
            for variant, (seen,) in self._trier.observe(variants, [control.case.call], PROBE_LINES)
            if variant.is_certain or control.with_result(seen).difference is None
        ]

    def _is_new(self, variant: Variant) -> bool:
        """Whether no variant with this source has been tried, and note that it now has been."""
        key = tuple(sorted(variant.sources.items()))
        is_new = key not in self._tried
        self._tried.add(key)
        return is_new

    def _nearest(
        self, failing: list[tuple[Variant, Probe]], base: Repaired, probe: Probe
    ) -> list[Variant]:
        """Choose the variants that still fail the probe, but seem to have one mistake fewer."""
        failing.sort(key=lambda pair: pair[1].nearness, reverse=True)
        nearer = []
        for variant, result in failing:
            is_certain = variant.changes[-1].repair.is_certain
            is_past_error = probe.seen.error and (is_certain or result.got_further_than(probe))
            if result.nearness > probe.nearness or is_past_error:
                nearer.append(variant)
        named = []
        if failing and not probe.shows_slip(self._exercise, base.variant.code):
            looked_at = failing[:MAX_LOOKED_AT]
            named = [
                one for one, result in looked_at if result.shows_slip(self._exercise, one.code)
            ]
        chosen = {id(one): one for one in (*named[: MAX_NEAR // 2], *nearer)}
        return list(chosen.values())[:MAX_NEAR]

    def _judged(self, variants: list[Variant], base: Repaired, probe: Probe) -> Iterator[Repaired]:
        """Judge as many variants on all cases as the budget allows, and yield the results.

        A variant that uses a banned built-in, or does nothing at all, is left out.
        """
        calls = [case.call for case in self._cases if not case.same_call]
        lines = LINES if self._exercise.time_factor == 1 else math.inf
        # Most often the first one is the repair, and the caller stops there.
        for some in (variants[:1], variants[1:4], variants[4:]):
            count = self._trier.affordable(base.variant, base.observed)
            for variant, seen in self._trier.observe(some[:count], calls, lines):
                observed = JobReport(seen).for_cases(self._cases)
                verdict = judge(self._exercise, self._cases, observed, None, variant.code)
                if verdict.state == "right" or is_open_to_repair(verdict):
                    after = probe.with_result(observed[len(probe.earlier)])
                    yield Repaired(variant, observed, verdict, (probe.nearness, after.nearness))

    def _context(self, base: Repaired, probe: Probe) -> Context:
        """Return what the rules may know about `base`, apart from its text."""
        values = (value for case in self._cases for value in case.args.values())
        strings = sorted({value for value in values if isinstance(value, str)})
        functions = [*self._trier.job.replace, *filter(None, base.variant.code.functions)]
        problem = probe.difference.message if probe.difference else ""
        taken_out = self._report.code.names_read - base.variant.code.names_read
        operators = probe.seen.operators
        return Context(probe.seen.error, functions, strings, operators, problem, taken_out)
