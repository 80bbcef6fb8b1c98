"""Put hand-ins into submitted/, and what they replace into earlier/.

All are written aside first, so a full disk spoils none. Then each takes its place by a rename.
"""

import contextlib
import itertools
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...grading.read.folder import Folder
from ..lms.download import Placed
from ..lms.moodle import attempt_in
from ..record.facts import INTERRUPTED, UNREADABLE, WITHDRAWN, HandIn, Standing
from ..record.ledger import Ledger
from ..record.stamps import write_stamp
from .files import Incoming, other_lesson
from .standings import with_clock


@dataclass(frozen=True)
class Offer:
    """A sender's latest attempt in the download."""

    work: str
    system: str
    files: list[Placed]
    group: str
    row: Standing

    @property
    def clock(self) -> str:
        return self.files[0].clock or self.row.modified

    @property
    def upload(self) -> int:
        return max(file.upload for file in self.files)


@dataclass
class Staging:
    ledger: Ledger
    root: Path
    withdrawn: set[str]
    force: bool
    has_new_zone: bool
    has_other_roster: bool  # so the times that are on record were another assignment's
    staged: dict[str, HandIn] = field(default_factory=dict)  # by work, as are the rest
    confirmed: dict[str, HandIn] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        assignments = self.ledger.books.gradebook.assignments
        self.cells = {
            a.name: {c.name for n in a.notebooks for c in n.source_cells} for a in assignments
        }

    def other_lesson(self, notebooks: dict[str, bytes]) -> str:
        return other_lesson(notebooks, self.ledger.lesson, self.cells)

    def _current(self, work: str) -> HandIn | None:
        return None if work in self.withdrawn else self.ledger.hand_ins.get(work)

    def objection(self, offer: Offer, incoming: Incoming) -> str:
        """Why this attempt should not displace what is in, as after a slip with downloads."""
        current, digest = self._current(offer.work), incoming.digest()
        present = self.ledger.folder_digest(offer.work)
        if self.force or not current or digest in (current.digest, present):
            return ""
        if not incoming.problem and not self._holds_this_lesson(offer.work):
            if incoming.notebooks and not self.other_lesson(incoming.notebooks):
                return ""
        elif incoming.files and not incoming.notebooks:
            return "it has no notebook, and the attempt that is already in has one"
        elif other := self.other_lesson(incoming.notebooks):
            return f"it is of {other}"
        clock = "" if self.has_other_roster else current.lms_clock
        order = _compare(offer.upload, current.upload) or _compare(offer.clock, clock)
        if order < 0:
            return "a later attempt is already in"
        # Moodle's time is the worksheet's, and says nothing of which download this is.
        is_dated = order > 0 and offer.system != "moodle"
        if not is_dated and offer.system == current.source and "" < incoming.saved < current.saved:
            return "its files are older than those that are already in"
        if order == 0 and digest in self._earlier_digests(offer.work):
            return "it was imported before, and replaced since"
        return ""

    def _holds_this_lesson(self, work: str) -> bool:
        if work not in self.ledger.folders:
            return True
        notebooks = Folder.scan(self.ledger.folders[work]).notebooks
        starts = {path.name: _start_of(path) for path in notebooks[:20]}
        return bool(starts) and not self.other_lesson(starts)

    def _earlier_digests(self, work: str) -> set[str]:
        shelved = (Folder.scan(old).digest() for old in self._shelf(work).glob("*") if old.is_dir())
        return {*(hand_in.digest for hand_in in self.ledger.history[work]), *shelved}

    def take(self, offer: Offer, incoming: Incoming) -> tuple[str, HandIn]:
        """Returns a word for what that changes, and the hand-in."""
        ledger, work, digest = self.ledger, offer.work, incoming.digest()
        current, present = self._current(work), ledger.folder_digest(work)
        if current and digest == current.digest:
            hand_in = self._confirmed(offer, current, incoming)
            change = "unchanged" if _same_time(hand_in, current) else "with a new time"
            if present == digest or (self._was_mended(current) and not self.force):
                self.confirmed[work] = hand_in
                return change, hand_in
        else:
            hand_in, change = self._new(offer, incoming, digest), "changed" if current else "new"
            if current and present == digest:  # an instructor had put these very files there
                timed = hand_in if hand_in.time else current
                hand_in = replace(hand_in, time=timed.time, zone=timed.zone, stamp=current.stamp)
                self.confirmed[work] = replace(hand_in, attempt=current.attempt, doubt="")
                return "unchanged", hand_in
        incoming.write(self.root / work)
        self.staged[work] = write_stamp(replace(hand_in, stamp=""), self.root / work)
        return change, hand_in

    def _was_mended(self, current: HandIn) -> bool:
        """By an instructor, in its folder, which they may since have moved away."""
        status, present = (
            self.ledger.statuses.get(current.work),
            self.ledger.folder_digest(current.work),
        )
        if present is None and status and status.attempt == current.attempt:
            present = status.digest
        return bool(present) and present != current.digest

    def _new(self, offer: Offer, incoming: Incoming, digest: str) -> HandIn:
        work, zone = offer.work, self.ledger.lms.zone
        hand_in = HandIn(work, self._next_attempt(work), digest, offer.system, zone=zone)
        history = [] if work in self.withdrawn else self.ledger.history.get(work, [])
        return with_clock(_described(hand_in, offer, incoming), offer.clock, history)

    def _confirmed(self, offer: Offer, current: HandIn, incoming: Incoming) -> HandIn:
        """The same files again. What is said of them is taken only if it is news."""
        if not self.force and _compare(offer.upload, current.upload) < 0:
            return current
        hand_in = _described(replace(current, source=offer.system), offer, incoming)
        hand_in = replace(hand_in, saved=max(current.saved, incoming.saved))
        zone = self.ledger.lms.zone
        is_later = _compare(offer.clock, current.lms_clock) > 0
        if offer.system == "moodle":  # where a later time may be that of files that are not here
            was_draft = attempt_in(current.status) == "draft" and offer.row.attempt != "draft"
            is_again = incoming.saved > current.saved or was_draft or bool(current.doubt)
            is_later = is_later and is_again and offer.row.attempt != "reopened"
        is_rezoned = self.has_new_zone and current.zone != zone and current.lms_clock
        if is_later or is_rezoned or self.force or self.has_other_roster or not current.time:
            timed = with_clock(
                hand_in, offer.clock or current.lms_clock, self.ledger.history[offer.work]
            )
            return replace(timed, zone=zone) if timed.lms_clock else timed
        return hand_in

    def _next_attempt(self, work: str) -> int:
        history = self.ledger.history.get(work)
        return history[-1].attempt + 1 if history else 1

    def commit(self) -> None:
        """If this is cut short, those whose files were moving are held."""
        ledger, problems = self.ledger, self.ledger.store.problems
        gone = self.withdrawn - self.staged.keys()
        ledger.remember(problems, dict.fromkeys([*self.staged, *gone], INTERRUPTED))
        for work in [*gone, *self.staged]:
            if (folder := ledger.folder(work)).exists():
                self._shelve(work)
            if work in self.staged:
                folder.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(self.root / work, folder)
        stamped = [
            new if _same_time(new, ledger.hand_ins[work]) else write_stamp(new, ledger.folder(work))
            for work, new in self.confirmed.items()
            if new != ledger.hand_ins[work]
        ]
        ended = [HandIn(work, self._next_attempt(work), "", WITHDRAWN) for work in gone]
        solved: dict[str, str | None] = dict.fromkeys([*self.staged, *self.confirmed, *gone])
        with ledger.store.transaction():
            ledger.add_hand_ins([*self.staged.values(), *stamped, *ended])
            ledger.remember(problems, solved | self.problems)

    def _shelve(self, work: str) -> None:
        self._shelf(work).mkdir(parents=True, exist_ok=True)
        places = (self._shelf(work) / str(number) for number in itertools.count(1))
        shutil.move(self.ledger.folder(work), next(place for place in places if not place.exists()))

    def _shelf(self, work: str) -> Path:
        return self.ledger.books.course.root / "earlier" / work / self.ledger.lesson


@contextlib.contextmanager
def staging_folder(course: Path) -> Iterator[Path]:
    folder = course / ".importing"
    shutil.rmtree(folder, ignore_errors=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _described(hand_in: HandIn, offer: Offer, incoming: Incoming) -> HandIn:
    late = offer.files[0].late
    main = max(
        offer.files, key=lambda file: (file.path[-1].lower().endswith(".ipynb"), file.upload)
    )
    return replace(
        hand_in,
        group=offer.group or hand_in.group,
        status=offer.row.status or hand_in.status,
        late=hand_in.late if late is None else late,
        upload=offer.upload or hand_in.upload,
        saved=incoming.saved,
        reply_to=main.reply_to or hand_in.reply_to,
        reply_as=main.reply_as or hand_in.reply_as,
    )


def _same_time(new: HandIn, old: HandIn) -> bool:
    return not new.time or (new.time, new.zone) == (old.time, old.zone)


def _compare(new: int | str, old: int | str) -> int:
    """0 if they are the same, or either is not known."""
    if not new or not old or UNREADABLE in (new, old) or new == old:
        return 0
    return 1 if str(new).zfill(20) > str(old).zfill(20) else -1


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(20 * 2**20)
