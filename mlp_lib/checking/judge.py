"""Compare observations with what the cases expect. No student code runs here."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from .calls import Observation, values_of
from .common_mistakes import COMMON_MISTAKES
from .exercise import Exercise
from .mistakes import Mistake
from .panels import input_panels, output_panels
from .processes.transcript import GARBLED, Death
from .targets import Difference, Fault, gravest
from .trial import Case, Outcome, Trial
from .verdict import Finding, Part, Verdict


def judge(
    exercise: Exercise, cases: Sequence[Case], observed: Sequence[Observation], death: Death | None
) -> Verdict:
    """`observed` is shorter than `cases` if the process met its `death` on the way."""
    if observed and _untouched(observed[0]):
        return no_points(exercise)
    if builtin := _builtin_used(exercise, observed):
        message = f"Your function calls MXNet's own `{builtin}`, which is the thing to write here."
        return no_points(
            exercise, Finding("builtin", f"{message} Build it from simpler operations.")
        )
    with np.errstate(all="ignore"):
        failures = _first_failures(exercise, cases, observed, death or GARBLED)
        first_part = next(iter(exercise.parts))
        if first_part in failures:
            return no_points(exercise, _diagnose(exercise, failures[first_part], death))
        findings = _findings(exercise, list(failures.values()), death)
    unreached = {case.part for case in cases[len(observed) :]}
    parts = [
        Part(name, points, name not in failures and name not in unreached)
        for name, points in exercise.parts.items()
    ]
    return Verdict(exercise.name, "wrong" if findings else "right", parts, findings)


def no_points(exercise: Exercise, finding: Finding | None = None) -> Verdict:
    """With no finding, the exercise was not started."""
    parts = [Part(name, points, False) for name, points in exercise.parts.items()]
    if finding is None:
        return Verdict(exercise.name, "not started", parts)
    return Verdict(exercise.name, "wrong", parts, [finding])


def _untouched(seen: Observation) -> bool:
    return seen.error == "NotImplementedError" and not seen.operators


def _builtin_used(exercise: Exercise, observed: Sequence[Observation]) -> str | None:
    used = sorted({name for seen in observed for name in seen.operators})
    return next(
        (name for ban in exercise.builtins for name in used if fnmatchcase(name, ban)), None
    )


def _first_failures(
    exercise: Exercise, cases: Sequence[Case], observed: Sequence[Observation], death: Death
) -> dict[str, Trial]:
    """For each part that failed, its gentlest failing case."""
    failures: dict[str, Trial] = {}
    outcomes: list[Outcome] = []
    last_part = list(exercise.parts)[-1]
    for case, seen in zip(cases, observed, strict=False):
        difference = gravest(_differences(case, seen))
        if case.flaw and (difference is None or difference.slip):
            flaw = case.flaw(observed[: len(outcomes) + 1])
            difference = Difference(Fault.PROPERTY, flaw) if flaw else difference
        outcomes.append(Outcome(case, seen, passed=difference is None))
        if difference:
            part = last_part if difference.slip else case.part
            failures.setdefault(part, Trial(case, seen, difference, outcomes))
    if len(observed) < len(cases):
        case, fatal = cases[len(observed)], Difference(Fault.DEATH, death.message)
        failures.setdefault(case.part, Trial(case, Observation(), fatal, outcomes))
    return failures


def _differences(case: Case, seen: Observation) -> Iterator[Difference | None]:
    if seen.error:
        yield Difference(Fault.ERROR, "Your code raised an error.")
    if case.updates and seen.replaced:
        yield Difference(Fault.SIDE_EFFECT, "The list no longer holds the same arrays.")
    if seen.detached:
        yield Difference(Fault.SIDE_EFFECT, "An array has lost its attached gradient.")
    if case.returns:
        yield case.returns.compare(seen.result, "result")
    for name, target in case.updates.items():
        yield target.compare(seen.changed.get(name, values_of(case.args[name])), name)
    if case.gradient and (difference := case.gradient.compare(seen.gradient, "gradient")):
        yield replace(difference, fault=Fault.GRADIENT)
    for name, before in case.args.items():
        if name in seen.changed and name not in case.updates:
            message = f"`{name}` is different after the call."
            yield Difference(
                Fault.SIDE_EFFECT, message, name, seen.changed[name], before, slip=True
            )


def _diagnose(exercise: Exercise, trial: Trial, death: Death | None) -> Finding:
    difference, seen = trial.difference, trial.seen
    known = (mistake for mistake in (*exercise.mistakes, *COMMON_MISTAKES) if _fits(mistake, trial))
    error = "\n".join(filter(None, [seen.error, seen.error_line and f"at: {seen.error_line}"]))
    name = death.cause if death and difference.fault is Fault.DEATH else None
    message, detail = difference.message, error
    if mistake := next(known, None):
        name, message, detail = mistake.name, mistake.message, error or difference.message
    panels = input_panels(trial.case), output_panels(difference)
    return Finding(name, message, detail, trial.case.about, *panels, seen.printed, bool(seen.error))


def _fits(mistake: Mistake, trial: Trial) -> bool:
    # A result can have any shape or type. A symptom that cannot be worked out on it is absent.
    with contextlib.suppress(Exception):
        return mistake.fits(trial)
    return False


def _findings(exercise: Exercise, trials: list[Trial], death: Death | None) -> list[Finding]:
    """One mistake can fail several parts. Tell it once."""
    findings: list[Finding] = []
    told: set[str | Fault] = set()
    for trial in trials:
        finding = _diagnose(exercise, trial, death)
        if (finding.mistake or trial.difference.fault) not in told:
            findings.append(finding)
            told.update(filter(None, [finding.mistake, trial.difference.fault]))
    return findings
