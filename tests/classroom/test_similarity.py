"""Similar submissions. benchmarks/copying.py has the figures for graded classes."""

import json
import random
import uuid

import planted_class as planted
import pytest
from bs4 import BeautifulSoup
from copying import pairs_among, shown_pairs
from lms_files import NB, canvas_sheet, take, write
from support import ANSWERS, CORE, CORE_EXERCISES, add_cell, blank, cell, mlp, solved

from mlp_lib.classroom.pages.similar import ComparedSubmission, similar_submissions

LESSON = "03-numerical-stability"


def test_planted_copies_are_found_in_a_class_of_200():
    submissions, pairs = planted.with_copies(planted.independent(LESSON), planted.whole, 10, seed=0)
    paster = min(set(range(200)).difference(*pairs))
    submissions[paster] = planted.from_solution(LESSON)
    listed = pairs_among(LESSON, submissions)
    assert frozenset([paster, planted.SOLUTION]) in listed
    assert len(listed & pairs) >= 9 and len(listed - pairs) <= 2


@pytest.mark.parametrize("seed", range(3))
def test_where_there_are_only_so_many_answers_the_same_one_is_not_listed(seed):
    rng, submissions = random.Random(seed), []
    banks = [[a for a in ANSWERS.values() if a["exercise"] == name] for name in CORE_EXERCISES]
    for _ in range(200):
        chosen = {a["exercise"]: a for a in map(rng.choice, banks)}
        wrong = [name for name, answer in chosen.items() if answer["verdict"] == "wrong"]
        submissions.append(
            {"answers": {n: a["source"] for n, a in chosen.items()}, "added": [], "wrong": wrong}
        )
    assert len(pairs_among(CORE, submissions)) <= 1


def test_a_copied_file_is_listed_and_a_group_is_not(course, autograde):
    def with_note(note):
        notebook = add_cell(solved(softmax="softmax/axis-zero", SGD="SGD/copyto"), note)
        notebook.cells[-1].id = str(uuid.uuid5(uuid.NAMESPACE_OID, note))
        return notebook

    submissions = {
        1: with_note("1 + 1"),
        2: with_note("1 + 1"),
        3: with_note("2 + 2"),
        4: add_cell(with_note("2 + 2"), "4"),
    }
    groups = write(course / "groups.csv", "canvas_user_id,group_name\n3,G\n4,G\n")
    files = {f"a_{n}_90{n}_{NB}": json.dumps(notebook) for n, notebook in submissions.items()}
    take(course, files, canvas_sheet(dict.fromkeys(submissions, "")), "--groups", groups)
    autograde(course)
    mlp(course, "report")
    report = BeautifulSoup((course / "term-report.html").read_text(), "html.parser")
    (summary,) = report.select(".similar-pair summary")
    assert [name.text for name in summary("b")] == ["Sample No1 (1)", "Sample No2 (2)"]
    assert summary.text.endswith("× the threshold")
    assert "At 1.0 a pair only just reaches it" in report.text


def test_a_shared_cell_id_alone_is_exactly_the_threshold():
    added = {"source": "1", "is_code": True, "answers": "", "id": str(uuid.UUID(int=7))}
    submissions = {name: ComparedSubmission(name, [added], [], set()) for name in ("a", "b")}
    (pair,) = similar_submissions(submissions, [], [])
    assert (pair.names, pair.times_threshold) == (["a", "b"], 1)


def highlights(pair):
    sources = [source for cells in pair.cells for source in cells.sources]
    return [mark.text for one in sources for mark in BeautifulSoup(one, "html.parser")("mark")]


def test_a_pasted_solution_is_highlighted_without_what_was_handed_out():
    pairs = shown_pairs(LESSON, [planted.from_solution(LESSON), *planted.independent(LESSON)])
    (pair,) = [pair for pair in pairs if pair.names == ["0", "the solution notebook"]]
    text = "\n".join(highlights(pair))
    assert "keepdims=True" in text
    assert [part for part in ("def ", "Return the", "Not allowed", '"""') if part in text] == []


def test_a_highlight_does_not_reach_back_into_the_docstring():
    stub = cell(blank(LESSON), "log_softmax").source.rpartition('"""')[0]
    comment = "my aunt keeps seven geese behind the old mill and feeds them twice daily on barley from the big blue bin beside the gate"
    source = f'{stub}"""\n    # {comment} <b>\n    return y_linear'
    copy = {"answers": {"log_softmax": source}, "added": []}
    pairs = shown_pairs(LESSON, [copy, copy, *planted.independent(LESSON)])
    (pair,) = [pair for pair in pairs if pair.names == ["0", "1"]]
    assert highlights(pair) == [f"{comment} <b"] * 2
