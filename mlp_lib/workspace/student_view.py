"""JupyterLab as a student needs it: without the panels that only an instructor could use."""

import contextlib
import json
import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

FOR_INSTRUCTORS = ["formgrader", "course-list", "create-assignment"]
FOR_AN_EXCHANGE = ["assignment-list", "menu"]


@contextlib.contextmanager
def student_view() -> Iterator[list[str]]:
    """Hide the instructors' panels from a JupyterLab started in the block, and yield its options.

    Nothing lasts, so plain `jupyter lab` still shows them all.
    """
    hidden = FOR_INSTRUCTORS + ([] if _has_exchange() else FOR_AN_EXCHANGE)
    plugins = [f"@jupyter/nbgrader:{name}" for name in hidden]
    plugins.append("@jupyterlab/apputils-extension:announcements")
    servers = [f"nbgrader.server_extensions.{name.replace('-', '_')}" for name in hidden]
    with tempfile.TemporaryDirectory(prefix="mlp-course-") as folder:
        _write(
            Path(folder, "labconfig/page_config.json"),
            {"disabledExtensions": dict.fromkeys(plugins, True)},
        )
        _write(
            Path(folder, "jupyter_server_config.json"),
            {"ServerApp": {"jpserver_extensions": dict.fromkeys(servers, False)}},
        )
        paths = [folder, os.environ.get("JUPYTER_CONFIG_PATH", "")]
        os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, paths))
        # A login shell would reset the PATH, and lose `mlp-course`.
        shell = {"shell_command": [os.environ["SHELL"]]} if "SHELL" in os.environ else {}
        yield [f"--ServerApp.terminado_settings={shell!r}"]


def _has_exchange() -> bool:
    """Whether Assignment List would have anywhere to fetch from and submit to."""
    from nbgrader.apps import NbGrader
    from nbgrader.exchange import ExchangeFactory, default

    app = NbGrader(log_level=logging.ERROR)
    app.load_config_file()
    if ExchangeFactory(parent=app).list is not default.ExchangeList:  # a plug-in's own service
        return True
    return sys.platform != "win32" and Path(default.Exchange(parent=app).root).is_dir()


def _write(path: Path, settings: object) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(settings))
