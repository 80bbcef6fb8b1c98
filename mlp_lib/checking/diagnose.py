"""Name the mistake behind a failing case, where one is known."""

import logging
from collections.abc import Sequence

from .common_mistakes import BROAD_MISTAKES, COMMON_MISTAKES
from .exercise import Exercise
from .mistakes import Mistake, Severity
from .panels import input_panels, output_panels
from .targets import Fault
from .transcript import ExitReason
from .trial import Trial
from .verdict import Finding

log = logging.getLogger(__name__)


def mistake_in(exercise: Exercise, trial: Trial) -> Mistake | None:
    """Return the first known mistake that fits a failed case. The exercise's own come first."""
    known = (*exercise.mistakes, *COMMON_MISTAKES, *BROAD_MISTAKES)
    return next((one for one in known if fits(one, trial)), None)


def is_explained(finding: Finding) -> bool:
    """Whether a finding says why an answer fails, and not only where."""
    return finding.mistake not in (None, *(one.name for one in BROAD_MISTAKES))


def is_particular(exercise: Exercise, finding: Finding) -> bool:
    """Whether a finding names one of the exercise's own mistakes, and not a common one."""
    return any(one.name == finding.mistake for one in exercise.mistakes)


def severity_of(exercise: Exercise, finding: Finding) -> Severity | None:
    """Return the severity of the mistake that a finding names, if it has one."""
    known = (*exercise.mistakes, *COMMON_MISTAKES)
    return next((one.severity for one in known if one.name == finding.mistake), None)


def fits(mistake: Mistake, trial: Trial) -> bool:
    """Whether a failed case shows this mistake. A symptom that raises an error does not fit."""
    try:
        return mistake.fits(trial)
    except Exception:
        # A result can be anything, and a fault in a symptom must cost no student their verdict.
        # The tests fail if this is logged.
        log.info("The symptom of %s raised an error.", mistake.name, exc_info=True)
        return False


def findings_in(
    trials: Sequence[Trial], mistakes: Sequence[Mistake | None], exit_reason: ExitReason | None
) -> list[Finding]:
    """Return a finding for each failed case, with a mistake that fails several told only once."""
    findings: list[Finding] = []
    told: list[tuple[Trial, Mistake | None]] = []
    for trial, mistake in zip(trials, mistakes, strict=True):
        if not any(_repeats(trial, mistake, *earlier) for earlier in told):
            findings.append(_finding(trial, mistake, exit_reason))
            told.append((trial, mistake))
    return findings


def _repeats(trial: Trial, mistake: Mistake | None, earlier: Trial, named: Mistake | None) -> bool:
    """Whether `trial`, with its `mistake`, fails for the same reason as `earlier`, with `named`."""
    if trial.seen.error and _error_of(trial) == _error_of(earlier):
        return True
    if named and (fits(named, trial) or (mistake and mistake.name == named.name)):
        return True
    # Two failures of the same kind may have one cause, unless both causes are known.
    fault = trial.difference.fault
    is_alike = fault is earlier.difference.fault and fault is not Fault.EXIT
    return is_alike and (mistake in (None, *BROAD_MISTAKES) or named in (None, *BROAD_MISTAKES))


def _error_of(trial: Trial) -> tuple[str, str]:
    """Return the type of the error, and the student's line that raised it."""
    return trial.seen.error.partition(":")[0], trial.seen.error_line


def _finding(trial: Trial, mistake: Mistake | None, exit_reason: ExitReason | None) -> Finding:
    difference, seen = trial.difference, trial.seen
    error = "\n".join(filter(None, [seen.error, seen.error_trace]))
    name = exit_reason.cause if exit_reason and difference.fault is Fault.EXIT else None
    message, detail = difference.message, error
    if mistake:
        name, message, detail = mistake.name, mistake.told(trial), error or difference.message
    if detail == message:
        detail = ""
    panels = input_panels(trial.case), output_panels(difference)
    return Finding(name, message, detail, trial.case.about, *panels, seen.printed, bool(seen.error))
