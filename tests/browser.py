"""A real JupyterLab on loopback, and a real Chromium that can reach nothing else."""

import contextlib
import json
import re
import shutil
import subprocess
import time
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright
from support import environment

TOKEN = "test"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
SERVER_OPTIONS = [
    "--no-browser",
    "--ip=127.0.0.1",
    "--port=0",
    f"--IdentityProvider.token={TOKEN}",
    "--LabApp.news_url=",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


@contextlib.contextmanager
def lab(command, cwd, home, variables=None):
    """Run a command that starts JupyterLab, and yield its address."""
    home.mkdir()
    folders = {f"JUPYTER_{name}_DIR": str(home / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    with (home / "log").open("w") as log:
        command = [*map(str, command), *SERVER_OPTIONS]
        server = subprocess.Popen(
            command,
            cwd=cwd,
            env=environment(**folders | (variables or {})),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        deadline = time.monotonic() + 900
        while not (found := [p for p in home.glob("RUNTIME/jpserver-*.json") if p.stat().st_size]):
            assert server.poll() is None and time.monotonic() < deadline, (home / "log").read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{json.loads(found[0].read_text())['port']}"
    finally:
        server.terminate()
        server.wait()


@contextlib.contextmanager
def browser_page(**options):
    def only_local(route):
        address = urlsplit(route.request.url)
        local = address.scheme == "file" or address.hostname == "127.0.0.1"
        route.continue_() if local else route.abort()

    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "These tests need a browser: sudo apt-get install chromium"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        context = browser.new_context(**options)
        context.set_default_timeout(90_000)
        context.route("**/*", only_local)
        yield context.new_page()


def log_in(page, address):
    page.goto(f"{address}/login?next=/api")
    page.locator("#password_input").fill(TOKEN)
    page.locator("#login_submit").click()
    page.wait_for_url("**/api")


def wait_for_kernel(page, name):
    """Until the notebook of this name is in front, with an idle kernel."""
    page.locator(".lm-TabBar-tab.jp-mod-current", has_text=name).wait_for()
    panel = page.locator(".jp-NotebookPanel:visible")
    panel.locator(".jp-Toolbar-kernelName:visible", has_text="Python 3").first.wait_for()
    panel.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]:visible").first.wait_for()
    page.locator("#jp-main-statusbar").get_by_text("| Idle").wait_for()


def run_all(page):
    """JupyterLab ignores this while the kernel is starting."""
    begun = page.locator(".jp-Notebook:visible .jp-InputPrompt", has_text=re.compile(r"[\d*]"))
    for _ in range(60):
        choose(page, "Run", "Run All Cells")
        page.wait_for_timeout(1000)
        if begun.count():
            return
    raise AssertionError("The notebook never ran.")


def choose(page, menu, item):
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(".lm-Menu").get_by_text(item, exact=True).click()
