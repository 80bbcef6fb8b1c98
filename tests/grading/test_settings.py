"""nbgrader's settings work as it documents, or are refused with the reason."""

import shutil

import pytest
from support import (
    CORE,
    add_graded_cell,
    cell,
    configure,
    read,
    reference,
    republish,
    run,
    scores,
    solved,
    statuses,
    submit,
)
from traitlets.config import Config

from mlp_lib.grading.in_nbgrader import stock_settings
from mlp_lib.plumbing.errors import CourseError

pytestmark = pytest.mark.slow

AUTOGRADE = "nbgrader", "autograde", CORE
AUTOTESTS = """
python3:
    dispatch: "type({{snippet}})"
    normalize: "str({{snippet}})"
    check: 'assert {{snippet}} == "{{value}}", "{{message}}"'
    templates:
        default:
            - test: "{{snippet}}"
              fail: "not as expected"
"""


@pytest.mark.parametrize(
    "config, name",
    [
        ({"Execute": {"timeout": 60}}, "Execute.timeout"),
        ({"ExecutePreprocessor": {"timeout": 60}}, "ExecutePreprocessor.timeout"),
        ({"Autograde": {"Execute": {"timeout": 60}}}, "Autograde.Execute.timeout"),
        ({"Autograde": {"autograde_preprocessors": []}}, "Autograde.autograde_preprocessors"),
        ({"LateSubmissionPlugin": {"penalty_method": "zero"}}, "penalty_method"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(config, name):
    with pytest.raises(CourseError, match=f"{name} would have no effect"):
        stock_settings.refuse_unused(Config(config), stock_settings.FOR_AUTOGRADE)


def test_settings_and_autotest_in_a_course_with_an_odd_path(course, tmp_path):
    course = shutil.move(course, tmp_path / "why? 100%20 #1")
    folder, source = course / "solutions" / CORE, reference()
    source.cells = source.cells[: source.cells.index(cell(source, "SGD-check")) + 1]
    source.cells[7].source = "for _ in progress([1, 2]):\n    pass"
    autotest = "### AUTOTEST relu(nd.array([-1, 7])).asnumpy().tolist()"
    add_graded_cell(source, "auto", autotest, 1, "SGD-check")
    for name in ("theirs", "ours"):
        (folder / f"{name}.py").write_text("by = 'course'")
        add_graded_cell(source, name, f"import {name}\nint({name}.by == 'course')", 1, "auto")
    add_graded_cell(source, "ignored", "import os\nassert not os.path.exists('a.log')", 1, "auto")
    (course / "autotests.yml").write_text(AUTOTESTS)
    republish(course, source)
    assert "[0.0, 7.0]" in cell(read(course / "lessons" / CORE / f"{CORE}.ipynb"), "auto").source
    for student, relu in {"a": "relu/where", "b": "relu/cap-six"}.items():
        submit(course, student, solved(relu=relu))
        for name in ("theirs.py", "ours.py", "a.log"):
            submit(course, student, b"by = 'student'", name)
        submit(course, student, bytes(2000), "big.bin")
    configure(
        course,
        f"c.Autograde.exclude_overwriting = {{{CORE!r}: ['theirs.py']}}",
        "c.CourseDirectory.ignore = ['*.log']",
        "c.CourseDirectory.max_file_size = 1",
        "c.CourseDirectory.groupshared = True",
    )
    assert "c.Execute.timeout" in run(*AUTOGRADE, "--Execute.timeout=9", cwd=course, status=1)
    run(*AUTOGRADE, cwd=course)
    assert (course / "autograded/a").stat().st_mode & 0o2770 == 0o2770
    plain = shutil.copytree(course, tmp_path / "plain")
    own = {"theirs": 0, "ours": 1, "ignored": 1}
    assert (own | {"auto": 1}).items() <= scores(plain)["a"].items()
    assert (own | {"auto": 0}).items() <= scores(plain)["b"].items()
    assert "Left out for being over a limit: big.bin." in statuses(course)["a"].notes
    assert "2 grades" in run("mlp-course", "export", CORE, cwd=course)


def test_a_gradebook_named_in_the_users_own_configuration(course, tmp_path):
    (home := tmp_path / "home").mkdir()
    shutil.move(course / "gradebook.db", home)
    configure(home, f"c.CourseDirectory.db_url = 'sqlite:///{home}/gradebook.db'")
    submit(course, "a", solved())
    where = {"cwd": course, "env": {"JUPYTER_CONFIG_DIR": str(home)}}
    run(*AUTOGRADE, **where)
    assert "1 grade." in run("mlp-course", "export", CORE, **where)
    assert not (course / "gradebook.db").exists()


def test_a_path_that_nbgrader_cannot_search_is_refused(tmp_path):
    assert "with [ and ]" in run("mlp-course", "init", tmp_path / "ML [2027]", status=1)
