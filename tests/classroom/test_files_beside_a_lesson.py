"""What goes to students with a lesson, and what only its hidden tests get."""

import io
import json
import zipfile

import numpy as np
import pytest
from support import (
    CORE,
    add_graded_cell,
    contents,
    graded_text,
    mlp,
    reference,
    regenerate,
    save,
    scores,
    solved,
    submit,
    zipped,
)

from mlp_lib.grading.read.support import Mentions, files_in, why_withheld

ARCHIVE = zipped(io.BytesIO(), {"a.ipynb": json.dumps(reference())}).getvalue()
HIDDEN = "### BEGIN HIDDEN TESTS\nassert relu(nd.array([-int(open({}).read())])) == 0\n### END HIDDEN TESTS"
SNOOP = "import glob\ndef relu(X):\n    print([open(f).read() for f in glob.glob('*.txt')])\n    return X * (X > 0) + (X > 6)"


def arrays():
    np.savez_compressed(file := io.BytesIO(), x=np.ones(3))
    return file.getvalue()


@pytest.mark.parametrize(
    "name, data, visible, is_withheld",
    [
        ("backup.zip", ARCHIVE, "", True),
        ("data.zip", ARCHIVE, "my-data.zip", True),
        ("data.npz", ARCHIVE, "", True),
        ("answers.pdf", b"%PDF-1.7", "", True),
        ("notes.txt", "### BEGIN SOLUTION".encode("utf-16"), "", True),
        ("notes.py", b"### BEGIN SOLUTION", "import notes", True),
        ("data.zip", ARCHIVE, "ZipFile('data.zip')", False),
        ("sounds/a.wav", b"\0", "They are in sounds/ beside this.", False),
        ("data.npz", arrays(), "", False),
        ("figure.png", b"\x89PNG\0", "", False),
        ("table.csv", b"1,2", "", False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_checked_goes_only_if_named(name, data, visible, is_withheld):
    assert bool(why_withheld(name, data, Mentions(visible, ""))) == is_withheld


@pytest.mark.parametrize(
    "name, visible, hidden, is_withheld",
    [
        ("case1.txt", "", 'open(f"case{i}.txt")', True),
        ("cases/c1.txt", "open(f'data{i}.txt')", "open('cases/c%d.txt' % i)", True),
        ("exp2.json", "", '"exp" + "2.json"', True),
        ("key.txt", "glob('*.txt')", "open('key.txt')", True),
        ("data1.txt", "open(f'data{i}.txt')", "open('key.txt')", False),
        ("data.txt", "Read data.txt.", "open('data.txt')", False),
        ("table.csv", "", "open('key.txt')", False),
        ("cases/one.json", "", "Path('cases').iterdir()", True),
        ("cases/one.json", "{'cases': 1}", "os.path.join('./cases', name)", True),
        ("expected_1", "", "[f for f in os.listdir() if f.startswith('exp')]", True),
        ("data/one.csv", "os.listdir('data')", "os.listdir('cases')", False),
    ],
)
def test_a_hidden_test_can_put_a_name_together(name, visible, hidden, is_withheld):
    assert bool(why_withheld(name, b"1", Mentions(visible, hidden))) == is_withheld


def test_a_hidden_tests_module_can_name_a_file(tmp_path):
    (tmp_path / "secrets.py").write_text("KEY = open('key.csv').read()")
    mentions = Mentions("", "import secrets").with_hidden_modules(files_in(tmp_path))
    assert why_withheld("key.csv", b"1", mentions)


@pytest.mark.slow
@pytest.mark.parametrize("named_as", ["'key.txt'", "'k' + 'ey.txt'", "'key.t' + 'xt'"])
def test_a_hidden_tests_file_comes_from_the_source(named_as, course, autograde):
    source = reference()
    add_graded_cell(source, "hidden", HIDDEN.format(named_as), 2, "relu-check")
    source.metadata.widgets = {"state": "whisper"}
    save(course / "solutions" / CORE, source, {"key.txt": "4242", "backup.zip": ARCHIVE})
    (course / "lessons" / CORE / "backup.zip").write_bytes(ARCHIVE)  # as 0.2.0 released it
    regenerate(course, source)
    (course / "lessons" / CORE / "key.txt").unlink(missing_ok=named_as != "'key.t' + 'xt'")
    assert [path.name for path in contents(course / "lessons" / CORE)] == [f"{CORE}.ipynb"]
    submit(course, "a", solved(relu=SNOOP))
    autograde(course)
    assert scores(course)["a"]["hidden"] == 2
    assert "4242" not in graded_text(course, "a")

    mlp(course, "handout", course.parent / "handout", "--lessons", "02")
    (wheel,) = course.parent.glob("handout/*.whl")
    names = [*map(str, contents(course.parent / "handout")), *zipfile.ZipFile(wheel).namelist()]
    assert not [name for name in names if name.endswith(("key.txt", "backup.zip"))]
    assert "whisper" not in next(course.parent.glob(f"handout/**/{CORE}.ipynb")).read_text()
