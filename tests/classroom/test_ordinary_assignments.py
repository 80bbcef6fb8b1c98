"""An instructor's ordinary nbgrader assignments, in the same course as the lessons."""

import csv
import shutil
from pathlib import Path

import nbformat
import nbgrader
import pytest
from lms_files import settle
from support import (
    CORE,
    ROOT,
    cell,
    configure,
    exported,
    feedback_pages,
    gradebook,
    mlp,
    read,
    run,
    solved,
    submit,
)

pytestmark = pytest.mark.slow

GUIDE = Path(nbgrader.__file__).parent / "docs/source/user_guide"  # with its example, ps1
STUDENTS = "bitdiddle", "hacker"


def add_ps1(course, source):
    shutil.copytree(GUIDE / "source/ps1", course / source / "ps1")
    for student in STUDENTS:
        shutil.copytree(
            GUIDE / "submitted" / student / "ps1", course / "submitted" / student / "ps1"
        )
    run("nbgrader", "generate_assignment", "ps1", cwd=course)


def auto_scores(course):
    with gradebook(course) as book:
        return {
            (submission.student_id, notebook.name, grade.name): grade.auto_score
            for submission in book.find_assignment("ps1").submissions
            for notebook in submission.notebooks
            for grade in notebook.grades
        }


def mark_the_rest(course):
    with gradebook(course) as book:
        for submission in book.find_assignment("ps1").submissions:
            for grade in (grade for one in submission.notebooks for grade in one.grades):
                if grade.auto_score is None:
                    grade.manual_score = 1
        book.db.commit()
        return {one.student_id: one.score for one in book.find_assignment("ps1").submissions}


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def assert_everywhere(course, totals):
    texts = {student: f"{total:g}" for student, total in totals.items()}
    assert exported(course, "ps1") == {s: ("graded", text) for s, text in texts.items()}
    run("nbgrader", "export", cwd=course)
    rows = [row for row in rows_of(course / "grades.csv") if row["assignment"] == "ps1"]
    assert {row["student_id"]: row["score"] for row in rows} == texts
    mlp(course, "report")
    mlp(course, "report", "ps1")
    assert {r["student_id"]: r["points"] for r in rows_of(course / "term-report.csv")} == texts
    with gradebook(course) as book:
        out_of = book.find_assignment("ps1").max_score
    for student, page in feedback_pages(course, "ps1").items():
        assert f"{texts[student]} of {out_of:g} points" in page.read_text()
        assert "problem2/part-a" in page.read_text()


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    course = tmp_path_factory.mktemp("stock")
    add_ps1(course, "source")
    run("nbgrader", "autograde", "ps1", cwd=course)
    return course


def test_two_notebooks_get_stocks_scores(stock, course, autograde):
    add_ps1(course, "solutions")
    assert "2 graded" in autograde(course, "ps1")
    assert auto_scores(course) == auto_scores(stock)
    graded = read(course / "autograded/bitdiddle/ps1/problem1.ipynb")
    assert "frac{1}{1-x}" in graded.cells[-1].source  # the answer to its task
    mlp(course, "mark", "ps1")
    page = (course / "marking/ps1-instructor.html").read_text()
    assert "problem1/sum_of_squares_equation" in page and "problem2/part-a" in page
    totals = mark_the_rest(course)
    assert_everywhere(course, totals)

    mlp(course, "late", "ps1", "--due", "2015-02-01 12:00", "--zone", "UTC", "--per-day", "10")
    with gradebook(course) as book:
        entry = book.find_submission("ps1", "hacker")
        assert entry.score - entry.late_submission_penalty == pytest.approx(0.9 * totals["hacker"])
    assert "ps1 has several notebooks" in mlp(course, "handout", "h", "--lessons", "ps1", status=1)


def test_notebooks_that_are_renamed_swapped_missing_or_damaged(stock, course, autograde):
    add_ps1(course, "solutions")
    first, second = (
        (GUIDE / f"submitted/hacker/ps1/problem{n}.ipynb").read_bytes() for n in (1, 2)
    )
    for student, files in {
        "renamed": {"mine (1).ipynb": first, "work/b.ipynb": second},
        "swapped": {"problem2.ipynb": first, "problem1.ipynb": second},
        "half": {"problem1.ipynb": first},
        "damaged": {"problem1.ipynb": first, "problem2.ipynb": second[:99]},
        "other": {"essay.pdf": b"%PDF"},
    }.items():
        for name, data in files.items():
            submit(course, student, data, name, "ps1")
    log = autograde(course, "ps1")
    found = auto_scores(course)
    for (student, *where), score in auto_scores(stock).items():
        if student == "hacker":
            assert found["renamed", *where] == found["swapped", *where] == score
    states = {student: state for student, (state, _) in exported(course, "ps1").items()}
    assert [states[s] for s in ("half", "damaged", "other")] == ["held", "flagged", "flagged"]
    assert "problem2.ipynb was not handed in" in log and "problem2: The notebook is cut" in log


def test_grades_from_before_init_are_kept(stock, tmp_path, autograde):
    course = shutil.copytree(stock, tmp_path / "course")
    totals = mark_the_rest(course)
    with gradebook(course) as book:
        book.find_submission_notebook("problem2", "ps1", "hacker").late_submission_penalty = 2
        book.db.commit()
    totals["hacker"] -= 2
    shutil.rmtree(course / "submitted/bitdiddle")
    run("mlp-course", "init", course)
    assert_everywhere(course, totals)
    assert "0 graded (0 repaired), 1 unchanged" in autograde(course, "ps1")
    assert "before mlp-course init" in settle(course, "hacker", lesson="ps1")
    run("nbgrader", "autograde", "ps1", "--force", cwd=course)
    assert exported(course, "ps1")["hacker"] == ("graded", f"{totals['hacker']:g}")


def test_nbgraders_late_penalty_follows_extensions_and_new_work(stock, tmp_path, autograde):
    course = shutil.copytree(stock, tmp_path / "course")
    totals = mark_the_rest(course)
    with gradebook(course) as book:
        book.update_or_create_assignment("ps1", duedate="2015-01-01 00:00:00")
        for student in STUDENTS:
            book.find_submission_notebook("problem2", "ps1", student).late_submission_penalty = 1
        book.db.commit()
    run("mlp-course", "init", course)
    mlp(course, "extend", "ps1", "hacker", "--until", "2015-03-01 00:00")
    assert exported(course, "ps1") == {
        "hacker": ("graded", f"{totals['hacker']:g}"),
        "bitdiddle": ("graded", f"{totals['bitdiddle'] - 1:g}"),
    }
    (course / "submitted/bitdiddle/ps1/timestamp.txt").write_text("2015-04-01 10:00:00 UTC")
    (course / "submitted/bitdiddle/ps1/data.json").write_text("[]")
    assert "mlp-course late ps1 --per-day" in autograde(course, "ps1")
    assert exported(course, "ps1")["bitdiddle"] == ("held", "")
    mlp(course, "late", "ps1", "--per-day", "0")
    assert "--per-day" not in settle(course, "bitdiddle", lesson="ps1")


def test_a_mark_scheme_that_stock_put_back_stays_out_of_feedback(stock, tmp_path):
    course = shutil.copytree(stock, tmp_path / "course")
    mark_the_rest(course)
    for path in course.glob("autograded/*/ps1/problem1.ipynb"):
        notebook = read(path)
        (task,) = (c for c in notebook.cells if c.metadata.get("nbgrader", {}).get("task"))
        task.source += "\n=== BEGIN MARK SCHEME ===\nwhisper\n=== END MARK SCHEME ===\nGood luck."
        nbformat.write(notebook, path)
    run("mlp-course", "init", course)
    page = feedback_pages(course, "ps1")["hacker"].read_text()
    assert ("Good luck" in page, "whisper" in page, "SCHEME" in page) == (True, False, False)


def test_init_with_solutions_brings_the_courses_own_assignments(stock, tmp_path):
    course = shutil.copytree(stock, tmp_path / "course")
    shutil.copytree(ROOT / "solutions" / CORE, tmp_path / "solutions" / CORE)
    output = run("mlp-course", "init", course, "--solutions", tmp_path / "solutions")
    assert "source/ps1 was copied to solutions/" in output
    run("nbgrader", "autograde", "ps1", "--force", cwd=course)
    assert auto_scores(course) == auto_scores(stock)


def test_work_that_came_after_the_last_stock_run_has_no_grade_yet(stock, tmp_path):
    course = shutil.copytree(stock, tmp_path / "course")
    mark_the_rest(course)
    (course / "submitted/hacker/ps1/timestamp.txt").write_text("2020-01-01 10:00:00 UTC")
    run("mlp-course", "init", course)
    assert exported(course, "ps1")["hacker"] == ("not autograded", "")


def test_what_cannot_run_confined_is_refused_until_it_is_left_to_nbgrader(course, autograde):
    add_ps1(course, "solutions")
    path = course / "solutions/ps1/problem1.ipynb"
    notebook = read(path)
    cell(notebook, "correct_squares").source += "\nimport subprocess\nsubprocess.run(['true']);"
    nbformat.write(notebook, path)
    generate = "nbgrader", "generate_assignment", "ps1", "--force"
    refusal = run(*generate, cwd=course, status=1)
    assert "leave_to_nbgrader = ['ps1']" in refusal and "system call" in refusal
    assert "subprocess" not in (course / "lessons/ps1/problem1.ipynb").read_text()

    configure(course, "c.Grader.leave_to_nbgrader = ['ps1']", "c.Execute.timeout = 60")
    run(*generate, cwd=course)
    submit(course, "broken", b"{", "problem1.ipynb", "ps1")
    submit(course, "hacker", solved())
    output = run("nbgrader", "autograde", "*", cwd=course, status=1)
    assert "ps1 is left to nbgrader" in output
    assert auto_scores(course)["hacker", "problem1", "correct_squares"] == 1
    assert exported(course, CORE)["hacker"] == ("graded", "20")
    totals = mark_the_rest(course)
    assert exported(course, "ps1")["hacker"] == ("graded", f"{totals['hacker']:g}")

    # Stock would skip new files that have no newer timestamp.
    blank = (course / "lessons/ps1/problem1.ipynb").read_bytes()
    submit(course, "hacker", blank, "problem1.ipynb", "ps1")
    run("nbgrader", "autograde", "ps1", "--student", "hacker", cwd=course)
    assert auto_scores(course)["hacker", "problem1", "correct_squares"] == 0


def test_another_kernel_is_refused_before_release(course):
    notebook = read(GUIDE / "source/ps1/problem2.ipynb")
    notebook.metadata.kernelspec = {"name": "ir", "display_name": "R", "language": "R"}
    (course / "solutions/stats").mkdir()
    nbformat.write(notebook, course / "solutions/stats/week1.ipynb")
    output = run("nbgrader", "generate_assignment", "stats", cwd=course, status=1)
    assert "week1.ipynb is in R" in output and "Traceback" not in output
    assert not (course / "lessons/stats").exists()
