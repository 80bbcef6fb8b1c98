"""Read what the student's process said. None of it is trusted to have the right form."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .calls import Observation
from .syntax.code import Code
from .transcript import GARBLED, ExitReason, Transcript
from .trial import Case


@dataclass(frozen=True)
class JobReport:
    """All that the student's process said about one job, checked for form and ready to judge.

    That is what each call did, the answer's text, and why the process stopped if it did so early.
    """

    observed: list[Observation]  # one for each call that was finished
    exit_reason: ExitReason | None = None
    code: Code = field(default_factory=Code)
    borrows: list[str] = field(default_factory=list)  # the sibling exercises that the answer calls
    fingerprint: str = ""  # see traces.py

    @property
    def is_timed_out(self) -> bool:
        return self.exit_reason is not None and self.exit_reason.cause == "time-limit"

    @classmethod
    def read(cls, transcript: Transcript) -> "JobReport":
        """Return the report in a transcript. One with a malformed observation counts as garbled."""
        messages = transcript.messages
        about = next((message for message in messages if "borrows" in message), {})
        borrows = about["borrows"] if isinstance(about.get("borrows"), list) else []
        reports = [message["observation"] for message in messages if "observation" in message]
        if not all(map(_well_formed, reports)):
            return cls([], GARBLED)
        observed = [Observation(**fields) for fields in reports]
        code, fingerprint = Code.read(about.get("sources")), str(about.get("fingerprint", ""))
        return cls(observed, transcript.exit_reason, code, list(map(str, borrows)), fingerprint)

    def for_cases(self, cases: Sequence[Case]) -> list[Observation]:
        """Return the observation for each case that was reached.

        A case with `same_call` shares the observation of the case before it.
        """
        made = itertools.accumulate(not case.same_call for case in cases)  # calls, up to each case
        return [self.observed[count - 1] for count in made if count <= len(self.observed)]


def observations_of_variants(transcript: Transcript, calls: int) -> list[list[Observation]]:
    """Return the observations of each variant that finished all of its `calls` calls."""
    observed = JobReport.read(transcript).observed
    return [observed[end - calls : end] for end in range(calls, len(observed) + 1, calls)]


def _well_formed(fields: Any) -> bool:
    """Whether this is a dict with exactly the fields of an Observation, of the right types."""
    blank = vars(Observation())
    return (
        isinstance(fields, dict)
        and fields.keys() == blank.keys()
        and all(value is None or type(fields[name]) is type(value) for name, value in blank.items())
        and all(isinstance(name, str) for name in fields["operators"])
    )
