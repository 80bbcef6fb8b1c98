# @title Set-up for Google Colab. Anywhere else, this cell does nothing.
def set_up_colab(address, sha256):
    import hashlib
    import importlib.util
    import io
    import pathlib
    import re
    import subprocess
    import sys
    import tempfile
    import urllib.request
    import zipfile

    if importlib.util.find_spec("mlp_lib"):
        return
    try:
        from google.colab import files
    except ImportError:
        return

    class NotSetUp(Exception):
        def _render_traceback_(self):
            return [f"The lesson is not set up. {self} Then run this cell again."]

    wheel = None
    if address:
        try:
            with urllib.request.urlopen(address, timeout=30) as reply:
                wheel = reply.read(100 * 2**20)
        except Exception as error:
            print(f"The course's file could not be downloaded from {address}: {error}")
        if wheel is not None and hashlib.sha256(wheel).hexdigest() != sha256:
            print(f"The file at {address} is not this handout's (its SHA-256 differs).")
            wheel = None
    if wheel is None:
        print("Choose the file in your handout whose name starts with mlp_course and ends in .whl.")
        wheel = next(iter(files.upload().values()), b"")
    # pip goes by the file's name, which a browser may have changed. The true one is inside.
    archive = io.BytesIO(wheel)
    inside = zipfile.ZipFile(archive).namelist() if zipfile.is_zipfile(archive) else []
    names = [name for name in inside if re.fullmatch(r"mlp_course-[\w.]+dist-info/WHEEL", name)]
    if not names:
        raise NotSetUp("It needs the .whl file that lies beside the unzipped handout's README.")
    print("Installing MXNet and the course…")
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, names[0].replace(".dist-info/WHEEL", "-py3-none-any.whl"))
        path.write_bytes(wheel)
        # --no-deps leaves Colab's own packages as they are.
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        done = subprocess.run([*pip, "mxnet==1.9.1", path], capture_output=True, text=True)
    if done.returncode:
        raise NotSetUp(f"pip said:\n{done.stderr[-600:]}Check the file and the connection.")
    importlib.invalidate_caches()
    importlib.import_module("mlp_lib")
    print("Ready.")


set_up_colab(address="", sha256="")
