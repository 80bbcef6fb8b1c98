"""Marks, holds, decisions and lateness, on their way to a final grade."""

import json
import shlex
import shutil
from datetime import timedelta

import pytest
from lms_files import NB, POLICY, WORK, canvas_sheet, fill, filled, mark, settle, take
from nbformat.v4 import new_markdown_cell
from support import (
    CORE,
    add_cell,
    blank,
    cell,
    exported,
    grade_id,
    gradebook,
    mlp,
    plain_export,
    reference,
    regenerate,
    run,
    solved,
    submit,
)

WRITTEN, FIRST = "03-numerical-stability", "01-arrays-and-gradients"
QUESTION = next(grade_id(c) for c in blank(WRITTEN).cells if grade_id(c) and c.cell_type != "code")
HELD = "held", ""


@pytest.fixture(scope="module")
def graded(module_course, autograde):
    for student, content in {"a": WORK[15], "b": WORK[20], "flagged": ""}.items():
        submit(module_course, student, content.encode())
    with gradebook(module_course) as book:
        book.add_student("absent")
    autograde(module_course)
    return module_course


@pytest.fixture
def copy(graded, tmp_path):
    return shutil.copytree(graded, tmp_path / "course")


def stamp(course, student, text, lesson=CORE):
    submit(course, student, text.encode(), "timestamp.txt", lesson)


def with_points(course, **points):
    source = reference()
    for name, value in points.items():
        cell(source, f"{name}-check").metadata.nbgrader.points = value
    regenerate(course, source)


def do_as_listed(course, listing, start):
    line = next(line for line in listing.splitlines() if line.strip().startswith(start))
    mlp(course, *shlex.split(line.partition("mlp-course ")[2].replace("POINTS", "7")))


def test_a_written_mark_belongs_to_its_answer(course, autograde):
    def hand_in(text, scratch):
        submit(
            course,
            "a",
            add_cell(solved(WRITTEN, **{QUESTION: text}), scratch, "log_softmax"),
            lesson=WRITTEN,
        )
        log = autograde(course, WRITTEN)
        return exported(course, WRITTEN)["a"], log

    assert hand_in("First.", "1")[0] == ("needs manual grade", "")
    mark(course, "a", QUESTION, 2, WRITTEN)
    assert hand_in("First. \r\n", "2")[0] == ("graded", "17")
    result, log = hand_in("Second.", "2")
    assert result == HELD
    assert hand_in("First.", "3")[0] == ("graded", "17")
    hand_in("Second.", "4")
    do_as_listed(course, log, "mlp-course score")
    assert hand_in("Second.", "5")[0] == ("graded", "17")
    assert hand_in("Third.", "5")[0] == HELD
    mark(course, "a", QUESTION, 1, WRITTEN)
    assert exported(course, WRITTEN)["a"] == ("graded", "16")


def test_a_mark_belongs_to_its_maximum(copy, autograde):
    def relu(student):
        with gradebook(copy) as book:
            return book.find_grade("relu-check", CORE, CORE, student).manual_score

    mark(copy, "a", "relu-check", 5)
    mark(copy, "b", "relu-check", 4.5)
    with_points(copy, relu=10)
    assert "a: 20 -> 25" in autograde(copy)
    assert (exported(copy)["a"], exported(copy)["b"]) == (("graded", "25"), HELD)
    assert (relu("a"), relu("b")) == (10, 4.5)
    with_points(copy, relu=4)
    autograde(copy)
    settle(copy, "b", "--accept")
    assert (exported(copy)["a"], exported(copy)["b"]) == (("graded", "19"), ("graded", "19"))
    with_points(copy, relu=5)
    autograde(copy)
    assert (relu("a"), relu("b"), exported(copy)["b"]) == (5, 4.5, ("graded", "19.5"))
    mark(copy, "b", "relu-check", 8)
    assert exported(copy)["b"] == HELD


def test_marks_on_flagged_work_count_once_every_cell_has_one(copy, autograde):
    mark(copy, "a", "SGD-check", 1)
    submit(copy, "a", b"{")
    autograde(copy)
    for student in ("a", "flagged"):
        for name in ("relu", "softmax", "cross_entropy"):
            assert exported(copy)[student] == ("flagged", "")
            mark(copy, student, f"{name}-check", 3)
    mark(copy, "flagged", "SGD-check", 3)
    assert "flagged: 12 of 20" in autograde(copy)
    assert (exported(copy)["flagged"], exported(copy)["a"]) == (("graded", "12"), HELD)


def test_totals_excuses_and_undoing(copy, autograde):
    mlp(copy, "late", CORE, *POLICY)
    stamp(copy, "flagged", "2027-03-02 12:00 UTC")
    do_as_listed(copy, settle(copy), "mlp-course score")
    settle(copy, "absent", "12,5")
    settle(copy, "a", "--excuse")
    settle(copy, "b", "20")
    before = exported(copy)
    assert [before[s] for s in ("flagged", "absent", "a")] == [
        ("graded", "6.3"),
        ("graded", "12.5"),
        ("excused", ""),
    ]
    settle(copy, "a", "3")
    for state in (("graded", "3"), ("excused", "")):
        assert exported(copy)["a"] == state
        settle(copy, "a", "--undo")
    assert exported(copy)["a"] == ("graded", "15")
    assert settle(copy, "a").count("(undone 20") == 2
    submit(copy, "absent", solved())
    with_points(copy, SGD=15)
    autograde(copy)
    assert [exported(copy)[s] for s in ("b", "absent", "flagged")] == [("graded", "30"), HELD, HELD]
    settle(copy, "absent", "--undo")
    assert exported(copy)["absent"] == ("graded", "30")


@pytest.mark.parametrize(
    "words, message",
    [
        (["nobody", "5"], "No one student"),
        (["a", "21"], "is out of 20"),
        (["a", "-1"], "is out of 20"),
        (["a", "nan"], "is out of 20"),
        (["a", "five"], "no number"),
        (["a", "5", "--excuse"], "one decision"),
        (["a", "--undo"], "no decision to undo"),
        (["a", "--keep"], "has no points"),
        (["flagged", "--accept"], "POINTS"),
        (["--all", "0"], "say whom"),
        (["--all", "a", "--accept"], "Name one student"),
        (["--all", "--accept", "--reason", "lazy"], "The reasons are"),
        (["a", "--handed-in", "tomorrow"], "not a date"),
        (["a", "--exuse"], "does not take --exuse"),
    ],
)
def test_slips_with_score_change_nothing(graded, words, message):
    before = exported(graded)
    assert message in settle(graded, *words, status=1)
    assert exported(graded) == before


@pytest.mark.parametrize(
    "text, score, lateness",
    [
        ("2027-03-01 23:09:00 UTC", "20", "on time"),
        ("2027-03-01 23:09:01", "18", "1 day late"),
        ("2027-03-02 14:59:01 -0800", "16", "2 days late"),
        ("14/05/2027 23:10", "10", "75 days late"),
        ("", "20", "unknown"),
        ("last night", "", "unknown"),
    ],
)
def test_a_late_policy_needs_no_regrade(copy, text, score, lateness):
    stamp(copy, "b", text)
    mlp(copy, "late", CORE, *POLICY, "--grace", "10")
    mlp(copy, "late", CORE, "--cap", "50")
    shutil.rmtree(copy / "submitted/b")
    assert (plain_export(copy)["b"]["score"], plain_export(copy)["b"]["lateness"]) == (
        score,
        lateness,
    )
    mlp(copy, "extend", CORE, "B", "--until", "2027-05-14 19:10", "--zone", "America/New_York")
    assert exported(copy)["b"][1] == (score and "20")
    mlp(copy, "extend", CORE, "b", "--cancel")
    assert exported(copy)["b"][1] == score


def test_a_late_mark_with_no_time(course, autograde):
    sheet = canvas_sheet({101: "", 102: "", 103: ""})
    take(course, {f"a_{'LATE_' * (n > 101)}{n}_9{n}_{NB}": WORK[20] for n in (101, 102, 103)})
    autograde(course)
    assert "No penalty, since their lateness is not known" in fill(course, sheet)
    mlp(course, "late", CORE, *POLICY)
    assert filled(course, sheet) == ["100", "", ""]
    do_as_listed(course, settle(course), "All 2")
    assert filled(course, sheet) == ["100", "100", "100"]
    settle(course, "--all", "--undo")
    settle(course, "102", "--handed-in", "2027-03-03 10:00")
    stamp(course, "103", "2027-03-02 00:30")  # in the LMS's zone, as its clocks are
    assert filled(course, sheet) == ["100", "80", "90"]


def test_what_nbgrader_sets_is_known_here(copy):
    run(
        "nbgrader",
        "db",
        "assignment",
        "add",
        CORE,
        "--duedate",
        "2027-03-01 14:59:00 -0800",
        cwd=copy,
    )
    assert "due 2027-03-01 22:59 UTC" in mlp(copy, "late", CORE, "--per-day", "10")
    stamp(copy, "b", "2027-03-04 12:00 UTC")
    with gradebook(copy) as book:
        book.grant_extension(CORE, "b", days=1)
    assert exported(copy)["b"] == ("graded", "16")
    for words, extension in [(["--until", "2027-03-03 22:59"], 2), (["--cancel"], 1)]:
        mlp(copy, "extend", CORE, "b", *words)
        with gradebook(copy) as book:
            entry = book.find_submission(CORE, "b")
            assert (entry.extension, entry.late_submission_penalty) == (
                timedelta(extension),
                6 - 2 * extension,
            )


def test_slip_days_are_spent_in_lesson_order(copy, autograde):
    def second():
        with gradebook(copy) as book:
            return 20 - book.find_submission(CORE, "b").late_submission_penalty

    submit(copy, "b", solved(FIRST), lesson=FIRST)
    for lesson in (FIRST, CORE):
        mlp(copy, "late", lesson, *POLICY)
        stamp(copy, "b", "2027-03-03 12:00 UTC", lesson)
    autograde(copy, FIRST)
    assert f"b: 0 left; spent 2 on {FIRST}, 1 on {CORE}" in mlp(copy, "slip-days", "3")
    assert (exported(copy, FIRST)["b"], second()) == (("graded", "25"), 18)
    assert plain_export(copy)["b"]["lateness"] == "2 days late, 1 slip day spent"
    said = settle(copy, "b", "--excuse", lesson=FIRST)
    assert f"If you exported {CORE}, do so again:\n  b: was 18 of 20, and is now 20 of 20" in said
    assert second() == 20
    assert f"b: 1 left; spent 2 on {CORE}" in mlp(copy, "slip-days")
    mlp(copy, "slip-days", "0")
    assert second() == 16


@pytest.fixture(scope="module")
def late_twice(graded, autograde, tmp_path_factory):
    """b is two days late in each of two lessons, with three slip days, and so has 18 in CORE."""
    course = shutil.copytree(graded, tmp_path_factory.mktemp("late") / "course")
    submit(course, "b", solved(FIRST), lesson=FIRST)
    for lesson in (FIRST, CORE):
        mlp(course, "late", lesson, *POLICY)
        stamp(course, "b", "2027-03-03 12:00 UTC", lesson)
    autograde(course, FIRST)
    mlp(course, "slip-days", "3")
    return course


@pytest.mark.parametrize(
    "words, now",
    [
        (["late", FIRST, "--per-day", "0"], "20 of 20"),
        (["extend", FIRST, "b", "--until", "2027-03-04 12:00"], "20 of 20"),
        (["score", FIRST, "b", "--handed-in", "2027-03-09 12:00"], "16 of 20"),
        (["slip-days", "4"], "20 of 20"),
        (["slip-days", "0"], "16 of 20"),
    ],
)
def test_a_later_grade_that_moves_is_mentioned_once(late_twice, tmp_path, words, now):
    course = shutil.copytree(late_twice, tmp_path / "course")
    assert f"{CORE}, do so again:\n  b: was 18 of 20, and is now {now}" in mlp(course, *words)
    assert "moved" not in settle(course, lesson=FIRST)


def test_a_later_grade_that_stays_at_its_cap_is_not_mentioned(late_twice, tmp_path):
    course = shutil.copytree(late_twice, tmp_path / "course")
    mlp(course, "late", CORE, "--cap", "10")
    assert "moved" not in settle(course, "b", "--handed-in", "2027-03-09 12:00", lesson=FIRST)
    assert plain_export(course)["b"]["lateness"] == "2 days late"


def test_a_later_grade_that_is_held_and_released_is_mentioned(late_twice, tmp_path):
    course = shutil.copytree(late_twice, tmp_path / "course")
    stamp(course, "b", "last night", FIRST)
    assert "was 18 of 20, and is now held" in settle(course, lesson=FIRST)
    accepted = settle(course, "b", "--accept", "--reason", "time", lesson=FIRST)
    assert "was not final, and is now 20 of 20\n" in accepted
    assert "was 20 of 20, and is now held" in settle(course, "b", "--undo", lesson=FIRST)


def test_a_plain_export_lists_work_with_no_time(copy):
    stamp(copy, "a", "2027-03-01 12:00 UTC")
    assert "No penalty" not in mlp(copy, "export", CORE)
    mlp(copy, "late", CORE, *POLICY)
    said = mlp(copy, "export", CORE)
    assert f"  b: mlp-course score {CORE} b --handed-in" in said
    assert f"{CORE} a --handed-in" not in said
    assert "in submitted/b, lateness unknown" in settle(copy, "b")


def test_slip_days_need_to_know_who_it_is(course, autograde):
    mlp(course, "late", CORE, *POLICY)
    mlp(course, "slip-days", "3")
    take(course, {f"11-900 - Sample One - Mar 2, 2027 905 AM - {NB}": WORK[20]})
    assert "Held (slip)" in autograde(course)


def test_slip_days_wait_for_the_time_of_an_earlier_lesson(course, autograde):
    for lesson in (FIRST, CORE):
        mlp(course, "late", lesson, *POLICY)
    mlp(course, "slip-days", "3")
    take(course, {f"a_LATE_101_9101_{FIRST}.ipynb": json.dumps(solved(FIRST))}, lesson=FIRST)
    take(course, {f"a_LATE_101_9102_{NB}": WORK[20]})
    settle(course, "101", "--handed-in", "2027-03-03 10:00")
    assert f"They may have spent these slip days on {FIRST}" in autograde(course)
    assert exported(course)["101"] == HELD
    settle(course, "101", "--handed-in", "2027-03-03 10:00", lesson=FIRST)
    assert exported(course)["101"] == ("graded", "18")


def test_a_student_who_is_removed_is_gone(copy):
    with gradebook(copy) as book:
        book.remove_student("b")
    shutil.rmtree(copy / "submitted/b")
    assert "b" not in exported(copy)


def test_a_mend_outlasts_moving_the_folder_and_importing_again(course, autograde):
    take(course, {"a.ipynb": "{"})
    submit(course, "a", solved())
    autograde(course)
    shutil.rmtree(course / "submitted/a")
    take(course, {"a.ipynb": "{"})
    assert exported(course)["a"] == ("graded", "20")


def test_a_moved_folder_that_needs_a_regrade_is_named(copy, autograde):
    shutil.rmtree(copy / "submitted/b")
    with_points(copy, relu=10)
    assert "b: It needs grading, but is not in submitted/" in autograde(copy)


@pytest.mark.parametrize(
    "text, offset, state",
    [
        ("Thanks!", -99, "graded"),
        ("And more.", 1, "held"),
        ("Here is my answer: " * 5, -99, "held"),
    ],
)
def test_text_that_is_added_around_a_marked_answer(text, offset, state, course, autograde):
    notebook = solved(WRITTEN, **{QUESTION: "Mine."})
    submit(course, "a", notebook, lesson=WRITTEN)
    autograde(course, WRITTEN)
    mark(course, "a", QUESTION, 2, WRITTEN)
    notebook.cells.insert(
        notebook.cells.index(cell(notebook, QUESTION)) + offset, new_markdown_cell(text)
    )
    submit(course, "a", notebook, lesson=WRITTEN)
    autograde(course, WRITTEN)
    assert exported(course, WRITTEN)["a"][0] == state


def test_pages_for_work_that_was_archived_whole(copy):
    for step in ("submitted", "autograded"):
        shutil.rmtree(copy / step / "a")
    mlp(copy, "report", CORE)
    run("nbgrader", "generate_feedback", CORE, cwd=copy)
    assert "15 of 20 points" in next(copy.glob("feedback/a/*/*.html")).read_text()
