"""Find a student's lessons, and open JupyterLab on their index."""

import contextlib
import os
import socket
import webbrowser
from pathlib import Path
from typing import Any

from ..plumbing.errors import CourseError
from ..plumbing.files import write_atomically
from ..plumbing.syllabus import INDEX, lesson_paths
from .handouts import holds_work
from .student_view import student_view


def split_arguments(words: list[str]) -> tuple[Path, list[str]]:
    """Split the arguments of `start` into the folder of lessons and JupyterLab's options."""
    folders, options = [], []
    previous = ""
    for word in words:
        if word.startswith("-") or _takes_a_value(previous):
            options.append(word)
        else:
            folders.append(word)
        previous = word
    if len(folders) > 1:
        raise CourseError(f"Name one folder, in quotes if it has spaces: not {', '.join(folders)}.")
    folder = Path(folders[0]) if folders else default_folder()
    return folder, options


def _takes_a_value(word: str) -> bool:
    if not word.startswith("-") or "=" in word:
        return False
    from jupyterlab.labapp import LabApp

    return word.lstrip("-") not in LabApp.flags


def default_folder() -> Path:
    """Return the folder of lessons that the working folder is in, or else `lessons`.

    JupyterLab's terminal opens inside the lessons, and a second copy there would hide them.
    """
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / INDEX).is_file() and lesson_paths(folder):
            return folder
    return Path("lessons")


def open_lab(folder: Path, options: list[str]) -> None:
    """Run JupyterLab on a folder's index until it is shut down, or open one already running."""
    from jupyter_core.paths import jupyter_runtime_dir
    from jupyterlab.labapp import LabApp

    os.chdir(folder)
    if not options and (server := _server_already_here()):
        print(f"JupyterLab is already running, at {server['url']}?token={server['token']}")
        # Jupyter's own way in, which keeps the token off the browser's command line.
        webbrowser.open(Path(jupyter_runtime_dir(), f"jpserver-{server['pid']}-open.html").as_uri())
        return
    _fit_index_to_kernel(Path(INDEX))
    _keep_commands_in_terminals()
    print("Keep this window open while you work. To stop: File > Shut Down.", flush=True)
    with student_view() as view:
        own = [f"--LabApp.default_url=/lab/tree/{INDEX}", "--ServerApp.allow_root=True", *view]
        given = {option.partition("=")[0] for option in options}
        LabApp.launch_instance([*(o for o in own if o.partition("=")[0] not in given), *options])


def _server_already_here() -> dict[str, Any] | None:
    """Return the record of a Jupyter server that is running on the working folder, if any.

    Two servers on the same notebooks would save over each other.
    """
    from jupyter_server.serverapp import list_running_servers

    for server in list_running_servers():
        if Path(server["root_dir"]) == Path.cwd():
            with socket.socket() as probe:  # the record outlives a crash
                if probe.connect_ex(("127.0.0.1", server["port"])) == 0:
                    return server
    return None


def _fit_index_to_kernel(path: Path) -> None:
    """Write this kernel's version into the index, unless the student has worked in it.

    Otherwise JupyterLab does so, and then asks for the change to be saved.
    """
    import nbformat
    from ipykernel.ipkernel import IPythonKernel

    with contextlib.suppress(OSError, ValueError, AttributeError, nbformat.ValidationError):
        index = nbformat.read(path, as_version=4)
        if not holds_work(path) and index.metadata.language_info != IPythonKernel.language_info:
            index.metadata.language_info = IPythonKernel.language_info
            write_atomically(path, nbformat.writes(index).encode())


def _keep_commands_in_terminals() -> None:
    """Hide conda's variables, so that `mlp-course` stays on the PATH in JupyterLab's terminals.

    conda's hook in a new shell swaps the active environment for `base`, if it knows of one.
    """
    for name in [name for name in os.environ if name.startswith(("CONDA_PREFIX", "CONDA_SHLVL"))]:
        del os.environ[name]
