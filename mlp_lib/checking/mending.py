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
from .processes.transcript import Transcript
from .reports import Report, observations_of_variants
from .syntax.habits import HABITS
from .syntax.mends import Variant, translation, variants
from .syntax.slips import SLIPS
from .targets import Difference
from .trial import Case
from .verdict import Finding, Verdict

MAX_VARIANTS = 600  # on the case that failed
MAX_CALLS = 600  # for those of them that go on to all the cases
MAX_BYTES = 24 * MB  # of results, in each of the two rounds
MAX_STEPS = 100_000  # for one variant on the case that failed: about a tenth of a second
MAX_DEATHS = 2
# Taking out a line that was refused a file or a module would mend no slip.
CODE_ERRORS = re.compile(
    "(MXNet|Attribute|Type|Value|Index|Key|Name|UnboundLocal|NotImplemented|ZeroDivision"
    "|Axis|Assertion|Overflow|UFuncType|_UFuncNoLoop)Error"
)
QUICK_DEATHS = ("crash", "memory-limit", "too-large")
ENOUGH = 0.8  # of the points: a change that is only a guess has to earn this


@dataclass(frozen=True)
class Search:
    exercise: Exercise
    cases: Sequence[Case]
    job: Job
    run: Callable[[Job], Transcript]
    report: Report  # on the answer as it is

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
        tried = [(v, mended) for v, mended in self._judged() if _counts(v, mended, verdict)]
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
        promising = list(itertools.islice(self._promising(), count))
        for variant, seen in self._observe(promising, replace(self.job, max_steps=steps)):
            observed = Report(seen).for_cases(self.cases)
            yield variant, judge(self.exercise, self.cases, observed, None)

    def _promising(self) -> Iterator[Variant]:
        """Those that get one failing case right."""
        code, observed = self.report.code, self.report.for_cases(self.cases)
        if self.exercise.time_factor > 1:  # too slow to try more than the one
            yield from translation(code, HABITS) if observed[0].error else ()
            return
        index, was_slip = self._cheapest_failure(observed)
        case = self.cases[index]
        every = itertools.chain(
            variants(code, HABITS), translation(code, HABITS), variants(code, SLIPS)
        )
        count = min(MAX_VARIANTS, _affordable([observed[index]]))
        chosen = list(itertools.islice(_distinct(every), count))
        probe = replace(self.job, calls=[case.call], max_steps=MAX_STEPS)
        for variant, seen in self._observe(chosen, probe):
            if _gravity(difference_in(case, [*observed[:index], *seen])) > was_slip:
                yield variant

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
        """A variant can crash its process. Those after it get a new one."""
        for _ in range(MAX_DEATHS + 1):
            if not chosen:
                return
            transcript = self.run(replace(job, variants=tuple(one.sources for one in chosen)))
            results = observations_of_variants(transcript, len(job.calls))
            yield from zip(chosen, results, strict=False)
            ended_quickly = transcript.death and transcript.death.cause in QUICK_DEATHS
            chosen = chosen[len(results) + 1 :] if ended_quickly else []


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
