"""Reads options as sbatch and srun do, with getopt_long. The tables span Slurm 22.05 to 26.11."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..options import STRAY, Option

# As in getopt: `name:` needs a value, `name::` may have one attached, and `name` has none.
# `n/ntasks` has a letter too.
_COMMON = """
    A/account: acctg-freq: autocomplete: b/begin: bb: bbf: D/chdir: cluster: cluster-constraint:
    M/clusters: comment: consolidate-segments C/constraint: container: container-id: context:
    contiguous S/core-spec: cores-per-socket: cpu-freq: cpus-per-gpu: c/cpus-per-task: deadline:
    delay-boot: d/dependency: m/distribution: e/error: x/exclude: exclusive:: export: extra:
    B/extra-node-info: gid: gpu-bind: gpu-freq: G/gpus: gpus-per-node: gpus-per-socket:
    gpus-per-task: gres: gres-flags: h/help hint: H/hold i/input: J/job-name: L/licenses:
    mail-type: mail-user: mcs-label: mem: mem-bind: mem-per-cpu: mem-per-gpu: mem-update: mincpus:
    network: nice:: k/no-kill:: F/nodefile: w/nodelist: N/nodes: n/ntasks: ntasks-per-core:
    ntasks-per-gpu: ntasks-per-node: ntasks-per-socket: ntasks-per-tres: oom-kill-step::
    open-mode: o/output: O/overcommit s/oversubscribe parsable p/partition: power: prefer:
    priority: profile: propagate:: q/qos: Q/quiet reboot reservation: resources: resv-ports::
    runtime: segment: signal: sockets-per-node: spread-job spread-segments stepmgr switches:
    tasks-per-node: test-only thread-spec: threads-per-core: t/time: time-min: tmp: tres-bind:
    tres-per-task: uid: usage use-min-nodes v/verbose V/version wckey:
"""
_SBATCH = """
    a/array: batch: export-file: external get-user-env:: ignore-pbs kill-on-invalid-dep:
    no-requeue requeue:: W/wait wait-all-nodes: wrap:
"""
_SRUN = """
    accel-bind: async bcast:: bcast-exclude: compress:: cpu-bind: cpu_bind: debugger-test
    X/disable-status epilog: exact external-launcher:: het-group: ignore-signals: I/immediate::
    interactive jobid: K/kill-on-bad-exit:: l/label mpi: msg-timeout: multi-prog Z/no-allocate
    overlap:: pack-group: E/preserve-env prolog: pty:: quit-on-interrupt r/relative: send-libs::
    slurmd-debug: task-epilog: task-prolog: T/threads: treewidth: u/unbuffered W/wait:
    wait-for-children whole x11::
"""
_SYNONYMS = {"cluster": "clusters", "tasks-per-node": "ntasks-per-node"}


class _Known(NamedTuple):
    letter: str
    name: str
    value: str  # "", ":" or "::"


def _table(entries: str) -> list[_Known]:
    parts = (entry.rpartition("/") for entry in entries.split())
    return [_Known(letter, name.rstrip(":"), ":" * name.count(":")) for letter, _, name in parts]


_TABLES = {"sbatch": _table(_COMMON + _SBATCH), "srun": _table(_COMMON + _SRUN)}


def read_options(words: Sequence[str], launcher: str | None = "sbatch") -> list[Option]:
    table, rest = _TABLES[launcher or "sbatch"], list(words)
    options: list[Option] = []
    while rest:
        word = rest.pop(0)
        if word in ("-", "--") or not word.startswith("-"):
            options.append(Option(STRAY, word, (word,)))
        elif word.startswith("--"):
            options.append(_long_option(word, rest, table))
        else:
            options += _short_options(word, rest, table)
    return options


def _long_option(word: str, rest: list[str], table: list[_Known]) -> Option:
    """Reads `--name[=value]`. Any start of a name will do, if no other name has it."""
    name, equals, value = word[2:].partition("=")
    matches = [each for each in table if each.name == name] or [
        each for each in table if each.name.startswith(name)
    ]
    if len(matches) == 1:
        name, takes_next = _SYNONYMS.get(matches[0].name, matches[0].name), matches[0].value == ":"
    else:  # a plugin's, or a newer Slurm's
        takes_next = bool(rest) and not rest[0].startswith("-") and rest[0] != ":"
    if takes_next and rest and not equals:
        return Option(name, rest[0], (word, rest.pop(0)))
    return Option(name, value, (word,))


def _short_options(word: str, rest: list[str], table: list[_Known]) -> Iterator[Option]:
    """Reads a word such as `-vG2`, whose letters end at the first that takes a value."""
    for position, letter in enumerate(word[1:], 2):
        known = next((each for each in table if each.letter == letter), None)
        name, attached = known.name if known else letter, word[position:]
        if known and not known.value:
            yield Option(name, "", (f"-{letter}",))
            continue
        if known and known.value == ":" and rest and not attached:
            yield Option(name, rest[0], (f"-{letter}", rest.pop(0)))
        else:
            yield Option(name, attached, (f"-{letter}{attached}",))
        return
