"""Grade an exercise as Python runs the notebook: at each check of it, and at each definition."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ... import exercises
from ...checking import Exercise
from ...checking.assess import assess
from ...checking.calls import Job
from ...checking.processes.transcript import Transcript
from ...checking.verdict import Verdict
from ..read.analysis import Statement
from ..read.needs import Code, needed
from ..read.statements import statements_of
from ..read.student_copy import StudentCopy
from ..run.allowance import Allowance, PastLimit, Report
from ..run.in_order import InOrderTask, Shares
from ..run.steps import Step
from .guess import grade_statements

MAX_TRIES = 20
COMMAND = re.compile(
    r"^[ \t]*(?:!|\w+ *= *!|%(?:pip|conda|cp|mv)\b|%%(?:bash|sh|script)\b)", re.MULTILINE
)
MISSING = ("FileNotFoundError", "ModuleNotFoundError", "ImportError")  # what a command may supply


@dataclass(frozen=True)
class Try:
    verdict: Verdict
    home: int | None = None  # the cell that defined what was judged


def steps_of(cells: list[Code], at_the_end: list[str]) -> list[Step]:
    """Without the course's cells that nothing needs, and the ends of those that are needed."""
    steps = []
    for index, (code, count) in enumerate(zip(cells, needed(cells, at_the_end), strict=True)):
        is_whole = code.source.lstrip().startswith("%%") or any(s.error for s in code.statements)
        if count:
            steps.append(Step(code.source, code.time_factor, None if is_whole else count, index))
    return steps


@dataclass
class Tries:
    """Lazy, so the caller stops at the first with full marks. Raises PastLimit."""

    exercise: Exercise
    copy: StudentCopy
    allowance: Allowance
    shares: Shares
    seed: int
    _reports: dict[int, Report] = field(default_factory=dict)

    def of(self, cells: list[Code]) -> Iterator[Try]:
        steps = steps_of(cells, [self.exercise.name])
        yield from self._at_each_moment(steps)
        unrun = {i: self._unrun(steps[i], report) for i, report in self._reports.items()}
        fatal = {i: f for i, step in enumerate(steps) if (f := self.allowance.fatal_in(step))}
        safe = [step for index, step in enumerate(steps) if index not in fatal]
        if any(one.kept for one in fatal.values()):
            yield from self._at_each_moment(safe)
        if self._matter([s for index in unrun.keys() - fatal.keys() for s in unrun[index]]):
            yield self._statement_by_statement(safe)
        self._require_a_fair_run(steps, unrun)

    def _require_a_fair_run(self, steps: list[Step], unrun: dict[int, list[Statement]]) -> None:
        """On the student's machine, a cell has no limits and can start a process."""
        fatal = {index: self.allowance.fatal_in(step) for index, step in enumerate(steps)}
        past_limit = [index for index, one in fatal.items() if one and one.is_limit]
        suspects = sorted([*past_limit, *lacking_a_process(steps, self._reports)])
        if self._matter([statement for index in suspects for statement in unrun[index]]):
            first_line = steps[suspects[0]].source.strip().partition("\n")[0][:60]
            raise PastLimit(f"may need a cell that the grader's limits stopped: {first_line}")

    def _at_each_moment(self, steps: list[Step]) -> Iterator[Try]:
        at_the_end, transcript = self._try(steps, None)
        self._reports = self.allowance.reports(steps, transcript)
        yield from at_the_end
        moments = _worth_trying(transcript)
        for moment in moments[:MAX_TRIES]:
            yield from self._try(steps, moment)[0]
        if len(moments) > MAX_TRIES:
            raise PastLimit(f"checks or defines it over {MAX_TRIES} times")

    def _try(self, steps: list[Step], moment: int | None) -> tuple[list[Try], Transcript]:
        """No try, if there is no such function at that moment."""
        name, transcripts = self.exercise.name, []

        def run(job: Job) -> Transcript:
            def task(live: list[Step]) -> InOrderTask:
                return InOrderTask(live, name, job, self.shares, moment)

            transcripts.append(self.allowance.run(task, steps, self.exercise.time_factor))
            return transcripts[-1]

        siblings = exercises.stand_ins_for(name)
        verdict = assess(self.exercise, siblings, run, self.seed, self.allowance.searched)
        places = [message.get("defined_in") for message in transcripts[0].messages]
        homes = [steps[i].cell for i in places if type(i) is int and 0 <= i < len(steps)]
        return [Try(verdict, home) for home in homes[:1]], transcripts[0]

    def _unrun(self, step: Step, report: Report) -> list[Statement]:
        """The student's statements from the one that failed onwards."""
        own = self.copy.code[step.cell or 0].own if report.error else ()
        return [s for s in _statements(step) if s in own and s.number >= report.statement]

    def _matter(self, statements: list[Statement]) -> bool:
        """Whether they could make or change something that the answer uses."""
        if not statements:
            return False
        effects = self.copy.effects
        changed = effects.changed_by(statements).union(*(s.stores_into for s in statements))
        is_used = changed & effects.behind(self.exercise.name)
        return bool(is_used) or any(s.reflects or s.is_star_import for s in statements)

    def _statement_by_statement(self, steps: list[Step]) -> Try:
        """The rescue for a cell that fails here halfway, or that has a broken line."""
        singles = [
            Step(statement.source, step.time_factor)
            for step in steps
            for statement in _statements(step)
            if not (statement.error or statement.checks or statement.source.startswith("%%"))
        ]
        return Try(grade_statements(self.exercise, singles, self.allowance, self.seed))


def lacking_a_process(steps: list[Step], reports: dict[int, Report]) -> Iterator[int]:
    """The steps that were refused something, or that miss what a command above may have made."""
    commands = (index for index, step in enumerate(steps) if COMMAND.search(step.source))
    first_command = next(commands, len(steps))
    for index, report in reports.items():
        kind = report.error.partition(":")[0]
        if kind == "PermissionError" or (kind in MISSING and index >= first_command):
            yield index


def _statements(step: Step) -> list[Statement]:
    limit = step.statements
    return [s for s in statements_of(step.source) if limit is None or s.number < limit]


def _worth_trying(transcript: Transcript) -> list[int]:
    """Every check, and each definition that neither a check nor the end saw. The latest first."""
    moments = [(m["moment"], str(m.get("function"))) for m in transcript.messages if "moment" in m]
    seen = {function for kind, function in moments if kind == "checked"}
    seen |= {str(m["observing"]) for m in transcript.messages if "observing" in m}
    chosen = [i for i, (kind, f) in enumerate(moments) if kind == "checked" or f not in seen]
    return chosen[::-1]
