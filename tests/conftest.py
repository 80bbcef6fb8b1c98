import contextlib
import logging
import shutil

import pytest
from hypothesis import settings
from nbgrader.converters.base import NbGraderException
from nbgrader.utils import capture_log
from support import CORE, ROOT, run, shared_sandbox

from mlp_lib import own_exercises
from mlp_lib.classroom.course import Course
from mlp_lib.classroom.patches import autograde as plugin

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_course_in_use():
    """Commands run in this process, and each leaves its course's exercises loaded."""
    own_exercises.use(None)


@pytest.fixture(scope="session", autouse=True)
def state_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder))
        yield folder


@pytest.fixture(autouse=True)
def no_handout_of_another_test(state_folder):
    (state_folder / "mlp-course/handouts.json").unlink(missing_ok=True)


@pytest.fixture(scope="session", autouse=True)
def own_list_of_trusted_courses(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_DATA_DIR", str(tmp_path_factory.mktemp("jupyter")))
        yield


@pytest.fixture(scope="session", autouse=True)
def no_token_of_the_developer(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        patch.delenv("MLP_COURSE_TOKEN", raising=False)
        yield


@pytest.fixture(scope="session")
def pristine_course(tmp_path_factory):
    root = tmp_path_factory.mktemp("pristine") / "course"
    run("mlp-course", "init", root, "--solutions", ROOT / "solutions")
    return root


@pytest.fixture
def course(pristine_course, tmp_path):
    return shutil.copytree(pristine_course, tmp_path / "a course")


@pytest.fixture(scope="module")
def module_course(pristine_course, tmp_path_factory):
    return shutil.copytree(pristine_course, tmp_path_factory.mktemp("module") / "course")


@pytest.fixture(scope="session")
def sandbox():
    return shared_sandbox()


@pytest.fixture
def spawning(monkeypatch):
    """`check` as on Windows and macOS, here and in every process that the test starts."""
    monkeypatch.setenv("MLP_COURSE_SPAWN", "1")


@pytest.fixture(params=["forked", "spawned"])
def either_process(request):
    if request.param == "spawned":
        request.getfixturevalue("spawning")


@pytest.fixture(scope="module")
def autograde(sandbox):
    """`nbgrader autograde` in this process, with a sandbox that is already up. Returns its log."""

    def run(course, lesson=CORE):
        directory = Course.load(course).directory
        directory.assignment_id = lesson
        converter = plugin.CourseAutograde(coursedir=directory, config=directory.config)
        converter.log = logging.Logger("autograde", logging.INFO)
        result = capture_log(converter)
        assert "error" not in result or NbGraderException.__name__ in result["error"], result[
            "error"
        ]
        return result["log"]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plugin, "Sandbox", lambda *_: contextlib.nullcontext(sandbox))
        yield run
