"""Everything in nbgrader that a course rebinds. The list may shrink, and should not grow."""

import json
import sys

from support import run

REBOUND = """
apps.api.Autograde apps.api.GenerateAssignment apps.api.GenerateFeedback apps.api.capture_log
apps.autogradeapp.Autograde apps.generateassignmentapp.GenerateAssignment
apps.generatefeedbackapp.GenerateFeedback
apps.api.parse_utc coursedir.parse_utc exchange.default.collect.parse_utc utils.parse_utc
NbGraderAPI.autograde NbGraderAPI.get_assignment NbGraderAPI.get_autograded_students
NbGraderAPI.get_notebook_submissions NbGraderAPI.get_student NbGraderAPI.get_students
NbGraderAPI.get_student_notebook_submissions NbGraderAPI.get_submission NbGraderAPI.get_submissions
AssignmentHandler.put CommentHandler.put GradeHandler.put SubmissionHandler.get BaseHandler.render
Comment.to_dict Grade.to_dict
"""
# Compares every attribute of nbgrader's modules and classes, before and after a course is loaded.
FIND_CHANGES = """
import json, pathlib, sys, types
import nbgrader.apps, nbgrader.server_extensions.formgrader.formgrader

def attributes():
    found = {}
    for name, module in list(sys.modules.items()):
        if name.startswith("nbgrader."):
            for key, value in vars(module).items():
                found[name, f"{name.removeprefix('nbgrader.')}.{key}"] = value
                if isinstance(value, type) and value.__module__ == name:
                    found |= {(name, f"{key}.{k}"): v for k, v in vars(value).items()}
    return found

before = attributes()
from mlp_lib.classroom.course import Course
Course.load(pathlib.Path())
after = attributes()
print(json.dumps([k[1] for k in before if callable(before[k]) and after.get(k, before[k]) is not before[k]]))
"""


def test_the_list_is_complete(pristine_course):
    printed = run(sys.executable, "-c", FIND_CHANGES, cwd=pristine_course)
    assert sorted(json.loads(printed.splitlines()[-1])) == sorted(REBOUND.split())
