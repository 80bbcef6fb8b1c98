"""Canvas's REST API as its source code has it, for one teacher and one course.

Student 1 has the user id 1001. Files lie on a second server, which must never see the token.
"""

import itertools
import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from urllib.parse import urlencode

from .server import TOKEN, Response, Server

COURSE = 1234
TEACHER = 7
TEST_STUDENT = 999
MAX_PER_PAGE = 50
ids = itertools.count(5000)


@dataclass
class Submission:
    id: int = field(default_factory=ids.__next__)
    attempts: list = field(default_factory=list)  # (time, ids of files)
    entered: float | None = None
    grader: int | None = None
    is_excused: bool = False
    is_grade_current: bool = True
    status: str | None = None
    seconds_late: int = 0  # with the status "late"
    group: str | None = None  # when it was last handed in or graded
    comments: list = field(default_factory=list)


class FileStore(Server):
    def __init__(self, site):
        super().__init__()
        self.site = site

    def answer(self, request):
        if request.method == "GET":
            return Response(self.site.files[int(request.path.split("/")[-1])][1])
        assert request.form == {"policy": "signed"}
        file = self.site.store(*request.files["file"])
        return Response(
            b"", 303, {"Location": f"{self.site.url}/api/v1/files/{file}/create_success"}
        )


class Assignment:
    def __init__(self, site, title, due=None, **settings):
        self.site, self.id, self.due = site, len(site.assignments) + 1, due
        self.settings = {
            "id": self.id,
            "name": title,
            "points_possible": 100,
            "grading_type": "points",
        }
        self.settings |= {"submission_types": ["online_upload"], "published": True, **settings}
        self.submissions = defaultdict(Submission)  # by student
        self.due_dates, self.unassigned = {}, set()
        self.notified = Counter()

    # ---- What people do in Canvas

    def set_due(self, due):
        self.due = due

    def team(self, student):
        group = self.settings.get("group_category_id") and self.site.groups.get(student)
        return [s for s, name in self.site.groups.items() if name == group] if group else [student]

    def hand_in(self, student, files, time):
        stored = [self.site.store(name, data) for name, data in files.items()]
        for member in self.team(student):
            submission = self.submissions[member]
            submission.attempts.append((time, stored))
            submission.group = self.site.groups.get(student)
            submission.is_grade_current, submission.status = submission.entered is None, None

    def override_due(self, student, due):
        self.due_dates[student] = due

    extend = override_due

    def grade_by_hand(self, student, points, comment=None, files=None):
        submission = self.submissions[student]
        submission.entered, submission.grader, submission.is_excused = points, TEACHER, False
        submission.is_grade_current, submission.group = True, self.site.groups.get(student)
        if comment or files:
            stored = [self.site.store(name, data) for name, data in (files or {}).items()]
            self.comment(student, comment, stored, len(submission.attempts))

    def comment(self, student, text, files, attempt):
        comment = {"id": next(ids), "comment": text, "attempt": attempt}
        comment["attachments"] = [self.site.attachment(file) for file in files]
        self.submissions[student].comments.append(comment)

    def reveal(self):
        self.settings["anonymize_students"] = False

    # ---- What Canvas holds

    def seconds_late(self, student):
        submission, due = self.submissions[student], self.due_dates.get(student, self.due)
        if submission.status:
            return submission.seconds_late if submission.status == "late" else 0
        if not due or not submission.attempts:
            return 0
        return max(0, (submission.attempts[-1][0] - due).total_seconds())

    def grade(self, student):
        submission = self.submissions[student]
        if submission.is_excused or submission.entered is None:
            return "EX" if submission.is_excused else None
        days = math.ceil(self.seconds_late(student) / 86400)
        return (
            submission.entered
            - days * (self.site.late_policy or 0) * self.settings["points_possible"] / 100
        )

    def _attached(self, student):
        comments = self.submissions[student].comments
        return [(c, *self.site.files[file["id"]]) for c in comments for file in c["attachments"]]

    def pages(self, student):
        """The last page on the latest attempt, as the student finds it."""
        attempt = len(self.submissions[student].attempts)
        pages = [
            d.decode()
            for c, n, d in self._attached(student)
            if "-feedback-" in n and c["attempt"] == attempt
        ]
        return pages[-1:]

    def teachers_feedback(self, student):
        texts = [
            c["comment"]
            for c in self.submissions[student].comments
            if "is attached" not in c["comment"]
        ]
        return "".join(texts), {
            n: data for _, n, data in self._attached(student) if "-feedback-" not in n
        }


class Canvas(Server):
    name = "canvas"
    course = COURSE

    def __init__(self, students=4):
        super().__init__()
        self.students = list(range(1, students + 1))
        self.groups, self.suspended = {}, set()
        self.group_ids = {}  # by name. A group stays when its members leave.
        self.assignments, self.files = {}, {}
        self.token, self.late_policy, self.may_list_groups = TOKEN, None, True
        self.has_verifiers = True  # or else a download needs the token
        self.file_store = FileStore(self)

    def __exit__(self, *error):
        self.file_store.__exit__(*error)
        super().__exit__(*error)

    def add(self, title, due=None, groups=False, blind=False, **settings):
        if groups:
            settings = {
                "group_category_id": 5,
                "grade_group_students_individually": True,
            } | settings
        if blind:
            settings |= {"anonymous_grading": True, "anonymize_students": True}
        made = Assignment(self, title, due, **settings)
        self.assignments[made.id] = made
        return made

    @staticmethod
    def student_id(student):
        return str(1000 + student)

    @staticmethod
    def is_save(request):
        return request.method == "PUT"

    @staticmethod
    def is_download(request):
        return request.path.startswith("/files/")

    def rename_group(self, old, new):
        self.group_ids[new] = self.group_ids.pop(old)
        self.groups = {s: new if name == old else name for s, name in self.groups.items()}
        for assignment in self.assignments.values():
            for submission in assignment.submissions.values():
                submission.group = new if submission.group == old else submission.group

    def store(self, name, data):
        file = next(ids)
        self.files[file] = name, data if isinstance(data, bytes) else data.encode()
        return file

    def attachment(self, file):
        url = f"{self.url}/files/{file}/download" + (
            "?verifier=a-secret-verifier" if self.has_verifiers else ""
        )
        return {
            "id": file,
            "display_name": self.files[file][0],
            "size": len(self.files[file][1]),
            "url": url,
        }

    def answer(self, request):
        has_token = request.headers.get("Authorization") == f"Bearer {self.token}"
        if self.is_download(request):
            if has_token and self.has_verifiers:
                return Response(b"", 401)
            if not has_token and not self.has_verifiers:
                return Response(b"<html>Log in</html>")
            return Response(
                b"", 302, {"Location": f"{self.file_store.url}/{request.path.split('/')[2]}"}
            )
        if not has_token:
            return Response(
                {"errors": [{"message": "Invalid access token."}]},
                401,
                {"WWW-Authenticate": "Bearer"},
            )
        path = request.path.removeprefix("/api/v1/")
        result = self._result(request, path)
        return self._page(request, result) if isinstance(result, list) else result

    def _result(self, request, path):
        for name in self.groups.values():
            self.group_ids.setdefault(name, next(ids))
        if path == "users/self":
            return {"id": TEACHER, "name": "Sample Teacher"}
        if path == "courses":
            return [
                {"id": COURSE, "name": "Sample course"},
                {"id": 9, "name": "Another course"},
                {"id": 8},
            ]
        if path == "courses/9/assignments":
            return []
        if path == f"courses/{COURSE}/users":
            return [_user(s) for s in self.students if s not in self.suspended]
        if path == f"courses/{COURSE}/assignments":
            return [self._settings(one) for one in self.assignments.values()]
        if path == f"courses/{COURSE}/late_policy" and self.late_policy is not None:
            policy = {
                "late_submission_deduction_enabled": True,
                "late_submission_deduction": self.late_policy,
            }
            return {"late_policy": policy}
        if path == "group_categories/5/groups":
            if not self.may_list_groups:
                return Response({"errors": [{"message": "user not authorized"}]}, 401)
            return [{"id": key, "name": name} for name, key in self.group_ids.items()]
        if path == "group_categories/5/users":
            assert request.form["unassigned"] == "true"
            return [_user(s) for s in self.students if s not in self.groups]
        if match := re.fullmatch(r"groups/(\d+)/users", path):
            members = [
                s for s, name in self.groups.items() if self.group_ids[name] == int(match[1])
            ]
            return list(map(_user, members))
        if match := re.fullmatch(r"files/(\d+)/create_success", path):
            return self.attachment(int(match[1]))
        match = re.fullmatch(
            rf"courses/{COURSE}/assignments/(\d+)(/submissions)?(?:/(\d+))?(/comments/files)?", path
        )
        if not match or int(match[1]) not in self.assignments:
            return Response(
                {"errors": [{"message": "The specified resource does not exist."}]}, 404
            )
        assignment = self.assignments[int(match[1])]
        if not match[2]:
            return self._settings(assignment)
        if not match[3]:
            listed = [
                s
                for s in [*self.students, TEST_STUDENT]
                if s not in self.suspended | assignment.unassigned
            ]
            return [self._submission(assignment, student) for student in listed]
        if match[4]:
            return {
                "upload_url": f"{self.file_store.url}/upload",
                "upload_params": {"policy": "signed"},
            }
        student = int(match[3]) - 1000
        if request.method == "PUT":
            self._save(assignment, student, request.form)
        return self._submission(assignment, student) | {
            "submission_comments": assignment.submissions[student].comments
        }

    def _page(self, request, items):
        size, page = (
            min(int(request.form.get("per_page", 10)), MAX_PER_PAGE),
            int(request.form.get("page", 0)),
        )
        headers = {}
        if len(items) > size * (page + 1):
            query = urlencode(request.form | {"page": page + 1})
            headers["link"] = (
                f'<{self.url}{request.path}?{query}>; rel="next", <{self.url}>; rel="first"'
            )
        return Response(items[size * page : size * (page + 1)], headers=headers)

    def _save(self, assignment, student, form):
        if "submission[excuse]" in form:
            assignment.submissions[student].is_excused, assignment.submissions[student].entered = (
                True,
                None,
            )
        if "submission[posted_grade]" in form:
            is_alone = assignment.settings.get("grade_group_students_individually")
            for member in [student] if is_alone else assignment.team(student):
                if member == student or not assignment.submissions[member].is_excused:
                    assignment.grade_by_hand(member, float(form["submission[posted_grade]"]))
        if "comment[file_ids][]" in form:
            files, attempt = (
                [int(form["comment[file_ids][]"])],
                int(form.get("comment[attempt]", 1)),
            )
            assignment.comment(student, form["comment[text_comment]"], files, attempt)
        assignment.notified[student] += 1

    def _settings(self, assignment):
        return assignment.settings | {"due_at": _time(assignment.due)}

    def _submission(self, assignment, student):
        submission, due = (
            assignment.submissions[student],
            assignment.due_dates.get(student, assignment.due),
        )
        history = [
            {
                "attempt": number,
                "submitted_at": _time(time),
                "attachments": list(map(self.attachment, files)),
            }
            for number, (time, files) in enumerate(submission.attempts, 1)
        ]
        grade = assignment.grade(student)
        return (history[-1] if history else {"attempt": None, "submitted_at": None}) | {
            "id": submission.id,
            "user_id": 1000 + student,
            "submission_history": history,
            "group": {"id": self.group_ids.get(submission.group), "name": submission.group},
            "cached_due_date": _time(due and due.replace(second=0)),
            "late": assignment.seconds_late(student) > 0,
            "seconds_late": assignment.seconds_late(student),
            "late_policy_status": submission.status,
            "entered_score": submission.entered,
            "score": None if grade == "EX" else grade,
            "excused": submission.is_excused,
            "grader_id": submission.grader,
            "grade_matches_current_submission": submission.is_grade_current,
        }


def _user(student):
    names = {"name": f"Sample No{student}", "sortable_name": f"No{student}, Sample"}
    return {
        "id": 1000 + student,
        "login_id": f"s{student}",
        "email": f"s{student}@example.org",
        **names,
    }


def _time(moment):
    return moment and moment.isoformat().replace("+00:00", "Z")
