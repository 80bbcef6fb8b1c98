# @title Set-up for Google Colab. Anywhere else, this cell does nothing.
def set_up_colab(address, sha256, edition):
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

    def true_name(wheel):
        """pip goes by the file's name, which a browser may have changed. The true one is inside."""
        archive = io.BytesIO(wheel)
        for name in zipfile.ZipFile(archive).namelist() if zipfile.is_zipfile(archive) else []:
            if re.fullmatch(r"mlp_course-[\w.]+dist-info/WHEEL", name):
                return name.replace(".dist-info/WHEEL", "-py3-none-any.whl")
        return None

    def edition_in(name):
        found = re.search(r"\.post(\d+)", name)
        return int(found[1]) if found else 0

    def from_address():
        try:
            with urllib.request.urlopen(address, timeout=30) as reply:
                wheel = reply.read(100 * 2**20)
        except Exception as error:
            print(f"The course's file could not be downloaded from {address}: {error}")
            return None
        if hashlib.sha256(wheel).hexdigest() != sha256:
            print(f"The file at {address} is not this handout's (its SHA-256 differs).")
            return None
        return wheel

    def from_disk():
        """Look in the working folder, and then down to three folders deep in a mounted Drive."""
        for folder in ["", *(f"*drive/MyDrive/{'*/' * depth}" for depth in range(4))]:
            paths = pathlib.Path().glob(f"{folder}mlp_course*.whl")
            for path in sorted(paths, key=lambda path: edition_in(path.name), reverse=True):
                wheel = path.read_bytes()
                if not true_name(wheel):
                    print(f"{path} is cut short. If it is still uploading, wait for that.")
                elif edition_in(true_name(wheel)) < edition:
                    print(f"{path} is from an earlier handout than this lesson.")
                else:
                    print(f"Using {path}.")
                    return wheel
        return None

    def from_upload():
        print("Choose the file in your handout whose name starts with mlp_course and ends in .whl.")
        print("To skip this next time, keep that file in your Google Drive, and mount the Drive.")
        try:
            return next(iter(files.upload().values()), b"")
        except Exception:
            raise NotSetUp(
                "Colab's upload dialog did not work in this browser. Click the folder icon at the "
                "left, drag the handout's .whl file into that panel, and wait until it has arrived."
            ) from None

    wheel = (address and from_address()) or from_disk() or from_upload()
    if not true_name(wheel):
        raise NotSetUp("It needs the .whl file that lies beside the unzipped handout's README.")
    print("Installing MXNet and the course…")
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, true_name(wheel))
        path.write_bytes(wheel)
        # --no-deps leaves Colab's own packages as they are.
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        done = subprocess.run([*pip, "mxnet==1.9.1", path], capture_output=True, text=True)
    if done.returncode:
        raise NotSetUp(f"pip said:\n{done.stderr[-600:]}Check the file and the connection.")
    importlib.invalidate_caches()
    importlib.import_module("mlp_lib")
    print("Ready.")


set_up_colab(address="", sha256="", edition=0)
