"""Try small changes to a wrong answer. One that makes it work shows a slip, and where it is."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .calls import Job, Observation, leaves
from .credit import with_credit
from .diagnose import is_explained
from .exercise import Exercise
from .judge import difference_in, judge
from .limits import MB
from .mistakes import Severity
from .reports import Report, observations_of_variants
from .syntax.habits import HABITS
from .syntax.mends import Variant, translation, variants
from .syntax.slips import SLIPS
from .targets import Difference
from .transcript import Transcript
from .trial import Case
from .verdict import Finding, Verdict

MAX_VARIANTS = 600  # on the case that failed
MAX_CALLS = 600  # for those of them that go on to all the cases
MAX_BYTES = 24 * MB  # of results, in each of the two rounds
MAX_STEPS = 100_000  # for one variant on the case that failed: about a tenth of a second
BATCHES = (16, 48, 128, MAX_VARIANTS)  # the search ends after the first that has a full fix
BATCH_SECONDS = 5  # after which the rest of a batch is asked for again, well within a time limit
MAX_CRASHES = 4  # after which each further one ends its batch
# Taking out a line that was refused a file or a module would mend no slip.
CODE_ERRORS = re.compile(
    "(MXNet|Attribute|Type|Value|Index|Key|Name|UnboundLocal|NotImplemented|ZeroDivision"
    "|Axis|Assertion|Overflow|UFuncType|_UFuncNoLoop)Error"
)
QUICK_EXITS = ("crash", "memory-limit", "too-large")
ENOUGH = 0.8  # of the points: a change that is only a guess has to earn this


@dataclass
class Search:
    """Its work is counted, so its result is the same on any machine unless `seconds` run out."""

    exercise: Exercise
    cases: Sequence[Case]
    job: Job
    run: Callable[[Job], Transcript]
    report: Report  # on the answer as it is
    seconds: float  # that are left
    ran_out_of_time: bool = False
    _crashes: int = 0

    def improve(self, verdict: Verdict) -> Verdict:
        """A slip earns what the answer would without it, up to the share for a slip."""
        first, *others = verdict.findings
        if is_explained(first) and verdict.share >= Severity.SLIP.value:
            return verdict
        lacks_idea = [one.name for one in self.exercise.mistakes if one.severity is Severity.MISSES]
        code = self.report.code
        is_hollow = any(map(code.never_reads, range(len(code.parameters))))
        if is_hollow and first.mistake in (*lacks_idea, "constant"):
            return verdict  # to put the unused argument somewhere would be to supply the idea
        if any(seen.error and not CODE_ERRORS.match(seen.error) for seen in self.report.observed):
            return verdict
        tried = []
        for variant, mended in self._judged():
            if _counts(variant, mended, verdict):
                tried.append((variant, mended))
                if mended.state == "right":
                    self.ran_out_of_time = False
                    break
        if not tried:
            return verdict
        variant, mended = max(tried, key=lambda pair: pair[1].points)
        is_proved = variant.mend.is_habit or mended.state == "right"
        first = _told(first, variant) if is_proved else _hinted(first, variant)
        severity = Severity.SLIP if is_proved else Severity.PARTLY
        return with_credit(replace(verdict, findings=[first, *others]), severity, mended.points)

    def _judged(self) -> Iterator[tuple[Variant, Verdict]]:
        count = min(MAX_CALLS // len(self.job.calls) + 1, _affordable(self.report.observed))
        steps = MAX_STEPS * 20 if self.exercise.time_factor == 1 else math.inf
        job = replace(self.job, max_steps=steps)
        for promising in self._promising():
            promising, count = promising[:count], max(0, count - len(promising))
            # Most often the first one is the fix.
            for some in (promising[:1], promising[1:]):
                for variant, seen in self._observe(some, job):
                    observed = Report(seen).for_cases(self.cases)
                    yield variant, judge(self.exercise, self.cases, observed, None)
            if not count:
                return

    def _promising(self) -> Iterator[list[Variant]]:
        """Yield, a batch at a time, the variants that get one failing case right."""
        code, observed = self.report.code, self.report.for_cases(self.cases)
        if self.exercise.time_factor > 1:  # too slow to try more than the one
            if observed[0].error:
                yield list(translation(code, HABITS))
            return
        index, was_slip = self._cheapest_failure(observed)
        case = self.cases[index]
        every = itertools.chain(
            variants(code, HABITS), translation(code, HABITS), variants(code, SLIPS)
        )
        count = min(MAX_VARIANTS, _affordable([observed[index]]))
        chosen = itertools.islice(_distinct(every), count)
        probe = replace(self.job, calls=[case.call], max_steps=MAX_STEPS)
        for size in BATCHES:
            yield [
                variant
                for variant, seen in self._observe(list(itertools.islice(chosen, size)), probe)
                if _gravity(difference_in(case, [*observed[:index], *seen])) > was_slip
            ]

    def _cheapest_failure(self, observed: list[Observation]) -> tuple[int, bool]:
        """Of the first part that fails. Also whether it is only a slip of form."""
        cases = self.cases[: len(observed)]
        gravities = [_gravity(difference_in(c, observed[: i + 1])) for i, c in enumerate(cases)]
        worst = min(gravities)
        failing = [i for i, gravity in enumerate(gravities) if gravity == worst]
        same_part = [i for i in failing if cases[i].part == cases[failing[0]].part]
        room = {i: min(MAX_VARIANTS, _affordable([observed[i]])) for i in same_part}
        return max(room, key=room.__getitem__), worst == 1

    def _observe(self, chosen: list[Variant], job: Job) -> Iterator[tuple[Variant, list]]:
        """A variant can crash its process, or hang. Those after it get a new one."""
        while chosen:
            if self.seconds <= 0:
                self.ran_out_of_time = True
                return
            sources = tuple(one.sources for one in chosen)
            transcript = self.run(replace(job, variants=sources, max_seconds=BATCH_SECONDS))
            self.seconds -= transcript.seconds
            results = observations_of_variants(transcript, len(job.calls))
            yield from zip(chosen, results, strict=False)
            chosen = chosen[len(results) :]
            if transcript.exit_reason or not results:
                self._crashes += 1
                self.ran_out_of_time |= Report.read(transcript).is_timed_out
                chosen = chosen[1:] if self._crashes <= MAX_CRASHES else []


def _told(finding: Finding, variant: Variant) -> Finding:
    mend, advice = variant.mend, variant.advice
    if mend.is_habit:
        if finding.raised and finding.mistake != mend.name:  # the error is only its consequence
            finding = replace(finding, mistake=None)
        return finding if finding.mistake == mend.name else _adding(finding, mend.name, advice)
    places = "there" if variant.places == 1 else "there, and the same elsewhere,"
    return _adding(finding, mend.name, f"{advice} One small change {places} makes it right.")


def _hinted(finding: Finding, variant: Variant) -> Finding:
    advice = f"{variant.advice} With a small change there, most cases pass, though not all."
    return finding if is_explained(finding) else _adding(finding, variant.mend.name, advice)


def _adding(finding: Finding, name: str, advice: str) -> Finding:
    if is_explained(finding):
        return replace(finding, message=f"{finding.message} {advice}")
    return replace(finding, mistake=name, message=advice, detail=finding.detail or finding.message)


def _gravity(difference: Difference | None) -> int:
    """0 for a wrong result, 1 for a slip of form, 2 for none."""
    return 2 if difference is None else int(difference.slip)


def _counts(variant: Variant, mended: Verdict, verdict: Verdict) -> bool:
    if variant.mend.is_habit:
        return mended.points > 0 and mended.points >= verdict.points
    return mended.share >= ENOUGH and mended.points > verdict.points


def _distinct(found: Iterable[Variant]) -> Iterator[Variant]:
    seen = set()
    for variant in found:
        if (key := tuple(variant.sources.items())) not in seen:
            seen.add(key)
            yield variant


def _affordable(observed: Sequence[Observation]) -> int:
    arrays = leaves([[seen.result, seen.gradient, *seen.changed.values()] for seen in observed])
    return 1 + MAX_BYTES // (1 + sum(a.nbytes for a in arrays if isinstance(a, np.ndarray)))
