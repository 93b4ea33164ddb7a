"""Puts the events of a session's start into words, for the display."""

import time

from ..attach.host_names import page_address
from ..attach.starving import cores_and_memory
from ..events import Queued, Ready, Starting
from ..units import format_duration
from .output import columns

SYNC_HAS_ENDED = "Saved files are no longer sent. For that, come back with: gpunb connect --sync"


def queued(event: Queued, since: float) -> str:
    """`since` is the time that has passed since the event."""
    text = f"Queued for {format_duration(event.waited + since)}: {event.reason}"
    if event.starts_in and event.starts_in > since:
        text += f"; expected to start in {_from_now(event.starts_in - since)}"
    return text


def starting(event: Starting, since: float) -> str:
    text = f"Starting on {event.node or 'its node'}: {event.step}"
    if since >= 20:
        return f"{text} ({format_duration(since)}; a busy shared file system can make this slow)"
    return f"{text} ({format_duration(since)})" if since >= 2 else text


def ready(event: Ready) -> str:
    rows = [("  Session", f"{event.session} (job {event.job_id})"), ("  GPUs", _gpus(event))]
    if size := cores_and_memory(event.cpus, event.memory):
        rows.append(("  CPU and RAM", size))
    if event.time_limit and event.time_left is not None:
        limit = f"{format_duration(event.time_limit)}, ending in {_from_now(event.time_left)}"
        rows.append(("  Time limit", limit))
    else:
        rows.append(("  Time limit", "none known"))
    if event.idle_timeout:
        rows.append(("  Released", f"after {format_duration(event.idle_timeout)} idle"))
    rows += [(f"  Port {f.port}", page_address(f.local_port)) for f in event.forwards]
    return columns([*rows, ("  URL", event.url)])


def _gpus(event: Ready) -> str:
    name, value = "CUDA_VISIBLE_DEVICES", event.cuda_visible_devices
    if value is None and event.rocr_visible_devices is not None:
        name, value = "ROCR_VISIBLE_DEVICES", event.rocr_visible_devices
    if event.gpus == "0" and value is None:
        return "none asked for"  # a job that has a whole node may reach its cards all the same
    if value == "" or event.gpus == "0":
        return "none"
    if value is None and event.gpus_unnamed_by:
        unsaid = f"{event.gpus_unnamed_by} did not say which of the node's are this job's"
        return f"{event.gpus} asked for; {unsaid}" if event.gpus else unsaid
    if value is None:
        return f"{event.gpus or 'any that it has'} (CUDA_VISIBLE_DEVICES is not set)"
    visible = f"{name}={value}"
    return f"{event.gpus} ({visible})" if event.gpus else visible


def _from_now(seconds: float) -> str:
    layout = "%H:%M" if seconds < 20 * 3600 else "%a %d %b %H:%M"
    clock = time.strftime(layout, time.localtime(time.time() + seconds))
    return f"{format_duration(seconds)} ({clock})"
