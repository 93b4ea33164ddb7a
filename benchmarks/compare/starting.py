"""From a command to its first result."""

import random
import statistics
import time
from functools import partial

from tests.cluster.rig import SOFTWARE

from . import contestants
from .contestants import address_from, await_answer, gpunb, running_session, settle, timed
from .link import NEAR, SLOW, over
from .report import interleaved, show


def first_answer(rig, rounds):
    ways = {
        "the recipe": lambda: contestants.recipe(rig),
        "gpunb": lambda: address_from(gpunb("connect")),
        "jupyter-forward": lambda: contestants.jupyter_forward(rig),
    }
    contestants.rivals()
    # jupyter-forward insists on `source activate`. A venv's is quicker than conda's.
    rig.on("login", f"ln -s {SOFTWARE}/jupyter/bin/activate .local/bin", "alice")
    show("Command to first answer", _starts(rig, NEAR, ways, 3 * rounds))


def first_answer_with_upload(rig, rounds):
    ways = {
        "the recipe": lambda: contestants.recipe(rig),
        "gpunb": lambda: address_from(gpunb("connect")),
    }
    forget = partial(rig.on, "login", "rm -rf .gpunb", "alice")
    show("The same on the slow link, with the upload", _starts(rig, SLOW, ways, 3 * rounds, forget))


def reattach(rig, rounds):
    for link in (NEAR, SLOW):
        with over(rig, link), running_session(rig):
            entry = statistics.median(timed("true") for _ in range(9))  # into the laptop

            def attach(logs_in, entry=entry):
                if logs_in:
                    rig.end_shared_logins()
                return _time_to_answer(rig, lambda: address_from(gpunb("attach"))) - entry

            ways = {
                "ssh login true": lambda entry=entry: timed("ssh", "login", "true") - entry,
                "gpunb attach": partial(attach, logs_in=True),
                "gpunb attach, login shared": partial(attach, logs_in=False),
            }
            show(f"Reattach, {link.name}", interleaved(ways, 3 * rounds))
        rig.end_shared_logins()


def asking_for_help(rig, rounds):
    ways = {"gpunb --help": lambda: timed("gpunb", "--help")}
    ways["gpunb connect --help"] = lambda: timed("gpunb", "connect", "--help")
    show("Help", interleaved(ways, 3 * rounds))


def _starts(rig, link, ways, rounds, prepare=lambda: None):
    def start(way):
        settle(rig)
        prepare()
        time.sleep(random.random())  # so that nobody is always in step with the scheduler
        return _time_to_answer(rig, way)

    with over(rig, link):
        values = interleaved({name: partial(start, way) for name, way in ways.items()}, rounds)
        settle(rig)
    return values


def _time_to_answer(rig, way):
    began = time.monotonic()
    with way() as url:
        await_answer(rig, url)
        return time.monotonic() - began
