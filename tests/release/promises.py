"""What a released gpunb stored and printed, and the checks of today's against that.

All of it goes through the command, so that it holds however the package is arranged.
"""

import contextlib
import json
import os
import time
from pathlib import Path

from tests.cluster.jupyter import execute_request
from tests.waiting import wait_for

ROOT = Path(__file__).parents[2]
SAMPLES = Path(__file__).with_name("samples") / "0b751c8"


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


SURFACE = read(SAMPLES / "surface.json")
SESSIONS = read(SAMPLES / "sessions.json")
STATE_DIRS = {"zrek": "elsewhere/gpunb"}  # as config.toml has it


def started_on(*schedulers):
    """The names of the sample sessions that a single command made on these schedulers."""
    return [
        name
        for name, sample in SESSIONS.items()
        if "arguments" in sample and read(stored(name) / "session.json")["scheduler"] in schedulers
    ]


def stored(name):
    return SAMPLES / "sessions" / SESSIONS[name]["listed"]["session"]


# ---------------------------------------------------------------- JSON


def type_of(value):
    names = {bool: "boolean", int: "number", float: "number", str: "string", dict: "object"}
    return "null" if value is None else "array" if isinstance(value, list) else names[type(value)]


def assert_shape(value, shape, where):
    """A shape is type names with '|' between, an object of shapes, or an array of one shape."""
    if isinstance(shape, str):
        assert type_of(value) in shape.split("|"), f"{where} is {value!r}, and was {shape}"
        return
    assert_shape(value, type_of(shape), where)
    if isinstance(shape, list):
        for item in value:
            assert_shape(item, shape[0], f"an item of {where}")
        return
    for key in shape:
        assert key in value, f"{where} has lost {key}"
        assert_shape(value[key], shape[key], f"{key} of {where}")


def printed(stdout, command):
    """What a command printed with --json, which has all that the release's had."""
    value = json.loads(stdout)
    assert value, f"{command} printed nothing to check"
    assert_shape(value, SURFACE["outputs"][command], command)
    return value


def events_of(client):
    """The names of its events, each of which has all that the release's had."""
    for event in client.events():
        assert_shape(event, SURFACE["events"].get(event["event"], {}), event["event"])
    return {event["event"] for event in client.events()}


def part_of(value, like):
    return {key: value[key] for key in like if key in value}


# ---------------------------------------------------------------- records


def start_again(name, start, jupyter_at, home):
    """Does what made a sample, with today's gpunb. Returns the closed session's folder."""
    sample = SESSIONS[name]
    verb, site, *rest = sample["arguments"]
    client = start(verb, site, *rest)
    if verb == "connect" and sample["status"] == 0:
        ready = client.event("ready")
        assert part_of(ready, sample["ready"]) == sample["ready"]
        jupyter = jupyter_at(ready["url"])
        if "cells" in sample:
            run_cells(jupyter, [cell["code"] for cell in sample["cells"]])
        if sample["listed"]["reason"] == "shutdown":
            jupyter.request("POST", "api/shutdown").raise_for_status()
        else:
            assert start("stop", site, ready["session"]).finish().status == 0
    assert client.finish().status == sample["status"], str(client)
    if "--json" in rest:
        assert events_of(client) >= set(sample["events"])
    (folder,) = home.glob(f"{STATE_DIRS.get(site, '.gpunb')}/sessions/*")

    def closed():
        return (folder / "closed.json").exists()

    wait_for(lambda: closed() or (start("list", site).finish() and closed()), "its job to go")
    return folder


def run_cells(jupyter, cells):
    """Runs each cell in a new notebook, and goes on past any that raises."""
    channel = jupyter.websocket(f"api/kernels/{jupyter.notebook('study.ipynb')}/channels")
    with contextlib.closing(channel):
        for number, code in enumerate(cells):
            request = execute_request(code)
            request["metadata"]["cellId"] = f"cell-{number}"
            request["content"]["stop_on_error"] = False
            channel.send(json.dumps(request))
            awaited = (request["header"]["msg_id"], "idle")
            while awaited != _whose_state(json.loads(channel.recv())):
                pass


def _whose_state(message):
    return message["parent_header"].get("msg_id"), message["content"].get("execution_state")


#: What follows from the command alone. The rest is times, ports, ids and sentences.
SETTLED = {
    "session.json": "format site profile scheduler request fingerprint first_port idle_timeout "
    "devices",
    "ready.json": "front_page time_limit",
    "ended.json": "reason status",
}


def assert_the_release_could_read(folder, name):
    """A new session's folder has all that the sample's has, in the same form."""
    sample = stored(name)
    wanted = set(os.listdir(sample)) - ({"stop"} if (sample / "problem").exists() else set())
    assert wanted - set(os.listdir(folder)) == set()
    for file in sample.glob("*.json"):
        old, new = read(file), read(folder / file.name)
        assert_shape(new, _shape_of(file), file.name)
        settled = part_of(old, SETTLED.get(file.name, "").split())
        assert part_of(new, settled) == settled
        assert _is_recent(new["created" if "created" in old else "at"]), file.name
        assert set(new.get("targets", ())) >= set(old.get("targets", ()))
    assert len((folder / "launcher").read_text().split()) == 3  # host, pid and start time
    for file in sample.glob("cells.*.jsonl"):
        old, new = _last_of_each_type(file), _last_of_each_type(folder / file.name)
        assert_shape(new, _shape_like(old), file.name)
        assert all(_is_recent(line["at"] / 1e6) for line in new.values())


def _is_recent(seconds):
    """Whether a time is within an hour of now. It catches a change of unit, which a type cannot."""
    return abs(time.time() - seconds) < 3600


def _shape_of(file):
    """Where one sample has null, the others say what else the release wrote there."""
    others = [read(path) for path in SAMPLES.glob(f"sessions/*/{file.name}")]
    return {
        key: "|".join({type_of(other.get(key)) for other in others})
        if value is None
        else _shape_like(value)
        for key, value in read(file).items()
    }


def _shape_like(value):
    if isinstance(value, dict):
        return {key: _shape_like(each) for key, each in value.items()}
    return [_shape_like(value[0])] if value and isinstance(value, list) else type_of(value)


def _last_of_each_type(file):
    return {line["type"]: line for line in map(json.loads, file.read_bytes().splitlines())}
