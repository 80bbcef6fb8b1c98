"""Windows, as far as Wine 8 gives it. What is mended here are Wine's gaps, not Windows's."""

import contextlib
import shutil

from routes import conda_python
from support import run

# Rust's random numbers come from this library, which Wine 8 lacks.
BCRYPT = "EXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


@contextlib.contextmanager
def windows(root):
    """Yields the variables of a new Windows 10, on which there is no Python."""
    assert shutil.which("wine"), "sudo apt-get install wine wine64 binutils-mingw-w64-x86-64"
    variables = {
        "WINEPREFIX": str(root / "wine"),
        "WINEDEBUG": "-all",
        # Windows has no vcomp140.dll, so Wine's own must not stand in for the one we install.
        # Its ucrtbase.dll lacks functions that NumPy calls; Microsoft's lies beside python.exe.
        "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=d;vcomp140=n;ucrtbase=n,b",
        "LC_ALL": "C.UTF-8",
        "VIRTUAL_ENV": "",
    }
    # Or the first program would start them, and they would hold its output open for ever.
    run(
        "sh",
        "-c",
        "mkdir $WINEPREFIX; (wineserver -p; wineboot; wine winecfg -v win10) >/dev/null 2>&1",
        env=variables,
    )
    try:
        (root / "bcrypt.def").write_text(BCRYPT)
        library = root / "wine/drive_c/windows/system32/bcryptprimitives.dll"
        run("x86_64-w64-mingw32-ld", "-shared", "-e", "0", "-o", library, root / "bcrypt.def")
        yield variables
    finally:
        run("wineserver", "-k", env=variables, status=None)


def windows_python(folder):
    """conda-forge's, with its libraries where the builds that uv fetches have theirs."""
    conda_python(folder, "3.14", "--platform", "win-64", env={"CONDA_OVERRIDE_WIN": "10"})
    for library in folder.glob("Library/bin/*.dll"):
        shutil.copy(library, folder / "DLLs")
    for name in ("Library", "Tools"):
        shutil.rmtree(folder / name, ignore_errors=True)
    for library in folder.rglob("vcomp140.dll"):
        library.unlink()
    (folder / "DLLs/_wmi.pyd").unlink()  # Wine 8 crashes in it
    return folder
