"""Recognises what is apt to catch a user out on a login node, or on this computer."""

import re
from collections.abc import Iterator, Mapping

from ..remote import payload
from ..remote.login_node import LoginNode
from ..remote.survey import Survey
from ..schedulers import SIGNS_OF_OTHER_SCHEDULERS, queueing
from ..schedulers.inventory import Trap
from ..schedulers.scheduler import Scheduler
from ..units import format_duration, format_size

_SLOW_PROFILE_SECONDS = 5
_ENOUGH_OPEN_FILES = 1024
_ENOUGH_PROCESSES = 512  # threads count, and a numerical library starts one for each core
_ENOUGH_ADDRESS_SPACE = 64 * 1024  # mebibytes: CUDA reserves far more than it uses
_MANY_RECORDS = 1000


def read_login_facts(node: LoginNode) -> dict[str, str]:
    """What scripts/inspect-login.sh says of the login profile, the limits and the state folder."""
    node.ensure_payload()
    state_dir = node.survey.state_dir
    script = f"{state_dir}/payload/{payload.digest()}/jupyterlab_gpu/scripts/inspect-login.sh"
    return dict(re.findall(r"^(\w+)=(.*)$", node.ask(("bash", script, state_dir)).text, re.M))


def traps_of_login_node(
    facts: Mapping[str, str], survey: Survey, scheduler: Scheduler | None
) -> Iterator[Trap]:
    def number(name: str) -> int | None:
        return int(facts[name]) if facts.get(name, "").isdecimal() else None

    has_queue = scheduler is not None and scheduler.has_queue
    if scheduler and not has_queue and (unused := _installed_scheduler(survey)):
        yield Trap(
            "login-node",
            f"{survey.host} has {unused}, but sessions would run on that machine itself.",
            "If it is a cluster's login node, check that the site allows that.",
        )
    if facts.get("new_agent"):
        yield Trap(
            "agent",
            "Your login profile starts a new ssh-agent each time that it runs, as for each gpunb "
            "command and each job. They pile up, and count against your limit of processes.",
            "Start it only in an interactive shell: put [[ $- == *i* ]] && before that line.",
        )
    if (seconds := number("profile_seconds") or 0) >= _SLOW_PROFILE_SECONDS:
        yield Trap(
            "profile",
            f"Your login profile takes {format_duration(seconds)}, and so each gpunb command does.",
            "Keep slow lines, such as conda's, for interactive shells: [[ $- == *i* ]].",
        )
    whom = "A job may inherit that" if has_queue else "A session has that too"
    raising = "If your start-up files set it with ulimit, remove that. If not, ask the site."
    if (files := number("open_files") or _ENOUGH_OPEN_FILES) < _ENOUGH_OPEN_FILES:
        effect = "so a busy page or data loader can fail with 'Too many open files'"
        yield Trap("open-files", f"You may open only {files} files. {whom}, {effect}.", raising)
    if (processes := number("processes") or _ENOUGH_PROCESSES) < _ENOUGH_PROCESSES:
        meaning = f"You may have only {processes} processes and threads. {whom}, so a kernel can"
        yield Trap("processes", f'{meaning} fail with "can\'t start new thread".', raising)
    if 0 < (space := (number("address_space") or 0) // 1024) < _ENOUGH_ADDRESS_SPACE:
        meaning = f"A process may map only {format_size(space)} (ulimit -v). {whom}, so CUDA can"
        yield Trap("addresses", f"{meaning} fail to start with 'out of memory'.", raising)
    if has_queue and _hides_new_files(mount := facts.get("file_system", "")):
        yield Trap(
            "file-cache",
            f"{survey.state_dir} is on a file system that caches ({mount.split()[0]}). "
            "A file that one machine writes can show up to a minute later on another.",
            "gpunb allows for that. If a job's new file seems to be missing, list its folder.",
        )
    if (records := number("records") or 0) >= _MANY_RECORDS:
        yield Trap(
            "records",
            f"{survey.state_dir}/sessions holds {records} sessions, which count against any quota "
            "on your number of files.",
            "gpunb clears each away two weeks after it ends. You may delete those that have ended.",
        )


def _installed_scheduler(survey: Survey) -> str | None:
    known = [each.title for each in queueing() if survey.cluster_names.get(each.name)]
    known += survey.lookalikes.values()
    return next(iter(known), SIGNS_OF_OTHER_SCHEDULERS.get(survey.other_scheduler_command or ""))


def _hides_new_files(mount: str) -> bool:
    """From a mount's type and options: whether it remembers that a name was not there."""
    return bool(re.match(r"nfs|fuse\b|cifs|smb", mount)) and not re.search(
        r"\blookupcache=(none|pos)", mount
    )
