"""Points follow how much is understood, and not how early an answer fails."""

from dataclasses import replace

from .mistakes import Severity
from .verdict import Part, Verdict

PARTS = {
    Severity.SLIP: ("the method", "a slip"),
    Severity.PARTLY: ("part of the job", "the rest"),
    Severity.MISSES: ("a start", "the main idea"),
}


def with_credit(verdict: Verdict, severity: Severity, without_it: float) -> Verdict:
    """`without_it` is the most that the answer could earn if this were its only mistake."""
    points = min(round(severity.value * verdict.max_points, 6), without_it)
    return _scored(verdict, severity, points) if points > verdict.points else verdict


def capped(verdict: Verdict) -> Verdict:
    points = round(Severity.MISSES.value * verdict.max_points, 6)
    return _scored(verdict, Severity.MISSES, points) if points < verdict.points else verdict


def _scored(verdict: Verdict, severity: Severity, points: float) -> Verdict:
    earned, lost = PARTS[severity]
    parts = [Part(earned, points, True), Part(lost, round(verdict.max_points - points, 6), False)]
    return replace(verdict, parts=parts)
