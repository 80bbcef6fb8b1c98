"""Courses that earlier releases stored. scripts/format_*_course.py say what is in them."""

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
from marks import ITEMS, collect, pile_of
from support import (
    CORE,
    ROOT,
    contents,
    exported,
    gradebook,
    mlp,
    plain_export,
    run,
    scores,
    solved,
    submit,
)

from mlp_lib.classroom.migrations import format_1, format_2
from mlp_lib.grading.hold import GRADER_WORDING, Hold, describe_grader_hold

WRITTEN = "03-numerical-stability"


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path / "old")
    return tmp_path / "old"


def dump(path):
    with sqlite3.connect(path) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())


def figures(row):
    """A row's grade, with its times as moments. One with no zone is now given in the note."""
    times = [datetime.fromisoformat(row[key]) for key in ("duedate", "timestamp") if row[key]]
    same = "last_name", "raw_score", "late_submission_penalty", "score", "status"
    return [time for time in times if time.tzinfo], [row[key] for key in same]


def differences(old, states=("graded",)):
    """Who had one of these states in the old release's export, and now has another row."""
    with (old / "as-exported.csv").open() as file:
        before = [row for row in csv.DictReader(file) if row["status"] in states]
    now = {lesson: plain_export(old, lesson) for lesson in {row["assignment"] for row in before}}
    pairs = [(row, now[row["assignment"]][row["student_id"]]) for row in before]
    return {
        (new["student_id"], new["status"]) for row, new in pairs if figures(row) != figures(new)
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
    for lesson, lms in ((CORE, "Moodle"), (WRITTEN, "Brightspace")):
        again = mlp(old, "import", lesson, f"{lesson}.zip", "--roster", f"{lesson}.csv")
        assert re.search(rf"from {lms}: \d unchanged\.", again)
    assert filled(old, (old / f"{CORE}.csv").read_text()) == ["100", "76.5", "90", "", "80", ""]
    settle(old, "twin1", "--accept", lesson=WRITTEN)
    fill(old, (old / f"{WRITTEN}.csv").read_text(), lesson=WRITTEN)
    twin1, twin2 = (
        float(row.split(",")[3]) for row in (old / "out.csv").read_text().splitlines()[1:]
    )
    assert twin2 - twin1 == 2
    assert "matched brightspace-11 to twin2" in settle(old, "twin2", lesson=WRITTEN)


@pytest.mark.parametrize("lesson", ["07-your-own-autograd", "08-to-a-framework"])
def test_it_takes_a_new_lesson_and_returns_feedback(old, autograde, tmp_path, lesson):
    before = contents(old / "solutions")
    shutil.copytree(ROOT / "solutions" / lesson, tmp_path / "new" / lesson)
    assert f"Lessons added: {lesson}." in mlp(old, "init", ".", "--solutions", tmp_path / "new")
    assert before.items() <= contents(old / "solutions").items()
    submit(old, "s1@example.org", solved(lesson), lesson=lesson)
    autograde(old, lesson)
    assert sum(filter(None, scores(old, lesson)["s1@example.org"].values())) == 25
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
        patch.setattr(format_1._LessonConverter, "_convert_marks_on_older_work", lambda *_: 1 / 0)
        exported(old)
    assert dump(old / "mlp-course.db") == before
    assert differences(old) == {("brightspace-12", "held")}


def test_a_newer_format_is_refused(old):
    with sqlite3.connect(old / "mlp-course.db") as db:
        db.execute("PRAGMA user_version = 4")
    assert "newer mlp-course" in mlp(old, "export", CORE, status=1)


@pytest.fixture
def second(tmp_path):
    archive = Path(__file__).with_name("format-2.tar.xz")
    shutil.unpack_archive(archive, tmp_path / "second", filter="data")
    return tmp_path / "second"


EVERY_STATE = "graded", "held", "excused", "absent", "flagged", "needs manual grade"
ITALIAN_DRAFT = {("s20@example.org", "held")}  # which 0.2.0 graded


def test_format_2_opens_with_every_decision_in_force(second):
    before = {name: dump(second / name) for name in ("mlp-course.db", "gradebook.db")}
    assert differences(second, EVERY_STATE) == ITALIAN_DRAFT
    assert {name: dump(second / f"{name}.format-2") for name in before} == before
    assert (before["mlp-course.db"][0], dump(second / "mlp-course.db")[0]) == (2, 3)
    assert "Held (draft)" in settle(second, "s2@example.org", "--undo")
    assert "03-numerical-stability: 2 " in mlp(second, "weights")


def test_format_2_keeps_its_grades_through_a_regrade(second, autograde):
    for lesson in ("01-arrays-and-gradients", CORE, WRITTEN):
        assert "Scores that moved" not in autograde(second, lesson)
    assert differences(second, EVERY_STATE) == ITALIAN_DRAFT


def test_format_2_keeps_its_answers_rubric_and_pages(second):
    shutil.rmtree(second / "submitted/101")
    queue = pile_of(second)
    shutil.rmtree(second / "autograded")
    items = queue["questions"][0]["items"]
    assert [item["standing"][-1]["points"] for item in items] == [0.5, 1, 1, 0.5]
    collect(second, queue, {"on": "gamma", "ticks": ITEMS[:1]}, desk="later")
    assert exported(second, WRITTEN)["103"] == ("graded", "15.5")
    pages = {path.parts[-3]: path.read_text() for path in second.glob("feedback/*/*/*.html")}
    assert "15.5 of 18 points" in pages["103"]
    assert all(text in pages["101"] for text in ("16 of 18 points", "alpha", "A bonus", "Seen."))


def test_a_migration_from_format_2_that_fails_changes_nothing(second, monkeypatch):
    before = dump(second / "mlp-course.db")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(format_2, "_convert_decisions", lambda *_: 1 / 0)
        exported(second)
    assert dump(second / "mlp-course.db") == before
    assert differences(second, EVERY_STATE) == ITALIAN_DRAFT


NEW_IN_FORMAT_3 = {"depends-on-seed", "missing-notebook", "obstacle"}


@pytest.mark.parametrize("code", sorted(GRADER_WORDING.keys() - NEW_IN_FORMAT_3))
def test_each_sentence_of_the_grader_becomes_its_code(code):
    data = {
        "cells": "a, b",
        "exercise": "relu",
        "shown": 100,
        "earned": 60,
        "ours": "3.11",
        "theirs": "3.13",
    }
    data |= {
        "files": "a.ipynb, b.py",
        "file": "a.ipynb",
        "error": "It is empty.",
        "limit": "ran for over 2 s",
        "text": "Odd.",
    }
    sentence = describe_grader_hold(Hold(code, data))
    parsed = format_2._parse(sentence, format_2.GRADER_SENTENCES)
    assert (parsed.code, describe_grader_hold(parsed)) == (code, sentence)
