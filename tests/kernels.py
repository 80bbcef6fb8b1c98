"""A real kernel, driven cell by cell. This file also runs on Windows, and on Colab's packages."""

import contextlib
import itertools
import os
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
from jupyter_client.manager import KernelManager, start_new_kernel
from nbformat.v4 import output_from_msg

OUTPUTS = ("stream", "display_data", "execute_result", "error")
PATIENCE = 900


@dataclass
class Kernel:
    manager: KernelManager
    client: object
    folder: Path

    @property
    def process(self):
        return psutil.Process(self.pid)

    def start(self, source, until):
        request = self.client.execute(source, stop_on_error=False)
        deadline = time.monotonic() + PATIENCE
        while not until():
            assert time.monotonic() < deadline, source
            time.sleep(0.05)
        return request

    def run(self, source, interrupt_when=None):
        """The cell's outputs."""
        request = self.start(source, interrupt_when or (lambda: True))
        if interrupt_when:
            self.manager.interrupt_kernel()
        outputs = []
        while True:
            message = self.client.get_iopub_msg(timeout=PATIENCE)
            if message["parent_header"].get("msg_id") != request:
                continue
            if message["msg_type"] in OUTPUTS:
                outputs.append(output_from_msg(message))
            elif message["content"].get("execution_state") == "idle":
                return outputs


@contextlib.contextmanager
def kernel(folder, **variables):
    manager, client = start_new_kernel(PATIENCE, cwd=str(folder), env=os.environ | variables)
    try:
        started = Kernel(manager, client, folder)
        started.pid = int(shown(started.run("__import__('os').getpid()")))
        yield started
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def shown(outputs):
    def text(output):
        if output.output_type == "error":
            return "\n".join(output.traceback)
        return output.get("text") or output.get("data", {}).get("text/plain", "")

    # A kernel may send one printed line in several pieces.
    runs = itertools.groupby(outputs, lambda output: output.get("name"))
    return "\n".join(("" if stream else "\n").join(map(text, run)) for stream, run in runs)


def still_running(processes, seconds=10):
    def alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + seconds
    while (left := list(filter(alive, processes))) and time.monotonic() < deadline:
        time.sleep(0.1)
    return left
