"""`mlp-course export --feedback`: everyone's feedback, as the LMS takes it back in bulk."""

import zipfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ...plumbing.files import replacing
from ..course import Course
from ..grades.final import FinalGrade
from ..grades.publishing import publish
from ..lms.systems import UPLOADS
from ..outputs import refuse_to_overwrite
from ..pages.as_notebook import as_notebook
from ..pages.feedback import Feedback, FeedbackPages
from ..pages.render import encoded
from ..record.books import open_books
from ..record.ledger import Ledger

SIGNATURE = b"mlp-course feedback"  # the zip's comment
NO_WAY_BACK = {
    "moodle": "Moodle takes no feedback for its default group",
    "canvas": "Canvas takes feedback only on a file",
    "blackboard": "Blackboard takes no feedback in bulk",
    "import": "the way back is not on record: import the download again",
}
NO_WAY_BACK["brightspace"] = NO_WAY_BACK["import"]


@dataclass
class Written:
    files: int = 0
    uploads: dict[str, str] = field(default_factory=dict)  # how, by system
    unreached: dict[str, str] = field(default_factory=dict)  # by who, as are the rest
    unscored: dict[str, str] = field(default_factory=dict)
    misnamed: dict[str, str] = field(default_factory=dict)


def refuse_anothers_file(out: Path) -> None:
    refuse_to_overwrite(out, _is_feedback, "zip of feedback")


def _is_feedback(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return archive.comment == SIGNATURE


def write_feedback(course: Course, lesson: str, out: Path) -> Written:
    with (
        open_books(course) as books,
        replacing(out) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.comment = SIGNATURE
        return _Post(Ledger(books, lesson), archive).send_all()


class _Post:
    def __init__(self, ledger: Ledger, archive: zipfile.ZipFile):
        self.ledger, self.archive, self.written = ledger, archive, Written()
        self.grades = {grade.student: grade for grade in publish(ledger)}
        self.pages = FeedbackPages(ledger)
        self.addresses = Counter(hand_in.reply_to for hand_in in ledger.hand_ins.values())
        self.groups: dict[str, set[str]] = defaultdict(set)
        for student in self.grades:
            self.groups[ledger.owners.group_of(student)].add(student)
        for student in self.grades.keys() & ledger.standings.keys():
            self.groups[ledger.standings[student].group].add(student)
        self.groups.pop("", None)

    def send_all(self) -> Written:
        for grade in (grade for grade in self.grades.values() if not grade.work):
            self.written.unreached[grade.label] = "nothing was handed in"
        for work, students in self.ledger.owners.members.items():
            members = [self.grades[student] for student in students]
            if obstacle := self._obstacle(work, members):
                self.written.unreached |= {member.label: obstacle for member in members}
            else:
                self._send(work, members)
        return self.written

    def _group(self, work: str, members: list[FinalGrade]) -> str:
        return self.ledger.hand_ins[work].group or self.ledger.owners.group_of(members[0].student)

    def _obstacle(self, work: str, members: list[FinalGrade]) -> str:
        hand_in = self.ledger.hand_ins.get(work)
        if hand_in is None or not hand_in.reply_to:
            return NO_WAY_BACK.get(hand_in.source if hand_in else "", "it came from no LMS")
        if any(member.state == "not autograded" for member in members):
            return "not autograded"
        if self.addresses[hand_in.reply_to] > 1:
            return "another's work came in under the same name"
        readers = self.groups.get(self._group(work, members), set())
        if any(self.grades[student].work != work for student in readers):
            return "the LMS would show it to the whole group, and it is not the work of them all"
        return ""

    def _send(self, work: str, members: list[FinalGrade]) -> None:
        hand_in, group, written = (
            self.ledger.hand_ins[work],
            self._group(work, members),
            self.written,
        )
        is_shared = group or len(members) > 1
        feedback = (
            Feedback.for_group(members, group) if is_shared else Feedback.for_student(members[0])
        )
        page, who = self.pages.page(feedback, is_final_only=True), group or members[0].label
        is_notebook = hand_in.reply_to.endswith(".ipynb")
        self.archive.writestr(hand_in.reply_to, encoded(as_notebook(page) if is_notebook else page))
        written.files += 1
        written.uploads[hand_in.source] = UPLOADS.get(hand_in.source, "")
        if feedback.grade.state != "graded":
            written.unscored[who] = feedback.grade.state
        if hand_in.reply_as and not hand_in.reply_as.lower().endswith(".ipynb"):
            written.misnamed[who] = hand_in.reply_as
