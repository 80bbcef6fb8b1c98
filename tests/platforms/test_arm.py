"""Linux on Arm: a plain install, and confined grading on an arm64 kernel."""

import re
import shutil

import pytest
from arm import LIBRARIES, boot, debian_with_the_course
from routes import conda_python
from support import CORE, configure, solved, submit

pytestmark = pytest.mark.slow

READS_THE_COURSE = """def relu(X):
    open("/course/nbgrader_config.py").read()
    return nd.maximum(X, 0)"""
SCRIPT = f"""
cd /course
python3 -m nbgrader autograde {CORE}
python3 -c "
import sqlite3
query = 'select student_id, sum(auto_score) from grade join submitted_notebook n on grade.notebook_id = n.id'
query += ' join submitted_assignment a on n.assignment_id = a.id group by 1'
for row in sqlite3.connect('gradebook.db').execute(query): print('score', *row)"
rm /{LIBRARIES}/liblapacke.so.3* /{LIBRARIES}/libopenblas.so.0 && ldconfig
python3 -c "import mxnet"
"""


def test_grading_on_an_arm64_kernel(course, tmp_path):
    root = debian_with_the_course(tmp_path / "root", conda_python(tmp_path / "python", "3.11"))
    submit(course, "right", solved())
    submit(course, "slip", solved(softmax="softmax/axis-zero"))
    submit(course, "reader", solved(relu=READS_THE_COURSE))
    configure(course, "c.Grader.cpu_seconds = 600", "c.Grader.wall_seconds = 900")
    shutil.copytree(course, root / "course")
    said = boot(root, SCRIPT, tmp_path)
    scores = {student: float(score) for student, score in re.findall(r"score (\w+) ([\d.]+)", said)}
    assert (scores.get("right"), scores.get("slip")) == (20, 18), said
    assert scores["reader"] < 17
    assert "`sudo apt-get install libopenblas0-pthread liblapacke`" in said
