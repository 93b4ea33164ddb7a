"""Finds which GPUs are free: by asking the scheduler or, with none, by reading the cards."""

from ..remote import inspection
from ..remote.login_node import LoginNode
from ..schedulers.asking import Ask
from ..schedulers.gpu_pools import GpuPool
from ..schedulers.plain import cards
from ..schedulers.plain.cards import Card
from ..schedulers.queue import State
from ..schedulers.scheduler import Scheduler
from ..sessions.find import observe
from ..sites.request import Request


def read_gpu_pools(
    node: LoginNode, scheduler: Scheduler, request: Request, ask: Ask
) -> list[GpuPool]:
    if scheduler.has_queue:
        return scheduler.gpu_pools(ask, request.resources.scheduler_args)
    return cards.as_pools(read_cards(node, request.python))


def read_cards(node: LoginNode, python: str | None) -> list[Card]:
    """The cards of a plain server, with which of them the user's other sessions hold."""
    gpus = inspection.find_gpus(node, python)
    plain = [each for each in node.survey.records if not each.description.has_scheduler]
    live = [each.record for each in observe(node, plain) if each.state is not State.ENDED]
    lists = (record.description.devices or record.asked.devices or "" for record in live)
    in_sessions = {device for devices in lists for device in devices.split(",")}
    return [Card.of(gpu, in_sessions) for gpu in gpus if not gpu["lost"]]
