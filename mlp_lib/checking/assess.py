"""The three steps of a check. The caller decides where the middle one, observe, runs."""

import threading
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from .calls import Job
from .exercise import Exercise, cases_of
from .judge import FINAL, judge
from .mending import QUICK_DEATHS, Search
from .processes.transcript import Transcript
from .reports import Report
from .verdict import Verdict

DEFAULT_SEED = 0

Run = Callable[[Job], Transcript]

# Cases and symptoms call MXNet, which is not safe to use from two threads.
_mxnet_lock = threading.Lock()


def assess(
    exercise: Exercise,
    siblings: Collection[str],
    run: Run,
    seed: int,
    searched: dict[str, Verdict] | None = None,
) -> Verdict:
    """`searched` keeps one notebook's searches for a slip, so that none is made twice."""

    def unlocked(job: Job) -> Transcript:
        _mxnet_lock.release()
        try:
            return run(job)
        finally:
            _mxnet_lock.acquire()

    with _mxnet_lock, np.errstate(all="ignore"):
        return _assess(exercise, siblings, unlocked, seed, {} if searched is None else searched)


def _assess(
    exercise: Exercise, siblings: Collection[str], run: Run, seed: int, searched: dict[str, Verdict]
) -> Verdict:
    cases = cases_of(exercise, seed)

    def attempt(job: Job) -> tuple[Report, Verdict]:
        report = Report.read(run(job))
        return report, judge(exercise, cases, report.for_cases(cases), report.death, report.code)

    # The student's random numbers must not be the stream that drew the cases.
    student_seed = int(np.random.default_rng([seed, 1]).integers(2**31))
    job = Job([c.call for c in cases if not c.same_call], student_seed, exercise.hides_mnist)
    report, verdict = attempt(job)
    job = replace(job, replace=tuple(name for name in siblings if name in report.borrows))
    if verdict.state != "right" and job.replace:
        with_help, helped = attempt(job)
        if _sibling_is_at_fault(verdict, helped):
            names = ", ".join(job.replace)
            note = f"Checked with a working {names} in place of yours: no mistake costs twice."
            report, verdict = with_help, replace(helped, note=note)
    is_quick = report.observed and (not report.death or report.death.cause in QUICK_DEATHS)
    if verdict.state != "wrong" or not is_quick or verdict.findings[0].mistake in FINAL:
        return verdict
    if (key := f"{report.code.text} {verdict}") not in searched:
        searched[key] = Search(exercise, cases, job, run, report).improve(verdict)
    return searched[key]


def _sibling_is_at_fault(own: Verdict, helped: Verdict) -> bool:
    """With a right sibling, only rounding and the words of an error would change."""
    if helped.points != own.points:
        return helped.points > own.points
    before, after = ([finding.mistake for finding in one.findings] for one in (own, helped))
    is_blank = own.state == "not started" or "unfinished-helper" in before
    return (is_blank or not helped.has_error) and (before, own.has_error) != (
        after,
        helped.has_error,
    )
