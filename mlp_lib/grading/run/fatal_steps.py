"""Run a list of steps in the sandbox, and go on past one that kills its process."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ...checking.processes.transcript import Transcript
from .tasks import Step

MAX_FATAL_STEPS = 6


@dataclass
class StepRunner:
    """Remembers which steps were fatal, so that no later run waits for them again."""

    steps: list[Step]
    fatal: dict[int, str] = field(default_factory=dict)  # what happened, by the step's index

    def run(self, launch: Callable[[list[Step]], Transcript]) -> Transcript:
        while True:
            skipped = Step("", 1)
            transcript = launch(
                [skipped if i in self.fatal else s for i, s in enumerate(self.steps)]
            )
            index = self._died_in(transcript)
            if index is None or transcript.death is None or len(self.fatal) >= MAX_FATAL_STEPS:
                return transcript
            self.fatal[index] = transcript.death.message

    def _died_in(self, transcript: Transcript) -> int | None:
        index = transcript.messages[-1].get("starting") if transcript.messages else None
        known = type(index) is int and 0 <= index < len(self.steps) and index not in self.fatal
        return index if known else None

    def reports(self, transcript: Transcript) -> dict[int, dict[str, str]]:
        """The error, printed text and last value of each step that ran."""
        found = {}
        for message in transcript.messages:
            if type(index := message.get("ran")) is int and 0 <= index < len(self.steps):
                found[index] = {
                    key: str(message.get(key, "")) for key in ("error", "printed", "value")
                }
        deaths = {i: {"error": text, "printed": "", "value": ""} for i, text in self.fatal.items()}
        return found | deaths
