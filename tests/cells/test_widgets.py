"""Widgets: their text in the record, and what a page that lacks them is sent."""

import json

from jupyterlab_gpu.cells.words import WIDGET_VIEW
from jupyterlab_gpu.client.cli.transcript import Transcript
from jupyterlab_gpu.server.recording.widgets import captured, states
from jupyterlab_gpu.server.recording.widgets.feed import WidgetFeed
from jupyterlab_gpu.server.recording.widgets.for_page import lines_for_page
from tests.cells.kernel import Kernel


class WidgetKernel(Kernel):
    """A kernel that is running the cell "a"."""

    def __init__(self):
        super().__init__()
        self.run = self.start("a")

    def open(self, comm, model, **state):
        data = {"state": {"_model_name": f"{model}Model", **state}}
        self.say("a", "comm_open", comm_id=comm, target_name="jupyter.widget", data=data)

    def set(self, comm, method="update", **state):
        self.say("a", "comm_msg", comm_id=comm, data={"method": method, "state": state})

    def show(self, comm):
        data = {"text/plain": "as first shown", WIDGET_VIEW: {"model_id": comm}}
        self.say("a", "display_data", data=data, metadata={})

    def show_bar(self, name="box"):
        self.open(f"{name} label", "HTML", value="<b>a&amp;b</b>")
        self.open(f"{name} bar", "FloatProgress", min=0, value=0, max=4)
        self.open(name, "HBox", children=[f"IPY_MODEL_{name} label", f"IPY_MODEL_{name} bar"])
        self.show(name)

    def printed(self):
        self.runs.record_widgets()
        text = Transcript().so_far(self.reloaded().runs.values(), goes_on=True)
        return text.partition("| work()\n")[2].splitlines()

    def for_page(self, after=-1, is_live=True):
        self.runs.record_widgets()
        return list(map(json.loads, lines_for_page(self.run, after, lambda _: is_live)))

    def sent_to_page(self, has=(), since=-1):
        sent = []

        class Socket:
            def send(self, _, kind, content, metadata=None, buffers=()):
                sent.append((kind, content["comm_id"], content["data"], list(buffers)))

        feed = WidgetFeed(Socket())
        feed.known.update(has)
        feed.catch_up(self.runs.widgets, since)
        return sent


HALF = "a&b |##########          |"


def test_a_bar_is_recorded_as_it_last_was_and_a_closed_one_is_left_out():
    kernel = WidgetKernel()
    kernel.show_bar()
    kernel.show_bar("inner")
    for value in range(1000):
        kernel.set("box bar", value=value % 3)
        kernel.runs.record_widgets()
    kernel.set("box bar", value=2)
    kernel.say("a", "comm_close", comm_id="inner")
    kernel.end("a")

    assert kernel.printed() == [HALF]
    assert kernel.run.output_size < 2000


def test_a_follower_draws_a_bar_over_itself():
    kernel = WidgetKernel()
    reader, transcript, text = kernel.reloaded(), Transcript(), ""
    kernel.show_bar()
    for value in (1, 2):
        kernel.set("box bar", value=value)
        kernel.runs.record_widgets()
        text += transcript.more(map(reader.read, kernel.journal.take_unwritten(everything=False)))
    kernel.print("a", "done\n")
    text += transcript.more(map(reader.read, kernel.journal.take_unwritten(everything=False)))

    assert text.endswith(f"as first shown\ra&b |#####               |\r{HALF}\ndone\n")


def test_a_later_change_does_not_make_a_finished_run_unsaved():
    kernel = WidgetKernel()
    kernel.show_bar()
    kernel.end("a")
    ended_at = kernel.run.changed

    kernel.set("box bar", value=2)

    assert (kernel.printed(), kernel.run.changed) == ([HALF], ended_at)


def test_what_is_typed_into_a_widget_is_not_recorded():
    kernel = WidgetKernel()
    kernel.open("token", "Password", value="")
    kernel.open("label", "Label", value="Log in")
    kernel.open("form", "VBox", children=["IPY_MODEL_label", "IPY_MODEL_token"])
    kernel.show("form")
    kernel.set("token", "echo_update", value="secret")

    assert kernel.printed() == ["Log in"]


def test_an_output_widget_holds_what_it_captured_whatever_a_page_reports():
    kernel = WidgetKernel()
    kernel.open("log", "Output", outputs=[], msg_id="")
    kernel.show("log")
    kernel.set("log", msg_id="a")
    kernel.print("a", "cleared\n")
    kernel.say("a", "clear_output", wait=True)
    kernel.print("a", "one\n")
    kernel.say("a", "display_data", data={"image/png": "AAAA"}, metadata={})
    kernel.print("a", "\r1%")
    kernel.print("a", "\r9%")
    kernel.set("log", "echo_update", outputs=[])
    kernel.set("log", msg_id="")
    kernel.print("a", "after\n")

    assert kernel.printed() == ["one", "[image/png]", "9%", "after"]


def test_an_output_widget_keeps_only_its_end():
    output = captured.CapturedOutput([])
    for number in range(6000):
        output.add("stream", {"name": "stdout", "text": f"{number:999}\n"})

    text = "".join(each["text"] for each in output.outputs)
    assert captured.MAX_BYTES * 0.9 < len(text) <= captured.MAX_BYTES
    assert text.endswith("5999\n")


def test_a_page_gets_a_living_widget_once_and_only_the_text_of_one_that_has_gone():
    kernel = WidgetKernel()
    kernel.show_bar()
    shown_at = kernel.run.changed
    kernel.set("box bar", value=2)

    (live,) = kernel.for_page()
    assert live["content"]["data"]["text/plain"] == HALF
    assert live["content"]["data"][WIDGET_VIEW]["model_id"] == "box"
    assert kernel.for_page(after=shown_at) == []
    assert kernel.for_page(is_live=False)[0]["content"]["data"] == {"text/plain": HALF}
    (last,) = kernel.for_page(after=shown_at, is_live=False)
    assert (last["type"], last["content"]["widget"]) == ("widget_text", "box")


def test_widgets_are_opened_after_those_that_they_name():
    kernel = WidgetKernel()
    kernel.open("box", "VBox", children=[])
    kernel.open("closed", "Label")
    kernel.open("child", "Custom", parent="IPY_MODEL_box")
    kernel.set("box", children=["IPY_MODEL_closed", "IPY_MODEL_child"])
    kernel.say("a", "comm_close", comm_id="closed")

    sent = [(kind, comm, data["state"]) for kind, comm, data, _ in kernel.sent_to_page()]

    assert sent[:3] == [
        ("comm_open", "child", {"_model_name": "CustomModel"}),
        ("comm_open", "box", {"_model_name": "VBoxModel", "children": ["IPY_MODEL_child"]}),
        ("comm_msg", "child", {"_model_name": "CustomModel", "parent": "IPY_MODEL_box"}),
    ]


def test_a_page_that_returns_is_sent_only_what_has_changed():
    kernel = WidgetKernel()
    for comm in ("same", "changed", "closed"):
        kernel.open(comm, "Label")
    left_at = next(kernel.clock)
    kernel.set("changed", value="new")
    kernel.say("a", "comm_close", comm_id="closed")
    kernel.open("new", "Label")

    sent = kernel.sent_to_page(has={"same", "changed", "closed"}, since=left_at)

    kinds = [("comm_open", "new"), ("comm_msg", "changed"), ("comm_close", "closed")]
    assert [message[:2] for message in sent] == kinds


def test_binary_values_travel_beside_the_state():
    kernel = WidgetKernel()
    kernel.open("image", "Image")
    data = {"state": {"frames": [None, {}]}, "buffer_paths": [["frames", 0], ["frames", 1, "x"]]}
    update = {"comm_id": "image", "data": data}
    kernel.runs.on_message("comm_msg", 9, "a", update, buffers=[b"\x00", b"\xff"])

    ((_, _, sent, buffers),) = kernel.sent_to_page()

    assert sent["buffer_paths"] == [["frames", 0], ["frames", 1, "x"]]
    assert (buffers, json.dumps(sent["state"]["frames"])) == (
        [b"\x00", b"\xff"],
        '[null, {"x": null}]',
    )


def test_too_much_state_is_let_go_and_the_text_stays_as_it_was():
    kernel = WidgetKernel()
    kernel.show_bar()
    kernel.set("box bar", value=2)
    kernel.runs.record_widgets()

    kernel.open("huge", "Image", value="x" * states.MAX_BYTES)

    assert (kernel.runs.widgets.is_complete, len(kernel.runs.widgets.open)) == (False, 0)
    assert kernel.printed() == [HALF]
