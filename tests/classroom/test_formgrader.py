"""Formgrader, in a real browser, against the record."""

import contextlib
import re
from datetime import datetime, timedelta

import filelock
import pytest
from browser import browser_page, lab, log_in
from lms_files import DUE, POLICY, filled, moodle_files, row, settle, take, worksheet
from marks import QUESTION, WRITTEN
from playwright.sync_api import expect
from support import CORE, exported, feedback_pages, gradebook, mlp, solved, submit

pytestmark = pytest.mark.slow

ROWS = [
    *(row(n, DUE + timedelta(hours=2), group="Team A") for n in (1, 2)),
    row(3, group="B", status="Draft (not submitted)"),
    row(4, group="C"),
    row(5, group="D"),
    row(6, None, group="E"),
]


@pytest.fixture(scope="module")
def formgrader(module_course, autograde, tmp_path_factory):
    course = module_course
    mlp(course, "late", CORE, *POLICY)
    files = moodle_files({"Team A_1": 15, "B_2": 20, "C_3": "<img src=x>", "D_4": 20})
    take(course, files, worksheet(*ROWS))
    submit(course, "by-hand", b"last night", "timestamp.txt")
    autograde(course)
    settle(course, "s5@example.org", "--excuse")
    settle(course, "s6@example.org", "11")
    home = tmp_path_factory.mktemp("lab") / "home"
    with lab(["jupyter", "lab", "--allow-root"], course, home) as address, browser_page() as page:
        log_in(page, address)

        def visit(path):
            page.goto(f"{address}/formgrader/{path}")
            page.wait_for_load_state("networkidle")
            return page

        yield course, visit


def line(page, text):
    return " ".join(page.locator("tbody tr", has_text=text).first.inner_text().split())


def test_the_lists_show_final_grades(formgrader):
    _, visit = formgrader
    page = visit(f"manage_submissions/{CORE}")
    for student in ("s1@", "s2@"):
        assert line(page, student).endswith("2027-03-02 01:59:00 CET graded (1 day late) 13.5 / 20")
    assert "held Held (draft): The worksheet says" in line(page, "s3@")
    assert "flagged" in line(page, "s4@") and "/ 20" not in line(page, "s4@")
    assert "flagged" in line(page, "by-hand")
    assert line(page, "s5@").endswith("excused")
    assert line(page, "s6@").endswith("11 / 20")
    page.locator("tbody tr", has_text="s2@").locator(".autograde a").click()
    page.get_by_text("group-Team-A: 13.5 of 20").wait_for()
    assert "13.5 / 20" in visit(f"gradebook/{CORE}/{CORE}").locator("tbody").inner_text()
    assert "13.5 / 20" in line(visit(f"manage_students/s2@example.org/{CORE}"), CORE)
    assert "13.5 / 20" in line(visit("manage_students/s2@example.org"), CORE)
    page = visit("manage_students")
    assert "13.5 /" in line(page, "s2@")
    assert "group-" not in page.locator("tbody").inner_text()


def test_marks_on_flagged_work(formgrader):
    course, visit = formgrader
    with gradebook(course) as book:
        submission = book.find_submission_notebook(CORE, CORE, "group-C").id
    page = visit(f"submissions/{submission}/?index=0")
    for name in ("relu", "softmax", "cross_entropy", "SGD"):
        with page.expect_response(lambda response: response.request.method == "PUT"):
            page.locator(f"input#{name}-check").fill("2")
            page.locator(f"input#{name}-check").press("Tab")
    assert line(visit(f"manage_submissions/{CORE}"), "s4@").endswith("graded 8 / 20")
    assert filled(course, worksheet(*ROWS))[3] == "40"


@pytest.mark.parametrize("box", ["input#relu-check", "textarea#relu-comment"])
def test_a_second_marker_does_not_replace_the_first_unseen(formgrader, box):
    course, visit = formgrader
    with gradebook(course) as book:
        path = f"submissions/{book.find_submission_notebook(CORE, CORE, 'group-D').id}/?index=0"
    first, said = visit(path), []
    second = first.context.new_page()
    second.goto(first.url, wait_until="networkidle")

    def enter(page, text):
        with page.expect_response(lambda response: response.request.method == "PUT"):
            page.locator(box).fill(text)
            page.locator(box).press("Tab")

    first.locator(box).evaluate("box => ['4', '2'].forEach(text => $(box).val(text).change())")
    first.wait_for_function("$.active == 0")
    assert first.locator(box).input_value() == "2"
    enter(first, "3")
    second.once("dialog", lambda dialog: (said.append(dialog.message), dialog.dismiss()))
    with second.expect_event("dialog"):
        enter(second, "1")
    assert "Yours was not saved" in said[0] and "to: 3" in said[0]
    second.reload(wait_until="networkidle")
    assert second.locator(box).input_value() == "3"
    enter(second, "1")
    second.close()
    assert visit(path).locator(box).input_value() == "1"


@pytest.mark.parametrize(
    "zone, utc",
    [
        ("Europe/Oslo", 10),
        ("America/Chicago", 17),
        ("CET", 10),
        ("-0800", 20),
        ("+03", 9),
        ("Oslo", None),
    ],
)
def test_the_due_date_dialog(formgrader, zone, utc):
    course, visit = formgrader
    page, said = visit("manage_assignments"), []
    page.locator("tbody tr", has_text=CORE).locator(".edit a").click()
    assert page.locator("input.modal-timezone").input_value() == "Europe/Oslo"
    page.locator("input.modal-duedate").fill("2027-06-01T12:00")
    page.locator("input.modal-timezone").fill(zone)
    if utc is None:
        page.once("dialog", lambda dialog: (said.append(dialog.message), dialog.dismiss()))
        with page.expect_event("dialog"):
            page.locator(".modal button.save").click()
        assert "Oslo is not a time zone" in said[0]
        return
    with page.expect_response(lambda response: response.request.method == "PUT"):
        page.locator(".modal button.save").click()
    with gradebook(course) as book:
        assert book.find_assignment(CORE).duedate == datetime(2027, 6, 1, utc)
        assert book.find_submission(CORE, "group-Team-A").late_submission_penalty == 0
    assert f"due 2027-06-01 {utc + 2}:00 Europe/Oslo" in mlp(course, "late", CORE)
    assert exported(course)["s1@example.org"] == ("graded", "15")


def submission_page(course, visit, student, lesson=CORE):
    with gradebook(course) as book:
        submission = book.find_submission_notebook(lesson, lesson, student).id
    return visit(f"submissions/{submission}/?index=0")


def type_into(page, box, text, answer=None):
    """Returns what a dialog said, if `answer` says that one is expected: accept or dismiss."""
    said = []
    if answer:
        page.once("dialog", lambda dialog: (said.append(dialog.message), getattr(dialog, answer)()))
    page.locator(box).select_text()
    page.keyboard.type(text)
    with page.expect_event("dialog") if answer else contextlib.nullcontext():
        page.keyboard.press("Tab")
    page.wait_for_function("$.active == 0")
    return "".join(said)


def test_no_list_shows_0_for_a_student_with_no_score(formgrader):
    _, visit = formgrader
    for path in (
        f"gradebook/{CORE}/{CORE}",
        "manage_students/s5@example.org",
        f"manage_students/s5@example.org/{CORE}",
    ):
        text = visit(path).locator("tbody").inner_text()
        assert "excused" in text and not re.search(r"(?<![\d.])0 / [1-9]", text), path


def test_what_is_typed_is_what_counts(formgrader):
    course, visit = formgrader
    page, score, extra = (
        submission_page(course, visit, "group-B"),
        "input#SGD-check",
        "input#SGD-check_extra_credit",
    )
    type_into(page, score, "1,5")
    assert "out of 5" in type_into(page, score, "15", "dismiss")
    assert "Type a number" in type_into(page, score, "1/2", "dismiss")
    assert "100 points of extra credit" in type_into(page, extra, "100", "dismiss")
    assert (page.locator(score).input_value(), page.locator(extra).input_value()) == ("1.5", "")
    type_into(page, extra, "6", "accept")
    record = settle(course, "s3@example.org")
    assert "22.5 of 20, held" in record and "SGD marked 1.5 [Formgrader]" in record
    assert "Held (draft)" in page.locator("#holds-for-marker").inner_text()


@pytest.mark.parametrize("button", ["Resolve", "Full credit"])
def test_a_mark_is_for_the_answer_on_the_page(formgrader, autograde, button):
    course, visit = formgrader
    student, box = button[0], f"input#{QUESTION}"

    def hand_in(text):
        submit(course, student, solved(WRITTEN, **{QUESTION: text}), lesson=WRITTEN)
        autograde(course, WRITTEN)

    hand_in("First.")
    page = submission_page(course, visit, student, WRITTEN)
    page.get_by_text("Go to the written answer").click()
    expect(page.locator(box)).to_be_in_viewport()
    type_into(page, box, "3")
    hand_in("Second.")
    assert "Reload the page" in type_into(page, box, "2", "dismiss")
    assert exported(course, WRITTEN)[student] == ("held", "")
    page = submission_page(course, visit, student, WRITTEN)
    assert "given to an earlier answer" in page.locator("#holds-for-marker").inner_text()
    page.locator(".nbgrader_cell", has=page.locator(box)).get_by_role("button", name=button).click()
    expect(page.locator("#holds-for-marker .alert")).to_have_count(0)
    assert exported(course, WRITTEN)[student] == ("graded", "18")


def test_what_is_saved_during_another_run_reaches_the_feedback(formgrader):
    course, visit = formgrader
    path = feedback_pages(course)["s1@example.org"]
    page = submission_page(course, visit, "group-Team-A")
    with filelock.FileLock(course / "mlp-course.lock"):
        type_into(page, "textarea#SGD-comment", "Meanwhile.")
        assert "Meanwhile." not in path.read_text()
    for _ in range(300):
        if "Meanwhile." in path.read_text():
            return
        page.wait_for_timeout(100)
    pytest.fail("The page was never rewritten.")
