"""A student in JupyterLab, from `mlp-course start` to a mended answer."""

import pytest
from browser import TOKEN, browser_page, lab, run_all, wait_for_kernel
from playwright.sync_api import expect
from support import ANSWERS, CORE, run

pytestmark = pytest.mark.slow


def test_mending_a_softmax(tmp_path):
    def cell_with(text):
        return page.locator(".jp-Notebook:visible .jp-CodeCell", has_text=text).last

    def run_cell(text, source=None):
        editor = cell_with(text).locator(".cm-content")
        editor.click()
        if source:
            page.keyboard.press("Control+a")
            page.keyboard.insert_text(source)
        page.keyboard.press("Control+Enter")

    settings = tmp_path / "settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"windowingMode": "none"}')  # so that cells out of view are on the page
    start = "mlp-course", "start", "work", f"--LabApp.user_settings_dir={tmp_path / 'settings'}"
    same_user = {"JUPYTER_RUNTIME_DIR": str(tmp_path / "home/RUNTIME"), "BROWSER": "echo"}
    with lab(start, tmp_path, tmp_path / "home") as address, browser_page() as page:
        page.goto(f"{address}/?token={TOKEN}")
        wait_for_kernel(page, "index")
        page.wait_for_timeout(1000)
        assert page.locator(".jp-mod-dirty").count() == 0
        assert page.get_by_role("menuitem", name="Nbgrader").count() == 0
        assert page.locator("[title='nbgrader Create Assignment']").count() == 0
        page.get_by_role("link", name="02 An MLP from scratch").click()
        wait_for_kernel(page, CORE)
        run_all(page)
        expect(page.get_by_text("Finish relu first")).to_be_in_viewport(timeout=90_000)
        page.wait_for_timeout(1000)
        run_cell("def softmax", ANSWERS["softmax/axis-zero"]["source"])
        run_cell("check(softmax)")
        page.get_by_text("Your columns sum to 1; each row should.").wait_for()
        page.keyboard.press("b")
        page.keyboard.press("Enter")
        page.keyboard.insert_text("hint(softmax)")
        page.keyboard.press("Control+Enter")
        page.get_by_text("Hint 1 of 3").wait_for()
        run_cell("def softmax", ANSWERS["softmax/row-max-keepdims"]["source"])
        run_cell("check(softmax)")
        page.get_by_text("softmax: right, 5 of 5 points").wait_for()
        assert page.get_by_text("Your columns sum to 1").count() == 0
        with page.expect_response(
            lambda response: response.request.method == "PUT" and CORE in response.url
        ):
            page.keyboard.press("Control+s")
        page.locator(".lm-DockPanel-tabBar .lm-TabBar-tab", has_text="index").click()
        run_cell("show_progress()")
        page.get_by_text("The course: 5 of 175").wait_for()
        row = page.locator(".jp-OutputArea:visible tr", has_text=CORE).inner_text()
        assert "✓ softmax" in " ".join(row.split())
        again = run("mlp-course", "start", "work", cwd=tmp_path, env=same_user)
        assert "already running" in again
        page.goto(again.split()[-1])  # what the browser was asked to open
        wait_for_kernel(page, "index")
