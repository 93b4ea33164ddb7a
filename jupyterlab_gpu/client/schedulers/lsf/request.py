"""Puts a request in bsub's words, joined with the user's own options and directives.

No option is given twice, because bsub then takes the first of some and the last of others.
"""

import math
import re
from collections.abc import Sequence

from ... import shell
from ...errors import Failure, bad_input
from ..options import Option, last_value
from ..resources import Resources, gpus_asked_twice
from . import requirement
from .configuration import Configuration
from .gpu_request import (
    GpuRequest,
    asks_for_gpus,
    counts_gpus,
    gpu_keys,
    gpu_option,
    gpu_request,
    has_way_to_ask,
)
from .options import read_options, values_of

_JOINED = ("-R", "-gpu", "-w")
_OPTION_FOR_SETTING = {"partition": "-q", "account": "-P", "time": "-W", "cpus": "-n"}
_KEYS_OF_GPU_OPTION = {"num", "mode", "j_exclusive", "mps"}
# The relatives would read -oo as -o with a file called "o", and ignore the options after it.
_IBM_ONLY_OPTIONS = {
    "-gpu": "Use --gpus, or reserve the site's resource with -R 'rusage[...]'.",
    "-oo": "Use -o.",
    "-eo": "Use -e.",
    "-outdir": "Give the folder in -o and -e.",
    "-env": "Export the variables in the script, or in your login profile.",
    "-cwd": "Use --dir.",
}


def check(resources: Resources) -> None:
    """Refuses text that would reach beyond its section, and what is asked for twice."""
    passed, amounts = read_options(resources.scheduler_args), gres_amounts(resources.gres)
    _check_constraint(resources.constraint or "")
    for key, name in _OPTION_FOR_SETTING.items():
        if getattr(resources, key) and last_value(passed, name) is not None:
            raise _given_twice(key, f"--scheduler-arg={name}")
    of_arguments = requirement.reserved(values_of(passed, "-R"))
    if both := sorted(of_arguments.keys() & amounts.keys()):
        raise _given_twice("gres", f"rusage[{both[0]}=...] in --scheduler-arg")
    if resources.mem and "mem" in of_arguments | amounts:
        raise _given_twice("mem", "--gres" if "mem" in amounts else "rusage[mem=...]")
    if (gpus := resources.gpus) and any(map(counts_gpus, amounts)):
        raise gpus_asked_twice()
    keys = gpu_keys(values_of(passed, "-gpu"))
    if gpus and asks_for_gpus(passed):
        only_adds = gpus.number and "num" not in keys and not (gpus.kind and "gmodel" in keys)
        if not only_adds or asks_for_gpus([each for each in passed if each.name != "-gpu"]):
            raise _given_twice("gpus", "--scheduler-arg")


def gres_amounts(gres: str | None) -> dict[str, str]:
    """What --gres reserves."""
    items = re.split("[,:]", gres) if gres else []
    pairs = [re.fullmatch(r"\s*(\w+)=([\w./-]+)\s*", item, re.A) for item in items]
    amounts = {pair[1]: pair[2] for pair in pairs if pair}
    if len(amounts) < len(pairs) or amounts.keys() & _KEYS_OF_GPU_OPTION:
        raise bad_input(
            "On LSF, --gres takes what goes inside 'rusage[...]', such as ngpus_excl_p=2.",
            evidence=f"--gres {gres}",
            advice="For GPUs, use --gpus. Pass the keys of -gpu on, as in --scheduler-arg=-gpu "
            "--scheduler-arg=mode=exclusive_process.",
        )
    return amounts


def takes_node_for_gpus(
    resources: Resources, directives: Sequence[Option], site: Configuration
) -> bool:
    """Whether the job's GPUs come with a node that it has to itself, as LSF counts none."""
    gpus, given = resources.gpus, [*directives, *read_options(resources.scheduler_args)]
    is_exclusive = last_value(given, "-x") is not None
    return bool(gpus and gpus.number and is_exclusive and not has_way_to_ask(gpus, site))


def request_options(
    resources: Resources, directives: Sequence[Option], site: Configuration
) -> list[Option]:
    """The command line's options. bsub reads the directives itself, but these replace them."""
    passed = read_options(resources.scheduler_args)
    _check_site_has([*directives, *passed], site)
    slots = resources.cpus or _slots_on_a_host([*directives, *passed])
    gpus = GpuRequest({}, {})
    if resources.gpus and resources.gpus.number:
        if not takes_node_for_gpus(resources, directives, site):
            gpus = gpu_request(resources.gpus, slots, site)
    elif resources.gpus and asks_for_gpus(directives):
        raise bad_input("The script asks for GPUs, and --gpus for none.", advice="Leave one out.")
    has_limit = last_value(passed, "-M") is not None
    values = {
        "-q": resources.partition,
        "-P": resources.account,
        "-W": resources.time and _hours_and_minutes(resources.time),
        "-n": resources.cpus,
        "-M": resources.mem and not has_limit and site.memory_limit(resources.mem),
        "-gpu": _gpu_option(gpus, directives, passed, site),
        "-w": _dependency(directives, passed),
    }
    own = _own_requirements(resources, gpus, slots, site)
    pairs = [(name, str(value)) for name, value in values.items() if value]
    pairs += [("-R", text) for text in _requirements(own, directives, passed, site)]
    options = [Option(name, value, (name, value)) for name, value in pairs]
    return options + [each for each in passed if each.name not in _JOINED]


def _own_requirements(
    resources: Resources, gpus: GpuRequest, slots: int, site: Configuration
) -> list[str]:
    selected, amounts = [resources.constraint, gpus.feature], dict[str, object]()
    if resources.mem:
        shares = slots if site.is_per_slot("mem") else 1
        amounts["mem"] = site.memory_reservation(resources.mem, shares)
    amounts |= gpus.amounts | gres_amounts(resources.gres)
    own = [f"select[{each}]" for each in selected if each]
    own += [requirement.usage(amounts)] if amounts else []
    # Or LSF may scatter the slots over hosts, where a notebook cannot reach them.
    return own + ["span[hosts=1]"] * ((resources.cpus or 1) > 1)


def _requirements(
    own: list[str], directives: Sequence[Option], passed: Sequence[Option], site: Configuration
) -> list[str]:
    of_arguments, of_script = values_of(passed, "-R"), values_of(directives, "-R")
    if not own and not (of_arguments and of_script) and (site.is_ibm_lsf or len(of_arguments) < 2):
        return of_arguments
    replaced = set(requirement.reserved([*own, *of_arguments]))
    of_script = [requirement.without_usage(text, replaced) for text in of_script]
    return [requirement.joined([*own, *of_arguments, *of_script], takes_commas=site.is_ibm_lsf)]


def _gpu_option(
    gpus: GpuRequest, directives: Sequence[Option], passed: Sequence[Option], site: Configuration
) -> str | None:
    of_arguments, of_script = values_of(passed, "-gpu"), values_of(directives, "-gpu")
    by_resource = set(filter(counts_gpus, requirement.reserved(values_of(directives, "-R"))))
    if (gpus.keys and by_resource) or (gpus.amounts and by_resource - gpus.amounts.keys()):
        what = "The script asks for GPUs in another way than --gpus does."
        raise bad_input(what, advice="Leave one of them out.")
    if not (gpus.keys or of_arguments):
        return None
    # gpunb's own keys are written first, and their values win.
    keys = gpus.keys | gpu_keys([*of_script, *of_arguments]) | gpus.keys
    # LSF's own default lets other jobs on to the same cards.
    has_said = of_arguments or of_script or "j_exclusive" in site.settings.get("LSB_GPU_REQ", "")
    return gpu_option(keys if has_said else keys | {"j_exclusive": "yes"})


def _dependency(directives: Sequence[Option], passed: Sequence[Option]) -> str | None:
    if not values_of(passed, "-w"):
        return None
    conditions = values_of([*directives, *passed], "-w")
    return " && ".join(f"({each})" for each in conditions) if conditions[1:] else conditions[0]


def _slots_on_a_host(options: Sequence[Option]) -> int:
    span = " ".join(requirement.section(values_of(options, "-R"), "span"))
    counts = [re.search(r"ptile *= *([0-9]{1,9})", span)]
    counts.append(re.match(r"\s*([0-9]{1,9})", last_value(options, "-n") or "1"))
    return max(1, min((int(count[1]) for count in counts if count), default=1))


def _hours_and_minutes(seconds: int) -> str:
    hours, minutes = divmod(math.ceil(seconds / 60), 60)
    return f"{hours}:{minutes:02}"


def _check_site_has(options: Sequence[Option], site: Configuration) -> None:
    for option in options:
        if not site.is_ibm_lsf and option.name in _IBM_ONLY_OPTIONS:
            raise bad_input(
                f"This relative of LSF has no {option.name}.",
                evidence=shell.words(option.words),
                advice=_IBM_ONLY_OPTIONS[option.name],
            )


def _check_constraint(text: str) -> None:
    depth, has_escaped = 0, False
    for character in text:
        depth += {"(": 1, ")": -1}.get(character, 0)
        has_escaped |= depth < 0
    is_plain = re.fullmatch(r"""(?:[\w .&|!<>=()+*/-]|'[\w .+-]*'|"[\w .+-]*")*""", text, re.A)
    if depth or has_escaped or not is_plain:
        raise bad_input(
            "On LSF, --constraint takes what goes inside 'select[...]', such as 'a100 || h100'.",
            evidence=f"--constraint {text}",
            advice="Pass a whole requirement on with --scheduler-arg=-R --scheduler-arg=TEXT.",
        )


def _given_twice(key: str, other: str) -> Failure:
    in_file = f"If gpunb.toml or your config file sets {key}, add --{key} ''."
    return bad_input(
        f"--{key} and {other} ask for the same thing.", advice=f"Give only one of them.\n{in_file}"
    )
