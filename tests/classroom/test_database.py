"""The stored format, and what reading a course may and may not do."""

import dataclasses
import sqlite3

import filelock
import pytest
from lms_files import mark
from support import CORE, exported, solved, submit

from mlp_lib.classroom.course import Course
from mlp_lib.classroom.database import schema
from mlp_lib.classroom.database.snapshot import take_snapshot
from mlp_lib.classroom.grades.final import all_grades
from mlp_lib.classroom.opening import open_course
from mlp_lib.classroom.publishing import publish

LAYOUTS = {name: one for name, one in vars(schema).items() if isinstance(one, schema.Layout)}


def dump(course):
    return [
        list(sqlite3.connect(course / name).iterdump())
        for name in ("mlp-course.db", "gradebook.db")
    ]


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_every_field_has_a_stored_name(layout):
    fields = [field.name for field in dataclasses.fields(layout.kind)]
    assert sorted(layout.names.values()) == sorted(fields)


def test_only_a_sync_under_the_lock_writes(course, autograde):
    submit(course, "a", solved())
    autograde(course)
    mark(course, "a", "relu-check", 1)
    submit(course, "b", solved())
    before = dump(course)
    with open_course(Course.load(course)) as opened:
        assert [grade.score for grade in all_grades(take_snapshot(opened, CORE))] == [20]
    with (
        filelock.FileLock(course / "mlp-course.lock"),
        open_course(Course.load(course), say=None) as opened,
    ):
        assert [grade.score for grade in publish(opened, CORE).grades] == [16, None]
    assert dump(course) == before
    assert exported(course) == {"a": ("graded", "16"), "b": ("not autograded", "")}
    synced = dump(course)
    exported(course)
    assert before != synced == dump(course)
