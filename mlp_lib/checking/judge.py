"""Compare observations with what the cases expect. No student code runs here."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from .calls import CLOSED, USED_CLOSED_CODE, Observation, values_of
from .credit import capped, with_credit
from .diagnose import findings_in, fits, mistake_in, severity_of
from .effort import ignores_its_input, is_real_effort
from .exercise import Exercise
from .mistakes import Severity
from .syntax.code import Code
from .targets import Difference, Fault, gravest
from .transcript import GARBLED, ExitReason
from .trial import Case, CaseOutcome, Trial
from .verdict import Finding, Part, Verdict

OWN_CODE = Finding(
    "course-code",
    "Your answer uses the checker's own code, from `mlp_lib.exercises` or `mlp_lib.checking`. "
    "That is what answers are compared with, so it earns nothing. Build yours from `nd`.",
)
# With one of these findings, an answer gets no credit for making a start.
NO_EFFORT = ("constant", "endless-calls", "unfinished-helper", "interference", "exit")


def judge(
    exercise: Exercise,
    cases: Sequence[Case],
    observed: Sequence[Observation],
    exit_reason: ExitReason | None,
    code: Code | None = None,
) -> Verdict:
    """Return the verdict on an answer, from what it did in each case and from its text.

    `observed` is shorter than `cases` if the process ended early, and `exit_reason` says why.
    """
    code = code or Code()
    if observed and _untouched(observed[0]) and not code.has_work_beside_raise:
        return no_points(exercise)
    if shortcut := _shortcut(exercise, observed, code):
        return no_points(exercise, shortcut)
    with np.errstate(all="ignore"):
        failures = _failures(exercise, cases, observed, exit_reason or GARBLED, code)
        unreached = {case.part for case in cases[len(observed) :]}
        verdict = _verdict(exercise, failures, unreached, exit_reason)
        if verdict.is_credited and ignores_its_input(code):  # it fits a symptom by chance
            return capped(verdict, Severity.SHORTCUT)
        if verdict.points or not is_real_effort(code, observed):
            return verdict
    first = verdict.findings[0]
    if first.mistake in NO_EFFORT or severity_of(exercise, first) is Severity.SHORTCUT:
        return verdict
    return with_credit(verdict, Severity.MISSES, verdict.max_points)


def is_open_to_repair(verdict: Verdict) -> bool:
    """Whether the answer is wrong in a way that a small change could put right."""
    return verdict.state == "wrong" and verdict.findings[0].mistake not in (
        "builtin",
        OWN_CODE.mistake,
    )


def no_points(exercise: Exercise, finding: Finding | None = None) -> Verdict:
    """Return a verdict of 0 points: "wrong" with a finding, and "not started" without one."""
    parts = [Part(name, points, False) for name, points in exercise.parts.items()]
    if finding is None:
        return Verdict(exercise.name, "not started", parts)
    return Verdict(exercise.name, "wrong", parts, [finding])


def difference_in(case: Case, observed: Sequence[Observation]) -> Difference | None:
    """Return how the answer fails a case, or None if it passes.

    `observed` are the observations of all the cases so far, with this case's last.
    """
    difference = gravest(_differences(case, observed[-1]))
    if case.flaw and (difference is None or difference.slip):
        flaw = case.flaw(observed)
        if flaw:
            return Difference(Fault.PROPERTY, flaw)
    return difference


def _verdict(
    exercise: Exercise,
    failures: dict[str, list[Trial]],
    unreached: set[str],
    exit_reason: ExitReason | None,
) -> Verdict:
    """Score the parts, name the mistakes, and adjust the points to their severity.

    `unreached` are the parts with a case that never ran, because the process had ended.
    """
    trials = [failures[part][0] for part in exercise.parts if part in failures]
    passed = exercise.parts.keys() - failures.keys() - unreached
    has_first = any(part in passed for part in exercise.basic_parts)
    parts = [Part(name, n, has_first and name in passed) for name, n in exercise.parts.items()]
    if not trials:
        return Verdict(exercise.name, "right", parts)
    told = [each[0] for each in failures.values()] if has_first else trials[:1]
    mistakes = [mistake_in(exercise, trial) for trial in told]
    verdict = Verdict(exercise.name, "wrong", parts, findings_in(told, mistakes, exit_reason))
    for severity in (Severity.SHORTCUT, Severity.MISSES):
        if any(one and one.severity is severity for one in mistakes):
            return capped(verdict, severity)
    first = next(one for trial, one in zip(told, mistakes, strict=True) if trial is trials[0])
    if first is None or first.severity is None:
        return verdict
    # Without the first mistake, its own part might pass, and so might any that shows no other.
    for part, each in failures.items():
        if each[0] is trials[0] or all(fits(first, trial) for trial in each):
            passed.add(part)
    return with_credit(verdict, first.severity, sum(exercise.parts[part] for part in passed))


def _untouched(seen: Observation) -> bool:
    """Whether the call did nothing but reach the lesson's `raise NotImplementedError()`."""
    return seen.error == "NotImplementedError" and not seen.operators


def _shortcut(exercise: Exercise, observed: Sequence[Observation], code: Code) -> Finding | None:
    """Return a finding if the answer uses the checker's code, or a built-in that is banned."""
    used = sorted({name for seen in observed for name in seen.operators})
    if USED_CLOSED_CODE in used or code.mentions(CLOSED):
        return OWN_CODE
    banned = [name for ban in exercise.builtins for name in used if fnmatchcase(name, ban)]
    if not banned:
        return None
    message = f"Your function calls MXNet's own `{banned[0]}`, which is the thing to write here."
    return Finding("builtin", f"{message} Build it from simpler operations.")


def _failures(
    exercise: Exercise,
    cases: Sequence[Case],
    observed: Sequence[Observation],
    exit_reason: ExitReason,
    code: Code,
) -> dict[str, list[Trial]]:
    """Return the failing cases of each part that has any, simplest first."""
    failures: dict[str, list[Trial]] = {}
    outcomes: list[CaseOutcome] = []
    last_part = list(exercise.parts)[-1]
    for case, seen in zip(cases, observed, strict=False):
        difference = difference_in(case, observed[: len(outcomes) + 1])
        outcomes.append(CaseOutcome(case, seen, passed=difference is None))
        if difference:
            part = last_part if difference.slip else case.part
            failures.setdefault(part, []).append(Trial(case, seen, difference, outcomes, code))
    if len(observed) < len(cases):
        case, fatal = cases[len(observed)], Difference(Fault.EXIT, exit_reason.message)
        failures.setdefault(case.part, []).append(Trial(case, Observation(), fatal, outcomes, code))
    return failures


def _differences(case: Case, seen: Observation) -> Iterator[Difference | None]:
    """Yield the result of each comparison for one case, with None for one that passes."""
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
