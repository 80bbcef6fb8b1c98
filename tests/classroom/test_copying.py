"""Leads on copying. benchmarks/copying.py has the figures for graded classes."""

import json
import random
import uuid

import planted_class as planted
import pytest
from bs4 import BeautifulSoup
from copying import leads_among
from lms_files import NB, canvas_sheet, take, write
from support import ANSWERS, CORE, CORE_EXERCISES, add_cell, mlp, solved

LESSON = "03-numerical-stability"


def test_planted_copies_are_found_in_a_class_of_200():
    works, pairs = planted.with_copies(planted.independent(LESSON), planted.whole, 10, seed=0)
    paster = min(set(range(200)).difference(*pairs))
    works[paster] = planted.from_reference(LESSON)
    leads = leads_among(LESSON, works)
    assert frozenset([paster, planted.REFERENCE]) in leads
    assert len(leads & pairs) >= 9 and len(leads - pairs) <= 2


@pytest.mark.parametrize("seed", range(3))
def test_where_there_are_only_so_many_answers_the_same_one_is_no_lead(seed):
    rng, works = random.Random(seed), []
    banks = [[a for a in ANSWERS.values() if a["exercise"] == name] for name in CORE_EXERCISES]
    for _ in range(200):
        chosen = {a["exercise"]: a for a in map(rng.choice, banks)}
        wrong = [name for name, answer in chosen.items() if answer["verdict"] == "wrong"]
        works.append(
            {"answers": {n: a["source"] for n, a in chosen.items()}, "added": [], "wrong": wrong}
        )
    assert len(leads_among(CORE, works)) <= 1


def test_a_copied_file_is_a_lead_and_a_group_is_not(course, autograde):
    def work(note):
        notebook = add_cell(solved(softmax="softmax/axis-zero", SGD="SGD/copyto"), note)
        notebook.cells[-1].id = str(uuid.uuid5(uuid.NAMESPACE_OID, note))
        return notebook

    works = {1: work("1 + 1"), 2: work("1 + 1"), 3: work("2 + 2"), 4: add_cell(work("2 + 2"), "4")}
    groups = write(course / "groups.csv", "canvas_user_id,group_name\n3,G\n4,G\n")
    files = {f"a_{n}_90{n}_{NB}": json.dumps(notebook) for n, notebook in works.items()}
    take(course, files, canvas_sheet(dict.fromkeys(works, "")), "--groups", groups)
    autograde(course)
    mlp(course, "report")
    leads = BeautifulSoup((course / "term-report.html").read_text(), "html.parser").select(
        ".lead-on-copying"
    )
    assert [[b.text for b in lead.select("summary b")] for lead in leads] == [
        ["Sample No1 (1)", "Sample No2 (2)"]
    ]
