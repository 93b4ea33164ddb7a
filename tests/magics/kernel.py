"""A real IPython kernel, with no server."""

import ast
import json
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from jupyter_client.manager import KernelManager

from tests.waiting import PATIENCE

DRIVER = Path(__file__).parents[1] / "driver"


@dataclass
class Output:
    text: str = ""
    stdout: str = ""
    value: str | None = None
    error: str = ""
    displays: list = field(default_factory=list)
    ok: bool = True

    @property
    def said(self):
        """What was printed, and then the text of what was displayed."""
        return self.text + "\n".join(shown["text/plain"] for shown in self.displays)


class Kernel:
    def __init__(self, folder, environ):
        path = ":".join(filter(None, [environ.get("PYTHONPATH"), str(DRIVER)]))
        environ = {**environ, "PYTHONPATH": path}
        # TCP ports are picked seconds before they are bound, and another test may take one.
        self._sockets = tempfile.TemporaryDirectory()
        self.manager = KernelManager(transport="ipc", ip=f"{self._sockets.name}/kernel")
        self.manager.start_kernel(env=environ, cwd=folder)
        self._client = self.manager.client()
        self._client.start_channels()
        self._client.wait_for_ready(PATIENCE)

    def close(self):
        self._client.stop_channels()
        self.manager.shutdown_kernel(now=True)
        self._sockets.cleanup()

    def attempt(self, code, on_text=lambda text: None):
        output = Output()

        def note(message):
            kind, content = message["msg_type"], message["content"]
            if kind == "stream":
                output.text += content["text"]
                output.stdout += content["text"] if content["name"] == "stdout" else ""
                on_text(content["text"])
            elif kind == "execute_result":
                output.value = content["data"]["text/plain"]
            elif kind == "error":
                output.error = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(content["traceback"]))
            elif kind in ("display_data", "update_display_data"):
                output.displays.append(content["data"])

        reply = self._client.execute_interactive(
            code, output_hook=note, timeout=PATIENCE, stop_on_error=False
        )
        output.ok = reply["content"]["status"] == "ok"
        return output

    def run(self, code):
        output = self.attempt(code)
        assert output.ok, output
        return output

    def refuse(self, code):
        """What a magic says of input that it will not take."""
        output = self.attempt(code)
        assert not output.ok, output
        assert output.text.startswith("UsageError: "), output
        return output.text

    def evaluate(self, expression):
        return ast.literal_eval(self.run(f"print(repr({expression}))").stdout)

    def shown(self, code):
        """The text of the one thing that the code displays."""
        (display,) = self.run(code).displays
        return display["text/plain"]

    def status(self):
        return json.loads(self.run("%gpuinfo --json").text)
