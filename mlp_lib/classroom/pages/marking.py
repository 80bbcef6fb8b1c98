"""A marker's page: one file that holds their share of the pile, and the script to mark it."""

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
from ..marking import marks_file
from ..marking.marks_file import as_json
from ..marking.merging import standing_marks
from ..marking.model_answers import read_model_answers
from ..marking.pile import Answer, Question
from ..record.edits import Thread
from ..record.facts import Edit, Status
from ..record.graded import read_graded
from ..record.ledger import Ledger
from . import typeset
from .marking_texts import typeset_texts
from .names import MASK, Names, words_of_lesson
from .render import TEMPLATES, encoded, render

FOLDER = "marking"
MAX_PICTURES_MB = 50  # on one page; the rest of the share goes on another
SCRIPTS = "marking_session.js", "marking_undo.js", "marking.js", "marking_controls.js"


def write_pages(ledger: Ledger, marker: str, share: list[Question]) -> list[Path]:
    folder, pages = ledger.books.course.root / FOLDER, _Pages(ledger, marker)
    stem, paths = f"{ledger.lesson}-{marker}", []
    for earlier in folder.glob(f"{stem}.*html"):
        earlier.unlink()
    for number, part in enumerate(_parts(share), 1):
        paths.append(folder / (f"{stem}.{number}.html" if number > 1 else f"{stem}.html"))
        write_atomically(paths[-1], encoded(pages.page(part)))
    return paths


def _parts(share: list[Question]) -> Iterator[list[Question]]:
    answers = [(question.name, answer) for question in share for answer in question.answers]
    sizes = itertools.accumulate(sum(map(len, a.passage.pictures)) for _, a in answers)
    pages = {
        (name, answer.token): size // (MAX_PICTURES_MB * 2**20)
        for (name, answer), size in zip(answers, sizes, strict=True)
    }
    for page in sorted(set(pages.values())):
        parts = (
            replace(q, answers=[a for a in q.answers if pages[q.name, a.token] == page])
            for q in share
        )
        yield [question for question in parts if question.answers]


def names_on(ledger: Ledger, work: str, ordinary: set[str]) -> Names:
    return Names(ledger, [work, *ledger.owners.members.get(work, [])], ordinary)


class _Pages:
    def __init__(self, ledger: Ledger, marker: str):
        self.ledger, self.marker, self.ordinary = ledger, marker, words_of_lesson(ledger)
        self.piled = ledger.store.piled.of(ledger.lesson)

    def page(self, questions: list[Question]) -> str:
        pile = {
            "format": marks_file.FORMAT,
            "course": self.ledger.store.tokens.of(self.ledger.lesson)[marks_file.LESSON_TOKEN],
            "lesson": self.ledger.lesson,
            "marker": self.marker,
            "maxText": marks_file.MAX_TEXT,
            "maxPoints": marks_file.MAX_POINTS,
            "questions": list(map(self._question, questions)),
        }
        script = "\n".join((TEMPLATES / name).read_text(encoding="utf-8") for name in SCRIPTS)
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        return render("marking.html", pile=pile, script=Markup(script), script_digest=digest)

    def _question(self, question: Question) -> dict[str, Any]:
        edits = self.ledger.edits
        items = [
            {"subject": item, "isAskedFor": item in edits.asked_for(question.name)}
            | {"html": typeset.inline(thread.standing[-1].text)}
            | _thread(thread, thread.standing, thread.rivals, item)
            for item, thread in edits.items[question.name].items()
        ]
        answers = [self._answer(question.name, answer) for answer in question.answers]
        return {
            "name": question.name,
            "worth": question.worth,
            "asked": typeset.passage(question.asked),
            "model": question.model and typeset.passage(question.model),
            "items": items,
            "answers": answers,
            "typeset": typeset_texts(items, answers),
        }

    def _answer(self, question: str, answer: Answer) -> dict[str, Any]:
        thread = self.ledger.edits.of_answer(question, answer.work)
        standing = standing_marks(self.ledger, question, answer.work)
        names = names_on(self.ledger, answer.work, self.ordinary)
        passage = replace(answer.passage, text=names.masked(answer.passage.text))
        older = {edit.answer for edit in (*standing, *thread.rivals)} - {answer.digest}
        marks = [
            [replace(edit, text=names.masked(edit.text)) for edit in edits]
            for edits in (standing, thread.rivals)
        ]
        return _thread(thread, marks[0], marks[1], answer.token) | {
            "subject": answer.token,
            "digest": answer.digest,
            "html": typeset.passage(passage),
            "typed": passage.text,
            "isInDoubt": answer.is_in_doubt,
            "earlier": [
                typeset.block(names.masked(self.piled[digest]))
                for digest in sorted(older)
                if answer.is_in_doubt and digest in self.piled
            ],
        }


def _thread(known: Thread, standing: list[Edit], rivals: list[Edit], name: str) -> dict[str, Any]:
    return {
        "known": list(known),
        "standing": [as_json(replace(edit, subject=name)) for edit in standing],
        "rivals": [as_json(replace(edit, subject=name)) for edit in rivals],
    }


def with_names_restored(ledger: Ledger, edits: list[Edit]) -> list[Edit]:
    """A comment that a marker did not write afresh comes back as their page showed it: masked."""
    ordinary = words_of_lesson(ledger)

    def restored(edit: Edit) -> Edit:
        if edit.is_item or MASK not in edit.text:
            return edit
        names = names_on(ledger, edit.subject, ordinary)
        remark = ledger.comments[edit.subject].get(edit.question)
        texts = [e.text for e in ledger.edits.of_answer(edit.question, edit.subject).values()]
        texts.append((remark and remark.text) or "")
        originals = {names.masked(text): text for text in texts if names.are_in(text)}
        shown = difflib.get_close_matches(edit.text, originals, n=1, cutoff=0)
        return replace(edit, text=names.restored(edit.text, originals[shown[0]])) if shown else edit

    return list(map(restored, edits))


def notes_for_marker(ledger: Ledger, work: str) -> str:
    """For a submission's page in Formgrader: model answers, and what hidden tests said."""
    hidden = (ledger.statuses.get(work) or Status()).hidden_outputs
    models = read_model_answers(ledger)
    answers = {c.name: c.answer for c in read_graded(ledger, work).cells} if models else {}
    return render("notes.html", lesson=ledger.lesson, models=models, answers=answers, hidden=hidden)
