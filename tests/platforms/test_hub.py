"""docs/hub.md, followed to the letter on a real JupyterHub."""

import contextlib
import re
import shutil
import socket
import subprocess
import time

import pytest
from browser import browser_page, choose, wait_for_kernel
from nbgrader.utils import get_username
from routes import LESSON, assert_checked_and_trained, conda, work_the_lesson
from support import CORE, ROOT, core_scores, environment, run, scores

pytestmark = pytest.mark.slow

HUB = """
c.JupyterHub.bind_url = "http://127.0.0.1:{ports[0]}"
c.JupyterHub.hub_bind_url = "http://127.0.0.1:{ports[1]}"
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{ports[2]}"
c.JupyterHub.authenticator_class = "dummy"
c.Authenticator.allow_all = True
c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = "{root}/home/{{username}}"
c.Spawner.args = ["--allow-root", "--LabApp.news_url=", "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
c.Spawner.env_keep = ["PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"]
c.Spawner.http_timeout = 300
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


@pytest.fixture
def hub(handout, tmp_path):
    """The hub's address, and a function that runs a command as the instructor."""
    root, env = tmp_path, tmp_path / "env"
    page = (ROOT / "docs/hub.md").read_text()
    page = page.replace("/srv/", f"{root}/srv/").replace("/etc/skel", f"{root}/skel")
    install, folders, exchange, spawner, panels, instructor = re.findall(
        r"```\w+\n(.*?)```", page, re.S
    )
    conda("create", "-p", root / "proxy", "-c", "conda-forge", "configurable-http-proxy")
    path = {"PATH": f"{env}/bin:{root}/proxy/bin:{environment()['PATH']}", "VIRTUAL_ENV": str(env)}
    run("uv", "venv", env)
    run("uv", "pip", "install", "-c", "constraints.txt", "jupyterhub==6.1.1", cwd=handout, env=path)
    (root / "skel").mkdir()
    admin = install.replace("pip install", "uv pip install") + folders + panels
    run("bash", "-ec", admin, cwd=handout, env=path)
    (env / "etc/jupyter/nbgrader_config.py").write_text(exchange)
    for user in ("teacher", "s1"):
        shutil.copytree(root / "skel", root / "home" / user)
    teacher, course = path | {"HOME": str(root / "home/teacher")}, root / "home/teacher/course"
    run("mlp-course", "init", course, "--solutions", ROOT / "solutions", env=teacher)
    run("bash", "-ec", instructor, env=teacher)

    ports = free_ports(3)
    (root / "jupyterhub_config.py").write_text(HUB.format(root=root, ports=ports) + spawner)
    with (root / "log").open("w") as log:
        server = subprocess.Popen(
            ["jupyterhub"], cwd=root, env=environment(**path), stdout=log, stderr=log
        )
    try:
        while "JupyterHub is now running" not in (root / "log").read_text():
            assert server.poll() is None, (root / "log").read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{ports[0]}", lambda *words: run(*words, cwd=course, env=teacher)
    finally:
        server.terminate()
        server.wait()


def log_in(page, address, user):
    page.goto(f"{address}/hub/login")
    page.locator("#username_input").fill(user)
    page.locator("#password_input").fill("any")
    page.locator("#login_submit").click()
    wait_for_kernel(page, "index")


def nbgrader_menu(page):
    page.get_by_role("menuitem", name="Nbgrader").click()
    items = page.locator(".lm-Menu .lm-Menu-itemLabel").all_inner_texts()
    page.keyboard.press("Escape")
    return [item for item in items if item]


def test_release_fetch_work_submit_grade_and_feedback(hub, tmp_path):
    address, as_teacher = hub
    as_teacher("nbgrader", "release_assignment", CORE)
    with browser_page() as page:
        log_in(page, address, "s1")
        assert nbgrader_menu(page) == ["Assignment List"]
        choose(page, "Nbgrader", "Assignment List")
        page.get_by_role("button", name="Fetch", exact=True).click()
        page.get_by_role("button", name="Submit", exact=True).wait_for()
        assert page.locator(".alert-danger:visible, .list_error:visible").count() == 0
        page.locator(".lm-DockPanel-tabBar .lm-TabBar-tab", has_text="index").click()
        work_the_lesson(page)
        assert_checked_and_trained(tmp_path / "home/s1" / LESSON)
        choose(page, "Nbgrader", "Assignment List")
        page.get_by_role("button", name="Submit", exact=True).click()
        page.get_by_role("button", name="Fetch Feedback").wait_for()

        for command in ("collect", "autograde", "generate_feedback", "release_feedback"):
            as_teacher("nbgrader", command, CORE)
        assert scores(tmp_path / "home/teacher/course") == {get_username(): core_scores()}
        page.get_by_role("button", name="Fetch Feedback").click()
        page.get_by_text("view feedback").wait_for()
        assert "20 of 20" in next(tmp_path.glob("home/s1/*/feedback/*/*.html")).read_text()
    with browser_page() as page:
        log_in(page, address, "teacher")
        assert "Formgrader" in nbgrader_menu(page)
        page.goto(f"{address}/user/teacher/formgrader/gradebook/{CORE}")
        page.locator("td", has_text=CORE).first.wait_for()
