"""Grade one exercise: observe in a process of its own, judge out here."""

from collections.abc import Mapping
from dataclasses import replace

from ... import exercises
from ...checking import Exercise
from ...checking.assess import assess
from ...checking.calls import Job
from ...checking.judge import no_points
from ...checking.processes.transcript import Transcript
from ...checking.verdict import Finding, Verdict
from ..read.picker import Line, Program
from ..run.fatal_steps import StepRunner
from ..run.sandbox import Runner
from ..run.tasks import AnswerTask, Step


def grade_answer(
    exercise: Exercise, program: Program, files: Mapping[str, bytes], sandbox: Runner, seed: int
) -> Verdict:
    verdicts = []
    for lines in program.readings(exercise.name):
        verdicts.append(_grade_reading(exercise, lines, files, sandbox, seed))
        if verdicts[-1].state == "right":
            break
    if verdicts:
        return max(verdicts, key=lambda verdict: verdict.points)
    if broken := program.broken_answer(exercise.name):
        message = f"`{exercise.name}` is not valid Python, so it was never defined."
        return no_points(exercise, Finding("syntax-error", message, broken.statement.error))
    return no_points(exercise)


def _grade_reading(
    exercise: Exercise, lines: list[Line], files: Mapping[str, bytes], sandbox: Runner, seed: int
) -> Verdict:
    limits = sandbox.limits.longer(exercise.time_factor)
    runner = StepRunner([Step(line.statement.source, exercise.time_factor) for line in lines])
    transcripts: list[Transcript] = []

    def run(job: Job) -> Transcript:
        def launch(steps: list[Step]) -> Transcript:
            return sandbox.run(AnswerTask(steps, exercise.name, job), files, limits)

        transcripts.append(runner.run(launch))
        return transcripts[-1]

    verdict = assess(exercise, exercises.stand_ins_for(exercise.name), run, seed)
    if verdict.state == "right":
        return verdict
    reports = runner.reports(transcripts[0])
    failures = [
        f"{runner.steps[index].source.splitlines()[0][:100]}: {report['error'][:400]}"
        for index, report in sorted(reports.items())
        if report["error"]
    ]
    if any("undefined" in message for message in transcripts[0].messages):
        message = f"`{exercise.name}` was never defined as a function."
        return no_points(exercise, Finding("not-defined", message, "\n".join(failures[:3])))
    if failures:
        return replace(verdict, note=f"A statement that the answer needs failed. {failures[0]}")
    return verdict
