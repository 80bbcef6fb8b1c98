"""A kernel reads its own notebook, which JupyterLab saves every few seconds."""

import shutil

from jupyter_server.services.contents.fileio import atomic_writing

from mlp_lib.notebook.saved import saved_notebooks
from mlp_lib.plumbing.syllabus import lesson_paths


def test_a_notebook_is_read_whole_in_the_middle_of_a_save(tmp_path, monkeypatch):
    path = tmp_path / "lesson.ipynb"
    shutil.copy(lesson_paths()["02-mlp-scratch"], path)
    text = path.read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JPY_SESSION_NAME", path.name)

    def sources():
        return [cell.source for notebook in saved_notebooks() for cell in notebook.cells]

    before = sources()
    assert before
    with atomic_writing(str(path)) as file:
        assert sources() == before
        file.write(text[:1000])
        file.flush()
        assert sources() == before
        file.write(text[1000:])
    assert sources() == before
