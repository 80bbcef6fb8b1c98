"""What goes back to students, what Formgrader shows, and lessons changed after hand-in."""

import csv
import io
import json
import zipfile

import pytest
from browser import browser_page, lab, log_in
from lms_files import mark, take
from marks import QUESTION, WRITTEN, collect, page_of, pile_of
from playwright.sync_api import expect
from support import (
    CORE,
    add_graded_cell,
    blank,
    cell,
    configure,
    contents,
    core_scores,
    feedback_pages,
    grade_id,
    gradebook,
    mlp,
    reference,
    regenerate,
    republish,
    run,
    scores,
    solution_lines,
    solved,
    submit,
)

PAYLOAD = (
    "</pre></textarea><script>window.ran=1</script>\n\n<img src=x onerror='window.ran=1'>\n\n"
    "[a](javascript:window.ran=1) $\\href{javascript:window.ran=1}{b}$ "
    "![a](http://127.0.0.1:1/elsewhere) $\\text{<img src=elsewhere>}$ ```"
)


@pytest.mark.slow
def test_nothing_that_a_student_wrote_or_printed_can_run(course, autograde, tmp_path):
    code = f"def log_softmax(z):\n print({PAYLOAD!r})\n raise ValueError({PAYLOAD!r})"
    notebook = solved(WRITTEN, log_softmax=code, **{QUESTION: PAYLOAD})
    shown = {"output_type": "display_data", "data": {"text/html": PAYLOAD}, "metadata": {}}
    cell(notebook, "log_softmax").outputs = [shown]
    notebook.cells[0].source = PAYLOAD
    source = reference(WRITTEN)
    hidden = "### BEGIN HIDDEN TESTS\nlog_softmax(nd.ones((1, 2)))\n### END HIDDEN TESTS"
    add_graded_cell(source, "secret", hidden, 1, "log_softmax-check")
    regenerate(course, source, WRITTEN)
    name = "<img src=x onerror=window.ran=1>.ipynb"
    take(course, {f"a_11_22_{name}": json.dumps(notebook)}, lesson=WRITTEN)
    autograde(course, WRITTEN)
    pile = pile_of(course)
    item = {"is_item": True, "subject": "added", "text": PAYLOAD, "points": 1}
    collect(course, pile, item, {"ticks": ["added"], "text": PAYLOAD, "by": PAYLOAD})
    mlp(course, "report")
    mlp(course, "report", WRITTEN)
    mlp(course, "export", WRITTEN, "--feedback", "feedback.zip")
    with zipfile.ZipFile(course / "feedback.zip") as returned:
        (course / "back.ipynb").write_bytes(returned.read("a_11_22_feedback.ipynb"))
    with gradebook(course) as book:
        submission = book.find_submission_notebook(WRITTEN, WRITTEN, "11").id
    pages = [feedback_pages(course, WRITTEN)["11"], course / "term-report.html"]
    asked = []

    def assert_inert():
        assert "<script>window.ran=1</script>" in page.locator("body").text_content()
        assert page.evaluate("window.ran") is None
        assert page.locator("img[onerror], a[href^='javascript:window']").count() == 0

    with (
        lab(["jupyter", "lab", "--allow-root"], course, tmp_path / "home") as at,
        browser_page() as page,
    ):
        log_in(page, at)
        page.on("request", lambda request: asked.append(request.url))
        for path in [*pages, page_of(course)]:
            page.goto(path.as_uri())
            assert_inert()
        page.goto(f"{at}/formgrader/submissions/{submission}/", wait_until="networkidle")
        assert_inert()
        expect(page.locator(f"input#{QUESTION}")).to_have_value("1", timeout=30_000)
        beside = {
            name: page.locator(".nbgrader_cell", has=page.locator(f"input#{name}"))
            for name in (QUESTION, "secret")
        }
        assert "Marking notes" in beside[QUESTION].inner_text()
        assert "ValueError" in beside["secret"].inner_text()
        page.goto(f"{at}/lab/tree/back.ipynb")
        page.locator("strong", has_text="This is your feedback").wait_for()
        page.set_viewport_size({"width": 1200, "height": 6000})
        page.locator(".jp-RenderedMarkdown", has_text="Your answer").locator(
            "mjx-container"
        ).first.wait_for()
        assert_inert()
    assert not [url for url in asked if "elsewhere" in url]
    for path in [*pages, course / f"{WRITTEN}-report.html"]:
        assert "<script" not in path.read_text()


def test_written_answers_wait_for_a_person(course, autograde):
    elsewhere = solved(WRITTEN, **{QUESTION: "YOUR ANSWER HERE"})
    elsewhere.cells.append({"cell_type": "markdown", "metadata": {}, "source": "My answer."})
    work = {"a": solved(WRITTEN, **{QUESTION: "Mine."}), "b": blank(WRITTEN), "c": elsewhere}
    for student, notebook in work.items():
        submit(course, student, notebook, lesson=WRITTEN)
    autograde(course, WRITTEN)
    mlp(course, "export", WRITTEN, "--out", "out.csv")
    rows = csv.DictReader(io.StringIO((course / "out.csv").read_text()))
    waiting = ("", "needs manual grade")
    assert [(row["score"], row["status"]) for row in rows] == [waiting, ("0", "graded"), waiting]
    page = feedback_pages(course, WRITTEN)["b"].read_text()
    assert not [line for line in solution_lines() if line in page]


@pytest.mark.slow
def test_cells_can_come_and_go_after_hand_in_but_manual_work_cannot(course, autograde):
    submit(course, "a", solved())
    autograde(course)
    source = reference()
    source.cells = [c for c in source.cells if grade_id(c) or "import" in c.source]
    add_graded_cell(source, "extra", "assert relu(nd.ones(1)) == 1", 2, "relu-check")
    source.cells.remove(cell(source, "SGD-check"))
    regenerate(course, source)
    assert "a: 20 -> 17" in autograde(course)
    with gradebook(course) as book:
        book.find_grade("extra", CORE, CORE, "a").manual_score = 1
        book.db.commit()
    released = contents(course / "lessons")
    assert "has manual grades" in republish(course, reference(), status=1)
    cell(source, "relu").source = "### BEGIN SOLUTION"
    republish(course, source, status=1)
    assert contents(course / "lessons") == released
    with gradebook(course) as book:
        assert book.find_submission(CORE, "a").score == 16


@pytest.mark.slow
def test_the_exchange(course, tmp_path):
    exchange, desk = tmp_path / "exchange", tmp_path / "desk"
    exchange.mkdir()
    desk.mkdir()
    settings = (
        f"c.Exchange.root = {str(exchange)!r}",
        f"c.Exchange.cache = {str(tmp_path / 'cache')!r}",
    )
    configure(course, *settings)
    configure(desk, *settings, "c.CourseDirectory.course_id = 'mlp-course'")
    run("nbgrader", "release_assignment", CORE, cwd=course)
    run("nbgrader", "fetch_assignment", CORE, cwd=desk)
    (desk / CORE / f"{CORE}.ipynb").write_text(json.dumps(solved(softmax="softmax/axis-zero")))
    run("nbgrader", "submit", CORE, cwd=desk)
    submit(course, "from-a-zip", solved())
    for step in ("collect", "autograde", "generate_feedback", "release_feedback"):
        output = run("nbgrader", step, CORE, cwd=course)
    assert "not released: from-a-zip" in output
    assert core_scores(softmax=3) in scores(course).values()
    run("nbgrader", "fetch_feedback", CORE, cwd=desk)
    assert "Your columns sum to 1" in next(desk.rglob("*.html")).read_text()
    (student,) = scores(course).keys() - {"from-a-zip"}
    mark(course, student, "softmax-check", 1)  # by a script, which no command has seen yet
    run("nbgrader", "release_feedback", CORE, cwd=course)
    run("nbgrader", "fetch_feedback", CORE, cwd=desk)
    assert "16 of 20 points" in next(desk.rglob("*.html")).read_text()
