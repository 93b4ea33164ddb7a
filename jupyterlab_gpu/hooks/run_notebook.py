"""Runs a notebook's cells as a batch job, and saves what they gave however that ends.

    run_notebook.py NOTEBOOK COPY

`nbconvert --execute` saves nothing after an error or a time limit. Runs on Python 2.7 too.
"""

import io
import os
import runpy
import signal
import sys

# Our neighbours must not stand in for the modules of those names.
here = os.path.dirname(os.path.realpath(__file__))
sys.path[:] = [folder for folder in sys.path if os.path.realpath(folder) != here]

import nbformat  # noqa: E402
from jupyter_client.kernelspec import find_kernel_specs  # noqa: E402
from nbconvert.preprocessors import ExecutePreprocessor  # noqa: E402
from traitlets.config import Config  # noqa: E402

source, copy = sys.argv[1:]
with io.open(source, encoding="utf-8-sig") as file:
    notebook = nbformat.read(file, as_version=4)  # type: ignore[no-untyped-call]
for cell in notebook.cells:
    if cell.cell_type == "code":  # or a cell that is never reached would seem to have run
        cell.outputs, cell.execution_count = [], None


def save():  # type: () -> None
    with io.open(copy + ".part", "w", encoding="utf-8") as file:
        nbformat.write(notebook, file)  # type: ignore[no-untyped-call]
    os.rename(copy + ".part", copy)


def save_and_end(number, _):  # type: (int, object) -> None
    save()
    os._exit(128 + number)  # the reaper ends the kernel


def fail(cell, name, text):  # type: (nbformat.NotebookNode, str, str) -> None
    line = "{}: {}".format(name, text)
    error = {"output_type": "error", "ename": name, "evalue": text, "traceback": [line]}
    cell.outputs.append(nbformat.NotebookNode(error))  # type: ignore[no-untyped-call]
    sys.exit(line)


kills = None
if sys.version_info >= (3, 6):
    runpy.run_path(os.path.join(here, "load_package.py"))
    from jupyterlab_gpu.job.allocation import Allocation
    from jupyterlab_gpu.job.memory_kills import MemoryKills

    kills = MemoryKills()


class Executor(ExecutePreprocessor):
    def preprocess_cell(self, cell, *details, **options):  # type: ignore[no-untyped-def]
        signal.signal(signal.SIGTERM, save_and_end)  # in place of nbclient's own
        before = kills and kills.count()
        try:
            return ExecutePreprocessor.preprocess_cell(self, cell, *details, **options)  # type: ignore[no-untyped-call]
        finally:
            if kills:
                self.explain_deaths(cell, kills, kills.count() != before)
            save()

    def explain_deaths(self, cell, kills, ran_out):  # type: (nbformat.NotebookNode, MemoryKills, bool) -> None
        """Says under the cell, and in the log, that the kernel or another process was killed."""
        # Before jupyter_client 7, the manager holds the process itself.
        process = getattr(getattr(self.km, "provisioner", None), "process", None)
        process = process or getattr(self.km, "kernel", None)
        code = process.poll() if process else None
        if ran_out:
            has_mem_option = Allocation(os.environ, os.getpid()).supervised
            if code in (-signal.SIGKILL, 128 + signal.SIGKILL):
                fail(cell, "OutOfMemory", kills.explain("The kernel", has_mem_option))
            text = kills.explain("While this cell ran, a process", has_mem_option) + "\n"
            stream = {"output_type": "stream", "name": "stderr", "text": text}
            cell.outputs.append(nbformat.NotebookNode(stream))  # type: ignore[no-untyped-call]
            os.write(2, text.encode())
        if code:
            names = {-each.value: "was killed by " + each.name for each in signal.Signals}
            how = names.get(code, "exited with status {}".format(code))
            number = [each is cell for each in notebook.cells].index(True) + 1
            fail(cell, "DeadKernelError", "The kernel {} in cell {}.".format(how, number))

    def process_message(self, message, *details):  # type: ignore[no-untyped-def]
        if message["msg_type"] == "stream":
            os.write(1, message["content"]["text"].encode("utf-8", "replace"))
        return ExecutePreprocessor.process_message(self, message, *details)


wanted = notebook.metadata.get("kernelspec", {}).get("name")
default = os.environ.get("GPUNB_KERNEL") or "python{}".format(sys.version_info[0])
kernel = wanted if wanted in find_kernel_specs() and wanted != "python3" else default
if wanted not in (kernel, None, "python3"):
    os.write(2, "There is no kernel {!r} here, so {} runs it.\n".format(wanted, kernel).encode())

config = Config()
config.KernelManager.connection_file = os.path.join(os.environ["GPUNB_RUNTIME"], "kernel.json")
if os.environ.get("GPUNB_KERNEL_IPC"):
    config.KernelManager.transport = "ipc"
    config.KernelManager.ip = os.path.join(os.environ["GPUNB_RUNTIME"], "kernel")
os.environ["GPUNB_USER_STARTUP"] = os.environ.get("PYTHONSTARTUP", "")
os.environ["PYTHONSTARTUP"] = os.path.join(here, "startup.py")
with open(os.path.join(here, "container_kernels.py")) as hook:
    exec(compile(hook.read(), hook.name, "exec"), {"__name__": "container_kernels"})

executor = Executor(kernel_name=kernel, timeout=-1, startup_timeout=900, config=config)  # type: ignore[no-untyped-call]
try:
    executor.preprocess(notebook, {"metadata": {"path": os.path.dirname(os.path.abspath(source))}})
except Exception as error:
    sys.exit(error)  # type: ignore[arg-type]
finally:
    save()
