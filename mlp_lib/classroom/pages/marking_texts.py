"""Typeset rubric items and comments for the marking page, whose script cannot do so itself."""

from typing import Any

from . import typeset

Thread = dict[str, Any]  # a rubric item or an answer, as it goes into the page's JSON


def typeset_texts(items: list[Thread], answers: list[Thread]) -> dict[str, str]:
    """Map every wording of these items, and every comment on these answers, to cleaned HTML."""
    html: dict[str, str] = {}
    for comment in _texts_in(answers):
        html[comment] = typeset.block(comment)
    for wording in _texts_in(items):
        html[wording] = typeset.inline(wording)
    return html


def _texts_in(threads: list[Thread]) -> set[str]:
    texts = set()
    for thread in threads:
        for edit in thread["standing"] + thread["conflicts"]:
            if edit["text"]:
                texts.add(edit["text"])
    return texts
