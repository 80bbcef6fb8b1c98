"""The real Dockerfiles, built by Buildah, and run.sh with Podman in Docker's place."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import time

import pytest
import sample_class
from browser import browser_page
from support import CORE, ROOT, WITHOUT_LANDLOCK, environment, run, scores

pytestmark = pytest.mark.slow

BASE = "docker.io/library/debian:bookworm-slim"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
ADDRESS = re.compile(r"http://127\.0\.0\.1:\d+/lab\?token=\w+")
OWNER = 4321 if os.geteuid() == 0 else os.geteuid()


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    """The variables for a store of images of our own. Its Debian is made here, and not pulled."""
    assert shutil.which("podman"), "sudo apt-get install mmdebstrap buildah podman runc slirp4netns"
    folder = tmp_path_factory.mktemp("images")
    (folder / "storage.conf").write_text(
        f'[storage]\ndriver = "overlay"\ngraphroot = "{folder}/store"\nrunroot = "{folder}/run"\n'
    )
    (folder / "containers.conf").write_text(
        '[containers]\nnetns = "slirp4netns"\ndefault_ulimits = []\n'
        '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n'
    )
    variables = {
        "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
        "CONTAINERS_CONF": str(folder / "containers.conf"),
        "BUILDAH_ISOLATION": "chroot",
        "MLP_COURSE_DOCKER": "podman",
    }
    run("mmdebstrap", "--quiet", "--variant=apt", "bookworm", folder / "debian.tar")
    for words in (
        ("from", "--name", "base", "scratch"),
        ("add", "base", folder / "debian.tar", "/"),
        ("copy", "base", CERTIFICATES, "/opt/trusted.crt"),  # for a network that has its own
        (
            "config",
            "--env",
            "PIP_CERT=/opt/trusted.crt",
            "--env",
            f"PATH=/usr/sbin:{os.defpath}",
            "base",
        ),
        ("commit", "--rm", "base", BASE),
    ):
        run("buildah", *words, env=variables)
    yield variables
    run("podman", "rm", "--all", "--force", env=variables)
    run("podman", "rmi", "--all", "--force", env=variables)


def build(engine, name, dockerfile, context):
    run(
        "buildah",
        "build",
        "--layers",
        "--pull-never",
        "-t",
        name,
        "-f",
        dockerfile,
        context,
        env=engine,
    )


@pytest.fixture(scope="module")
def image(engine):
    build(engine, "mlp-course", ROOT / "container/Dockerfile", ROOT)


@pytest.fixture(scope="module")
def course(engine, image, tmp_path_factory):
    folder = tmp_path_factory.mktemp("instructor") / "Zoë's course, 1"
    folder.mkdir()
    os.chown(folder, OWNER, -1)
    in_container(engine, folder, "mlp-course init . --solutions /solutions")
    return folder


def in_container(engine, folder, command, status=0):
    script = "sh", ROOT / "container/run.sh"
    return run(*script, *shlex.split(command), cwd=folder, env=engine, status=status)


def test_the_sample_class_gets_the_grades_that_it_gets_outside(engine, course, tmp_path):
    lesson = course / "lessons" / sample_class.FILE
    sample_class.hand_in(course, CORE, sample_class.notebooks(lesson, 40, has_scratch=True))
    run("chown", "-R", OWNER, course)
    outside = shutil.copytree(course, tmp_path / "outside")
    assert "40 graded" in in_container(engine, course, f"nbgrader autograde {CORE}", status=None)
    in_container(engine, course, f"mlp-course export {CORE} --out grades.csv", status=None)
    assert (course / "grades.csv").read_text().count("\n") == 41
    assert {path.stat().st_uid for path in course.rglob("*")} == {OWNER}
    run("nbgrader", "autograde", CORE, cwd=outside, status=None)
    assert scores(shutil.copytree(course, tmp_path / "inside")) == scores(outside)


def test_the_home_folder_is_shared_and_nothing_is_written_to_vanish(engine, course, tmp_path):
    os.chown(tmp_path, OWNER, -1)
    tmp_path.chmod(0o755)
    in_container(engine | {"HOME": str(tmp_path)}, course, f"cp nbgrader_config.py {tmp_path}")
    assert (tmp_path / "nbgrader_config.py").is_file()
    said = in_container(engine, tmp_path.parent, "touch /grades.csv", status=1)
    assert "Read-only file system" in said


def test_formgrader(engine, course, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with (tmp_path / "log").open("w") as log:
        server = subprocess.Popen(
            ["sh", ROOT / "container/run.sh", "formgrader"],
            cwd=course,
            env=environment(**engine, MLP_COURSE_PORT=str(port)),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        deadline = time.monotonic() + 300
        while not (found := ADDRESS.search((tmp_path / "log").read_text())):
            assert server.poll() is None and time.monotonic() < deadline, (
                tmp_path / "log"
            ).read_text()
            time.sleep(0.2)
        with browser_page() as page:
            page.goto(found[0])
            page.get_by_role("menuitem", name="Nbgrader").click()
            page.locator(".lm-Menu").get_by_text("Formgrader", exact=True).click()
            page.frame_locator("iframe").get_by_text(CORE).first.wait_for()
    finally:
        server.terminate()
        server.wait()


def test_where_nothing_can_be_confined_only_grading_refuses(engine, course):
    def without_landlock(command, status=0):
        inside = f"python -c {shlex.quote(WITHOUT_LANDLOCK)} {command}"
        return in_container(engine, course, inside, status=status)

    without_landlock(f"nbgrader generate_assignment {CORE} --force")
    without_landlock("mlp-course slip-days 2")
    assert "without Landlock" in without_landlock("mlp-course doctor --grading", status=1)


def test_the_handouts_dev_container(engine, image, handout):
    build(engine, "student", handout / ".devcontainer/Dockerfile", handout)
    start = json.loads((handout / ".devcontainer/devcontainer.json").read_text())[
        "postAttachCommand"
    ]
    inside = (
        "podman",
        "run",
        "--rm",
        "--volume",
        f"{handout}:/work",
        "--workdir",
        "/work",
        "student",
    )
    assert run(*inside, "mlp-course", "doctor", env=engine).count("✓") == 5
    run(*inside, *start.split(), "--copy-only", env=engine)
    assert (handout / "lessons" / CORE / f"{CORE}.ipynb").is_file()


def test_without_docker(tmp_path):
    said = in_container({"MLP_COURSE_DOCKER": "no-such-docker"}, tmp_path, "bash", status=1)
    assert said == "Docker does not answer. Install Docker Desktop, start it, and try again.\n"
