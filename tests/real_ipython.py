"""The oracle: `python real_ipython.py NOTEBOOK...` runs each in plain IPython, with the real `check`.

It prints a line of JSON for each: the most that a check showed, by exercise.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from mlp_lib import load_mnist, plots, student  # noqa: F401


def run(path):
    shown, assess = {}, student.assess

    def noting(*arguments):
        verdict = assess(*arguments)
        shown[verdict.exercise] = max(verdict.points, shown.get(verdict.exercise, 0))
        return verdict

    student.assess = noting
    sys.path.insert(0, "")
    config = Config(HistoryManager={"enabled": False}, InteractiveShell={"xmode": "Minimal"})
    shell = InteractiveShell.instance(config=config, ipython_dir=os.getcwd())
    for cell in json.loads(path.read_text())["cells"]:
        if cell["cell_type"] == "code":
            shell.run_cell("".join(cell["source"]), store_history=True)
    return shown


def main(paths):
    results = os.dup(1)
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    load_mnist()
    for path in paths:
        with tempfile.TemporaryDirectory() as folder:
            if os.fork() == 0:
                os.chdir(shutil.copytree(path.parent, folder, dirs_exist_ok=True))
                os.write(results, f"{json.dumps(run(path))}\n".encode())
                os._exit(0)
            os.wait()


if __name__ == "__main__":
    main([Path(argument).resolve() for argument in sys.argv[1:]])
