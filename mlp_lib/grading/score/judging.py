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
    signature: str = ""  # equal for two runs that found the same code doing the same
    obstacles: list[str] = field(default_factory=list)  # see checking/obstacles.py
    is_provisional: bool = False  # a thorough judging may give it more
    is_search_unfinished: bool = False
    is_too_slow: bool = False  # it passed the time limit, with no sign of an endless loop

    @property
    def merit(self) -> tuple[float, bool, bool]:
        """The key by which runs are compared: their points come first.

        On a tie, a verdict on what the code computes says more than an error does.
        """
        verdict = self.verdict
        return verdict.points, verdict.state != "not started", not verdict.has_error


class Judging:
    """Judges one submission's answers, giving the same points as `check`.

    Unlike `check`, it first tries an answer with stand-ins for the earlier answers that it calls.
    So an endless loop in one answer is not run again by each later one.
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
        """Judge an answer, calling `run` for each job that has to be observed.

        Return None if this very answer is slow, and has been judged before. Unless `is_thorough`,
        one run is made, and only a verdict of right is sure.
        """
        known = frozenset(self._slow_fingerprints)

        def run_if_new(job: Job) -> Transcript:
            return run(replace(job, already_judged=known))

        earlier = self._order[: self._order.index(exercise.name)]
        assessor = Assessor(exercise, earlier, run_if_new, self._seed, self._with_margin)
        helped = assessor.observe_and_judge(with_stand_ins=True)
        if helped.report.fingerprint in known:
            return None
        self._note_slowness(exercise, helped)
        found = self._allow_for_stand_ins(exercise, assessor, helped, is_thorough)
        if is_thorough:
            found = self._search_once(assessor, found)
        return JudgedRun(
            found.verdict,
            signature=_signature(helped),
            obstacles=_obstacles(found),
            is_provisional=not is_thorough and not found.report.is_timed_out,
            is_search_unfinished=found.is_search_unfinished,
            is_too_slow=found.report.is_timed_out and not found.report.code.has_while_loop,
        )

    def _allow_for_stand_ins(
        self, exercise: Exercise, assessor: Assessor, helped: Assessment, is_thorough: bool
    ) -> Assessment:
        """Return the assessment that counts, given the one that was `helped` by stand-ins.

        That one gets a note if the student's own earlier answers would not have done. If it is not
        right, a thorough judging tries their own too, and takes the better.
        """
        replaced = set(helped.job.replace)
        if helped.verdict.state == "right":
            self._right.add(exercise.name)
            return helped if replaced <= self._right else helped.with_stand_in_note()
        if replaced & self.timed_out.keys():
            return helped.with_stand_in_note()
        if not replaced or not is_thorough or helped.report.is_timed_out:
            return helped
        own = assessor.observe_and_judge()
        if own.report.exit_reason and own.report.is_timed_out:
            self.timed_out |= dict.fromkeys(replaced, own.report.exit_reason)
        return better_of(own, helped)

    def _search_once(self, assessor: Assessor, found: Assessment) -> Assessment:
        """Search for a small mistake, or reuse the search of a run with the same signature."""
        key = _signature(found)
        if key not in self._searched:
            self._searched[key] = assessor.search(found, self._search_seconds)
        return self._searched[key]

    def _note_slowness(self, exercise: Exercise, found: Assessment) -> None:
        report = found.report
        if report.exit_reason and report.is_timed_out:
            self.timed_out[exercise.name] = report.exit_reason
        if report.fingerprint and (report.is_timed_out or exercise.time_factor > 1):
            self._slow_fingerprints.add(report.fingerprint)


def _signature(found: Assessment) -> str:
    """Return a text that is equal for the same code with the same verdict, or "" if it is right."""
    return "" if found.verdict.state == "right" else f"{found.report.code.text} {found.verdict}"


def _obstacles(found: Assessment) -> list[str]:
    obstacles = [seen.obstacle for seen in found.report.observed if seen.obstacle]
    if found.report.exit_reason and found.report.exit_reason.cause == "file-limit":
        obstacles.append("more room for files than it has here")
    return obstacles
