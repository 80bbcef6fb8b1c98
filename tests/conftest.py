import shutil

import pytest
from hypothesis import settings
from support import ROOT, run, shared_sandbox

from mlp_lib import own_exercises

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_course_in_use():
    """Commands run in this process, and each leaves its course's exercises loaded."""
    own_exercises.use(None)


@pytest.fixture(scope="session", autouse=True)
def own_list_of_trusted_courses(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_DATA_DIR", str(tmp_path_factory.mktemp("jupyter")))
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
