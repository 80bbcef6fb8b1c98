"""A mistake reads as a sentence: `slip("sign", times(-1)).say("Every sign is flipped.")`."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from .symptoms import Formula, Symptom
from .targets import Fault
from .trial import Trial


class Severity(Enum):
    """The share of the points that a mistake leaves: at least, or for the last two at most."""

    SLIP = 0.6
    PARTLY = 0.4
    MISSES = 0.2
    SHORTCUT = 0


@dataclass(frozen=True)
class Mistake:
    """`message` is shown when a case fails with `fault`, and `symptom` holds of it."""

    name: str
    fault: Fault | Collection[Fault]
    symptom: Callable[[Trial], Any]
    message: str | Formula
    severity: Severity | None = None

    def say(self, message: str | Formula) -> "Mistake":
        return replace(self, message=message)

    def told(self, trial: Trial) -> str:
        return self.message if isinstance(self.message, str) else trial.ask(self.message)

    def fits(self, trial: Trial) -> bool:
        faults = [self.fault] if isinstance(self.fault, Fault) else self.fault
        return trial.difference.fault in faults and bool(self.symptom(trial))


def mistake(name: str, symptom: Symptom, severity: Severity | None = None) -> Mistake:
    """The answer earns the parts that it passes."""
    return Mistake(name, symptom.faults or [Fault.VALUES], symptom, "", severity)


def slip(name: str, symptom: Symptom) -> Mistake:
    """The job is done, but for one detail: a sign, an axis, an order, a constant factor."""
    return mistake(name, symptom, Severity.SLIP)


def partly(name: str, symptom: Symptom) -> Mistake:
    """A real part of the job is done."""
    return mistake(name, symptom, Severity.PARTLY)


def shortcut(name: str, symptom: Symptom) -> Mistake:
    """The answer goes round the exercise, and earns nothing."""
    return mistake(name, symptom, Severity.SHORTCUT)


def misses(name: str, symptom: Symptom) -> Mistake:
    """The idea of the exercise is missing, whichever cases the answer passes."""
    return mistake(name, symptom, Severity.MISSES)
