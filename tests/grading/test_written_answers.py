"""A written answer scores 0 by itself only if nothing that the student added could be one."""

import base64
import json

import nbformat
import pytest
from browser import browser_page, lab, log_in
from nbformat.v4 import new_code_cell, new_markdown_cell, new_raw_cell
from support import (
    ROOT,
    as_in_0_1_0,
    blank,
    cell,
    gradebook,
    graded_folder,
    hold_texts,
    mlp,
    read,
    reference,
    regenerate,
    released,
    run,
    save,
    solved,
    submit,
)

from mlp_lib.grading.read.folder import FileRules, Folder
from mlp_lib.grading.read.lesson import Lesson
from mlp_lib.grading.read.submission import candidates
from mlp_lib.grading.read.written_answers import written_answer
from mlp_lib.notebook.stamp import digest_of

LESSON, QUESTION = "03-numerical-stability", "epsilon-question"
PNG = (ROOT / "docs/images/diagnosis.png").read_bytes()
ENCODED = base64.b64encode(PNG).decode()
WORDS = "the true loss is 50"


def found(folder, notebook, files=None, lesson=None):
    lesson = lesson or released(LESSON)
    save(folder, notebook, files, LESSON)
    one = candidates(Folder.scan(folder), lesson, FileRules())[0]
    question = next(each for each in lesson.cells if each.grade_id == QUESTION)
    return written_answer(one.copy, question, one.files, one.documents)


def with_cell(added, offset):
    """That far from the answer cell."""
    notebook = blank(LESSON)
    notebook.cells.insert(notebook.cells.index(cell(notebook, QUESTION)) + offset, added)
    return notebook


@pytest.mark.parametrize("offset", [-20, 0, 1, 9])
@pytest.mark.parametrize(
    "added",
    [
        new_markdown_cell(WORDS),
        new_raw_cell(WORDS),
        *map(new_code_cell, [WORDS, f"'{WORDS}'", f"print('{WORDS}')", f"%%markdown\n{WORDS}"]),
        *map(new_code_cell, [f"x = 1  # {WORDS}", f'a = """\n{WORDS}\n"""', f"#{WORDS}"]),
    ],
)
def test_words_in_any_new_cell(added, offset, tmp_path):
    assert WORDS in found(tmp_path, with_cell(added, offset)).in_full


@pytest.mark.parametrize("index", [0, 5, 18, 25, 27, 28, -1])
def test_words_added_to_any_of_the_lessons_cells(index, tmp_path):
    notebook = blank(LESSON)
    notebook.cells[index].source += f"\n# {WORDS}"
    assert found(tmp_path, notebook).elsewhere == f"# {WORDS}"


def test_bare_code_counts_only_beside_the_question(tmp_path):
    assert "27.6" in found(tmp_path, with_cell(new_code_cell("27.6"), 1)).in_full
    assert found(tmp_path, with_cell(new_code_cell("print('x:', nd.ones(3))"), -9)) is None


def test_another_file_could_be_the_answer(tmp_path):
    assert found(tmp_path, blank(LESSON), {"helper.py": "", "timestamp.txt": ""}) is None
    answer = found(tmp_path, blank(LESSON), {"answer.pdf": "%PDF", "photo.png": PNG})
    assert "answer.pdf" in answer.in_full
    assert answer.pictures == [f"data:image/png;base64,{ENCODED}"]


def test_an_answer_may_go_on_elsewhere(tmp_path):
    notebook = with_cell(new_markdown_cell(WORDS), 9)
    cell(notebook, QUESTION).source = "See below, and my notes."
    shown = found(tmp_path, notebook, {"notes.md": "and the gradient is 0"}).in_full
    assert all(part in shown for part in ("See below", WORDS, "notes.md", "the gradient is 0"))


def test_another_versions_prose_is_no_answer(tmp_path):
    edited, old = blank(LESSON), as_in_0_1_0(blank(LESSON))
    for each in (each for each in edited.cells if "nbgrader" not in each.metadata):
        each.source = "# Rewritten by the instructor"
    for version in (edited, old):
        nbformat.write(version, path := tmp_path / f"{LESSON}.ipynb")
        lesson = Lesson.load(path)
        assert found(tmp_path, blank(LESSON), lesson=lesson) is None
        assert found(tmp_path, old, lesson=lesson) is None


@pytest.mark.parametrize(
    "source, more",
    [
        ("![](attachment:a.png)", {"attachments": {"a.png": {"image/png": ENCODED}}}),
        ("YOUR ANSWER HERE", {"attachments": {"a.png": {"image/png": [ENCODED[:8], ENCODED[8:]]}}}),
        (f"![](data:image/png;base64,{ENCODED})", {}),
        ("![mine](my%20work.png)", {}),
        ('<img src="./my work.png">', {}),
        ("plt.plot(gaps)", {"cell_type": "code", "outputs": [{"data": {"image/png": ENCODED}}]}),
        (
            "show()",
            {
                "cell_type": "code",
                "outputs": [
                    {"data": {"text/html": [f'<img src="data:image/png;base64,{ENCODED}">']}}
                ],
            },
        ),
    ],
    ids=["pasted", "pasted-only", "colab", "linked", "html", "plotted", "plotted-as-html"],
)
def test_pictures_are_kept(source, more, tmp_path):
    notebook = blank(LESSON)
    cell(notebook, QUESTION).update(source=source, **more)
    answer = found(tmp_path, notebook, {"my work.png": PNG} if "work" in source else {})
    assert answer.pictures == [f"data:image/png;base64,{ENCODED}"]
    assert len(answer.in_full) < 200


@pytest.mark.slow
def test_a_picture_reaches_the_marker_and_the_models_stays_home(course, tmp_path):
    source = reference(LESSON)
    for each in (cell(source, QUESTION), source.cells[0]):
        each.attachments = {"model.png": {"image/png": ENCODED}}
        each.source = each.source.replace("\n", "\n![](attachment:model.png)\n", 1)
    regenerate(course, source, LESSON)
    notebook = read(course / "lessons" / LESSON / f"{LESSON}.ipynb")
    assert json.dumps(notebook).count(ENCODED) == 1
    assert notebook.cells[0].attachments
    trap = {"image/png": '"><script>document.title = "owned"</script>'}
    pictures = {"a.png": {"image/png": ENCODED}, "b.png": trap}
    cell(notebook, QUESTION).update(source="See: ![](attachment:a.png)", attachments=pictures)
    submit(course, "a", notebook, lesson=LESSON)
    submit(course, "b", b"", lesson=LESSON)
    run("nbgrader", "autograde", LESSON, cwd=course, status=1)
    with gradebook(course) as book:
        submission = book.find_submission_notebook(LESSON, LESSON, "a").id
    command = "jupyter", "lab", "--allow-root"
    with lab(command, course, tmp_path / "home") as address, browser_page() as page:
        log_in(page, address)
        page.goto(f"{address}/formgrader/submissions/{submission}/?index=0")
        picture = page.get_by_alt_text("A picture in the answer").first
        picture.scroll_into_view_if_needed()
        assert picture.evaluate("image => image.naturalWidth") > 100
        assert page.title() != "owned"
        # The Autograde button tells of a flag in words.
        page.goto(f"{address}/formgrader/manage_submissions/{LESSON}")
        page.locator(".autograde a").last.click()
        page.locator(".modal").get_by_text("The file is empty").wait_for()
        assert "Traceback" not in page.locator("body").inner_text()


def of_another_version(change):
    notebook = blank(LESSON)
    change(notebook.cells, notebook.cells.index(cell(notebook, QUESTION)))
    notebook.metadata.mlp_course.cells = [digest_of(each.source) for each in notebook.cells]
    return notebook


def test_a_version_that_lacks_the_question_is_held(sandbox, tmp_path):
    notebook = of_another_version(lambda cells, at: cells.__delitem__(slice(at - 1, at + 1)))
    result = graded_folder(save(tmp_path, notebook, lesson=LESSON), sandbox, LESSON)
    assert f"it lacks {QUESTION}" in " ".join(hold_texts(result))


def test_the_marker_sees_another_wording_of_the_question(tmp_path):
    notebook = of_another_version(lambda cells, at: cells[at - 1].update(source="Why not 1e-3?"))
    cell(notebook, QUESTION).source = WORDS
    assert "question read:]\nWhy not 1e-3?" in found(tmp_path, notebook).in_full


def test_with_metadata_lost_the_code_answers_are_not_shown_as_added(tmp_path):
    notebook = solved(LESSON, **{QUESTION: WORDS})
    cell(notebook, "log_softmax").source += "\n# subtract the largest logit first"
    notebook.metadata = {}
    for each in notebook.cells:
        each.metadata = {}
        del each["id"]
    answer = found(tmp_path, notebook)
    assert answer.text == WORDS
    assert "def " not in answer.in_full and "return" not in answer.in_full


def test_a_questions_picture_beside_the_notebook_reaches_the_marker(course, autograde):
    source = reference(LESSON)
    source.cells[
        source.cells.index(cell(source, QUESTION)) - 1
    ].source += "\n\n![](figures/gap.png)"
    save(course / "solutions" / LESSON, source, {"figures/gap.png": PNG}, LESSON)
    regenerate(course, source, LESSON)
    submit(course, "a", solved(LESSON, **{QUESTION: WORDS}), lesson=LESSON)
    autograde(course, LESSON)
    mlp(course, "mark", LESSON)
    assert ENCODED[:200] in (course / "marking" / f"{LESSON}-instructor.html").read_text().replace(
        "\\u002b", "+"
    )
    assert (course / "autograded/a" / LESSON / "figures/gap.png").read_bytes() == PNG
