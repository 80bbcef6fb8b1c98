"""Turn the variants that helped a wrong answer into points, and into advice for the student."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from . import progress
from .calls import Observation
from .credit import with_credit
from .diagnose import is_explained, is_particular, severity_of
from .exercise import Exercise
from .mistakes import Severity
from .syntax.quoting import quote_with_place
from .syntax.repairs import AppliedRepair, Variant
from .verdict import Finding, Verdict

SECOND_MISTAKE = "There is a second mistake behind that one."
SENTENCE_END = re.compile(r"(?<=[.?]) (?=[A-Z`])")
MIN_PROGRESS = 0.1  # in nearness. Less can come of the numbers that a seed happens to draw.
COUNTS = {2: "two", 3: "three"}
# Errors whose explanation adds something to the repair's advice. Others only lead away from it.
TELLING_ERRORS = ("in-place-while-recording", "array-as-condition", "graph-cut")


@dataclass(frozen=True)
class Repaired:
    """A variant of an answer, judged on all cases."""

    variant: Variant
    observed: list[Observation]
    verdict: Verdict
    # The probe's nearness before the last change, and after it. See progress.py.
    nearness: tuple[float, float] = (0, 0)

    @property
    def is_right(self) -> bool:
        return self.verdict.state == "right"

    @property
    def is_sure(self) -> bool:
        """Whether its changes can be told as the answer's mistakes."""
        changes = self.variant.changes
        return self.is_right or all(
            one.repair.is_certain or one.repair.is_telltale for one in changes
        )

    @property
    def promise(self) -> tuple[bool, float, float, float]:
        """A sort key: the higher it is, the sooner the search goes on from this variant."""
        variant = self.variant
        if variant.is_certain:  # what has been repaired for certain should stay so
            return True, len(variant.changes), self.verdict.points, self.nearness[1]
        long_shots = sum(change.repair.is_long_shot for change in variant.changes)
        return False, self.verdict.points - long_shots / 2, self.nearness[1], -len(variant.changes)

    @property
    def severity(self) -> Severity:
        """The severity of the answer's mistakes, if these changes are their repair."""
        is_one_mistake = len(self.variant.mistakes) == 1 and self.is_right
        return Severity.SLIP if is_one_mistake or self.variant.is_certain else Severity.PARTLY


def with_repair(exercise: Exercise, verdict: Verdict, found: Sequence[Repaired]) -> Verdict:
    """Return the answer's verdict, with the advice and the credit that these variants justify.

    With one small mistake, an answer earns what it would without it, up to the share of
    `Severity.SLIP`. With more, it earns up to the share of `Severity.PARTLY`.
    """
    lacks_idea = severity_of(exercise, verdict.findings[0]) is Severity.MISSES
    real = [one for one in found if _is_real_repair(exercise, one, verdict)]
    if worth_telling := [one for one in real if _is_worth_telling(exercise, one, verdict)]:
        best = max(worth_telling, key=_merit)
        verdict = replace(verdict, findings=_findings(exercise, verdict, best))
    for one in real:
        supplies_idea = lacks_idea and one.variant.changes[0].repair.name == "wrong-variable"
        severity = Severity.PARTLY if supplies_idea else one.severity
        verdict = with_credit(verdict, severity, one.verdict.points)
    return verdict


def _is_real_repair(exercise: Exercise, one: Repaired, original: Verdict) -> bool:
    """Whether a variant's changes repair mistakes, and do not just pass a case by luck."""
    verdict, variant = one.verdict, one.variant
    if one.is_right:
        return True
    if variant.is_certain:
        return verdict.points >= original.points or not verdict.points
    if variant.guesses > 1 or variant.changes[-1].repair.is_long_shot:
        return False
    if severity_of(exercise, original.findings[0]) is Severity.MISSES and not one.is_sure:
        return False
    before, after = one.nearness
    if after < before + MIN_PROGRESS or verdict.points <= original.points:
        return False
    left = verdict.findings[0]
    is_known = is_particular(exercise, left) or before < progress.COMPARABLE
    return not verdict.is_credited or (is_known and severity_of(exercise, left) is Severity.SLIP)


def _is_worth_telling(exercise: Exercise, one: Repaired, original: Verdict) -> bool:
    """Whether to show a variant's advice. A doubtful one must not hide a known mistake."""
    first = original.findings[0]
    if not is_particular(exercise, first):
        return True
    if one.is_right:  # the step that it adds may only make up for the mistake
        return not all(change.repair.adds_a_step for change in one.variant.changes)
    return one.is_sure and one.verdict.points > original.points


def _merit(one: Repaired) -> tuple[bool, float, bool, int]:
    """Return a sort key, which is highest for the variant whose advice should be shown."""
    verdict = one.verdict
    return one.is_sure, verdict.points, not verdict.has_error, -len(one.variant.changes)


def _findings(exercise: Exercise, verdict: Verdict, best: Repaired) -> list[Finding]:
    """Return the verdict's findings, with the advice of the best variant worked in."""
    first, *others = verdict.findings
    changes = best.variant.mistakes[: max(COUNTS)]
    if not best.is_sure:
        place = quote_with_place(changes[-1].quoted)
        hint = f"Start with {place}: a small change there gets you nearer, though not all the way."
        if is_explained(first):
            return [replace(first, message=f"{first.message} {hint}"), *others]
        return [_with_advice(exercise, first, changes[-1], hint), *others]
    advice = [change.advice for change in changes]
    if len(changes) > 1:
        advice = [f"({number}) {text}" for number, text in enumerate(advice, 1)]
        advice[0] = f"There are {COUNTS[len(changes)]} things to fix. {advice[0]}"
    elif best.is_right:
        advice[0] += " The rest is right."
    findings = [_with_advice(exercise, first, changes[0], advice[0])]
    for change, text in zip(changes[1:], advice[1:], strict=True):
        findings.append(Finding(change.repair.name, text))
    if best.is_right:
        return findings
    left = best.verdict.findings[0]
    if is_explained(left) and left.mistake not in {one.mistake for one in verdict.findings}:
        findings.append(Finding(left.mistake, f"{SECOND_MISTAKE} {left.message}"))
    return [*findings, *others]


def _with_advice(
    exercise: Exercise, finding: Finding, change: AppliedRepair, advice: str
) -> Finding:
    """Put the advice after what the answer's own result showed, or in place of its error."""
    if not is_explained(finding):
        detail = finding.detail or finding.message
        return replace(finding, mistake=change.repair.name, message=advice, detail=detail)
    if finding.raised and change.repair.is_certain:
        return replace(finding, mistake=change.repair.name, message=advice)
    is_telling = is_particular(exercise, finding) or finding.mistake in TELLING_ERRORS
    if finding.raised and not is_telling:
        return replace(finding, message=advice)
    # A message starts with what was seen. The rest is its usual cause, and now the cause is known.
    seen = finding.message if change.repair.adds_a_step else SENTENCE_END.split(finding.message)[0]
    return replace(finding, message=f"{seen} {advice}")
