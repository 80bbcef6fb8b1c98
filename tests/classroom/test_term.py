"""A term for a class of 200, by the real commands, against grades worked out here."""

import csv
import json
import math
import random
from datetime import datetime, timedelta

import pytest
from browser import browser_page, lab, log_in
from support import CORE, cell, gradebook, reference, republish, run, solved, zipped

pytestmark = pytest.mark.slow

# What each answer is worth, by the contract's parts.
WORTH = {
    "relu": {"relu/where": 5, "relu/cap-six": 4, "relu/step": 0},
    "softmax": {"softmax/helpers": 5, "softmax/global-max": 4, "softmax/axis-zero": 3},
    "cross_entropy": {"cross_entropy/pick": 5, "cross_entropy/asnumpy-roundtrip": 3},
    "SGD": {"SGD/copyto": 5, "SGD/pairs-only": 4, "SGD/ascent": 3},
}
DUE = datetime(2026, 10, 1, 23, 59)
STUDENTS = [f"s{number:03}" for number in range(200)]
MANUAL, EXTENDED, RESUBMITS, FLAGGED, ABSENT, EXCUSED = STUDENTS[:6]


def attempt(student, answers, time):
    content = "" if student == FLAGGED else json.dumps(solved(**answers))
    return {f"Lab 2_{student}_attempt_{time:%Y-%m-%d-%H-%M-%S}_{CORE}.ipynb": content}


def grade_by_hand(course, home):
    with gradebook(course) as book:
        submission = book.find_submission_notebook(CORE, CORE, MANUAL).id
    command = "jupyter", "lab", "--allow-root"
    with lab(command, course, home) as address, browser_page() as page:
        log_in(page, address)
        page.goto(f"{address}/formgrader/manage_submissions/{CORE}")
        row = page.locator("tr", has_text=MANUAL).first
        row.locator(".autograde a").click()
        page.get_by_text("1 graded (0 repaired)").wait_for()
        page.goto(f"{address}/formgrader/submissions/{submission}/?index=0")
        page.locator("input#SGD-check[placeholder]").wait_for()
        page.wait_for_load_state("networkidle")
        for field, text in [
            ("input#SGD-check", "2.5"),
            ("textarea#SGD-comment", "Nearly <there>."),
        ]:
            with page.expect_response(lambda response: response.request.method == "PUT"):
                page.locator(field).fill(text)
                page.locator(field).press("Tab")


def test_a_term(course, tmp_path):
    rng = random.Random(1)
    answers = {s: {name: rng.choice(list(WORTH[name])) for name in WORTH} for s in STUDENTS}
    times = {s: DUE + timedelta(minutes=rng.randint(-6000, 4000)) for s in STUDENTS}
    times[MANUAL] = times[EXTENDED] = DUE + timedelta(hours=30)
    times[RESUBMITS] = DUE - timedelta(hours=1)
    files = {}
    for student in set(STUDENTS) - {ABSENT}:
        files |= attempt(student, answers[student], times[student])

    def command(*words, status=0):
        return run(*words, cwd=course, status=status)

    policy = "--due", f"{DUE:%Y-%m-%d %H:%M}", "--zone", "America/Chicago", "--per-day", "10"
    command("mlp-course", "late", CORE, *policy)
    command("mlp-course", "extend", CORE, EXTENDED, "--until", "2026-10-02 23:59")
    assert "199 new" in command("mlp-course", "import", CORE, zipped(tmp_path / "1.zip", files))
    assert "198 graded" in command("nbgrader", "autograde", CORE, status=1)
    grade_by_hand(course, tmp_path / "home")

    answers[RESUBMITS] = {name: next(iter(WORTH[name])) for name in WORTH}
    times[RESUBMITS] = DUE + timedelta(minutes=1)
    files |= attempt(RESUBMITS, answers[RESUBMITS], times[RESUBMITS])
    assert "1 changed" in command("mlp-course", "import", CORE, zipped(tmp_path / "2.zip", files))
    assert "1 graded (0 repaired), 197 unchanged" in command(
        "nbgrader", "autograde", CORE, status=1
    )

    source = reference()
    cell(source, "softmax-check").metadata.nbgrader.points = 10
    assert "to regrade" in republish(course, source)
    assert f"{RESUBMITS}: 18 -> 22.5" in command("nbgrader", "autograde", CORE, status=1)

    rows = [f"{s},{'Exempt' * (s == EXCUSED)}\n" for s in STUDENTS]
    (course / "in.csv").write_text("Username,Lab 2 [Total Pts: 50 Score] |7\n" + "".join(rows))
    command("nbgrader", "generate_feedback", CORE)
    command("mlp-course", "export", CORE, "--into", "in.csv", "--out", "out.csv")
    command("mlp-course", "report", CORE)
    command("mlp-course", "report")

    with (course / "out.csv").open() as file:
        exported = dict(list(csv.reader(file))[1:])
    assert [exported.pop(s) for s in (FLAGGED, ABSENT, EXCUSED)] == ["", "", "Exempt"]
    assert len(exported) == 197
    for student, written in exported.items():
        points = {name: WORTH[name][answer] for name, answer in answers[student].items()}
        points["softmax"] *= 2
        points["SGD"] = 2.5 if student == MANUAL else points["SGD"]
        deadline = DUE + timedelta(days=student == EXTENDED)
        days = max(0, math.ceil((times[student] - deadline).total_seconds() / 86400))
        final = sum(points.values()) * (1 - days / 10)
        assert float(written) == pytest.approx(final * 2), student
        page = (course / "feedback" / student / CORE / f"{CORE}.html").read_text()
        assert f"{round(final, 2):g} of 25 points" in page
        assert ("Nearly &lt;there&gt;." in page) == (student == MANUAL)
    columns = sum(answers[s]["softmax"] == "softmax/axis-zero" for s in [*exported, EXCUSED])
    with browser_page() as page:
        page.goto((course / f"{CORE}-report.html").as_uri())
        assert (
            f"{columns} ×" in page.locator("tr", has_text="columns sum to 1").first.text_content()
        )
        page.goto((course / "term-report.html").as_uri())
        assert page.locator(".similar-pair", has_not_text="the solution notebook").count() == 0
        assert "The file is empty" in page.locator("tr", has_text=FLAGGED).last.inner_text()
