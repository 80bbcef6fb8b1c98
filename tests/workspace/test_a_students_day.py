"""In a real JupyterLab, as `mlp-course start` opens it: leaving, Run All, and last week's work."""

import contextlib
import shutil
import time

import nbformat
import psutil
import pytest
from browser import TOKEN, browser_page, choose, lab, run_all, wait_for_kernel
from own_course import work_in
from playwright.sync_api import expect
from support import CORE, cell, mlp, read, solved

from mlp_lib.classroom.handout import build

pytestmark = pytest.mark.slow

FIRST = "01-arrays-and-gradients"
PATIENCE = 60  # seconds, for a busy machine. JupyterLab's own interval is 120.


@contextlib.contextmanager
def started(folder, home, **options):
    with lab(("mlp-course", "start"), folder, home) as address, browser_page(**options) as page:
        page.goto(f"{address}/?token={TOKEN}")
        wait_for_kernel(page, "index")
        yield page


def open_lesson(page, name):
    page.locator(".jp-Notebook:visible a", has_text=f"{name[:2]} ").first.click()
    wait_for_kernel(page, name)


def type_answer(page, name, source):
    blank = page.locator(".jp-Notebook:visible .jp-CodeCell", has_text=f"def {name}(")
    blank.locator(".cm-content").click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(source)


def wait_until_saved(page, path, text):
    deadline = time.monotonic() + PATIENCE
    while text not in path.read_text():
        assert time.monotonic() < deadline, f"{text} is not on disk"
        page.wait_for_timeout(200)


def lesson_in(folder, name):
    return folder / "lessons" / name / f"{name}.ipynb"


def shut_down(page):
    choose(page, "File", "Shut Down")
    page.locator(".jp-Dialog").get_by_role("button", name="Shut Down").click()


def kill_the_server(page):
    for child in psutil.Process().children():
        if "start" in child.cmdline():
            for process in (*child.children(recursive=True), child):
                process.kill()


@pytest.mark.parametrize("leave", [shut_down, lambda page: page.close(), kill_the_server])
def test_typing_is_on_disk_however_one_leaves(tmp_path, leave):
    with started(tmp_path, tmp_path / "home") as page:
        open_lesson(page, CORE)
        type_answer(page, "relu", "def relu(X):\n    return 'typed, and never run'")
        wait_until_saved(page, lesson_in(tmp_path, CORE), "typed, and never run")
        leave(page)
    assert "typed, and never run" in cell(read(lesson_in(tmp_path, CORE)), "relu").source


def test_saving_by_hand_during_an_autosave_and_shutting_down_at_once(tmp_path):
    with started(tmp_path, tmp_path / "home") as page:
        open_lesson(page, CORE)
        type_answer(page, "relu", "# ")
        for _ in range(4):
            with page.expect_request(
                lambda request: request.method == "PUT" and CORE in request.url
            ):
                page.keyboard.insert_text("x")
            page.keyboard.press("Control+s")
            page.wait_for_timeout(1000)
            assert page.locator(".jp-Dialog").count() == 0
        page.keyboard.insert_text("the last words")
        choose(page, "File", "Shut Down")
        wait_until_saved(page, lesson_in(tmp_path, CORE), "the last words")


def recovered(folder):
    return "".join(path.read_text() for path in (folder / "lessons/recovered").glob("*.ipynb"))


@pytest.mark.parametrize("answer", ["Overwrite", "Reload", "Cancel"])
def test_a_notebook_that_has_changed_on_disk_loses_neither_version(tmp_path, answer):
    path = lesson_in(tmp_path, CORE)
    with started(tmp_path, tmp_path / "home") as page:
        open_lesson(page, CORE)
        type_answer(page, "relu", "def relu(X): return 'before'")
        wait_until_saved(page, path, "'before'")
        page.wait_for_timeout(3000)
        work_in(path, softmax="def softmax(z): return 'in another tab'")
        type_answer(page, "relu", "def relu(X): return 'in this tab'")
        button = page.locator(".jp-Dialog").get_by_role("button", name=answer)
        button.wait_for()
        work_in(path, SGD="def SGD(params, lr): return 'while the dialog waited'")
        button.click()
        expect(page.get_by_text("Both versions are in the folder")).to_be_visible()
        page.screenshot(path=tmp_path / "page.png")
        assert "in another tab" in recovered(tmp_path) and "in this tab" in recovered(tmp_path)
        page.wait_for_timeout(3000)
        type_answer(page, "relu", "def relu(X): return 'afterwards'")
        if answer == "Cancel":
            (copy,) = (tmp_path / "lessons/recovered").glob("* in tab *")
            wait_until_saved(page, copy, "afterwards")
        else:
            wait_until_saved(page, path, "afterwards")
        assert "while the dialog waited" in recovered(tmp_path) + path.read_text()


def test_typing_is_saved_once_the_server_is_back(tmp_path):
    with started(tmp_path, tmp_path / "home") as page:
        open_lesson(page, CORE)
        page.wait_for_timeout(3000)
        page.route("**/api/contents/**", lambda route: route.abort())
        type_answer(page, "relu", "def relu(X): return 'while it was away'")
        notice = page.get_by_text("Not saved: JupyterLab has stopped")
        notice.wait_for()
        assert "while it was away" not in lesson_in(tmp_path, CORE).read_text()
        page.unroute("**/api/contents/**")
        wait_until_saved(page, lesson_in(tmp_path, CORE), "while it was away")
        notice.wait_for(state="hidden")


def test_renaming_in_a_stale_tab_keeps_the_newer_version(tmp_path):
    path = lesson_in(tmp_path, CORE)
    with started(tmp_path, tmp_path / "home") as page:
        open_lesson(page, CORE)
        page.wait_for_timeout(3000)
        work_in(path, softmax="def softmax(z): return 'in another tab'")
        choose(page, "File", "Rename Notebook…")
        page.locator(".jp-Dialog input").fill("mine.ipynb")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Both versions are in the folder")).to_be_visible()
        wait_for_kernel(page, "mine")
        type_answer(page, "relu", "def relu(X): return 'after the rename'")
        wait_until_saved(page, path.with_name("mine.ipynb"), "after the rename")
        assert "in another tab" in recovered(tmp_path)
        assert page.get_by_text("If you cancel").count() == 0


def test_save_as_in_a_stale_tab_opens_no_copy(tmp_path):
    path = lesson_in(tmp_path, CORE)
    with started(tmp_path, tmp_path / "home") as page:
        open_lesson(page, CORE)
        page.wait_for_timeout(3000)
        work_in(path, softmax="def softmax(z): return 'in another tab'")
        choose(page, "File", "Save Notebook As…")
        page.locator(".jp-Dialog").get_by_role("button", name="Save").click()
        expect(page.get_by_text("Both versions are in the folder")).to_be_visible()
        page.wait_for_timeout(2000)
        assert "in another tab" in recovered(tmp_path)
        assert page.locator(".lm-DockPanel-tabBar .lm-TabBar-tab", has_text="in tab").count() == 0


def test_typing_outlasts_a_folder_that_is_moved_and_a_page_that_is_closed(tmp_path):
    work, elsewhere = tmp_path / "lessons", tmp_path / "elsewhere"
    with started(tmp_path, tmp_path / "home") as page:
        open_lesson(page, CORE)
        page.wait_for_timeout(3000)
        type_answer(page, "relu", "def relu(X): return 'while it was gone'")
        work.rename(elsewhere)
        page.get_by_text("this file's folder has been moved").wait_for()
        page.screenshot(path=tmp_path / "page.png")
        address = page.url
        page.on("dialog", lambda leaving: leaving.accept())
        page.goto("about:blank")
        elsewhere.rename(work)
        page.goto(address)
        page.get_by_text("Typing that could not be saved last time").wait_for()
        assert "while it was gone" in recovered(tmp_path)


def test_last_weeks_work_is_found_after_jupyterlab_was_opened(course, tmp_path, monkeypatch):
    monkeypatch.setattr(build, "installers", lambda _: {})
    old, new = tmp_path / "elsewhere/week 1", tmp_path / "Downloads/week 2"
    mlp(course, "handout", old, "--lessons", "01")
    time.sleep(1)  # editions are numbered by the second
    mlp(course, "handout", new, "--lessons", "01,02")
    mlp(old, "start", "--copy-only")
    work_in(lesson_in(old, FIRST), standardize="def standardize(X): return 'last week'")
    with started(new, tmp_path / "first") as page:
        open_lesson(page, FIRST)
        page.locator(".lm-DockPanel-tabBar .lm-TabBar-tab", has_text="index").click()
        open_lesson(page, CORE)
        type_answer(page, "relu", "def relu(X): return 'this week'")
        wait_until_saved(page, lesson_in(new, CORE), "this week")
    assert "put that folder beside this one" in (tmp_path / "first/log").read_text()

    old = shutil.move(old, tmp_path / "Downloads/week 1")
    with started(new, tmp_path / "second") as page:
        assert page.get_by_text("Newer work").count() == 0
    assert "last week" in lesson_in(new, FIRST).read_text()
    assert "this week" in lesson_in(new, CORE).read_text()

    work_in(lesson_in(old, FIRST), one_hot="def one_hot(labels, k): return 'in the old folder'")
    with started(new, tmp_path / "third") as page:
        notice = page.locator(".jp-Notebook:visible p", has_text=f"Newer work on {FIRST}")
        expect(notice).to_be_in_viewport()
        assert str(lesson_in(old, FIRST)) in notice.inner_text()
        page.screenshot(path=tmp_path / "index.png")


NO_KEEPDIMS = "def softmax(z):\n    e = nd.exp(z - z.max(axis=1))\n    return e / e.sum(axis=1)"
ZEROS = (
    "def xor_weights():\n    return nd.zeros((2, 2)), nd.zeros(2), nd.zeros((2, 1)), nd.zeros(1)"
)
UNTOUCHED = {
    FIRST: "standardize",
    CORE: "relu",
    "03-numerical-stability": "underflow_logits",
    "04-backprop": "numerical_gradient",
    "05-going-deeper": "init_params",
    "06-generalisation": "l2_penalty",
    "07-your-own-autograd": "backward_order",
    "08-to-a-framework": "to_gluon",
}
WRONG = [
    (FIRST, {"xor_weights": ZEROS}, "Fix xor_weights first"),
    (FIRST, {"one_hot": "def one_hot(labels, k):\n    return labels"}, "Fix one_hot first"),
    (CORE, {"softmax": NO_KEEPDIMS, "SGD": "def SGD(params, lr): pass"}, "Fix softmax first"),
    (CORE, {"softmax": "def softmax(z)\n    return z"}, "Fix softmax first: its cell does not run"),
    ("03-numerical-stability", {"log_softmax": "def log_softmax(z): return z"}, "Fix log_softmax"),
    ("04-backprop", {"relu_backward": "def relu_backward(Z, dH): return dH"}, "Fix relu_backward"),
    ("05-going-deeper", {"forward": "def forward(params, X): return X.nope"}, "Fix forward first"),
    (
        "06-generalisation",
        {"dropout": "def dropout(*_): pass", "fit": "def fit(*_): pass"},
        "Fix dropout",
    ),
    ("07-your-own-autograd", {"unbroadcast": "def unbroadcast(g, s): return g"}, "Fix unbroadcast"),
    ("08-to-a-framework", {"Residual": "Residual/unregistered"}, "Fix Residual first"),
]


@pytest.fixture(scope="module")
def one_lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("student")
    with started(folder, folder / "home") as page:
        yield folder, page


@pytest.mark.parametrize(
    "name, answers, told",
    [*((name, None, f"Finish {first} first") for name, first in UNTOUCHED.items()), *WRONG],
)
def test_run_all_ends_on_the_first_exercise_to_fix(one_lab, name, answers, told, tmp_path):
    folder, page = one_lab
    path = lesson_in(folder, name).with_stem(f"try-{tmp_path.name[30:]}")
    nbformat.write(solved(name, **answers) if answers else read(lesson_in(folder, name)), path)
    address = page.url.partition("/lab")[0]
    page.goto(f"{address}/lab/tree/{name}/{path.name}?reset")
    wait_for_kernel(page, path.stem)
    run_all(page)
    note = page.locator(".jp-Notebook:visible").get_by_text(told)
    note.wait_for(state="attached", timeout=300_000)
    wait_for_kernel(page, path.stem)
    page.wait_for_timeout(1500)
    page.screenshot(path=tmp_path / "page.png")
    expect(note).to_be_in_viewport()
    wait_until_saved(page, path, told)
    errors = [o for c in read(path).cells for o in c.get("outputs", []) if o.output_type == "error"]
    assert all(len("\n".join(error.traceback).splitlines()) <= 8 for error in errors)
    choose(page, "Kernel", "Shut Down Kernel")


def test_the_note_stays_in_view_until_the_student_scrolls(one_lab):
    folder, page = one_lab
    path = lesson_in(folder, CORE).with_stem("scrolled")
    nbformat.write(solved(softmax="def softmax(z)\n    return z"), path)
    page.goto(f"{page.url.partition('/lab')[0]}/lab/tree/{CORE}/{path.name}?reset")
    wait_for_kernel(page, path.stem)
    run_all(page)
    notebook = page.locator(".jp-Notebook:visible")
    note = notebook.get_by_text("Fix softmax first")
    expect(note).to_be_in_viewport(timeout=300_000)
    page.wait_for_timeout(1500)
    notebook.locator(".jp-Cell").last.evaluate("cell => cell.scrollIntoView()")  # as JupyterLab may
    expect(note).to_be_in_viewport()
    page.mouse.move(700, 400)
    page.mouse.wheel(0, 2000)
    expect(note).not_to_be_in_viewport()
    page.wait_for_timeout(1000)
    expect(note).not_to_be_in_viewport()
    choose(page, "Kernel", "Shut Down Kernel")


def test_controls_do_not_outlive_their_kernel(one_lab, tmp_path):
    folder, page = one_lab
    source = "from mlp_lib import plots\nplots.backward_pass()"
    notebook = nbformat.v4.new_notebook(metadata=solved().metadata)
    notebook.cells = [nbformat.v4.new_code_cell(source)]
    nbformat.write(notebook, folder / "lessons/graph.ipynb")
    page.goto(f"{page.url.partition('/lab')[0]}/lab/tree/graph.ipynb?reset")
    wait_for_kernel(page, "graph")
    run_all(page)
    expect(page.get_by_role("slider").first).to_be_visible(timeout=90_000)
    page.set_viewport_size({"width": 640, "height": 900})
    page.screenshot(path=tmp_path / "narrow.png")
    for picture in page.locator(".jp-Notebook:visible .jp-OutputArea img").all():
        assert picture.evaluate("image => image.width / image.naturalWidth") > 0.85
    page.set_viewport_size({"width": 1280, "height": 720})
    wait_until_saved(page, folder / "lessons/graph.ipynb", "widget-view")
    choose(page, "Kernel", "Restart Kernel…")
    page.locator(".jp-Dialog").get_by_role("button", name="Confirm Kernel Restart").click()
    expect(page.get_by_role("slider").first).to_be_hidden(timeout=90_000)
    page.reload()
    wait_for_kernel(page, "graph")
    dead = page.get_by_text("model not found")
    dead.wait_for(state="attached")
    expect(dead).to_be_hidden()
    expect(page.get_by_text("The controls need a running kernel")).to_be_visible()
