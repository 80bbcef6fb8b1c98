"""What an import reports to the instructor."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

# The titles under which files and uploaders are listed.
NOT_TAKEN = "Not taken (--force takes them)"
NOT_DOWNLOADED = "Not downloaded"
NOT_MATCHED = "Not matched"
NOT_PLACED = "Not placed"
PASSED_OVER = "Passed over"
REFUSED = "Refused"


@dataclass
class ImportSummary:
    """The counts, remarks and notes of one import.

    `notes` has a reason for each file or uploader, under one of the titles above.
    """

    source: str = ""  # such as "a canvas download"
    counts: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)
    notes: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))  # by title
    to_decide: list[str] = field(default_factory=list)
    stopped_by: str = ""  # the error that ended it early

    @property
    def is_complete(self) -> bool:
        """Whether there was anything to import, and nothing had to be refused."""
        has_anything = bool(self.counts or self.notes[NOT_TAKEN])
        return has_anything and not self.notes[REFUSED] and not self.stopped_by
