"""What a site's set-up makes of bsub's words: units, what is counted for each slot, and GPUs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..asking import Answer, Ask
from .queries import in_one_call, split_outputs

_CONF = '"${LSF_ENVDIR:-/etc}/lsf.conf"'
_KEYS = (
    "LSF_UNIT_FOR_LIMITS|LSB_GPU_\\w+|LSB_JOB_MEMLIMIT|LSB_MEMLIMIT_ENFORCE|LSB_RESOURCE_ENFORCE"
)
_FOLDER = r"""$(sed -n 's/^[[:space:]]*%s=["'\'']*\([^"'\''[:space:]#]*\).*/\1/p' """ + _CONF + ")"
#: From the files, which are there while the daemons are down. Imitations of bsub have none.
CLUSTER_NAME = f"""[ -r {_CONF} ] || return
    folder={_FOLDER % "LSF_CONFDIR"}
    for name in $(sed -n '/^ *[Bb]egin *[Cc]luster/,/^ *[Ee]nd/p' "$folder/lsf.shared" 2>/dev/null |
        awk '{{print $1}}'); do
        [ ! -f "$folder/lsf.cluster.$name" ] || {{ echo "$name"; return; }}
    done; timeout 5 lsid 2>/dev/null | sed -n 's/^My cluster name is //p'"""

QUESTION = in_one_call(
    {
        "product": "with_timeout lsid",
        "conf": f"grep -E '^[[:space:]]*({_KEYS})=' {_CONF} || :",
        # Only IBM's has -a.
        "parameters": "{ with_timeout bparams -a 2>/dev/null || with_timeout bparams -l; } | "
        "{ grep -E 'RESERVE|ABS_RUNLIMIT' || :; }",
        "methods": "sed -n '/^ *Begin *ReservationUsage/,/^ *End/p' "
        f'"{_FOLDER % "LSB_CONFDIR"}"/*/configdir/lsb.resources 2>/dev/null || :',
        "resources": "with_timeout lsinfo -l -r | grep -E '^(RESOURCE_NAME|Numeric|Boolean)'",
        "models": "with_timeout bhosts -gpu -w 2>/dev/null | "
        "awk 'NF > 7 && $NF ~ /^[0-9]+$/ && !seen[$(NF - 6)]++ {print $(NF - 6)}' || :",
    }
)

# With the best first. ngpus_shared is last because other jobs get the same cards.
_GPU_COUNTERS = (
    *("ngpus_excl_p", "ngpus_physical", "gpu", "gpus", "ngpu", "ngpus", "num_gpus"),
    "ngpus_shared",
)
_KILOBYTES = {unit: 1 << 10 * power for power, unit in enumerate("KMGTPE")}


@dataclass(frozen=True)
class Configuration:
    """The defaults are those of IBM's LSF 10.1 as it is installed today."""

    is_ibm_lsf: bool = True  # and not a descendant of OpenLava
    #: From lsf.conf and lsb.params.
    settings: Mapping[str, str] = field(
        default_factory=lambda: {"LSF_UNIT_FOR_LIMITS": "MB", "LSB_GPU_NEW_SYNTAX": "extend"}
    )
    methods: Mapping[str, str] = field(default_factory=dict)  # such as PER_TASK, by resource
    counters: tuple[str, ...] = ()  # the site's own numeric resources
    features: tuple[str, ...] = ()  # and its boolean ones
    models: tuple[str, ...] = ()  # of the GPUs that LSF itself has found
    #: What LSF said in place of an answer. Nothing else here holds then.
    failure: Answer | None = None

    def is_on(self, key: str) -> bool:
        return self.settings.get(key, "").lower() in ("y", "yes", "true", "extend")

    @property
    def has_gpu_option(self) -> bool:
        """Newer versions have -gpu whatever lsf.conf says. Only they list their models."""
        return self.is_ibm_lsf and (self.is_on("LSB_GPU_NEW_SYNTAX") or bool(self.models))

    @property
    def gpu_counter(self) -> str | None:
        """The resource that a job reserves to get GPUs, where there is no -gpu."""
        by_name = {name.lower(): name for name in self.counters}
        return next((by_name[name] for name in _GPU_COUNTERS if name in by_name), None)

    def is_per_slot(self, resource: str) -> bool:
        """Whether LSF multiplies a reservation by the job's slots."""
        if method := self.methods.get(resource):
            return method in ("PER_TASK", "PER_SLOT")
        keys = ["RESOURCE_RESERVE_PER_TASK", "RESOURCE_RESERVE_PER_SLOT"]
        return any(map(self.is_on, keys + ["SLOT_RESOURCE_RESERVE"] * (resource != "mem")))

    def memory_limit(self, mebibytes: int) -> int:
        """In the unit of -M, rounded up."""
        return self._in_unit(mebibytes, "K" if self.is_ibm_lsf else "M")

    def memory_reservation(self, mebibytes: int, shares: int = 1) -> int:
        """One of that many shares, in the unit of `rusage[mem=]`, rounded up."""
        return -(-self._in_unit(mebibytes, "M") // shares)

    def _in_unit(self, mebibytes: int, default: str) -> int:
        unit = self.settings.get("LSF_UNIT_FOR_LIMITS", "")[:1].upper()
        return -(-mebibytes * 1024 // _KILOBYTES.get(unit, _KILOBYTES[default]))


def read_configuration(ask: Ask) -> Configuration:
    answer = ask(QUESTION)
    parts = split_outputs(answer)
    if answer.status or "models" not in parts:
        said = [*parts.values()][-1] if parts else answer.text
        return Configuration(failure=Answer(answer.status, said))
    pairs = re.findall(r"(?m)^\s*(\w+) *=([^#\n]*)", parts["conf"] + parts["parameters"])
    resources = [
        (name, kind)
        for name, kind, is_built_in in re.findall(
            r"RESOURCE_NAME: +(\w+) *\n(Numeric|Boolean) +\S+ +\S+ +(\S+)", parts["resources"]
        )
        if is_built_in == "No" or name.startswith("ngpus_")
    ]
    return Configuration(
        is_ibm_lsf=not re.search(r"(?i)lava", parts["product"].partition("My cluster")[0]),
        settings={key: value.strip(" \t\r\"'") for key, value in pairs},
        methods=dict(re.findall(r"(?m)^\s*(\w+)\s+(PER_[A-Z]+)", parts["methods"])),
        counters=tuple(name for name, kind in resources if kind == "Numeric"),
        features=tuple(name for name, kind in resources if kind == "Boolean"),
        models=tuple(name for name in parts["models"].split() if name != "-"),
    )
