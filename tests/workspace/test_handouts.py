"""Handouts week by week: `mlp-course handout`, `update`, and `start` in a newer one."""

import json
import os
import re
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from own_course import LEAKY, RIGHT, source_of, with_leaky_relu, work_in, write_exercise
from support import (
    CORE,
    add_graded_cell,
    as_in_0_1_0,
    cell,
    contents,
    environment_with,
    mlp,
    read,
    regenerate,
    run,
    solved,
    zipped,
)

from mlp_lib.classroom.handout import build

pytestmark = pytest.mark.slow

FIRST, NAME = "01-arrays-and-gradients", "handout"
ONE, TWO = f"lessons/{FIRST}/{FIRST}.ipynb", f"lessons/{CORE}/{CORE}.ipynb"
MINE = "def standardize(X):\n    return 'my answer'"
HIDDEN = "### BEGIN HIDDEN TESTS\nassert relu(nd.ones(1) * 31337) == 31337\n### END HIDDEN TESTS"


@pytest.fixture(scope="module")
def weeks(module_course, tmp_path_factory):
    """The zips of two weeks, and what building the second said. In between, a typo is mended."""
    course, root = module_course, tmp_path_factory.mktemp("weeks")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "installers", lambda _: {})  # the start files' own tests have them
        for name in ("table.csv", "notes.txt"):
            (course / "solutions" / FIRST / name).write_text("old")
        mlp(course, "handout", root / NAME, "--lessons", "1")
        shutil.copy(root / f"{NAME}.zip", root / "week1.zip")
        first = source_of(course, FIRST)
        first.cells[0].source += "\n\nA mended typo."
        nbformat.write(first, course / "solutions" / FIRST / f"{FIRST}.ipynb")
        for name in ("table.csv", "notes.txt"):
            (course / "solutions" / FIRST / name).write_text("new")
        shutil.copy(
            course / "solutions" / CORE / f"{CORE}.ipynb", course / "solutions" / CORE / "old.txt"
        )
        write_exercise(course)
        write_exercise(course, LEAKY.replace('"leaky_relu"', '"next_week"'), "next_week")
        (course / "hand-in.md").write_text("\ufeff## Hand in\n\nUpload it to Møødle.")
        second = with_leaky_relu(course)
        add_graded_cell(second, "more", HIDDEN, 1, "SGD-check")
        regenerate(course, second)
        work_in(course / TWO, relu="def relu(X): return 'tried out in the course'")
        said = mlp(course, "handout", root / NAME, "--lessons", "01,02")
        again = contents(root)
        mlp(course, "handout", root / NAME, "--lessons", f"{CORE}/, 01")
        assert contents(root) == again
    return root / "week1.zip", root / f"{NAME}.zip", said


def unzip(archive, folder):
    shutil.unpack_archive(archive, folder)
    return folder / NAME


@pytest.fixture
def student(weeks, tmp_path):
    """The first week's handout, worked in."""
    home = unzip(weeks[0], tmp_path / "Mes études")
    mlp(home, "start", "--copy-only")
    assert sorted(os.listdir(home / "lessons")) == [FIRST, "index.ipynb"]
    work_in(home / ONE, standardize=MINE)
    for name in ("mine.py", "notes.txt"):
        (home / "lessons" / FIRST / name).write_text("mine")
    return home


def assert_up_to_date(home):
    notebook, folder = read(home / ONE), home / "lessons" / FIRST
    assert cell(notebook, "standardize").source == MINE
    assert "A mended typo." in notebook.cells[0].source
    assert "Møødle" in notebook.cells[-1].source
    assert cell(read(home / TWO), "leaky_relu")
    assert "`leaky_relu`" in read(home / "lessons/index.ipynb").cells[0].source
    texts = {path.name[:9]: path.read_text() for path in folder.glob("[!.0]*")}
    assert texts == {"table.csv": "new", "mine.py": "mine", "notes.txt": "mine", "notes-new": "new"}
    assert len(list(home.glob("*.whl"))) == 1


def test_it_holds_its_own_lessons_and_nothing_secret(weeks, module_course, tmp_path):
    home = unzip(weeks[1], tmp_path)
    assert "Students can read your exercises" in weeks[2]
    assert not (home / "lessons").exists()
    assert sorted(os.listdir(home / "for-colab")) == [FIRST, CORE]
    assert "Møødle" in (home / "README.md").read_text()
    with zipfile.ZipFile(next(home.glob("*.whl"))) as wheel:
        everything = b"".join([*map(wheel.read, wheel.namelist()), *contents(home).values()])
        assert not [name for name in wheel.namelist() if "/03-" in name or "next_week" in name]
    seed = (module_course / "nbgrader_config.py").read_text().split("seed = ")[1].split()[0]
    for secret in (
        "model answer 42",
        "31337) ==",
        "tried out in the course",
        "powers /",
        f"= {seed}",
    ):
        assert secret.encode() not in everything


def test_update_keeps_the_work_and_a_copy_and_can_be_repeated(weeks, student):
    before = (student / ONE).read_bytes()
    assert "notes.txt may hold changes of yours" in mlp(
        student / "lessons" / FIRST, "update", weeks[1]
    )
    assert_up_to_date(student)
    assert [p.read_bytes() for p in student.glob(f"lessons/.backups/*/{FIRST}/*.ipynb")] == [before]
    after = contents(student)
    mlp(student, "update", weeks[1])
    mlp(student, "start", "--copy-only")
    assert "is older" in mlp(student, "update", weeks[0], status=1)
    assert contents(student) == after


def test_unzipping_over_the_old_folder(weeks, student):
    work = contents(student / "lessons")
    unzip(weeks[1], student.parent)
    assert contents(student / "lessons") == work
    mlp(student, "start", "--copy-only")
    assert_up_to_date(student)
    unzip(weeks[0], student.parent)
    mlp(student, "start", "--copy-only")
    assert_up_to_date(student)


@pytest.mark.parametrize("old, new", [("w1", "week 2"), ("w1/w1", "w2 (1)/w2"), ("w1", "w2/w2")])
def test_starting_a_newer_one_beside_the_old(weeks, student, tmp_path, old, new):
    def moved(folder, place):
        (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
        return folder.rename(tmp_path / place)

    student, fresh = moved(student, f"Downloads/{old}"), unzip(weeks[1], tmp_path / "Downloads/bob")
    assert "If you have work in an earlier" in mlp(fresh, "start", "--copy-only")
    work, new = contents(student), moved(fresh, f"Downloads/{new}")
    assert "Your work was copied" in mlp(new, "start", "--copy-only")
    assert_up_to_date(new)
    assert contents(student) == work
    assert "There is a newer handout" in mlp(student, "start", "--copy-only")


def test_an_answer_that_was_changed_only_in_the_old_folder_is_newer(weeks, student, tmp_path):
    new = unzip(weeks[1], tmp_path / "new").rename(student.with_name("week 2"))
    mlp(new, "start", "--copy-only")
    work_in(student / ONE, standardize="def standardize(X): return 'written anew'")
    assert "Newer work on" in mlp(new, "start", "--copy-only")


def test_work_in_an_old_folder_is_told_until_it_is_taken_over(weeks, student, tmp_path):
    new = unzip(weeks[1], tmp_path / "new").rename(student.with_name("week 2"))
    mlp(new, "start", "--copy-only")
    work_in(new / ONE, standardize="def standardize(X): return 'gone on from there'")
    (student / ONE).write_text((student / ONE).read_text())  # only opened and saved
    assert "another folder" not in mlp(new, "start", "--copy-only")

    work_in(student / ONE, one_hot="def one_hot(labels, k): return 'by mistake'")
    work_in(new / ONE, collapse="def collapse(*_): return 'later still'")
    ours = (new / ONE).read_bytes()
    assert f"lies in another folder: {student / ONE}" in mlp(new, "start", "--copy-only")
    assert "Each has something" in read(new / "lessons/index.ipynb").cells[0].source
    assert (new / ONE).read_bytes() == ours

    (new / ONE).rename((new / ONE).with_stem("mine"))
    shutil.copy(student / ONE, new / ONE)
    assert "another folder" not in mlp(new, "start", "--copy-only")
    assert "another folder" not in (new / "lessons/index.ipynb").read_text()


def test_work_in_a_folder_far_away_is_told_and_stays_told(weeks, student, tmp_path):
    mlp(student, "start", "--copy-only")
    new = unzip(weeks[1], tmp_path / "far/away")
    assert "Newer work on 01" in mlp(new, "start", "--copy-only")
    work_in(new / ONE, standardize="# only a comment")
    new = new.rename(student.with_name("week 2"))
    assert "Other work on 01" in mlp(new, "start", "--copy-only")


def test_only_the_latest_work_far_away_is_told(weeks, student, tmp_path):
    mlp(student, "start", "--copy-only")
    second = unzip(weeks[1], tmp_path / "new").rename(student.with_name("week 2"))
    mlp(second, "start", "--copy-only")
    work_in(second / ONE, standardize="def standardize(X): return 'gone on from there'")
    (second / "lessons/recovered").mkdir()
    shutil.copy(student / ONE, second / "lessons/recovered/in tab.ipynb")
    said = mlp(unzip(weeks[1], tmp_path / "far/away"), "start", "--copy-only")
    assert str(second / ONE) in said
    assert str(student / ONE) not in said and "in tab.ipynb" not in said


def test_starting_a_lesson_afresh_does_not_bring_old_work_back(weeks, student, tmp_path):
    new = unzip(weeks[1], tmp_path / "new").rename(student.with_name("week 2"))
    mlp(new, "start", "--copy-only")
    (new / ONE).rename((new / ONE).with_stem("first try"))
    assert "another folder" not in mlp(new, "start", "--copy-only")
    assert "my answer" not in (new / ONE).read_text()


def test_two_updates_at_once(weeks, student):
    with ThreadPoolExecutor() as pool:
        for running in [
            pool.submit(run, "mlp-course", "update", weeks[1], cwd=student) for _ in "abc"
        ]:
            running.result()
    assert_up_to_date(student)


def test_the_index_speaks_only_of_the_handouts_lessons(student):
    assert not re.search(r"\b0[2-9]\b", (student / "lessons/index.ipynb").read_text())


def test_an_update_that_is_cut_short_anywhere_loses_nothing(weeks, student, tmp_path, monkeypatch):
    new, replace = unzip(weeks[1], tmp_path / "elsewhere/far"), os.replace
    for cut in range(100):
        home, done = shutil.copytree(student, tmp_path / f"cut/{cut}/x/{NAME}"), []

        def failing(*paths, done=done, cut=cut):
            if len(done) == cut:
                raise OSError(28, "No space left on device")
            done.append(replace(*paths))

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", failing)
            said = mlp(home, "update", new, status=None)
        assert cell(read(home / ONE), "standardize").source == MINE
        mlp(home, "update", new)
        assert_up_to_date(home)
        shutil.rmtree(home)
        if "No space left" not in said:
            break
    assert 8 < cut < 99


def test_from_a_handout_of_0_1_0(weeks, tmp_path):
    home = tmp_path / NAME
    (home / "lessons" / CORE).mkdir(parents=True)
    zipped(home / "mlp_course-0.1.0-py3-none-any.whl", {})
    nbformat.write(as_in_0_1_0(solved()), home / TWO)
    unzip(weeks[1], tmp_path)
    mlp(home, "start", "--copy-only")
    names = [
        [each.id for each in read(p).cells] for p in (home / TWO, home / "for-colab" / TWO[8:])
    ]
    assert names[0] == names[1]
    assert cell(read(home / TWO), "softmax").source == cell(solved(), "softmax").source


def test_wrong_files_and_places_are_refused_plainly(weeks, student, module_course, tmp_path):
    (tmp_path / "cut.zip").write_bytes(weeks[1].read_bytes()[:100_000])
    wrong = {
        "There is no": tmp_path / "none.zip",
        "cut short": tmp_path / "cut.zip",
        "not a handout's zip": student / ONE,
        "no mlp_course": zipped(tmp_path / "other.zip", {"a.txt": ""}),
        "outside its own folder": zipped(tmp_path / "up.zip", {"../a.txt": ""}),
    }
    before = contents(student)
    for told, path in wrong.items():
        assert told in mlp(student, "update", path, status=1)
    assert contents(student) == before
    assert "no lessons here" in mlp(tmp_path, "update", weeks[1], status=1)
    assert "instructor's course" in mlp(module_course, "update", weeks[1], status=1)
    (student / ONE).write_text("{cut")
    assert "was left as it is" in mlp(student, "update", weeks[1])
    assert (student / ONE).read_text() == "{cut"


def test_building_refuses_plainly(course, tmp_path):
    refusals = {
        "'09' is no lesson": (tmp_path / "h", "--lessons", "01,09"),
        "is in use": (".",),
        "among the course's own files": ("lessons/h",),
        "does not start with https": (tmp_path / "h", "--wheel-url", "example.org"),
    }
    for told, words in refusals.items():
        assert told in mlp(course, "handout", *words, status=1)
    notebook = source_of(course)
    cell(notebook, "relu-check").metadata.nbgrader.points = 7
    nbformat.write(notebook, course / "solutions" / CORE / f"{CORE}.ipynb")
    assert "generate_assignment" in mlp(course, "handout", "h", "--lessons", "02", status=1)
    assert not (tmp_path / "h").exists() and not (course / "h").exists()


def test_the_new_checker_is_installed_and_knows_the_courses_exercise(weeks, student, tmp_path):
    environment_with(next(student.glob("*.whl")), tmp_path / "env")
    command = tmp_path / "env/bin/mlp-course"
    assert "new checker is installed" in run(command, "update", weeks[1], cwd=student)
    work_in(student / TWO, leaky_relu=RIGHT)
    (entry,) = json.loads(run(command, "check", "--json", TWO, cwd=student, status=1))
    assert entry["exercises"]["leaky_relu"] == {"points": 10, "out_of": 10, "mistakes": []}
    run(command, "start", "--copy-only", cwd=tmp_path)
    assert sorted(os.listdir(tmp_path / "lessons")) == [FIRST, CORE, "index.ipynb"]


def test_a_text_with_no_heading_keeps_the_first_steps_and_an_own_lesson_its_number(
    course, tmp_path, monkeypatch
):
    monkeypatch.setattr(build, "installers", lambda _: {})
    (course / "hand-in.md").write_text("Upload it under Week 9.")
    notebook = source_of(course)
    notebook.cells[0].source = "# My own lesson"
    (course / "solutions/09-mine").mkdir()
    regenerate(course, notebook, "09-mine")
    mlp(course, "handout", tmp_path / NAME, "--lessons", "09")
    mlp(tmp_path / NAME, "start", "--copy-only")
    assert "[09 My own lesson]" in read(tmp_path / NAME / "lessons/index.ipynb").cells[0].source
    last = read(tmp_path / NAME / "lessons/09-mine/09-mine.ipynb").cells[-1].source
    assert "**Save**" in last and last.endswith("Upload it under Week 9.")
