"""From a command to its first result."""

import random
import signal
import statistics
import time
from functools import partial

from tests.cluster.rig import SOFTWARE

from . import contestants
from .contestants import (
    CIPHER,
    GRID_ENGINE,
    SITE,
    SLURM,
    Command,
    address_from,
    await_answer,
    running_session,
    settle,
    timed,
)
from .link import NEAR, SLOW, over
from .report import interleaved, show


def first_answer(rig, rounds):
    contestants.rivals()
    # jupyter-forward insists on `source activate`. A venv's is quicker than conda's.
    rig.on("login", f"ln -s {SOFTWARE}/usual_jupyter/bin/activate .local/bin", "alice")
    for scheduler in (GRID_ENGINE, SLURM):
        ways = {
            "the recipe": partial(contestants.recipe, rig, scheduler),
            "gpunb": partial(contestants.connect, scheduler),
        }
        if scheduler == GRID_ENGINE:
            ways["jupyter-forward"] = partial(contestants.jupyter_forward, rig)
        show(f"Command to first answer, {scheduler}", _starts(rig, NEAR, ways, 3 * rounds))


def first_answer_with_upload(rig, rounds):
    ways = {"the recipe": partial(contestants.recipe, rig), "gpunb": contestants.connect}
    forget = partial(rig.on, "login", "rm -rf .gpunb", "alice")
    show("The same on the slow link, with the upload", _starts(rig, SLOW, ways, 3 * rounds, forget))


def coming_back(rig, rounds):
    """Each command's time leaves out what it takes to enter the laptop."""
    entry = statistics.median(timed("true") for _ in range(9))

    def attach(logs_in=False):
        if logs_in:
            rig.end_shared_logins()
        command = partial(Command, "gpunb", "attach", "--no-browser", ending=signal.SIGINT)
        return _time_to_answer(rig, lambda: address_from(command())) - entry

    by_hand = {"ssh login true": lambda: timed("ssh", CIPHER, "login", "true") - entry}
    for link in (NEAR, SLOW):
        with over(rig, link), running_session(rig):
            ways = {**by_hand, "gpunb attach": partial(attach, logs_in=True)}
            show(f"Coming back with a new login, {link.name}", interleaved(ways, 3 * rounds))
            timed("gpunb", "attach", *SITE, "--background", "--no-browser")
            ways = {
                **by_hand,
                "gpunb open": lambda: timed("gpunb", "open", "--no-browser") - entry,
                "gpunb attach": attach,
            }
            show(f"The same with one in the background, {link.name}", interleaved(ways, 3 * rounds))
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
