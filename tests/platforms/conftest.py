import functools
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from support import ROOT, run


@pytest.fixture(scope="session")
def web(tmp_path_factory):
    """A web server on loopback, with the paths that it was asked for."""
    folder, asked = tmp_path_factory.mktemp("web"), []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield SimpleNamespace(
            folder=folder, url=f"http://127.0.0.1:{server.server_port}", asked=asked
        )
        server.shutdown()


@pytest.fixture(scope="session")
def handout_zip(tmp_path_factory, web):
    built = tmp_path_factory.mktemp("built")
    run("python", ROOT / "scripts/handout.py", built, "--wheel-url", f"{web.url}/course.whl")
    return built / "mlp-course-handout.zip"


@pytest.fixture(scope="module")
def handout(handout_zip, tmp_path_factory):
    """Unzipped as by Windows, which keeps no permissions, and in an awkward place."""
    folder = tmp_path_factory.mktemp("student") / "Mes études (Zoë & co)"
    shutil.unpack_archive(handout_zip, folder)
    return folder / "mlp-course-handout"


@pytest.fixture(scope="module")
def wheel(handout):
    return next(handout.glob("*.whl"))
