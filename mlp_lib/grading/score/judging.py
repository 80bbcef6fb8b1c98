"""Judge the answers of one submission, so that no slow work is done twice."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...checking import Exercise
from ...checking.assess import Assessment, Assessor, Run, better_of
from ...checking.calls import Job
from ...checking.transcript import ExitReason, Transcript
from ...checking.verdict import Verdict

SEARCH_TIME_FACTOR = 3  # the search for a small mistake has this many times an exercise's time


@dataclass(frozen=True)
class JudgedRun:
    """What came of one way to run an answer."""

    verdict: Verdict
    home: int | None = None  # the cell that defined what was judged, if it ran in order
    signature: str = ""  # equal for two attempts that found the same code doing the same
    obstacles: list[str] = field(default_factory=list)  # see checking/obstacles.py
    is_provisional: bool = False  # a thorough judging may give it more
    is_search_unfinished: bool = False
    is_too_slow: bool = False  # it passed the time limit, with no sign of an endless loop

    @property
    def merit(self) -> tuple[float, bool, bool]:
        """Of equal scores, a verdict on what the code computes says more than an error does."""
        verdict = self.verdict
        return verdict.points, verdict.state != "not started", not verdict.has_error


class Judging:
    """It gives the points that `check` does, but tries the stand-ins first.

    So an endless loop in one answer is not run again by each later answer that calls it.
    """

    def __init__(self, seed: int, with_margin: bool, cpu_seconds: int, order: Sequence[str]):
        """`order` has the lesson's exercises. A stand-in replaces only an earlier one."""
        self._order = list(order)
        self._seed, self._with_margin = seed, with_margin
        self._search_seconds = SEARCH_TIME_FACTOR * cpu_seconds
        self.timed_out: dict[str, ExitReason] = {}  # by exercise
        self._right: set[str] = set()
        self._slow_fingerprints: set[str] = set()  # of answers that have had their one run
        self._searched: dict[str, Assessment] = {}

    def judge(self, exercise: Exercise, run: Run, is_thorough: bool = True) -> JudgedRun | None:
        """Return None if this very answer is slow, and has been judged before.

        Unless `is_thorough`, one run is made, and only a verdict of right is sure.
        """
        known = frozenset(self._slow_fingerprints)

        def run_if_new(job: Job) -> Transcript:
            return run(replace(job, already_judged=known))

        earlier = self._order[: self._order.index(exercise.name)]
        assessor = Assessor(exercise, earlier, run_if_new, self._seed, self._with_margin)
        found = helped = assessor.observe_and_judge(with_stand_ins=True)
        if helped.report.fingerprint in known:
            return None
        self._note_slowness(exercise, helped)
        replaced = set(helped.job.replace)
        if helped.verdict.state == "right":
            self._right.add(exercise.name)
            if not replaced <= self._right:
                found = helped.with_stand_in_note()
        elif replaced & self.timed_out.keys():
            found = helped.with_stand_in_note()
        elif replaced and is_thorough and not helped.report.is_timed_out:
            own = assessor.observe_and_judge()
            if own.report.exit_reason and own.report.is_timed_out:
                self.timed_out |= dict.fromkeys(replaced, own.report.exit_reason)
            found = better_of(own, helped)
        if is_thorough:
            key = _signature(found)
            if key not in self._searched:
                self._searched[key] = assessor.search(found, self._search_seconds)
            found = self._searched[key]
        return JudgedRun(
            found.verdict,
            signature=_signature(helped),
            obstacles=_obstacles(found),
            is_provisional=not is_thorough and not found.report.is_timed_out,
            is_search_unfinished=found.is_search_unfinished,
            is_too_slow=found.report.is_timed_out and not found.report.code.has_while_loop,
        )

    def _note_slowness(self, exercise: Exercise, found: Assessment) -> None:
        report = found.report
        if report.exit_reason and report.is_timed_out:
            self.timed_out[exercise.name] = report.exit_reason
        if report.fingerprint and (report.is_timed_out or exercise.time_factor > 1):
            self._slow_fingerprints.add(report.fingerprint)


def _signature(found: Assessment) -> str:
    return "" if found.verdict.state == "right" else f"{found.report.code.text} {found.verdict}"


def _obstacles(found: Assessment) -> list[str]:
    obstacles = [seen.obstacle for seen in found.report.observed if seen.obstacle]
    if found.report.exit_reason and found.report.exit_reason.cause == "file-limit":
        obstacles.append("more room for files than it has here")
    return obstacles
