"""The part of a scheduler that says what a cluster has, and who may use it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .asking import Ask, Command
from .gpu_pools import GpuPool
from .options import Option
from .resources import Resources


class Fitted(NamedTuple):
    """A request as this cluster takes it, and what the user should know of that."""

    resources: Resources
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Refusal:
    """Why the scheduler would reject a job, or never start it."""

    reason: str
    advice: str
    #: False if the cause may pass, as when nodes are down, or the site may alter the request.
    is_certain: bool = True


@dataclass(frozen=True)
class Trap:
    """Something about a site that its users are apt to be caught by. `doctor` lists them."""

    name: str
    meaning: str
    advice: str


class Inventory:
    """Lists GPUs and accounts. The defaults suit a scheduler that can tell of neither.

    `arguments` are a request's `scheduler_args`, which may name another cluster.
    """

    #: Whether `gpu_pools` lists every TYPE for `--gpus TYPE:N`, so that doctor can check one.
    lists_gpu_types = False

    def fit(self, resources: Resources, ask: Ask, directives: Sequence[Option] = ()) -> Fitted:
        """Puts a request for GPUs in the form that this cluster takes, beside a job script's."""
        return Fitted(resources)

    def question_for_fit(self, resources: Resources) -> Command | None:
        """What `fit` is likely to ask, so that it can travel with an earlier call."""
        return None

    def gpu_pools(self, ask: Ask, arguments: Command = ()) -> list[GpuPool]:
        return []

    def uncounted_places(self, ask: Ask, arguments: Command = ()) -> list[str]:
        """The partitions that have no pool, but could have GPUs that the scheduler leaves alone."""
        return []

    def describe_choices(self, ask: Ask, arguments: Command = ()) -> str:
        """Lists what can be asked for, for a user whose request was rejected."""
        return ""

    def accounts(self, user: str, ask: Ask, arguments: Command = ()) -> list[str]:
        """The user's accounts, with the default first. Empty where the site keeps none."""
        return []

    def broken_rule(self, resources: Resources, user: str, ask: Ask) -> Refusal | None:
        """The limit or the rule of access that keeps this user's job from running, if one does."""
        return None

    def refusal(self, resources: Resources, user: str, ask: Ask) -> Refusal | None:
        """Finds whether this user's job could run, and submits nothing."""
        return None

    def ways_to_ask(
        self, pool: GpuPool, resources: Resources, user: str, ask: Ask
    ) -> list[Resources]:
        """Requests for one GPU of the pool that are worth trying, with the best first.

        Each is `resources`, which is the least that asks for one, with something added.
        """
        return [resources]

    def traps(self, resources: Resources, user: str, ask: Ask) -> list[Trap]:
        """Those of the scheduler's set-up that a job with these resources would meet."""
        return []
