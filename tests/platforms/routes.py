"""What every route has to end in, and the Pythons that the routes start from."""

import hashlib
import json
import re
import shutil
import sys
import tarfile

from browser import run_all, wait_for_kernel
from support import CORE, CORE_EXERCISES, cell, core_scores, read, reference, run, scores, submit

from mlp_lib.checking.numpy_versions import NAMES_THAT_DIFFER

LESSON = f"{CORE}/{CORE}.ipynb"


def conda(*arguments, **options):
    program = shutil.which("micromamba") or shutil.which("conda")
    assert program, "These tests need micromamba or conda."
    return run(program, *arguments, "--yes", "--quiet", **options)


def conda_python(folder, version, *more, **options):
    packages = f"python={version}", *more
    conda("create", "-p", folder, "--override-channels", "-c", "conda-forge", *packages, **options)
    return folder / "bin/python"


def offer_python(web, folder, version, system, libc):
    """Serve the Python in `folder` as uv's makers serve theirs. Returns the variables for uv."""
    archive = web.folder / f"python-{system}.tar.gz"
    with tarfile.open(archive, "w:gz", compresslevel=1, dereference=system == "windows") as packed:
        packed.add(folder, "python")
    major, minor, patch = map(int, version.split("."))
    entry = {
        "name": "cpython",
        "arch": {"family": "x86_64", "variant": None},
        "os": system,
        "libc": libc,
        "major": major,
        "minor": minor,
        "patch": patch,
        "prerelease": "",
        "url": f"{web.url}/{archive.name}",
        "sha256": hashlib.sha256(archive.read_bytes()).hexdigest(),
        "variant": None,
    }
    listing = web.folder / f"python-{system}.json"
    listing.write_text(json.dumps({f"cpython-{version}-{system}-x86_64-{libc}": entry}))
    return {"UV_PYTHON_DOWNLOADS_JSON_URL": f"{web.url}/{listing.name}"}


def installed_version(folder):
    return next(folder.glob("conda-meta/python-3*.json")).name.split("-")[1]


def work_the_lesson(page):
    """From the index: open lesson 02, type the four answers, run it all, use the pad, and save."""
    page.get_by_role("link", name="02 An MLP from scratch").click()
    wait_for_kernel(page, CORE)
    for name in CORE_EXERCISES:
        blank = page.locator(".jp-Notebook:visible .jp-CodeCell", has_text=f"def {name}(")
        blank.locator(".cm-content").click()
        page.keyboard.press("Control+a")
        page.keyboard.insert_text(cell(reference(), name).source)
    run_all(page)
    page.get_by_alt_text("The most confident errors").wait_for(state="attached", timeout=600_000)
    page.locator(".mlp-pad").wait_for(state="attached")
    page.locator(".mlp-pad .example").dispatch_event("click")
    page.get_by_text("Your network says 3").wait_for(state="attached")
    wait_for_kernel(page, CORE)
    with page.expect_response(lambda r: r.request.method == "PUT" and f"{CORE}.ipynb" in r.url):
        page.keyboard.press("Control+s")


def assert_checked_and_trained(path):
    outputs = [output for c in read(path).cells for output in c.get("outputs", [])]
    assert [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"] == []
    text = "".join(o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs)
    assert text.count("right, 5 of 5 points") == 4
    assert float(re.findall(r"test accuracy ([\d.]+)%", text)[-1]) >= 97


def assert_graded_in_full(path, course):
    submit(course, "s1", path.read_bytes())
    assert "1 graded (0 repaired)" in run("nbgrader", "autograde", CORE, cwd=course)
    assert scores(course) == {"s1": core_scores()}


def assert_numpy_differs_only_as_known(python):
    """The grader must know each name that only one of that Python's NumPy and this one has."""
    listing = "import numpy; print(*dir(numpy), *dir(numpy.ndarray))"
    theirs, ours = (set(run(one, "-c", listing).split()) for one in (python, sys.executable))
    assert {name for name in theirs ^ ours if not name.startswith("_")} <= NAMES_THAT_DIFFER
