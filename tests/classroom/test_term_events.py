"""Students who leave, join late or hand in nothing; regrade requests; and the next term."""

import csv
import json
import re
import shutil
from datetime import timedelta

import pytest
from lms_files import DUE, POLICY, fill, filled, mark, moodle_files, row, settle, take, worksheet
from marks import ITEMS, QUESTION, WRITTEN, collect, pile_of
from support import (
    CORE,
    configure,
    contents,
    exported,
    feedback_pages,
    gradebook,
    mlp,
    solved,
    submit,
)

A, B, C, D = (f"s{number}@example.org" for number in range(1, 5))
ROWS = [row(1), row(2, DUE + timedelta(hours=2)), row(3, None), row(4, None)]


@pytest.fixture(scope="module")
def graded(module_course, autograde):
    course = module_course
    mlp(course, "late", CORE, *POLICY)
    take(course, moodle_files({1: 10, 2: 20}), worksheet(*ROWS))
    autograde(course)
    for student, text in {A: "alpha", B: "beta"}.items():
        submit(course, student, solved(WRITTEN, **{QUESTION: text}), lesson=WRITTEN)
    autograde(course, WRITTEN)
    collect(course, pile_of(course), {"on": "alpha", "ticks": ITEMS}, desk="ta1")
    return course


@pytest.fixture
def course(graded, tmp_path):
    return shutil.copytree(graded, tmp_path / "a course")


def term(course):
    mlp(course, "report")
    with (course / "term-report.csv").open(encoding="utf-8-sig") as file:
        return {line["student_id"]: line for line in csv.DictReader(file)}


def test_a_student_withdraws_and_comes_back(course):
    before, files = (exported(course), term(course)), contents(course / "submitted")
    printed = take(course, moodle_files({1: 10}), worksheet(ROWS[0], *ROWS[2:]))
    assert f"mlp-course withdraw {B}" in printed.partition("No longer in the roster")[2]
    mlp(course, "withdraw", "Sample No2")
    assert B not in {*exported(course), *term(course), *feedback_pages(course)}
    assert filled(course, worksheet(*ROWS)) == ["50", "", "", ""]
    assert "beta" not in json.dumps(pile_of(course))
    assert "No2" not in mlp(course, "export", CORE, "--feedback", "back.zip")
    assert "No longer" not in take(course, moodle_files({1: 10}), worksheet(ROWS[0], *ROWS[2:]))
    assert "already withdrawn" in mlp(course, "withdraw", B)
    mlp(course, "withdraw", B, "--undo")
    assert (exported(course), term(course)) == before
    assert contents(course / "submitted") == files
    assert "No student goes by" in mlp(course, "withdraw", "nobody", status=1)


def test_a_late_joiner_is_excused_from_the_earlier_lessons(course):
    joiner, lesson = "s5@example.org", "04-backprop"
    files = moodle_files({5: json.dumps(solved(lesson))}, lesson)
    printed = take(course, files, worksheet(*ROWS, row(5)), lesson=lesson)
    assert f"mlp-course excuse {joiner} --before {lesson}" in printed
    settle(course, joiner, "9", lesson=WRITTEN)
    mlp(course, "excuse", joiner, "--before", "04")
    assert (exported(course)[joiner], exported(course, WRITTEN)[joiner]) == (
        ("excused", ""),
        ("graded", "9"),
    )
    assert "Excused before their" in take(course, moodle_files({5: 20}), worksheet(*ROWS, row(5)))
    mlp(course, "excuse", joiner, "--before", "04", "--undo")
    assert exported(course)[joiner] == ("not autograded", "")


def test_the_absent_get_0_once_that_is_certain(course):
    rows = [*ROWS, row(5), row(6, None, grade="70")]
    take(course, moodle_files({1: 10}), sheet := worksheet(*rows))
    mlp(course, "late", CORE, "--due", "2999-01-01 11:00")
    assert "they have until 2999" in settle(course, "--all", "0", "--reason", "absent")
    assert exported(course)[C] == ("absent", "")
    mlp(course, "late", CORE, "--due", "2026-01-01 12:00", "--per-day", "0")
    mlp(course, "extend", CORE, D, "--until", "2999-01-01 12:00")
    skipped = settle(course, "--all", "0", "--reason", "absent").partition("Skipped")[2]
    assert re.findall(r"s\d", skipped) == ["s4", "s5", "s6"]
    assert filled(course, sheet) == ["50", "100", "0", "", "", "70"]
    settle(course, "--all", "--undo", "--reason", "absent")
    assert exported(course)[C] == ("absent", "")
    assert "still has the 0" in fill(
        course, worksheet(*rows[:2], row(3, None, grade="0", graded=DUE))
    )
    assert "is not absent" in settle(course, A, "0", "--reason", "absent", status=1)


def test_a_students_record_has_every_change(course):
    mark(course, B, "relu-check", 2)
    mlp(course, "extend", CORE, B, "--until", "2027-03-02 00:30", "--note", "Ill")
    settle(course, B, "16", "--note", "On appeal")
    record = settle(course, B)
    points, _, history = record.partition("History:\n")
    assert "relu: 2 of 5, by hand (the autograder gave 5)" in points and "SGD: 5 of 5" in points
    assert [
        re.fullmatch(r"  20[-\d :]+ Europe/Oslo: (\w+).*", line)[1] for line in history.splitlines()
    ] == [
        "due",
        "attempt",
        "autograded",
        "relu",
        "extended",
        "a",
    ]
    assert "Note: Ill" in history and "a total of 16 of 20 [mlp-course] Note: On appeal" in history
    assert f"{QUESTION} marked 3 [ta1's marking page]" in settle(course, A, lesson=WRITTEN)


def test_the_lowest_lesson_is_dropped(course):
    assert term(course)[A]["total_percent"] == "75"
    mlp(course, "weights", "--drop-lowest", "1")
    assert (term(course)[A]["total_percent"], term(course)[A]["dropped"]) == ("100", CORE)
    mlp(course, "weights", "--drop-lowest", "3")
    assert (term(course)[A]["total_percent"], term(course)[B]["percent_so_far"]) == ("100", "90")
    assert "leaves none" in mlp(course, "weights", "--drop-lowest", "8", status=1)
    mlp(course, "weights", "--drop-lowest", "0")
    assert term(course)[A]["total_percent"] == "75"


def test_no_page_outlives_its_grade(course, autograde):
    path = feedback_pages(course)[A]
    others = feedback_pages(course)[B].stat().st_mtime_ns
    settle(course, A, "12")
    assert "12 of 20 points" in path.read_text()
    assert (course / "feedback" / B / CORE / path.name).stat().st_mtime_ns == others
    settle(course, A, "--undo")
    mlp(course, "late", CORE, "--due", "2027-02-28 12:00")
    assert "9 of 20 points" in path.read_text()
    take(course, moodle_files({1: 20}), worksheet(row(1, DUE)))
    assert " of 20" not in path.read_text()
    autograde(course)
    assert "16 of 20 points" in path.read_text()


def test_the_next_term(course, tmp_path, autograde):
    item = {"is_item": True, "subject": "added", "text": "No units", "points": -0.5}
    collect(course, pile_of(course), item)
    (course / "hand-in.md").write_text("Use the LMS.")
    configure(course, "c.Grader.cpu_seconds = 33")
    mlp(course, "slip-days", "2")
    mlp(course, "weights", "03=2", "--drop-lowest", "1")
    before, new = exported(course), tmp_path / "next"
    mlp(tmp_path, "init", new, "--from", course)

    old_config, new_config = (
        (each / "nbgrader_config.py").read_text().splitlines() for each in (course, new)
    )
    assert [a[:13] for a, b in zip(old_config, new_config, strict=True) if a != b] == [
        "c.Grader.seed"
    ]
    assert contents(new / "solutions") == contents(course / "solutions")
    assert "Use the LMS." in (new / "lessons" / CORE / f"{CORE}.ipynb").read_text()
    with gradebook(new) as book:
        assert not book.students and not [one for one in book.assignments if one.duedate]
    assert mlp(new, "weights") == mlp(course, "weights")
    described = mlp(new, "late", CORE, "--due", "2027-09-01 12:00")
    assert all(text in described for text in ("Europe/Oslo", "costs 10%", "has 2 for the term"))
    submit(new, "x", solved(WRITTEN, **{QUESTION: "Mine."}), lesson=WRITTEN)
    autograde(new, WRITTEN)
    collect(new, pile_of(new), {"ticks": [*ITEMS, "added"]})
    assert exported(new, WRITTEN) == {"x": ("graded", "17.5")}
    assert exported(course) == before
    assert "is not empty" in mlp(tmp_path, "init", new, "--from", course, status=1)


def test_two_terms_never_share_a_gradebook(course, tmp_path):
    configure(course, f"c.CourseDirectory.db_url = 'sqlite:///{course}/gradebook.db'")
    assert "db_url" in mlp(tmp_path, "init", "next", "--from", course, status=1)
    assert not (tmp_path / "next").exists()
    assert "is no course" in mlp(tmp_path, "init", "next", "--from", ".", status=1)
