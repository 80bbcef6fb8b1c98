"""Debian 12 for arm64, as a folder, and a real arm64 kernel that boots it under QEMU."""

import shutil
import subprocess

from support import ROOT, run

PACKAGES = "python3,libc-bin,libstdc++6,libseccomp2,busybox-static,libgomp1,libopenblas0-pthread,liblapacke"
LIBRARIES = "usr/lib/aarch64-linux-gnu"
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin:/sbin HOME=/root LANG=C.UTF-8
mount -t proc proc /proc
mount -t devtmpfs dev /dev
ldconfig
sh /script
poweroff -f
"""


def extract(packages, folder):
    assert shutil.which("mmdebstrap"), "sudo apt-get install mmdebstrap qemu-system-arm cpio"
    options = "--quiet", "--variant=extract", "--architectures=arm64", f"--include={packages}"
    run("mmdebstrap", *options, "bookworm", folder, "http://deb.debian.org/debian")
    return folder


def debian_with_the_course(root, python):
    """A plain install for Python 3.11. `python` is one that runs here, and compiles its files."""
    extract(PACKAGES, root)
    for name in ("libblas.so.3", "liblapack.so.3", "libopenblas.so.0"):  # as dpkg's scripts would
        (root / LIBRARIES / name).symlink_to(f"openblas-pthread/{name}")
    for name in ("proc", "root"):
        (root / name).mkdir(exist_ok=True)
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    packages = root / "usr/local/lib/python3.11/dist-packages"
    target = "--target", packages, "--python-platform", "aarch64-manylinux_2_28"
    pins = "--constraints", ROOT / "requirements.txt"
    run("uv", "pip", "install", "--python", python, "--compile-bytecode", *target, *pins, ROOT)
    run(python, "-m", "compileall", "-q", root / "usr/lib/python3.11", status=None)
    return root


def boot(root, script, scratch):
    """Run a shell script as the machine's only job, with no network. Returns what it printed."""
    (kernel,) = extract("linux-image-cloud-arm64", scratch / "kernel").glob("boot/vmlinuz-*")
    (root / "script").write_text(script)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    with (scratch / "initrd").open("wb") as initrd:
        pack = "find . | cpio --quiet --create --format=newc --owner=0:0"
        subprocess.run(pack, shell=True, cwd=root, stdout=initrd, check=True)
    machine = "-M", "virt", "-cpu", "cortex-a72", "-m", "5G", "-nic", "none", "-nographic"
    system = "-kernel", kernel, "-initrd", scratch / "initrd", "-append", "quiet panic=-1"
    try:
        return run("qemu-system-aarch64", *machine, "-no-reboot", *system)
    finally:
        (scratch / "initrd").unlink()
