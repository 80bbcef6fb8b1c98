"""Random terms, with every surface compared to a simple model after each step."""

import json
import math
import os
import random
import re
import shutil
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from lms_files import DUE, fill, mark, moodle_files, row, settle, take, worksheet
from nbgrader.apps.api import NbGraderAPI
from support import (
    CORE,
    cell,
    feedback_pages,
    gradebook,
    mlp,
    plain_export,
    reference,
    regenerate,
    solved,
)

from mlp_lib.classroom.course import Course

SEEDS = int(os.environ.get("MLP_COURSE_TERMS", 2))
STEPS = 35
OSLO = ZoneInfo("Europe/Oslo")
# The share of its cell's points that each answer earns.
SHARES = {
    "relu": {"relu/where": 1, "relu/cap-six": 0.8, "relu/step": 0},
    "SGD": {"SGD/copyto": 1, "SGD/ascent": 0.6},
}
BROKEN = {"file": "cut short"}


@dataclass
class Student:
    number: int
    answers: dict | None = None  # as last handed in
    graded: dict | None = None  # as last graded
    version: int = 0
    graded_version: int = 0
    time: datetime | None = None
    marks: dict = field(default_factory=dict)  # (points, maximum, answer), by exercise
    extension: datetime | None = None
    decisions: list = field(default_factory=list)  # None to excuse, or (points, maximum, version)
    is_moved: bool = False
    is_stale: bool = False

    @property
    def id(self):
        return f"s{self.number}@example.org"

    def marked_on(self, name):
        return self.graded_version if self.graded == BROKEN else self.graded[name]


class Term:
    def __init__(self, course, autograde, rng):
        self.course, self.autograde, self.rng = course, autograde, rng
        self.students = [Student(number) for number in (1, 2, 3)]
        self.worth = {"relu": 5, "SGD": 5}
        self.due, self.per_day, self.slip_days = DUE, 0, 0
        self.change_policy()
        self.hand_in()

    @property
    def maximum(self):
        return 10 + sum(self.worth.values())

    def sheet(self):
        return worksheet(*(row(s.number, s.time) for s in self.students))

    def someone(self, fits=lambda student: True):
        return self.rng.choice([s for s in self.students if fits(s)] or [None])

    def hand_in(self):
        student, rng = self.someone(), self.rng
        answers = {name: rng.choice(list(SHARES[name])) for name in SHARES}
        student.answers = BROKEN if rng.random() < 0.2 else answers
        student.version, student.is_moved = student.version + 1, False
        student.time = (student.time or DUE - timedelta(days=1)) + timedelta(
            hours=rng.randint(1, 40)
        )
        notebook = solved(**answers) | {"version": student.version}
        text = f"{{{student.version}" if student.answers == BROKEN else json.dumps(notebook)
        take(self.course, moodle_files({student.number: text}), self.sheet())

    def regrade(self):
        present = [s for s in self.students if s.answers and not s.is_moved]
        log = self.autograde(self.course) if present else ""
        for student in present:
            student.graded, student.graded_version = student.answers, student.version
            student.is_stale = False
        by_id = {student.id: student for student in self.students}
        for name, said in re.findall(r"\[\d+/\d+\] (\S+): (.*)", log):
            state, score = self.expected(by_id[name])
            assert said.split(",")[0] == self.points(score) if state == "graded" else state in said

    def mark(self):
        if student := self.someone(lambda student: student.graded):
            name = self.rng.choice(list(SHARES))
            with gradebook(self.course) as book:
                shown = book.find_grade(f"{name}-check", CORE, CORE, student.id).manual_score
            points = self.rng.choice([p for p in (None, 1, 2, self.worth[name]) if p != shown])
            mark(self.course, student.id, f"{name}-check", points)
            student.marks[name] = points and (points, self.worth[name], student.marked_on(name))

    def change_points(self):
        name = self.rng.choice(list(SHARES))
        self.worth[name] = self.rng.choice([p for p in (4, 5, 10) if p != self.worth[name]])
        source = reference()
        for exercise, points in self.worth.items():
            cell(source, f"{exercise}-check").metadata.nbgrader.points = points
        regenerate(self.course, source)
        for student in self.students:
            student.is_stale = True

    def change_policy(self):
        self.due = DUE + timedelta(hours=self.rng.randint(-20, 20))
        self.per_day, self.slip_days = self.rng.choice([0, 10, 30]), self.rng.choice([0, 0, 1])
        policy = "--due", self.due, "--zone", OSLO, "--per-day", self.per_day
        mlp(self.course, "late", CORE, *policy)
        mlp(self.course, "slip-days", self.slip_days)

    def extend(self):
        student = self.someone()
        student.extension = self.due + timedelta(hours=self.rng.randint(1, 50))
        mlp(self.course, "extend", CORE, student.id, "--until", student.extension)

    def move_folder(self):
        if student := self.someone(lambda student: student.answers):
            places = (
                self.course / "submitted" / student.id,
                self.course / f"{student.id}-{student.version}",
            )
            shutil.move(*(place / CORE for place in (places[::-1] if student.is_moved else places)))
            student.is_moved = not student.is_moved

    def decide(self):
        student, choice = self.someone(), self.rng.random()
        if student.decisions:
            settle(self.course, student.id, "--undo")
            student.decisions.pop()
        elif choice < 0.3:
            settle(self.course, student.id, "--excuse")
            student.decisions.append(None)
        else:
            points = self.rng.choice([7, self.maximum])
            settle(self.course, student.id, points)
            student.decisions.append((points, self.maximum, student.version))

    def deadline(self, student):
        return max(self.due, student.extension or self.due)

    def expected(self, student):
        state, earned = self.earned(student)
        late = student.time - self.deadline(student) if student.time else timedelta()
        days = max(0, math.ceil(late / timedelta(days=1)) - self.slip_days)
        return state, earned * (
            1 - min(1, days * self.per_day / 100)
        ) if state == "graded" else None

    def earned(self, student):
        if student.decisions == [None]:
            return "excused", 0
        for points, maximum, version in student.decisions:
            is_valid = version == student.version and maximum in (points, self.maximum)
            return "graded" if is_valid else "held", self.maximum if points == maximum else points
        if not student.answers:
            return "absent", 0
        if student.is_stale or student.graded_version != student.version:
            return "not autograded", 0
        if student.answers == BROKEN:
            return "flagged", 0
        state, total = "graded", 10
        for name, worth in self.worth.items():
            automatic = SHARES[name][student.answers[name]] * worth, worth, student.answers[name]
            points, maximum, answer = student.marks.get(name) or automatic
            total += worth if points == maximum else points
            if answer != student.answers[name] or maximum not in (points, worth):
                state = "held"
        return state, total

    def points(self, score):
        return f"{round(score + 1e-9, 2):g} of {self.maximum}"

    def compare(self):
        """Each step reads the surfaces in another order, since any may be the first to look."""
        surfaces = [self.in_exports, self.in_formgrader, self.in_pages]
        for surface in self.rng.sample(surfaces, self.rng.randint(0, 3)):
            surface()
            self.in_gradebook()

    def in_exports(self):
        rows = plain_export(self.course)
        fill(self.course, self.sheet())
        lines = (self.course / "out.csv").read_text().splitlines()[1:]
        for student, line in zip(self.students, lines, strict=True):
            (state, score), found = self.expected(student), rows[student.id]
            assert found["status"] == state
            for text, scale in (found["score"], 1), (line.split(",")[4], 100 / self.maximum):
                assert (
                    text == ""
                    if score is None
                    else float(text) == pytest.approx(score * scale, abs=0.0051)
                )

    def in_formgrader(self):
        directory = Course.load(self.course).directory
        api = NbGraderAPI(directory, config=directory.config)
        listed = {each["student"]: each for each in api.get_submissions(CORE)}
        for student in self.students:
            (state, score), found = self.expected(student), api.get_submission(CORE, student.id)
            assert listed.get(student.id, found) == found
            assert (found["autograded"] and not found["needs_manual_grade"]) == (state == "graded")
            assert score is None or found["score"] == pytest.approx(score)
            assert found["timestamp"] == (student.time and utc(student.time).isoformat())

    def in_gradebook(self):
        with gradebook(self.course) as book:
            for student in (student for student in self.students if student.graded):
                (state, score), entry = (
                    self.expected(student),
                    book.find_submission(CORE, student.id),
                )
                assert entry.needs_manual_grade == (state != "graded")
                if state == "graded":
                    assert entry.score - entry.late_submission_penalty == pytest.approx(score)
                    assert (entry.timestamp, entry.duedate) == (
                        utc(student.time),
                        utc(self.deadline(student)),
                    )

    def in_pages(self):
        mlp(self.course, "report", CORE)
        report, states = (
            (self.course / f"{CORE}-report.html").read_text(),
            list(map(self.expected, self.students)),
        )
        for state, _ in states:
            assert f"{sum(state == other for other, _ in states)} {state}" in report
        if any(state == "graded" for state, _ in states):
            pages = feedback_pages(self.course)
            for student, (state, score) in zip(self.students, states, strict=True):
                if state == "graded":
                    assert f"{self.points(score)} points</b></p>" in pages[student.id].read_text()


def utc(clock):
    return clock.replace(tzinfo=OSLO).astimezone(UTC).replace(tzinfo=None)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_surface_agrees_with_the_model(seed, course, autograde):
    term = Term(course, autograde, random.Random(seed))
    weights = {"hand_in": 4, "regrade": 5, "mark": 4, "change_points": 1, "change_policy": 2}
    weights |= {"extend": 1, "move_folder": 2, "decide": 2}
    for step in term.rng.choices(list(weights), list(weights.values()), k=STEPS):
        print(step)
        getattr(term, step)()
        term.compare()
    term.in_exports()
