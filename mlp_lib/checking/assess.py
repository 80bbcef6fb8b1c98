"""The three steps of a check. The caller decides where the middle one, observe, runs."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .calls import Job, Observation
from .exercise import Case, Exercise, cases_of
from .judge import judge
from .process import GARBLED, Transcript
from .verdict import Verdict

DEFAULT_SEED = 0

# Cases and symptoms call MXNet, which is not safe to use from two threads.
_mxnet_lock = threading.Lock()


def assess(
    exercise: Exercise, siblings: Sequence[Exercise], run: Callable[[Job], Transcript], seed: int
) -> Verdict:
    """An answer that calls a sibling exercise is not charged for that sibling's mistakes."""
    with _mxnet_lock:
        cases = cases_of(exercise, seed)
    stand_ins = {other.name: other.stand_in for other in siblings if other.stand_in}
    # The student's random numbers must not be the stream that drew the cases.
    student_seed = int(np.random.default_rng([seed, 1]).integers(2**31))
    job = Job([case.call for case in cases], student_seed, list(stand_ins))
    transcript = run(job)
    verdict = _judge_transcript(exercise, cases, transcript)
    borrowed = [name for name in stand_ins if name in _borrows(transcript)]
    if verdict.state != "wrong" or not borrowed:
        return verdict
    transcript = run(replace(job, stand_ins={name: stand_ins[name] for name in borrowed}))
    helped = _judge_transcript(exercise, cases, transcript)
    if helped.points < verdict.points or helped == verdict:
        return verdict
    note = (
        f"Checked with a working {', '.join(borrowed)} in place of yours: no mistake costs twice."
    )
    return replace(helped, note=note)


def _borrows(transcript: Transcript) -> list[Any]:
    found = [message.get("borrows") for message in transcript.messages]
    return next((names for names in found if isinstance(names, list)), [])


def _judge_transcript(exercise: Exercise, cases: list[Case], transcript: Transcript) -> Verdict:
    reports = [
        message["observation"] for message in transcript.messages if "observation" in message
    ]
    if len(reports) > len(cases) or not all(map(_well_formed, reports)):
        return judge(exercise, cases, [], GARBLED)
    with _mxnet_lock:
        return judge(
            exercise, cases, [Observation(**fields) for fields in reports], transcript.death
        )


def _well_formed(fields: Any) -> bool:
    blank = vars(Observation())
    return (
        isinstance(fields, dict)
        and fields.keys() == blank.keys()
        and all(value is None or type(fields[name]) is type(value) for name, value in blank.items())
        and all(isinstance(name, str) for name in fields["operators"])
    )
