"""`mlp-course init NEW --from OLD`: a new term, with an old course's lessons and settings."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from .. import own_exercises
from ..plumbing.errors import CourseError
from ..plumbing.files import copy_missing
from .course import CONFIG, Course
from .database.open_course import OpenCourse
from .database.store import TERM
from .new_course import init_course, new_seed
from .opening import open_course
from .release import HAND_IN, refuse_brackets

SEED = re.compile(r"^c\.Grader\.seed\s*=.*$", re.MULTILINE)


def start_new_term(root: Path, old_root: Path) -> list[str]:
    """Make a course with no students and no dates. Return its lessons."""
    refuse_brackets(root)
    if not (old_root / CONFIG).is_file():
        raise CourseError(f"{old_root} is no course: it has no {CONFIG}.")
    if root.exists() and any(root.iterdir()):
        raise CourseError(f"{root} is not empty. A new term needs a new folder.")
    old_course = Course.load(old_root)
    sources = old_course.root / old_course.directory.source_directory
    if root.resolve().is_relative_to(sources):
        raise CourseError(f"{root} is among the old course's lessons. Choose another folder.")
    was_there = root.exists()
    try:
        with open_course(old_course) as old:
            _copy_files(old, root)
            _refuse_shared_records(old, root)
            lessons = init_course(root)
            with open_course(Course.load(root)) as new:
                _copy_settings(old, new)
    except BaseException:
        # The folder was empty before, and half a course in it would block the next try.
        shutil.rmtree(root, ignore_errors=True)
        if was_there:
            root.mkdir(exist_ok=True)
        raise
    return lessons


def _copy_files(old: Course, root: Path) -> None:
    """Copy the old course's sources, own exercises and configuration, with a new seed."""
    root.mkdir(parents=True, exist_ok=True)
    for name in (old.directory.source_directory, own_exercises.FOLDER):
        if not Path(name).is_absolute():
            copy_missing(old.root / name, root / name)
    for name in (f"{HAND_IN}.md", "nbgrader_config.json"):
        if (old.root / name).is_file():
            shutil.copyfile(old.root / name, root / name)
    seed_line = f"c.Grader.seed = {new_seed()}"
    config, count = SEED.subn(seed_line, (old.root / CONFIG).read_text(encoding="utf-8"))
    (root / CONFIG).write_text(config if count else f"{config}\n{seed_line}\n", encoding="utf-8")


def _refuse_shared_records(old: Course, root: Path) -> None:
    """Raise CourseError if the old configuration gives both terms one gradebook or folder."""
    new = Course.load(root)
    shared = [
        f"{step}_directory"
        for step in ("release", "submitted", "autograded", "feedback")
        if new.folder(step, "student", "lesson") == old.folder(step, "student", "lesson")
    ]
    if new.directory.db_url == old.directory.db_url:
        shared.append("db_url")
    if new.root.resolve() != root.resolve():
        shared = ["root"]
    if shared:
        raise CourseError(
            f"With the old course's setting of CourseDirectory.{shared[0]}, the two terms would "
            "share their records. Take that out of its configuration while you run this."
        )


def _copy_settings(old: OpenCourse, new: OpenCourse) -> None:
    """Copy the term's settings from the old course's database to the new one's.

    Late policies come without their dates, and rubrics without anybody's marks.
    """
    source, target = old.database, new.database
    with target.transaction():
        for lesson, policy in source.late_policies.all(TERM).items():
            target.late_policies.put(TERM, {lesson: replace(policy, was_nbgraders=False)})
        target.weights.put(TERM, source.weights.all(TERM))
        target.term_settings.put(TERM, source.term_settings.all(TERM))
        target.wordings.put(TERM, source.wordings.all(TERM))
        for lesson, settings in source.lms_settings.all(TERM).items():
            target.lms_settings.put(TERM, {lesson: replace(settings, column="", lms="", due="")})
        for lesson in new.lessons():
            edits = source.edits.all(lesson).items()
            target.edits.put(
                lesson, {key: e for key, e in edits if e.is_item and e.state != "conflict"}
            )
