"""Random terms, with every surface compared to a simple model after each step.

A term has two lessons: one that students hand in alone, and one that groups hand in, with a
written answer.
"""

import csv
import json
import math
import os
import random
import re
import shutil
import zipfile
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from lms_files import filled, mark, moodle_files, row, settle, take, worksheet
from marks import QUESTION, WRITTEN, collect, pile_of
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

TERMS = int(os.environ.get("MLP_COURSE_TERMS", 2))
STEPS = 50
DUE = datetime(2026, 6, 1, 23, 59)
OSLO = ZoneInfo("Europe/Oslo")
STUDENTS = {f"s{number}@example.org": number for number in range(1, 5)}
GROUPS = {1: "Red", 2: "Red", 3: "Blue", 4: "Green"}
# The share of its cell's points that each answer earns.
SHARES = {
    "relu": {"relu/where": 1, "relu/cap-six": 0.8, "relu/step": 0},
    "SGD": {"SGD/copyto": 1, "SGD/ascent": 0.6},
}
BROKEN = {"file": "cut short"}


@dataclass
class Submission:
    folder: str
    upload_name: int | str
    answers: dict | None = None  # as last handed in
    graded: dict | None = None  # as last graded
    version: int = 0
    graded_version: int = 0
    times: list = field(default_factory=lambda: [None])  # by version
    marks: dict = field(default_factory=dict)  # (points, maximum, answer), by answer cell
    is_moved: bool = False
    is_stale: bool = False

    @property
    def time(self):
        return self.times[-1]

    @property
    def is_current(self):
        return self.graded and not self.is_stale and self.graded_version == self.version

    def marked_on(self, name):
        return self.graded_version if self.graded == BROKEN else self.graded[name]


@dataclass
class Lesson:
    name: str
    worth: dict  # of the cells that vary, by answer cell
    other_points: int
    submissions: dict  # by student; a group's members share one
    due: datetime = DUE
    per_day: int = 0
    extensions: dict = field(default_factory=dict)  # by student, as is the next
    decisions: dict = field(default_factory=dict)  # None to excuse, or (points, maximum, version)
    delivered: dict = field(default_factory=dict)  # the pages that the LMS has, by path

    @property
    def maximum(self):
        return self.other_points + sum(self.worth.values())

    @property
    def distinct(self):
        return list({one.folder: one for one in self.submissions.values()}.values())

    def sheet(self):
        rows = [row(number, self.submissions[student].time) for student, number in STUDENTS.items()]
        if self.name == WRITTEN:
            rows = [one | {"group": GROUPS[number]} for number, one in enumerate(rows, 1)]
        return worksheet(*rows)

    def deadline(self, student):
        return max(self.due, self.extensions.get(student, self.due))

    def time(self, student):
        """A total keeps the time of the attempt that it was given for, if there was one."""
        *_, version = self.decisions.get(student) or [0]
        return self.submissions[student].times[version or -1]

    def days_late(self, student):
        time = self.time(student)
        if not time or not self.per_day or self.earned(student)[0] == "excused":
            return 0
        return max(0, math.ceil((time - self.deadline(student)) / timedelta(days=1)))

    def earned(self, student):
        submission = self.submissions[student]
        if student in self.decisions:
            if self.decisions[student] is None:
                return "excused", 0
            points, maximum, version = self.decisions[student]
            is_valid = version == submission.version and (
                maximum == self.maximum or points == maximum
            )
            return "graded" if is_valid else "held", self.maximum if points == maximum else points
        if not submission.answers:
            return "absent", 0
        if not submission.is_current:
            return "not autograded", 0
        if submission.answers == BROKEN:
            return "flagged", 0
        state, total = "graded", self.other_points
        for name, worth in self.worth.items():
            answer = submission.answers[name]
            if name == QUESTION and not submission.marks.get(name):
                return "needs manual grade", 0
            points, maximum, marked = submission.marks.get(name) or (
                SHARES[name][answer] * worth,
                worth,
                answer,
            )
            total += worth if points == maximum else points
            if marked != answer or maximum not in (points, worth):
                state = "held"
        return state, total

    def points(self, score):
        return f"{round(score + 1e-9, 2):g} of {self.maximum}"


def graded_cell(name):
    return name if name == QUESTION else f"{name}-check"


class Term:
    def __init__(self, course, autograde, rng):
        self.course, self.autograde, self.rng = course, autograde, rng
        teams = {g: Submission(f"group-{g}", f"{g}_{n + 10}") for n, g in GROUPS.items()}
        self.first = Lesson(
            CORE, {"relu": 5, "SGD": 5}, 10, {s: Submission(s, n) for s, n in STUDENTS.items()}
        )
        self.second = Lesson(
            WRITTEN, {QUESTION: 3}, 15, {s: teams[GROUPS[n]] for s, n in STUDENTS.items()}
        )
        self.withdrawn, self.slip_days, self.dropped = set(), 0, 0
        for lesson in (self.first, self.second):
            self.change_policy(lesson)
            self.hand_in(lesson)

    @property
    def present(self):
        return [student for student in STUDENTS if student not in self.withdrawn]

    def some(self, things):
        return self.rng.choice(list(things) or [None])

    def expected(self, lesson, student):
        state, earned = lesson.earned(student)
        left = self.slip_days
        if lesson is self.second:
            left = max(0, left - self.first.days_late(student))
        days = max(0, lesson.days_late(student) - left)
        return state, earned * (
            1 - min(1, days * lesson.per_day / 100)
        ) if state == "graded" else None

    # ---- What happens

    def hand_in(self, lesson):
        submission, rng = self.some(lesson.distinct), self.rng
        answers = {name: rng.choice(list(SHARES[name])) for name in SHARES}
        if lesson is self.second:
            answers = {QUESTION: f"Answer {lesson.distinct.index(submission)}.{rng.randint(1, 2)}"}
        submission.answers = BROKEN if rng.random() < 0.15 else answers
        submission.version, submission.is_moved = submission.version + 1, False
        submission.times.append(
            (submission.time or DUE - timedelta(days=1)) + timedelta(hours=rng.randint(1, 40))
        )
        text = json.dumps(solved(lesson.name, **answers) | {"version": submission.version})
        if submission.answers == BROKEN:
            text = f"{{{submission.version}"
        self.take(lesson, submission, text)

    def take(self, lesson, submission, text):
        files = moodle_files({submission.upload_name: text}, lesson.name)
        take(self.course, files, lesson.sheet(), lesson=lesson.name)

    def regrade(self, lesson):
        present = [one for one in lesson.distinct if one.answers and not one.is_moved]
        log = self.autograde(self.course, lesson.name) if present else ""
        for one in present:
            one.graded, one.graded_version, one.is_stale = one.answers, one.version, False
        for student, said in re.findall(r"\[\d+/\d+\] (s\S+): (.*)", log):
            state, score = self.expected(lesson, student)
            assert (
                said.split(",")[0] == lesson.points(score) if state == "graded" else state in said
            )

    def mark(self, lesson):
        if submission := self.some(one for one in lesson.distinct if one.graded):
            name = self.some(lesson.worth)
            where = graded_cell(name), lesson.name, lesson.name, submission.folder
            with gradebook(self.course) as book:
                shown = book.find_grade(*where).manual_score
            points = self.some(p for p in (None, 1, 2, lesson.worth[name]) if p != shown)
            mark(self.course, submission.folder, graded_cell(name), points, lesson.name)
            submission.marks[name] = points and (
                points,
                lesson.worth[name],
                submission.marked_on(name),
            )

    def mark_on_the_page(self, _):
        theirs = (self.second.submissions[student] for student in self.present)
        if submission := self.some(
            one for one in theirs if one.is_current and one.graded != BROKEN
        ):
            text, points = submission.graded[QUESTION], self.some([1, 2, 3])
            collect(self.course, pile_of(self.course), {"on": text, "points": points})
            submission.marks[QUESTION] = points, 3, text

    def change_points(self, _):
        lesson, name = self.first, self.some(SHARES)
        lesson.worth[name] = self.some(p for p in (4, 5, 10) if p != lesson.worth[name])
        source = reference()
        for exercise, points in lesson.worth.items():
            cell(source, graded_cell(exercise)).metadata.nbgrader.points = points
        regenerate(self.course, source)
        for submission in lesson.distinct:
            submission.is_stale = True

    def change_policy(self, lesson):
        lesson.due = DUE + timedelta(hours=self.rng.randint(-20, 20))
        lesson.per_day, self.slip_days = self.some([0, 10, 30]), self.some([0, 1, 2])
        mlp(
            self.course,
            "late",
            lesson.name,
            "--due",
            lesson.due,
            "--zone",
            OSLO,
            "--per-day",
            lesson.per_day,
        )
        mlp(self.course, "slip-days", self.slip_days)

    def extend(self, lesson):
        student = self.some(STUDENTS)
        lesson.extensions[student] = lesson.due + timedelta(hours=self.rng.randint(1, 50))
        mlp(self.course, "extend", lesson.name, student, "--until", lesson.extensions[student])

    def move_folder(self, lesson):
        if one := self.some(one for one in lesson.distinct if one.answers):
            places = (
                self.course / "submitted" / one.folder,
                self.course / f"{one.folder}-{one.version}",
            )
            shutil.move(
                *(place / lesson.name for place in (places[::-1] if one.is_moved else places))
            )
            one.is_moved = not one.is_moved

    def decide(self, lesson):
        student = self.some(STUDENTS)
        if student in lesson.decisions:
            settle(self.course, student, "--undo", lesson=lesson.name)
            del lesson.decisions[student]
        elif self.rng.random() < 0.3:
            settle(self.course, student, "--excuse", lesson=lesson.name)
            lesson.decisions[student] = None
        else:
            points, note = self.some([7, lesson.maximum]), f"Note {self.rng.random()}"
            settle(self.course, student, points, "--note", note, lesson=lesson.name)
            lesson.decisions[student] = points, lesson.maximum, lesson.submissions[student].version
            assert note in settle(self.course, student, lesson=lesson.name)

    def give_the_absent_0(self, lesson):
        settle(self.course, "--all", 0, "--reason", "absent", lesson=lesson.name)
        for student in self.present:
            if lesson.earned(student)[0] == "absent":
                lesson.decisions[student] = 0, lesson.maximum, 0

    def join_late(self, _):
        student = self.some(STUDENTS)
        mlp(self.course, "excuse", student, "--before", WRITTEN)
        if self.first.earned(student)[0] == "absent":
            self.first.decisions[student] = None

    def withdraw(self, _):
        student = self.some(self.withdrawn or STUDENTS)
        mlp(self.course, "withdraw", student, *(["--undo"] if self.withdrawn else []))
        self.withdrawn ^= {student}

    def drop_lowest(self, _):
        self.dropped = 1 - self.dropped
        mlp(self.course, "weights", "--drop-lowest", self.dropped)

    def write_feedback(self, lesson):
        if any(lesson.earned(student)[0] == "graded" for student in self.present):
            assert feedback_pages(self.course, lesson.name)

    # ---- What shows it

    def compare(self):
        """Each step reads the surfaces in another order, since any may be the first to look."""
        surfaces = [self.in_exports, self.in_formgrader, self.in_reports, self.in_the_zip]
        for surface in self.rng.sample(surfaces, self.rng.randint(0, 2)):
            lesson = self.some([self.first, self.second])
            surface(lesson)
            self.in_gradebook(lesson)
            self.in_feedback_folder(lesson)

    def in_exports(self, lesson):
        rows = plain_export(self.course, lesson.name)
        assert list(rows) == self.present
        cells = self.send(lesson)
        for student, in_sheet in zip(STUDENTS, cells, strict=True):
            state, score = self.expected(lesson, student)
            if student in self.withdrawn:
                assert in_sheet == ""
                continue
            assert rows[student]["status"] == state
            for text, scale in (rows[student]["score"], 1), (in_sheet, 100 / lesson.maximum):
                assert (
                    text == ""
                    if score is None
                    else float(text) == pytest.approx(score * scale, abs=0.0051)
                )

    def send(self, lesson):
        """Export to the LMS. Return each student's grade there, or nothing if it is not final."""
        return filled(self.course, lesson.sheet(), lesson=lesson.name)

    def in_formgrader(self, lesson):
        directory = Course.load(self.course).directory
        api = NbGraderAPI(directory, config=directory.config)
        listed = {each["student"]: each for each in api.get_submissions(lesson.name)}
        for student in self.present:
            (state, score), found = (
                self.expected(lesson, student),
                api.get_submission(lesson.name, student),
            )
            assert listed.get(student, found) == found
            assert (found["autograded"] and not found["needs_manual_grade"]) == (state == "graded")
            assert score is None or found["score"] == pytest.approx(score)
            time = lesson.time(student)
            assert found["timestamp"] == (time and utc(time).isoformat())

    def in_gradebook(self, lesson):
        with gradebook(self.course) as book:
            for student, submission in lesson.submissions.items():
                is_alone = list(lesson.submissions.values()).count(submission) == 1
                if not submission.graded or not is_alone:
                    continue
                state, score = self.expected(lesson, student)
                entry = book.find_submission(lesson.name, submission.folder)
                assert entry.needs_manual_grade == (state != "graded")
                if state == "graded":
                    assert entry.score - entry.late_submission_penalty == pytest.approx(score)
                    times = utc(lesson.time(student)), utc(lesson.deadline(student))
                    assert (entry.timestamp, entry.duedate) == times

    def in_feedback_folder(self, lesson):
        """Whenever a page was written, it has today's grade, or none."""
        for path in self.course.glob(f"feedback/*/{lesson.name}/*.html"):
            state, score = self.expected(lesson, path.parts[-3])
            final = re.findall(r"<b>([^<]*) points</b></p>", path.read_text())
            assert final == ([lesson.points(score)] if state == "graded" else [])

    def in_reports(self, lesson):
        mlp(self.course, "report", lesson.name)
        report = (self.course / f"{lesson.name}-report.html").read_text()
        states = [lesson.earned(student)[0] for student in self.present]
        for state in states:
            assert f"{states.count(state)} {state}" in report
        mlp(self.course, "report")
        with (self.course / "term-report.csv").open(encoding="utf-8-sig") as file:
            shown = {line["student_id"]: line["percent_so_far"] for line in csv.DictReader(file)}
        assert shown.keys() <= set(self.present)
        begun = [
            one
            for one in (self.first, self.second)
            if any(one.submissions[s].answers or one.decisions.get(s) for s in self.present)
        ]
        for student in self.present if begun else []:
            results = [(*self.expected(one, student), one.maximum) for one in begun]
            shares = [
                (score or 0) / most
                for state, score, most in results
                if state in ("graded", "absent")
            ]
            shares = [max(shares)] if self.dropped and shares else shares
            if shares:
                assert float(shown[student]) == pytest.approx(
                    100 * sum(shares) / len(shares), abs=0.0051
                )
            else:
                assert shown[student] == ""

    def in_the_zip(self, lesson):
        """An LMS that is only ever sent what has changed has the same pages as a full zip."""

        def pages(*options):
            (path := self.course / "back.zip").unlink(missing_ok=True)
            mlp(self.course, "export", lesson.name, "--feedback", path, *options)
            if not path.exists():
                return {}
            with zipfile.ZipFile(path) as archive:
                return {name: archive.read(name).decode() for name in archive.namelist()}

        lesson.delivered |= pages("--changed-only")
        every = pages()
        assert every.items() <= lesson.delivered.items() and not pages("--changed-only")
        for student in self.present if lesson is self.first else []:
            state, score = self.expected(lesson, student)
            page = every.get(
                f"Sample No{STUDENTS[student]}_{STUDENTS[student]}_assignsubmission_file/{CORE}.html",
                "",
            )
            has_page = state == "graded" and lesson.submissions[student].answers
            assert (
                f"{lesson.points(score)} points</b>" in page
                if has_page
                else " points</b>" not in page
            )


class WebTerm(Term):
    """The same term, with no files: through the web API of a stand-in Moodle."""

    def __init__(self, week, autograde, rng):
        self.week, week.site.groups = week, GROUPS
        self.assignments = {CORE: week.site.add(CORE), WRITTEN: week.site.add(WRITTEN, groups=True)}
        week.connect()
        super().__init__(week.course, autograde, rng)

    def take(self, lesson, submission, text):
        student = next(s for s, one in lesson.submissions.items() if one is submission)
        files, time = {f"{lesson.name}.ipynb": text}, submission.time.replace(tzinfo=OSLO)
        self.assignments[lesson.name].hand_in(STUDENTS[student], files, time)
        for one in lesson.distinct:
            if one.is_moved:  # import fetches it again
                shutil.rmtree(self.course / f"{one.folder}-{one.version}")
                one.is_moved = False
        self.week.run("import", lesson.name)

    def send(self, lesson):
        """Only final grades change there, each with its page, and a second upload sends nothing."""
        assignment = self.assignments[lesson.name]
        before = {n: (assignment.grade(n), assignment.pages(n)) for n in STUDENTS.values()}
        notified = assignment.notified.copy()
        self.week.run("export", lesson.name, "--upload", "--yes")
        assert "Nothing to send" in self.week.run("export", lesson.name, "--upload")
        cells = []
        for student, number in STUDENTS.items():
            now = assignment.grade(number), assignment.pages(number)
            score = None if student in self.withdrawn else self.expected(lesson, student)[1]
            assert assignment.notified[number] - notified[number] == (now != before[number])
            if score is None:
                assert now == before[number]
            elif lesson.submissions[student].answers:
                assert [f"{lesson.points(score)} points</b>" in page for page in now[1]] == [True]
            cells.append("" if score is None else str(now[0]))
        return cells

    in_the_zip = send


def utc(clock):
    return clock.replace(tzinfo=OSLO).astimezone(UTC).replace(tzinfo=None)


WEIGHTS = {
    **{"hand_in": 8, "regrade": 9, "mark": 6, "mark_on_the_page": 3, "decide": 4},
    **{"change_points": 1, "change_policy": 3, "extend": 2, "move_folder": 2, "write_feedback": 3},
    **{"give_the_absent_0": 1, "join_late": 1, "withdraw": 2, "drop_lowest": 1},
}


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, TERMS))]
)
def test_every_surface_agrees_with_the_model(seed, course, autograde, tmp_path):
    live_through(Term(course, autograde, random.Random(seed)), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(TERMS))
def test_the_web_route_agrees_with_the_model(seed, moodle, autograde, tmp_path):
    live_through(WebTerm(moodle, autograde, random.Random(100 + seed)), tmp_path)


def live_through(term, tmp_path):
    for step in term.rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        lesson = term.some([term.first, term.second])
        print(step, lesson.name)
        getattr(term, step)(lesson)
        term.compare()
    for lesson in (term.first, term.second):
        term.in_exports(lesson)
    mlp(tmp_path, "init", "next", "--from", term.course)
    assert plain_export(tmp_path / "next") == {}
    assert (
        f"costs {term.first.per_day}%" in mlp(tmp_path / "next", "late", CORE)
        or not term.first.per_day
    )
