"""A marker's page: one file that holds their share of the queue, and the script to mark it."""

import base64
import difflib
import hashlib
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from markupsafe import Markup

from ...plumbing.files import write_atomically
from ..database.gradebook import read_comments
from ..database.open_course import OpenCourse
from ..database.snapshot import Snapshot
from ..edits import Thread
from ..marking import marks_file
from ..marking.merging import comment_on, standing_marks
from ..marking.queue import Question, QueuedAnswer
from ..records import Edit
from ..roster.roster import Roster
from . import typeset
from .marking_texts import typeset_texts
from .names import MASK, Names, words_of_lesson
from .render import TEMPLATES, encoded, render

FOLDER = "marking"
MAX_PICTURES_MB = 50  # on one page; the rest of the share goes on another
SCRIPTS = "marking_session.js", "marking_undo.js", "marking.js", "marking_controls.js"


class MarkingPages:
    """Writes the pages of one lesson. Their data is what the scripts in templates/ read."""

    def __init__(self, course: OpenCourse, snapshot: Snapshot):
        self.course = course
        self.snapshot = snapshot
        self.lesson = snapshot.lesson.name
        self.ordinary_words = words_of_lesson(course, self.lesson)
        self.comments = read_comments(course.gradebook, snapshot.lesson)
        self._answers: dict[tuple[str, str], dict[str, Any]] = {}  # cached for the second page

    def write(self, marker: str, share: list[Question]) -> list[Path]:
        """Replace a marker's pages, and return their paths."""
        folder, stem = self.course.root / FOLDER, f"{self.lesson}-{marker}"
        for earlier in folder.glob(f"{stem}.*html"):
            earlier.unlink()
        paths = []
        for number, part in enumerate(_split_by_pictures(share), 1):
            paths.append(folder / (f"{stem}.{number}.html" if number > 1 else f"{stem}.html"))
            write_atomically(paths[-1], encoded(self._page(marker, part)))
        return paths

    def _page(self, marker: str, questions: list[Question]) -> str:
        queue = {
            "format": marks_file.FORMAT,
            "course": self.course.database.anonymous_ids.get(self.lesson, marks_file.LESSON_TOKEN),
            "lesson": self.lesson,
            "marker": marker,
            "maxText": marks_file.MAX_TEXT,
            "maxPoints": marks_file.MAX_POINTS,
            "questions": list(map(self._question_data, questions)),
        }
        script = "\n".join((TEMPLATES / name).read_text(encoding="utf-8") for name in SCRIPTS)
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        return render("marking.html", queue=queue, script=Markup(script), script_digest=digest)

    def _question_data(self, question: Question) -> dict[str, Any]:
        required = self.snapshot.edits.required_items(question.name)
        items = [
            {
                **_thread_data(item, thread, thread.standing, thread.conflicts),
                "isAskedFor": item in required,
                "html": typeset.inline(thread.standing[-1].text),
            }
            for item, thread in self.snapshot.edits.items(question.name).items()
        ]
        for answer in question.answers:
            if (question.name, answer.token) not in self._answers:
                self._answers[question.name, answer.token] = self._answer_data(
                    question.name, answer
                )
        answers = [self._answers[question.name, answer.token] for answer in question.answers]
        return {
            "name": question.name,
            "worth": question.worth,
            "asked": typeset.passage(question.asked),
            "model": typeset.passage(question.model) if question.model else None,
            "items": items,
            "answers": answers,
            "typeset": typeset_texts(items, answers),
        }

    def _answer_data(self, question: str, answer: QueuedAnswer) -> dict[str, Any]:
        snapshot = self.snapshot
        names = _names_of_owners(snapshot.roster, answer.submission, self.ordinary_words)
        thread = snapshot.edits.of_answer(question, answer.submission)
        standing = standing_marks(
            snapshot, snapshot.edits, self.comments, (question, answer.submission)
        )
        passage = replace(answer.passage, text=names.masked(answer.passage.text))

        def masked(edits: list[Edit]) -> list[Edit]:
            return [replace(edit, text=names.masked(edit.text)) for edit in edits]

        earlier = []
        if answer.is_in_doubt:
            marked_digests = {edit.answer for edit in (*standing, *thread.conflicts)}
            for digest in sorted(marked_digests - {answer.digest}):
                if text := self.course.database.answer_texts.get(self.lesson, digest):
                    earlier.append(typeset.block(names.masked(text)))
        return {
            **_thread_data(answer.token, thread, masked(standing), masked(thread.conflicts)),
            "digest": answer.digest,
            "html": typeset.passage(passage),
            "typed": passage.text,
            "isInDoubt": answer.is_in_doubt,
            "earlier": earlier,
        }


def _thread_data(
    subject: str, known: Thread, standing: list[Edit], conflicts: list[Edit]
) -> dict[str, Any]:
    """Return the edits of one answer or item as the script reads them."""
    return {
        "subject": subject,
        "known": list(known),
        "standing": [marks_file.as_json(edit) | {"subject": subject} for edit in standing],
        "conflicts": [marks_file.as_json(edit) | {"subject": subject} for edit in conflicts],
    }


def _split_by_pictures(share: list[Question]) -> Iterator[list[Question]]:
    """Yield a marker's share in parts, each with about MAX_PICTURES_MB of pictures at most."""
    answers = [(question.name, answer) for question in share for answer in question.answers]
    sizes = itertools.accumulate(sum(map(len, answer.passage.pictures)) for _, answer in answers)
    page_of = {
        (name, answer.token): size // (MAX_PICTURES_MB * 2**20)
        for (name, answer), size in zip(answers, sizes, strict=True)
    }
    for page in sorted(set(page_of.values())):
        part = []
        for question in share:
            if on_page := [a for a in question.answers if page_of[question.name, a.token] == page]:
                part.append(replace(question, answers=on_page))
        yield part


def _names_of_owners(roster: Roster, submission: str, ordinary_words: set[str]) -> Names:
    return Names(roster, {submission, *roster.members.get(submission, [])}, ordinary_words)


def with_names_restored(course: OpenCourse, snapshot: Snapshot, edits: list[Edit]) -> list[Edit]:
    """Return the edits with the students' names back in their comments.

    A marker's page masks names, so a comment that was not written afresh comes back masked.
    """
    if not any(MASK in edit.text for edit in edits):
        return edits
    ordinary_words = words_of_lesson(course, snapshot.lesson.name)
    comments = read_comments(course.gradebook, snapshot.lesson)

    def restored(edit: Edit) -> Edit:
        if edit.is_item or MASK not in edit.text:
            return edit
        names = _names_of_owners(snapshot.roster, edit.subject, ordinary_words)
        texts = [one.text for one in snapshot.edits.of_answer(edit.question, edit.subject).values()]
        texts.append(comment_on(comments, edit.subject, edit.question))
        originals = {names.masked(text): text for text in texts if names.are_in(text)}
        shown = difflib.get_close_matches(edit.text, originals, n=1, cutoff=0)
        return replace(edit, text=names.restored(edit.text, originals[shown[0]])) if shown else edit

    return list(map(restored, edits))
