"""The record against a plain model of a page that was never away."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyterlab_gpu.cells import journal, run
from jupyterlab_gpu.client.cli.transcript import Transcript
from tests.cells.kernel import Kernel


class Page:
    def __init__(self, messages=()):
        self.outputs, self.clears_next = [], False
        for kind, content in messages:
            self.show(kind, content)

    def show(self, kind, content):
        if kind == "update_display_data":
            for output in self.outputs:
                if output.get("transient") == content["transient"]:
                    output.update(content)
            return
        if kind == "clear_output":
            self.clears_next = content["wait"]
            self.outputs = self.outputs if content["wait"] else []
            return
        if self.clears_next:
            self.outputs, self.clears_next = [], False
        if kind != "stream":
            self.outputs.append(dict(content))
            return
        if not self.outputs or self.outputs[-1].get("name") != content["name"]:
            self.outputs.append({"name": content["name"], "lines": [""], "column": 0})
        for character in content["text"]:
            self._type(self.outputs[-1], character)

    @staticmethod
    def _type(stream, character):
        line, column = stream["lines"][-1], stream["column"]
        stream["column"] = 0 if character in "\r\n" else column + 1
        if character == "\n":
            stream["lines"].append("")
        elif character != "\r":
            stream["lines"][-1] = line[:column] + character + line[column + 1 :]


def replay(recorded, after=-1):
    return [(entry.kind, entry.content) for entry in recorded.entries(after)]


def text_of(recorded):
    return "".join(content.get("text", f"<{kind}>") for kind, content in replay(recorded))


def picture(name, value):
    return {"data": {"text/plain": value}, "transient": {"display_id": name}}


streams = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["stdout", "stdout", "stderr"]),
        "text": st.text("ab\r\r\n", min_size=1, max_size=6),
    }
)
pictures = st.builds(picture, st.sampled_from("xy"), st.sampled_from("123"))
messages = st.lists(
    st.one_of(
        *[st.tuples(st.just("stream"), streams)] * 4,
        st.tuples(st.sampled_from(["display_data", "update_display_data"]), pictures),
        st.tuples(st.just("clear_output"), st.fixed_dictionaries({"wait": st.booleans()})),
    ),
    max_size=25,
)


def with_implied_updates(sent):
    """JupyterLab takes a display whose id it knows for an update too."""
    for kind, content in sent:
        if kind == "display_data":
            yield "update_display_data", content
        yield kind, content


@given(messages)
def test_a_page_that_left_at_any_moment_ends_up_as_if_it_had_stayed(sent):
    kernel = Kernel()
    recorded = kernel.request("a")
    for kind, content in sent:
        kernel.say("a", kind, **content)

    for seen in range(len(sent) + 1):
        page = Page([*with_implied_updates(sent[:seen]), *replay(recorded, after=seen)])
        assert page.outputs == Page(with_implied_updates(sent)).outputs


@given(messages, st.sets(st.integers(0, 25)))
def test_a_file_written_at_any_moments_holds_the_same(sent, writes):
    kernel, lines = Kernel(), []
    recorded = kernel.request("a")
    for place, (kind, content) in enumerate(sent):
        kernel.say("a", kind, **content)
        if place in writes:
            lines += kernel.journal.take_unwritten(everything=False)
    lines += kernel.journal.take_unwritten(everything=False)

    assert Page(replay(journal.load(lines).runs["a"])).outputs == Page(replay(recorded)).outputs


@pytest.mark.parametrize("bar", ["\r{:5}%", "{:5}%\r", "\b\b\b\b\b\b\r{:5}%"])
def test_a_progress_bar_takes_the_room_of_one_line(bar):
    kernel = Kernel()
    recorded = kernel.start("a")
    kernel.print("a", "epoch 1\n")
    for step in range(5000):
        kernel.print("a", bar.format(step))

    assert recorded.size < 1000
    assert Page(replay(recorded)).outputs[0]["lines"] == ["epoch 1", " 4999%"]


@pytest.mark.parametrize("lines_at_once", [50, 200_000])
def test_the_middle_of_a_long_output_gives_way_to_one_marker(lines_at_once):
    kernel, lines = Kernel(), [f"{number:59}\n" for number in range(200_000)]
    recorded = kernel.start("a")
    for start in range(0, len(lines), lines_at_once):
        kernel.print("a", "".join(lines[start : start + lines_at_once]))

    head, tail = text_of(recorded).split("<gap>")
    assert 4_500_000 < recorded.size < run.HEAD_BYTES + run.TAIL_BYTES + 1000
    assert "".join(lines).startswith(head)
    assert "".join(lines).endswith(tail)
    assert text_of(kernel.reloaded().runs["a"]) == text_of(recorded)


def test_an_output_too_large_for_the_record_does_not_push_the_rest_out():
    kernel = Kernel()
    recorded = kernel.start("a")
    kernel.print("a", "before\n" * 200_000)
    kernel.say("a", "display_data", data={"image/png": "A" * 6_000_000})

    assert text_of(recorded) == "before\n" * 200_000 + "<display_data>"
    assert "6 MB was too large" in replay(recorded)[-1][1]["data"]["text/plain"]


def test_a_full_record_drops_what_was_seen_and_then_cuts_the_largest():
    kernel = Kernel()
    sizes = {"small": 20, "seen": 4_000_000 - 200, "a": 3_700_000, "b": 3_600_000}
    for name, size in (sizes | dict.fromkeys("cdefg", 3_500_000)).items():
        started = kernel.start(name)
        kernel.say(name, "display_data", data={"text/plain": "x" * size})
        kernel.end(name)
        if name == "seen":
            started.update_facts(seen=started.changed)
    kernel.journal.trim()

    kept = {name: text_of(each) for name, each in kernel.journal.runs.items()}
    whole = dict.fromkeys(["small", *"cdefg"], "<display_data>")
    assert kept == {**whole, "a": "<gap>", "b": "<gap>"}
    assert kernel.journal.size <= journal.MAX_BYTES


def test_an_update_reaches_the_cell_that_has_the_display():
    kernel = Kernel()
    first = kernel.start("a")
    kernel.say("a", "display_data", **picture("loss", "1"))
    kernel.end("a")
    second = kernel.start("b")
    kernel.say("b", "update_display_data", **picture("loss", "2"))

    assert Page(replay(first)).outputs == [picture("loss", "2")]
    assert replay(second) == []


def test_an_output_widget_keeps_its_own_output_and_clears():
    kernel = Kernel()
    recorded = kernel.start("a")
    kernel.print("a", "kept")
    kernel.say("a", "comm_msg", comm_id="widget", data={"state": {"msg_id": "a"}})
    kernel.say("a", "clear_output", wait=False)
    kernel.print("a", "the widget's")
    kernel.say("a", "comm_msg", comm_id="widget", data={"state": {"msg_id": ""}})
    kernel.print("a", " too")

    assert text_of(recorded) == "kept too"


def test_a_front_ends_own_code_is_not_recorded():
    kernel = Kernel()

    assert kernel.request("a", silent=True) is None
    assert kernel.request("b", store_history=False) is None


def test_the_transcript_shows_each_run_as_its_cell_would():
    kernel = Kernel()
    kernel.start("a")
    kernel.say("a", "display_data", **picture("loss", "old"))
    kernel.print("a", "\r10%")
    kernel.print("a", "\r99%")
    kernel.say("a", "update_display_data", **picture("loss", "new"))
    kernel.say("a", "display_data", data={"image/png": "AAAA", "text/plain": "<Figure>"})
    kernel.say("a", "error", ename="E", evalue="v", traceback=["Traceback", "E: v"])
    kernel.end("a")
    kernel.request("b")
    kernel.end("b")
    kernel.start("c")
    kernel.runs.on_kernel_exit()

    text = Transcript().so_far(kernel.reloaded().runs.values(), goes_on=False)

    assert [line for line in text.splitlines() if not line.startswith("=== /n.ipynb")] == [
        *("| work()", "new", "99%", "[image/png] <Figure>", "Traceback", "E: v", ""),
        *("| work()", "[It was skipped.]", ""),
        *("| work()", "[Its kernel stopped before it had finished.]"),
    ]


# Users' records must open in every later release. Never change this sample: add another.
FIRST_FORMAT = b"""\
{"run":1,"type":"run","at":5,"content":{"id":"a","kernel":"k","client":"c","path":"/n.ipynb",\
"claimed":true,"cell":"a","code":"work()","sent":1,"state":"running","count":1,"seen":0,"saved":0}}
{"run":1,"type":"stream","at":6,"content":{"name":"stdout","text":"one\\n"}}
{"run":1,"type":"gap","at":7,"content":{}}
{"run":1,"type":"stream","at":8,"content":{"name":"stdout","text":"nine\\n"}}
{"run":1,"type":"stream","at":9,"content":{"name":"std"""


def test_a_stored_record_opens_though_a_full_disk_cut_it_short():
    lines = FIRST_FORMAT.splitlines(keepends=True)

    assert text_of(journal.load(lines).runs["a"]) == "one\n<gap>nine\n"
    assert journal.load(journal.summary_lines(lines)).runs["a"].changed == 8


@given(st.recursive(st.none() | st.integers() | st.text(max_size=3), st.lists), st.data())
def test_a_damaged_line_is_passed_over(rubbish, data):
    facts, output = map(json.loads, FIRST_FORMAT.splitlines()[:2])
    damaged = data.draw(st.sampled_from([facts, output]))
    damaged[data.draw(st.sampled_from(["run", "type", "at", "content"]))] = rubbish
    lines = [json.dumps(damaged), *FIRST_FORMAT.splitlines()]

    assert "nine\n" in Transcript().so_far(journal.load(lines).runs.values(), goes_on=False)
