"""Check one answer: draw the cases, observe the answer on them, and judge what it did.

The caller supplies `run`, which decides in which process the answer is observed.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from .calls import Job
from .exercise import Exercise, cases_of
from .judge import is_open_to_repair, judge
from .reports import JobReport
from .search import Search
from .transcript import Transcript
from .trying import Trier
from .verdict import Verdict

DEFAULT_SEED = 0
SEARCH_SECONDS = 10  # in a notebook, where a student is waiting
# A process that ends for one of these causes ends quickly, so variants are still worth trying.
QUICK_EXITS = ("crash", "memory-limit", "too-large")

Run = Callable[[Job], Transcript]

# Cases and symptoms call MXNet, which is not safe to use from two threads.
_mxnet_lock = threading.Lock()


def assess(exercise: Exercise, earlier: Collection[str], run: Run, seed: int) -> Verdict:
    """Judge an answer as `check` does. `earlier` are the lesson's exercises before this one."""
    assessor = Assessor(exercise, earlier, run, seed)
    found = assessor.observe_and_judge()
    if found.verdict.state != "right" and set(found.report.borrows) & set(earlier):
        found = better_of(found, assessor.observe_and_judge(with_stand_ins=True))
    return assessor.search(found, SEARCH_SECONDS).verdict


@dataclass(frozen=True)
class Assessment:
    """A verdict, and the run that it was made from."""

    verdict: Verdict
    report: JobReport
    job: Job
    is_search_unfinished: bool = False  # time ran out, so a small mistake may have been missed

    def with_stand_in_note(self) -> "Assessment":
        """Return a copy whose verdict tells the student which siblings had stand-ins."""
        names = ", ".join(self.job.replace)
        note = f"Checked with a working {names} in place of yours: no mistake costs twice."
        return replace(self, verdict=replace(self.verdict, note=note))


class Assessor:
    """Judges one answer, which `run` observes.

    `earlier` are the lesson's exercises before this one. Grading sets `with_margin`, to use the
    cases that allow for noise in a random result.
    """

    def __init__(
        self,
        exercise: Exercise,
        earlier: Collection[str],
        run: Run,
        seed: int,
        with_margin: bool = False,
    ):
        self.exercise = exercise
        self._earlier = tuple(earlier)
        self._run = run
        self._is_check = not with_margin  # a student's own `check`, and not grading
        with _using_mxnet():
            self._cases = cases_of(exercise, seed, with_margin)
        self._student_seed = _student_seed(seed)

    def observe_and_judge(self, with_stand_ins: bool = False) -> Assessment:
        """Run the cases, with the student's earlier answers or with stand-ins for them."""
        stand_ins = self._earlier if with_stand_ins else ()
        calls = [case.call for case in self._cases if not case.same_call]
        job = Job(calls, self._student_seed, self.exercise.hides_mnist, stand_ins)
        report = JobReport.read(self._run(job))
        with _using_mxnet():
            observed = report.for_cases(self._cases)
            verdict = judge(self.exercise, self._cases, observed, report.exit_reason, report.code)
        replaced = tuple(name for name in stand_ins if name in report.borrows)
        return Assessment(verdict, report, replace(job, replace=replaced))

    def search(self, found: Assessment, seconds: float) -> Assessment:
        """Look for a small mistake behind a wrong verdict, for at most this much time."""
        verdict, report = found.verdict, found.report
        if not is_open_to_repair(verdict):
            return found
        is_endless = report.is_timed_out and report.code.has_while_loop
        if report.exit_reason and report.exit_reason.cause not in QUICK_EXITS and not is_endless:
            return found
        trier = Trier(replace(found.job, replace=self._earlier), self._run_unlocked, seconds)
        with _using_mxnet():
            verdict = Search(
                self.exercise, self._cases, report, verdict, trier, self._is_check
            ).improved_verdict()
        return replace(found, verdict=verdict, is_search_unfinished=trier.ran_out_of_time)

    def _run_unlocked(self, job: Job) -> Transcript:
        """Run a job with the MXNet lock released, so that other threads can judge meanwhile."""
        _mxnet_lock.release()
        try:
            return self._run(job)
        finally:
            _mxnet_lock.acquire()


def better_of(own: Assessment, helped: Assessment) -> Assessment:
    """Choose between a run with the student's own siblings, and one `helped` by stand-ins."""
    if own.verdict.state != "right" and _sibling_is_at_fault(own.verdict, helped.verdict):
        return helped.with_stand_in_note()
    return own


def _sibling_is_at_fault(own: Verdict, helped: Verdict) -> bool:
    """Whether the stand-ins made enough of a difference to show that a sibling is wrong.

    If the siblings were right, stand-ins would change only rounding and the wording of an error.
    """
    if helped.points != own.points:
        return helped.points > own.points
    before = [finding.mistake for finding in own.findings]
    after = [finding.mistake for finding in helped.findings]
    if before == after and own.has_error == helped.has_error:
        return False
    is_blank = own.state == "not started" or "unfinished-helper" in before
    return is_blank or not helped.has_error


@functools.cache
def _student_seed(seed: int) -> int:
    """Return the seed for the answer's random numbers, which must not be that of the cases."""
    return int(np.random.default_rng([seed, 1]).integers(2**31))


@contextlib.contextmanager
def _using_mxnet() -> Iterator[None]:
    with _mxnet_lock, np.errstate(all="ignore"):
        yield
