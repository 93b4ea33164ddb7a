"""The part of a scheduler that says what a cluster has, and who may use it."""

from .asking import Ask
from .gpu_pools import GpuPool
from .resources import Resources


class Inventory:
    """Lists GPUs and accounts. The defaults suit a scheduler that can tell of neither."""

    #: Whether `gpu_pools` lists every TYPE for `--gpus TYPE:N`, so that doctor can check one.
    lists_gpu_types = False

    def match_gpu_case(self, resources: Resources, ask: Ask) -> Resources:
        """Gives the GPU's name the capitals that it has on this cluster."""
        return resources

    def gpu_pools(self, ask: Ask) -> list[GpuPool]:
        return []

    def describe_choices(self, ask: Ask) -> str:
        """Lists what can be asked for, for a user whose request was rejected."""
        return ""

    def accounts(self, user: str, ask: Ask) -> list[str]:
        """The user's accounts, with the default first. Empty where the site keeps none."""
        return []

    def admitted_accounts(self, ask: Ask) -> dict[str, list[str]]:
        """The accounts that may use each partition that is not open to all."""
        return {}
