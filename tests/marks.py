"""Markers' pages, and the files that they save."""

import itertools
import json
import re

from support import gradebook, mlp

WRITTEN, QUESTION = "03-numerical-stability", "epsilon-question"
ITEMS = [f"reference-{number}" for number in range(3)]
_numbers = itertools.count(1)


def page_of(course, marker="instructor"):
    return course / "marking" / f"{WRITTEN}-{marker}.html"


def read_pile(course, marker="instructor"):
    return json.loads(
        re.search(r'id="queue"[^>]*>(.*?)</script>', page_of(course, marker).read_text())[1]
    )


def pile_of(course):
    mlp(course, "mark", WRITTEN)
    return read_pile(course)


def saved(pile, *edits, desk="desk"):
    """Each edit is on the first answer that has the text `on`, in sight of what the page shows."""
    question, whole = pile["questions"][0], []
    for edit in map(dict, edits):
        on = edit.pop("on", "")
        answer = next(one for one in question["answers"] if on in one["typed"])
        items = [one for one in question["items"] if one["subject"] == edit.get("subject")]
        shown = items if edit.get("is_item") else [answer]
        whole.append(
            {"id": f"{desk}:{next(_numbers)}", "by": desk, "question": question["name"]}
            | {"seen": [e["id"] for one in shown for e in one["standing"] + one["conflicts"]]}
            | {
                "subject": answer["subject"],
                "answer": answer["digest"],
                "maximum": question["worth"],
            }
            | {"is_item": False, "is_removed": False, "ticks": [], "points": None, "text": ""}
            | edit
        )
    return {key: pile[key] for key in ("format", "course", "lesson")} | {"edits": whole}


def hand_back(course, document, status=0):
    (course / "marks.json").write_text(
        document if isinstance(document, str) else json.dumps(document)
    )
    return mlp(course, "mark", WRITTEN, "--collect", "marks.json", status=status)


def collect(course, pile, *edits, desk="desk"):
    return hand_back(course, saved(pile, *edits, desk=desk))


def in_gradebook(course, student):
    with gradebook(course) as book:
        where = QUESTION, WRITTEN, WRITTEN, student
        return book.find_grade(*where).manual_score, book.find_comment(*where).manual_comment
