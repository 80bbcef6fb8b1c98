"""The three steps of a check. The caller decides where the middle one, observe, runs."""

import itertools
import threading
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np

from .calls import Job, Observation
from .exercise import Exercise, cases_of
from .judge import judge
from .processes.transcript import GARBLED, Transcript
from .trial import Case
from .verdict import Verdict

DEFAULT_SEED = 0

# Cases and symptoms call MXNet, which is not safe to use from two threads.
_mxnet_lock = threading.Lock()


def assess(
    exercise: Exercise, siblings: Collection[str], run: Callable[[Job], Transcript], seed: int
) -> Verdict:
    """An answer that calls a sibling exercise is not charged for that sibling's mistakes."""
    with _mxnet_lock:
        cases = cases_of(exercise, seed)
    # The student's random numbers must not be the stream that drew the cases.
    student_seed = int(np.random.default_rng([seed, 1]).integers(2**31))
    job = Job([case.call for case in cases if not case.same_call], student_seed)
    transcript = run(job)
    verdict = _judge_transcript(exercise, cases, transcript)
    borrowed = tuple(name for name in siblings if name in _borrows(transcript))
    if verdict.state == "right" or not borrowed:
        return verdict
    transcript = run(replace(job, replace=borrowed))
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
    if not all(map(_well_formed, reports)):
        return judge(exercise, cases, [], GARBLED)
    made = itertools.accumulate(not case.same_call for case in cases)  # calls, up to each case
    observed = [Observation(**reports[count - 1]) for count in made if count <= len(reports)]
    with _mxnet_lock:
        return judge(exercise, cases, observed, transcript.death)


def _well_formed(fields: Any) -> bool:
    blank = vars(Observation())
    return (
        isinstance(fields, dict)
        and fields.keys() == blank.keys()
        and all(value is None or type(fields[name]) is type(value) for name, value in blank.items())
        and all(isinstance(name, str) for name in fields["operators"])
    )
