"""Describe a known mistake: its name, its symptom, its severity, and what to tell the student.

For example: `slip("sign", times(-1)).say("Every sign is flipped.")`.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from .symptoms import Formula, Symptom
from .targets import Fault
from .trial import Trial


class Severity(Enum):
    """The share of the points that an answer with a mistake earns.

    SLIP and PARTLY raise the points to this share. MISSES and SHORTCUT lower them to it.
    """

    SLIP = 0.6
    PARTLY = 0.4
    MISSES = 0.2
    SHORTCUT = 0


@dataclass(frozen=True)
class Mistake:
    """A known way to get an exercise wrong, and what to tell the student about it.

    `message` is shown when a case fails with `fault`, and `symptom(trial)` is true. `mistake`,
    `slip`, `partly` and `misses` are shorter ways to make one.
    """

    name: str
    fault: Fault | Collection[Fault]
    symptom: Callable[[Trial], Any]
    message: str | Formula
    severity: Severity | None = None

    def say(self, message: str | Formula) -> "Mistake":
        """Return the mistake with this message: a text, or a formula that returns one."""
        return replace(self, message=message)

    def told(self, trial: Trial) -> str:
        """Return the message for this failed case."""
        return self.message if isinstance(self.message, str) else trial.ask(self.message)

    def fits(self, trial: Trial) -> bool:
        """Whether this failed case shows the mistake."""
        faults = [self.fault] if isinstance(self.fault, Fault) else self.fault
        return trial.difference.fault in faults and bool(self.symptom(trial))


def mistake(name: str, symptom: Symptom, severity: Severity | None = None) -> Mistake:
    """Describe a mistake for which the answer earns just the parts that it passes.

    Add the message with `.say`: `mistake("nan", has_nan).say("Your result has NaN in it.")`.
    """
    return Mistake(name, symptom.faults or [Fault.VALUES], symptom, "", severity)


def slip(name: str, symptom: Symptom) -> Mistake:
    """Describe a small mistake: the job is done but for a sign, an axis, an order or a factor.

    The answer earns 60% if nothing else is wrong, or more if its parts give that. For example:
    `slip("sign", times(-1)).say("Every sign is flipped.")`.
    """
    return mistake(name, symptom, Severity.SLIP)


def partly(name: str, symptom: Symptom) -> Mistake:
    """Describe a mistake in an answer that does a real part of the job.

    The answer earns 40% if nothing else is wrong, or more if its parts give that.
    """
    return mistake(name, symptom, Severity.PARTLY)


def shortcut(name: str, symptom: Symptom) -> Mistake:
    """Describe an answer that avoids the exercise. It earns nothing."""
    return mistake(name, symptom, Severity.SHORTCUT)


def misses(name: str, symptom: Symptom) -> Mistake:
    """Describe an answer that lacks the exercise's idea. It earns 20% at most, whatever passes."""
    return mistake(name, symptom, Severity.MISSES)
