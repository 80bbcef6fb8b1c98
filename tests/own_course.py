"""A course with the guide's exercise in it, and handouts of it."""

import re

import nbformat
from support import CORE, ROOT, add_graded_cell, cell, read

GUIDE = (ROOT / "docs/adding-an-exercise.md").read_text()
LEAKY = re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1]
RIGHT = "def leaky_relu(X):\n    return nd.maximum(X, 0.1 * X)"
PLAIN = "def leaky_relu(X):\n    return nd.maximum(X, 0)"
STEEP = "def leaky_relu(X):\n    return nd.maximum(X, 0.2 * X)"
REFERENCE = """def leaky_relu(X):
    \"\"\"Return x where it is positive, and a tenth of it elsewhere.\"\"\"
    ### BEGIN SOLUTION
    return nd.where(X > 0, X, X / 10)  # model answer 42
    ### END SOLUTION"""


def write_exercise(course, source=LEAKY, name="leaky_relu"):
    (course / "exercises").mkdir(exist_ok=True)
    (course / "exercises" / f"{name}.py").write_text(source)


def source_of(course, lesson=CORE):
    return read(course / "solutions" / lesson / f"{lesson}.ipynb")


def with_leaky_relu(course, reference=REFERENCE, points=10):
    notebook = source_of(course)
    answer = add_graded_cell(notebook, "leaky_relu", reference, 0, "relu-check")
    answer.metadata.nbgrader.update(grade=False, locked=False, solution=True)
    del answer.metadata.nbgrader["points"]
    add_graded_cell(notebook, "leaky_relu-check", "check(leaky_relu)", points, "leaky_relu")
    return notebook


def answered(path, **sources):
    notebook = read(path)
    for name, source in sources.items():
        cell(notebook, name).source = source
    return notebook


def work_in(path, **sources):
    nbformat.write(answered(path, **sources), path)
