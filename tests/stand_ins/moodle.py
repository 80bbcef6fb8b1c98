"""Moodle 4.3's mobile web service, for one teacher and one course.

Student 1 is s1@example.org, with the user id 101. Groups have the id 10 plus their place.
"""

import html
import itertools
import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote

from .server import TOKEN, Response, Server

COURSE = 3
TEACHER = 2
PASSWORD = "a secret password"
ticks = itertools.count(1_800_000_000)  # each is an id, and a second


class MoodleError(Exception):
    pass


@dataclass
class Attempt:
    status: str = "new"
    files: dict = field(default_factory=dict)
    time: int = 0
    id: int = field(default_factory=ticks.__next__)
    saved: int = 0


@dataclass
class Grade:
    points: float = -1
    comment: str = ""
    files: dict = field(default_factory=dict)
    grader: int = -1
    time: int = field(default_factory=ticks.__next__)
    id: int = field(default_factory=ticks.__next__)


class Assignment:
    def __init__(self, site, title, due=None, **settings):
        self.site, self.id = site, len(site.assignments) + 1
        self.settings = {
            **{"id": self.id, "cmid": self.id + 50, "course": COURSE, "name": title, "grade": 100},
            **{"teamsubmission": 0, "blindmarking": 0, "revealidentities": 0, "markingworkflow": 0},
            **{"sendstudentnotifications": 1, "preventsubmissionnotingroup": 0},
            **{"attemptreopenmethod": "manual", **settings},
        }
        self.set_due(due)
        self.takes_files, self.rubric, self.is_numbered = True, None, False
        self.attempts = defaultdict(lambda: [Attempt()])  # by student, or by group
        self.own_rows = {}  # the attempt of each member's own, empty submission
        self.grades = {}  # by student and attempt
        self.flags = defaultdict(lambda: {"mailed": 2, "extensionduedate": 0, "workflowstate": ""})
        self.due_dates, self.overridden = {}, {}  # by student
        self.in_gradebook = {}  # where that differs from the grade, without an override
        self.hides_own_rows = False  # as separate groups do
        self.notified = Counter()

    # ---- What people do in Moodle

    def set_due(self, due):
        self.settings["duedate"] = int(due.timestamp()) if due else 0

    def owner(self, student):
        return self.site.groups.get(student, "") if self.settings["teamsubmission"] else student

    def hand_in(self, student, files, time, status="submitted"):
        attempt = self.attempts[self.owner(student)][-1]
        attempt.status, attempt.time, attempt.saved = status, int(time.timestamp()), next(ticks)
        attempt.files = {name: _bytes(data) for name, data in files.items()}
        for member in self.site.students:
            if self.owner(member) == self.owner(student):
                self.own_rows[member] = self.number(member)

    def reopen(self, student):
        self.attempts[self.owner(student)].append(Attempt("reopened", time=next(ticks)))

    def extend(self, student, until):
        self.flags[student]["extensionduedate"] = int(until.timestamp())

    def override_due(self, student, due):
        self.due_dates[student] = int(due.timestamp())

    def grade_by_hand(self, student, points, comment=None, files=None):
        grade = self.grades.setdefault((student, self.number(student)), Grade())
        grade.points, grade.grader, grade.time = (
            -1 if points is None else points,
            TEACHER,
            next(ticks),
        )
        grade.comment = grade.comment if comment is None else comment
        grade.files |= files or {}

    # ---- What Moodle holds

    def number(self, student):
        return len(self.attempts[self.owner(student)]) - 1

    def record(self, student):
        return self.grades.get((student, self.number(student))) or Grade()

    def grade(self, student):
        return None if self.record(student).points < 0 else self.record(student).points

    def pages(self, student):
        return [
            data.decode()
            for name, data in self.record(student).files.items()
            if "-feedback-" in name
        ]

    def teachers_feedback(self, student):
        record = self.record(student)
        return record.comment, {
            n: data for n, data in record.files.items() if "-feedback-" not in n
        }

    def is_released(self, student):
        return (
            not self.settings["markingworkflow"]
            or self.flags[student]["workflowstate"] == "released"
        )

    @property
    def is_blind(self):
        return self.settings["blindmarking"] and not self.settings["revealidentities"]

    def reveal(self):
        self.settings["revealidentities"] = 1


class Moodle(Server):
    name = "moodle"
    course = COURSE

    def __init__(self, students=4):
        super().__init__()
        self.students = list(range(1, students + 1))
        self.groups, self.suspended, self.filtered = {}, set(), set()
        self.own_group = None  # of an assistant, under separate groups
        self.assignments, self.drafts, self.files = {}, defaultdict(dict), {}
        self.token, self.max_upload = TOKEN, 8 * 2**20

    def add(self, title, due=None, groups=False, blind=False, **settings):
        made = Assignment(
            self, title, due, teamsubmission=int(groups), blindmarking=int(blind), **settings
        )
        self.assignments[made.id] = made
        return made

    @staticmethod
    def student_id(student):
        return f"s{student}@example.org"

    @staticmethod
    def is_save(request):
        return request.form.get("wsfunction") == "mod_assign_submit_grading_form"

    @staticmethod
    def is_download(request):
        return "/submission_files/" in request.path

    def answer(self, request):
        form = request.form
        if request.path == "/login/token.php":
            if (form["username"], form["password"]) == ("teacher", PASSWORD):
                return {"token": self.token, "privatetoken": None}
            return {"error": "Invalid login, please try again", "errorcode": "invalidlogin"}
        if request.path == "/webservice/rest/server.php":
            try:
                if form.get("wstoken") != self.token:
                    raise MoodleError("invalidtoken")
                return getattr(self, form["wsfunction"])(form)
            except MoodleError as error:
                return {"exception": "moodle_exception", "errorcode": str(error), "message": "No"}
        if not request.path.startswith("/webservice/"):
            return Response(b"<html>Not found</html>", 404)
        if len(request.body) > self.max_upload:
            return Response(b'<b>Warning</b>: too large {"errorcode": "missingparam"}')
        if form.get("token") != self.token:
            return {"error": "Invalid token - token not found", "errorcode": "invalidtoken"}
        if request.path == "/webservice/upload.php":
            draft = int(form.get("itemid", 0)) or next(ticks)
            name, data = request.files["file_1"]
            if name in self.drafts[draft]:
                return [{"filename": name, "errortype": "filenameexist", "error": "It exists"}]
            self.drafts[draft][name] = data
            return [{"itemid": draft, "filename": name, "filepath": "/"}]
        if unquote(request.path) in self.files:
            return Response(self.files[unquote(request.path)])
        return Response({"error": "Not found", "errorcode": "filenotfound"}, 404)

    # ---- The service's functions

    def core_webservice_get_site_info(self, form):
        return {"fullname": "Sample Teacher", "userid": TEACHER}

    def core_enrol_get_users_courses(self, form):
        return [
            {"id": COURSE, "fullname": "Sample course"},
            {"id": 9, "fullname": "Another course"},
        ]

    def core_course_get_course_module(self, form):
        method = self.assignments[int(form["cmid"]) - 50].rubric
        return {
            "cm": {"advancedgrading": [{"area": "submissions", "method": method}]},
            "warnings": [],
        }

    def core_group_get_activity_allowed_groups(self, form):
        return {
            "groups": [{"id": self._group_id(self.own_group)}] if self.own_group else [],
            "warnings": [],
        }

    def mod_assign_get_assignments(self, form):
        if form["courseids[0]"] == "9":
            return {"courses": [{"id": 9, "assignments": []}], "warnings": []}
        if form["courseids[0]"] != str(COURSE):
            return {
                "courses": [],
                "warnings": [{"warningcode": "2", "message": "User is not enrolled"}],
            }
        listed = []
        for one in self.assignments.values():
            plugins = [
                ("assignsubmission", "file", 1),
                ("assignfeedback", "file", int(one.takes_files)),
            ]
            configs = [
                {"subtype": s, "plugin": p, "name": "enabled", "value": str(v)}
                for s, p, v in plugins
            ]
            listed.append(one.settings | {"configs": configs})
        return {"courses": [{"id": COURSE, "assignments": listed}], "warnings": []}

    def mod_assign_list_participants(self, form):
        assignment, listed = self.assignments[int(form["assignid"])], []
        for student in self._visible(int(form["groupid"])):
            person = {
                "id": 100 + student,
                "recordid": 500 - student if assignment.is_numbered else -1,
            }
            if assignment.is_blind:
                person["fullname"] = f"Participant {500 - student}"
            else:
                person |= {
                    "firstname": "Sample",
                    "lastname": f"No{student}",
                    "email": self.student_id(student),
                }
                person["fullname"] = f"Sample No{student}"
            if assignment.settings["teamsubmission"] and student in self.groups:
                person |= {
                    "groupid": self._group_id(self.groups[student]),
                    "groupname": html.escape(self.groups[student]),
                }
            listed.append(person)
        assignment.is_numbered = bool(assignment.settings["blindmarking"])  # by being listed
        return listed

    def mod_assign_get_participant(self, form):
        assignment, student = self.assignments[int(form["assignid"])], int(form["userid"]) - 100
        if student in self.filtered:
            raise MoodleError("userisfilteredout")
        return {"duedate": assignment.due_dates.get(student, assignment.settings["duedate"])}

    def mod_assign_get_submissions(self, form):
        assignment = self.assignments[int(form["assignmentids[0]"])]
        listed = [self._submission(assignment, owner, -1) for owner in assignment.attempts]
        for student, number in (
            assignment.own_rows.items()
            if assignment.settings["teamsubmission"] and not assignment.hides_own_rows
            else []
        ):
            own = {
                "userid": 100 + student,
                "groupid": 0,
                "attemptnumber": number,
                "status": "submitted",
            }
            listed.append(own | {"id": student, "timemodified": 1, "plugins": []})
        return {
            "assignments": [{"assignmentid": assignment.id, "submissions": listed}],
            "warnings": [],
        }

    def mod_assign_get_user_flags(self, form):
        flags = self.assignments[int(form["assignmentids[0]"])].flags
        return _listing("userflags", [one | {"userid": 100 + s} for s, one in flags.items()])

    def mod_assign_get_grades(self, form):
        assignment, listed = self.assignments[int(form["assignmentids[0]"])], []
        for (student, number), grade in assignment.grades.items():
            if grade.time >= int(form.get("since", 0)):
                is_team = assignment.settings["teamsubmission"]
                if number == (
                    assignment.own_rows.get(student) if is_team else assignment.number(student)
                ):
                    listed.append(_grade(grade, student, number))
        return _listing("grades", listed)

    def gradereport_user_get_grade_items(self, form):
        def item(assignment, student):
            own = {"itemmodule": "assign", "iteminstance": assignment.id, "itemnumber": 0}
            is_overridden = student in assignment.overridden
            return own | {
                "gradeisoverridden": is_overridden,
                "graderaw": assignment.overridden.get(
                    student, assignment.in_gradebook.get(student, assignment.grade(student))
                ),
            }

        rows = [
            {"userid": 100 + s, "gradeitems": [item(one, s) for one in self.assignments.values()]}
            for s in self._visible(int(form["groupid"]))
        ]
        return {"usergrades": rows, "warnings": []}

    def mod_assign_get_submission_status(self, form):
        assignment, student = self.assignments[int(form["assignid"])], int(form["userid"]) - 100
        owner, number, grade = (
            assignment.owner(student),
            assignment.number(student),
            assignment.record(student),
        )
        kind = "teamsubmission" if assignment.settings["teamsubmission"] else "submission"
        state = "graded" if grade.points >= 0 else "notgraded"
        if assignment.settings["markingworkflow"]:
            state = assignment.flags[student]["workflowstate"] or "notmarked"
        last = {
            kind: self._submission(assignment, owner, -1),
            "gradingstatus": state,
            "graded": grade.points >= 0,
        }
        if assignment.settings["teamsubmission"] and student in assignment.own_rows:
            last["submission"] = {"attemptnumber": assignment.own_rows[student]}
        status = {"lastattempt": last, "warnings": []}
        is_in_gradebook = grade.points >= 0 and not assignment.is_blind
        if assignment.is_released(student) and (is_in_gradebook or grade.comment or grade.files):
            is_raw = form.get("moodlewssettingraw") == "true"
            text = grade.comment if is_raw else grade.comment.replace(" & ", " &amp; ")
            comments = {"type": "comments", "editorfields": [{"text": text, "format": 0}]}
            files = self._plugin("feedback_files", grade.id, grade.files, grade.time)
            status["feedback"] = {
                "grade": _grade(grade, student, number),
                "plugins": [comments, files],
            }
        for earlier in reversed(range(number)):
            attempt = {
                "attemptnumber": earlier,
                "submission": self._submission(assignment, owner, earlier),
            }
            if (student, earlier) in assignment.grades:
                attempt["grade"] = _grade(assignment.grades[student, earlier], student, earlier)
            status.setdefault("previousattempts", []).append(attempt)
        return status

    def mod_assign_submit_grading_form(self, form):
        """Where the real form is kind about a field that is left out, this is as harsh as save_grade."""
        assignment, student = self.assignments[int(form["assignmentid"])], int(form["userid"]) - 100
        fields = dict(parse_qsl(json.loads(form["jsonformdata"]), keep_blank_values=True))
        points = float(fields.get("grade") or -1)
        if points > assignment.settings["grade"]:
            return [{"warningcode": "couldnotsavegrade", "message": "Form validation failed."}]
        number = int(fields["attemptnumber"])
        while number > assignment.number(student):
            assignment.reopen(student)
        team = [s for s in self.students if assignment.owner(s) == assignment.owner(student)]
        for member in team if fields.get("applytoall", "1") == "1" else [student]:
            grade = assignment.grades.setdefault((member, number), Grade())
            if member not in assignment.overridden:
                grade.points = points
                assignment.in_gradebook.pop(member, None)
            grade.grader, grade.time = TEACHER, next(ticks)
            if assignment.is_released(member):
                grade.comment = fields.get("assignfeedbackcomments_editor[text]", "")
            assignment.flags[member]["workflowstate"] = fields.get("workflowstate", "")
            if assignment.takes_files and (
                draft := fields.get(f"files_{100 + student}_filemanager")
            ):
                grade.files = dict(self.drafts[int(draft)])
            if fields.get("sendstudentnotifications", "1") == "1" and assignment.is_released(
                member
            ):
                assignment.notified[member] += 1
                assignment.flags[member]["mailed"] = 0
        if assignment.settings["attemptreopenmethod"] == "untilpass" and points < 50:
            assignment.reopen(student)
        return []

    # ---- Their parts

    def _group_id(self, name):
        return 11 + list(dict.fromkeys(self.groups.values())).index(name) if name else 0

    def _visible(self, group):
        students = [student for student in self.students if student not in self.suspended]
        if not self.own_group:
            return students
        return [s for s in students if self.groups.get(s) == self.own_group and group]

    def _submission(self, assignment, owner, number):
        attempts = assignment.attempts[owner]
        attempt, is_team = attempts[number], assignment.settings["teamsubmission"]
        return {
            "id": attempt.id,
            "userid": 0 if is_team else 100 + owner,
            "groupid": self._group_id(owner) if is_team else 0,
            "attemptnumber": number % len(attempts),
            "timemodified": attempt.time,
            "status": attempt.status,
            "plugins": [
                self._plugin("submission_files", attempt.id, attempt.files, attempt.saved),
                {"type": "comments"},
            ],
        }

    def _plugin(self, area, item, files, time):
        listed = []
        for name, data in files.items():
            path = f"/webservice/pluginfile.php/{area}/{item}/{name}"
            self.files[path] = data
            file = {"filename": name, "filepath": "/", "filesize": len(data), "timemodified": time}
            listed.append(file | {"fileurl": self.url + quote(path)})
        return {"type": "file", "fileareas": [{"area": area, "files": listed}]}


def _listing(name, rows):
    if not rows:
        return {"assignments": [], "warnings": [{"warningcode": "3", "message": "None found"}]}
    return {"assignments": [{name: rows}], "warnings": []}


def _grade(grade, student, number):
    ids = {"id": grade.id, "userid": 100 + student, "attemptnumber": number}
    return ids | {
        "timemodified": grade.time,
        "grader": grade.grader,
        "grade": f"{grade.points:.5f}",
    }


def _bytes(data):
    return data if isinstance(data, bytes) else data.encode()
