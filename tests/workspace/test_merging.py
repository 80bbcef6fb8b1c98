"""Seeded random edits by the student and by the instructor, over several editions of a lesson."""

import copy
import json
import random

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell
from support import as_in_0_1_0, blank, cell, grade_id, graded_folder, save, solved

from mlp_lib.classroom.handout.lessons import _stamped
from mlp_lib.notebook.stamp import BOTH_CHANGED, NEW_CONTRACT
from mlp_lib.workspace.merging import merged

LESSON = "03-numerical-stability"


def edition(notebook, number):
    return json.loads(_stamped(notebook, edition=number))


def merge(theirs, lesson, number=2):
    result = merged(json.loads(json.dumps(theirs)), edition(lesson, number))
    notebook = nbformat.reads(json.dumps(result), as_version=4)
    nbformat.validate(notebook)
    return notebook


def is_answer(each):
    return each.metadata.get("nbgrader", {}).get("solution")


def new_cell(rng, text):
    made = rng.choice([new_code_cell, new_markdown_cell])(text)
    made.id = f"{rng.getrandbits(32):08x}"
    return made


def student_edits(notebook, rng, mark):
    cells = notebook.cells
    for step in range(rng.randint(1, 10)):
        index, text = rng.randrange(len(cells)), f"{mark}_{step} = 'é'"
        if cells[index].id == "colab-setup" or "set_up_colab" in cells[index].source:
            continue
        match rng.choice(["answer", "answer", "edit", "add", "delete", "move", "copy"]):
            case "answer":
                rng.choice([c for c in cells if is_answer(c)] or cells[-1:]).source += f"\n{text}"
            case "edit":
                cells[index].source += f"\n{text}"
            case "add":
                cells.insert(index, new_cell(rng, text))
            case "delete":
                del cells[index]
            case "move":
                cells.insert(rng.randrange(len(cells)), cells.pop(index))
            case "copy":
                twin = copy.deepcopy(cells[index])
                twin.update(id=f"{rng.getrandbits(32):08x}", source=f"{twin.source}\n{text}")
                cells.insert(index + 1, twin)


def instructor_edits(notebook, rng, mark):
    cells = notebook.cells
    for step in range(rng.randint(1, 6)):
        index, text = rng.randrange(3, len(cells)), f"# {mark}_{step}."
        match rng.choice(["mend", "mend", "add", "delete", "move", "points"]):
            case "mend" if not (is_answer(cells[index]) and cells[index].cell_type != "code"):
                cells[index].source += f"\n{text}"
                if grade_id(cells[index]):
                    cells[index].metadata.nbgrader.checksum = text
            case "add":
                cells.insert(index, new_cell(rng, text))
            case "delete":
                del cells[index]
            case "move":
                cells.insert(rng.randrange(3, len(cells)), cells.pop(index))
            case "points" if grade_id(cells[index]) and not is_answer(cells[index]):
                cells[index].metadata.nbgrader.points = step + 6


def lose_ids(notebook):
    for number, each in enumerate(notebook.cells):
        del each["id"]
        each.metadata = nbformat.from_dict({"id": f"colab{number}"})


@pytest.mark.parametrize("seed", range(150))
def test_random_edits_on_both_sides(seed):
    rng, lesson = random.Random(seed), blank(LESSON)
    work = nbformat.from_dict(edition(lesson, 1))
    work = nbformat.reads(json.dumps(work), 4)
    if seed % 5 == 0:
        as_in_0_1_0(work)
    for number in (2, 3, 4):
        student_edits(work, rng, f"mine{number}")
        instructor_edits(lesson, rng, f"theirs{number}")
        if seed % 7 == 0 and number == 3:
            lose_ids(work)
        before, work = work, merge(work, lesson, number)
        sources = [(each.cell_type, each.source) for each in work.cells]
        # Every cell that the student wrote in is there, whole and once.
        mine = [
            (c.cell_type, c.source) for c in before.cells if "mine" in c.source and "é" in c.source
        ]
        assert sorted(mine) == sorted(s for s in sources if "mine" in s[1] and "é" in s[1])
        for each in (c for c in lesson.cells if f"theirs{number}" in c.source):
            is_answered = is_answer(each) and (seed % 7 == 0 or cell_missing(before, each))
            assert is_answered or any(each.source in source for _, source in sources)
        for each in (
            c for c in work.cells if grade_id(c) and not is_answer(c) and "é" not in c.source
        ):
            assert each.metadata.nbgrader == cell(lesson, grade_id(each)).metadata.nbgrader
        assert [c.source for c in merge(work, lesson, number).cells] == [s for _, s in sources]


def cell_missing(notebook, each):
    return grade_id(each) not in map(grade_id, notebook.cells)


@pytest.mark.parametrize("seed", range(20))
def test_an_untouched_notebook_becomes_the_new_lesson(seed):
    lesson = blank(LESSON)
    work = nbformat.reads(json.dumps(edition(lesson, 1)), 4)
    if seed % 2:
        lose_ids(work)
    instructor_edits(lesson, random.Random(seed), "theirs")
    assert [c.source for c in merge(work, lesson).cells] == [c.source for c in lesson.cells]


def test_a_changed_contract_is_shown_and_the_work_still_grades(sandbox, tmp_path):
    lesson, work = blank(LESSON), as_in_0_1_0(solved(LESSON))
    cell(work, "log_softmax").outputs = [nbformat.v4.new_output("stream", text="kept")]
    stub = cell(lesson, "log_softmax")
    stub.source = stub.source.replace("natural log", "natural logarithm")
    stub.metadata.nbgrader.checksum = "another"
    result = merge(work, lesson)
    answer = cell(result, "log_softmax")
    assert (answer.source, answer.outputs[0].text) == (cell(work, "log_softmax").source, "kept")
    note = result.cells[result.cells.index(answer) - 1].source
    assert note.startswith(NEW_CONTRACT) and "natural logarithm" in note
    assert len(result.cells) == len(lesson.cells) + 1
    graded = graded_folder(save(tmp_path, result, lesson=LESSON), sandbox, LESSON)
    assert (graded.points, graded.holds) == (15, [])


def test_a_notebook_without_ids_gets_each_change_in_its_place():
    lesson, work = blank(LESSON), solved(LESSON, **{"epsilon-question": "Because."})
    given = next(c for c in lesson.cells[3:] if c.cell_type == "code" and not grade_id(c))
    work.cells[lesson.cells.index(given)].source += "\nmine = 1"
    lose_ids(work)
    del work.metadata["mlp_course"]
    given.source += "\ntheirs = 1"
    for number, word in enumerate(["logarithm", "ln"], 2):
        stub = cell(lesson, "log_softmax")
        stub.source = stub.source.replace('"""Return', f'"""Return ({word})')
        stub.metadata.nbgrader.checksum = word
        work = merge(work, lesson, number)
    sources = [each.source for each in work.cells]
    assert sources[sources.index(given.source) + 1] == BOTH_CHANGED
    assert sources[sources.index(given.source) + 2].endswith("mine = 1")
    assert [s for s in sources if s.startswith(NEW_CONTRACT)] == [
        f"{NEW_CONTRACT}\n\n```python\n{stub.source}\n```"
    ]
    assert cell(work, "epsilon-question").source == "Because."
    assert len(sources) == len(lesson.cells) + 3


def test_spacing_is_an_edit_on_either_side():
    lesson = blank(LESSON)
    work = nbformat.reads(json.dumps(edition(lesson, 1)), 4)
    ours, theirs = [
        i for i, c in enumerate(lesson.cells) if "\n    " in c.source and not grade_id(c)
    ][1:3]
    lesson.cells[ours].source = lesson.cells[ours].source.replace("\n    ", "\n", 1)
    work.cells[theirs].source = work.cells[theirs].source.replace("\n    ", "\n  ", 1)
    expected = [c.source for c in lesson.cells]
    expected[theirs] = work.cells[theirs].source
    assert [c.source for c in merge(work, lesson).cells] == expected
