"""A course that release 0.1.0 stored. scripts/format_1_course.py says what is in it."""

import csv
import json
import re
import shutil
import sqlite3
import zipfile
from datetime import datetime
from pathlib import Path

import pytest
from lms_files import fill, filled, mark, settle, take
from support import (
    CORE,
    ROOT,
    contents,
    exported,
    gradebook,
    mlp,
    plain_export,
    run,
    solved,
    submit,
)

from mlp_lib.classroom.migrations import format_1

WRITTEN = "03-numerical-stability"


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path / "old")
    return tmp_path / "old"


def dump(path):
    with sqlite3.connect(path) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())


def differences(old):
    with (old / "as-exported.csv").open() as file:
        before = list(csv.DictReader(file))
    now = {lesson: plain_export(old, lesson) for lesson in (CORE, WRITTEN)}
    same = [
        "duedate",
        "timestamp",
        "last_name",
        "raw_score",
        "late_submission_penalty",
        "score",
        "status",
    ]
    return {
        (row["student_id"], now[row["assignment"]][row["student_id"]]["status"])
        for row in before
        if row["status"] == "graded"
        and any(row[key] != now[row["assignment"]][row["student_id"]][key] for key in same)
    }


def test_it_opens_whole_and_a_copy_is_kept(old):
    before = {name: dump(old / name) for name in ("mlp-course.db", "gradebook.db")}
    files = contents(old / "submitted")
    # The one change: a mark that was given before the answer changed.
    assert differences(old) == {("brightspace-12", "held")}
    assert exported(old)["s4@example.org"] == ("flagged", "")
    assert {name: dump(old / f"{name}.format-1") for name in before} == before
    assert (before["mlp-course.db"][0], dump(old / "mlp-course.db")[0]) == (1, 3)
    assert contents(old / "submitted") == files
    with gradebook(old) as book:
        entry = book.find_submission(CORE, "s2@example.org")
        assert (entry.timestamp, entry.late_submission_penalty) == (datetime(2027, 3, 2, 9), 1.7)
        assert book.find_comment("relu", CORE, CORE, "s2@example.org").comment == "Seen."
    assert "s3@example.org: until 2027-03-02 12:00 Europe/Oslo" in mlp(old, "late", CORE)


def test_the_term_goes_on(old):
    run("nbgrader", "autograde", "*", cwd=old, status=1)
    run("nbgrader", "generate_feedback", CORE, cwd=old)
    assert differences(old) == {("brightspace-12", "held")}
    for lesson in (CORE, WRITTEN):
        again = mlp(old, "import", lesson, f"{lesson}.zip", "--roster", f"{lesson}.csv")
        assert re.search(r"download: \d unchanged\.", again)
    assert filled(old, (old / f"{CORE}.csv").read_text()) == ["100", "76.5", "90", "", "80", ""]
    settle(old, "twin1", "--accept", lesson=WRITTEN)
    fill(old, (old / f"{WRITTEN}.csv").read_text(), lesson=WRITTEN)
    twin1, twin2 = (
        float(row.split(",")[3]) for row in (old / "out.csv").read_text().splitlines()[1:]
    )
    assert twin2 - twin1 == 2
    assert "matched brightspace-11 to twin2" in settle(old, "twin2", lesson=WRITTEN)


def test_it_takes_a_new_lesson_and_returns_feedback(old, autograde, tmp_path):
    lesson, before = "07-your-own-autograd", contents(old / "solutions")
    shutil.copytree(ROOT / "solutions" / lesson, tmp_path / "new" / lesson)
    assert f"Lessons added: {lesson}." in mlp(old, "init", ".", "--solutions", tmp_path / "new")
    assert before.items() <= contents(old / "solutions").items()
    submit(old, "s1@example.org", solved(lesson), lesson=lesson)
    assert "25 of 25" in autograde(old, lesson)
    mlp(old, "export", CORE, "--feedback", "back.zip")
    with zipfile.ZipFile(old / "back.zip") as returned:
        assert b"15.3 of 20 points" in returned.read(
            f"Sample Two_2_assignsubmission_file/{CORE}.html"
        )
    mlp(old, "report")


def test_a_mark_stays_with_its_answer_through_a_later_hand_in(old, autograde):
    notebook = json.loads((old / "submitted/s2@example.org" / CORE / f"{CORE}.ipynb").read_text())
    notebook["metadata"]["saved"] = "again"
    mark(old, "s1@example.org", "SGD-check", 4)
    files = {"s2@example.org/a.ipynb": json.dumps(notebook)}
    next(c for c in notebook["cells"] if c["id"] == "SGD")["source"] += "\n# another"
    take(old, files | {"s1@example.org/a.ipynb": json.dumps(notebook)})
    autograde(old)
    assert [exported(old)[f"s{n}@example.org"][0] for n in (1, 2)] == ["held", "graded"]


def test_a_migration_that_fails_changes_nothing(old, monkeypatch):
    before = dump(old / "mlp-course.db")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(format_1._Lesson, "_convert_marks_on_older_work", lambda *_: 1 / 0)
        exported(old)
    assert dump(old / "mlp-course.db") == before
    assert differences(old) == {("brightspace-12", "held")}


def test_a_newer_format_is_refused(old):
    with sqlite3.connect(old / "mlp-course.db") as db:
        db.execute("PRAGMA user_version = 4")
    assert "newer mlp-course" in mlp(old, "export", CORE, status=1)
