"""Grade an exercise from the statements that the picker finds for it."""

import re
from dataclasses import replace

from ... import exercises
from ...checking import Exercise
from ...checking.assess import assess
from ...checking.calls import CLOSED, Job
from ...checking.judge import OWN_CODE, no_points
from ...checking.processes.transcript import Transcript
from ...checking.verdict import Finding, Verdict
from ..read.picker import Program
from ..run.allowance import Allowance
from ..run.picked import PickedTask
from ..run.steps import Step


def guess(exercise: Exercise, program: Program, allowance: Allowance, seed: int) -> Verdict:
    verdicts = []
    for lines in program.readings(exercise.name):
        steps = [Step(line.statement.source, exercise.time_factor) for line in lines]
        verdicts.append(grade_statements(exercise, steps, allowance, seed))
        if verdicts[-1].state == "right":
            break
    if verdicts:
        return max(verdicts, key=lambda verdict: verdict.points)
    if broken := program.broken_answer(exercise.name):
        message = f"`{exercise.name}` is not valid Python, so it was never defined."
        return no_points(exercise, Finding("syntax-error", message, broken.statement.error))
    return no_points(exercise)


def grade_statements(
    exercise: Exercise, steps: list[Step], allowance: Allowance, seed: int
) -> Verdict:
    transcripts: list[Transcript] = []

    def run(job: Job) -> Transcript:
        transcripts.append(
            allowance.run(
                lambda live: PickedTask(live, exercise.name, job), steps, exercise.time_factor
            )
        )
        return transcripts[-1]

    siblings = exercises.stand_ins_for(exercise.name)
    verdict = assess(exercise, siblings, run, seed, allowance.searched)
    if verdict.state == "right":
        return verdict
    if verdict.has_error and any(re.match(f"(from|import) {CLOSED}", s.source) for s in steps):
        return no_points(exercise, OWN_CODE)
    failures = [
        f"{steps[index].source.splitlines()[0][:100]}: {report.error[:400]}"
        for index, report in sorted(allowance.reports(steps, transcripts[0]).items())
        if report.error
    ]
    if any("undefined" in message for message in transcripts[0].messages):
        message = f"`{exercise.name}` was never defined as a function."
        detail = "\n".join(failures[:3])
        return no_points(exercise, Finding("not-defined", message, detail, raised=True))
    if failures:
        failure = failures[0].splitlines()[0]
        return replace(verdict, note=f"A statement that the answer needs failed. {failure}")
    return verdict
