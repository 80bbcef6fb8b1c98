"""Adjust an answer's points to the severity of its mistake.

Points should follow how much is understood, and not how early an answer fails.
"""

from dataclasses import replace

from .mistakes import Severity
from .verdict import STILL_TO_EARN, Part, Verdict

EARNED_FOR = {
    Severity.SLIP: "credit for what is right",
    Severity.PARTLY: "credit for what is right",
    Severity.MISSES: "credit for a start",
    Severity.SHORTCUT: "credit",
}


def with_credit(verdict: Verdict, severity: Severity, without_it: float) -> Verdict:
    """Raise the points to the share for this severity. They are never lowered.

    `without_it` is what the answer would earn without the mistake, and the credit is no more.
    """
    points = min(round(severity.value * verdict.max_points, 6), without_it)
    return _scored(verdict, severity, points) if points > verdict.points else verdict


def capped(verdict: Verdict, severity: Severity) -> Verdict:
    """Lower the points to the share for this severity, if they are above it."""
    points = round(severity.value * verdict.max_points, 6)
    return _scored(verdict, severity, points) if points < verdict.points else verdict


def _scored(verdict: Verdict, severity: Severity, points: float) -> Verdict:
    """Return the verdict with two parts in place of its own: `points` earned, and the rest."""
    rest = round(verdict.max_points - points, 6)
    parts = [Part(EARNED_FOR[severity], points, True), Part(STILL_TO_EARN, rest, False)]
    return replace(verdict, parts=parts)
