"""Puts a request as qsub's `-l` options: one select statement, and what is for the whole job.

PBS calls the part of a job that is on one node a chunk. Which resources belong in a chunk is up
to each site, so gpunb goes by where they are given: --gres and --constraint are for the chunk,
and a `-l` of the user's own stays as it is.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ... import units
from ...errors import Failure, bad_input
from ..options import Option
from ..resources import Resources
from .cluster import Label
from .options import key_of, named_values, read_options

# Those that are known never to be in a chunk: PBS's own, and some that large sites have added.
_JOB_WIDE = {
    *("walltime", "min_walltime", "max_walltime", "soft_walltime", "place", "software", "site"),
    *("cput", "pcput", "pmem", "pvmem", "file", "nice"),
    *("filesystems", "job_priority", "jobfs", "storage", "wd"),
}
# With no select statement, any of these shows that cores, memory and GPUs are asked for job-wide.
# PBS refuses the first row beside a select, and the second is from a site that forbids select.
_WITHOUT_SELECT = {
    *("ncpus", "mem", "ngpus", "vmem", "arch", "host", "vnode"),
    *("jobfs", "storage", "wd"),
}
_GPU_COUNTER = re.compile(r"n?gpus?|naccelerators")
_NAME = r"[A-Za-z][\w-]*"
_CHUNK_ITEM = re.compile(rf"({_NAME})=([\w.^!/@%*~|<>-]+)", re.A)
_JOB_WIDE_ITEM = re.compile(rf"({_NAME})(?:=([\w.^!/@%*~|<>:+=-]+))?", re.A)


class Wanted(NamedTuple):
    """One resource, and the flag that asks for it."""

    name: str
    value: str
    flag: str

    def __str__(self) -> str:
        return f"{self.name}={self.value}" if self.value else self.name

    @property
    def key(self) -> str:
        return self.name.lower()


def resource_options(
    resources: Resources, directives: Sequence[Option] = (), label: Label | None = None
) -> list[str]:
    """Every `-l` for the command line, with those of --scheduler-arg.

    The request replaces what a job script's `directives` say of the same resource. It is refused
    if it contradicts itself. `label` is the site's own for the type in --gpus.
    """
    passed = [each for each in read_options(resources.scheduler_args) if each.name == "-l"]
    theirs = named_values([*directives, *passed])
    wanted = _without_conflicts(list(_wanted(resources, label)), passed)
    if "ngpus" not in _names_in(theirs):  # a site with no GPUs has no such resource
        wanted = [each for each in wanted if each != Wanted("ngpus", "0", "--gpus")]
    chunk = [each for each in wanted if each.key not in _JOB_WIDE]
    if "nodes" in theirs:
        _refuse_beside_nodes(chunk, theirs)
    outside = {*theirs, *(each.key for each in wanted if each not in chunk)}
    if not chunk or ("select" not in outside and outside & _WITHOUT_SELECT):
        items = [*map(str, wanted), *(each.value for each in passed)]
    else:
        items = [_select(theirs.get("select", "1"), chunk)]
        items += [str(each) for each in wanted if each not in chunk]
        items += [each.value for each in passed if key_of(each) != "select"]
    return [word for item in dict.fromkeys(items) for word in ("-l", _spelt_as(directives, item))]


def counts_gpus(resources: Resources) -> bool:
    """Whether the request says how many GPUs, in any of the ways that it can."""
    passed = named_values(read_options(resources.scheduler_args))
    names = {*_names_in(passed), *(each.key for each in _wanted(resources))}
    return any(map(_GPU_COUNTER.fullmatch, names))


def chunks_of(select: str) -> list[dict[str, str]]:
    """The resources in each kind of chunk of a select statement, by their names in lower case."""
    return [
        {name.lower(): value for name, equals, value in _parts(chunk) if equals}
        for chunk in _split(select, "+")
    ]


def listed_resources(text: str | None, flag: str) -> Iterator[Wanted]:
    """Reads --gres or --constraint: `name=value`, with commas or colons between several."""
    for item in map(str.strip, text.split(",")) if text else ():
        is_job_wide = item.partition("=")[0].lower() in _JOB_WIDE
        for part in [item] if is_job_wide else item.split(":"):
            found = (_JOB_WIDE_ITEM if is_job_wide else _CHUNK_ITEM).fullmatch(part)
            name = part.partition("=")[0].lower()
            if not found or name in ("select", "nodes") or (name in _JOB_WIDE) != is_job_wide:
                raise bad_input(
                    f"On PBS, {flag} takes a node's resources, as name=value.",
                    evidence=text or "",
                    advice=f"Write it as in {flag} gpu_model=a100,scratch_local=20gb. Pass "
                    "anything else on as your site's guide has it, as in "
                    "--scheduler-arg=-lselect=2:ncpus=4.",
                )
            yield Wanted(found[1], found[2] or "", flag)


def _wanted(resources: Resources, label: Label | None = None) -> Iterator[Wanted]:
    if resources.cpus:
        yield Wanted("ncpus", str(resources.cpus), "--cpus")
    if resources.mem:
        yield Wanted("mem", f"{units.format_size(resources.mem).lower()}b", "--mem")
    if gpus := resources.gpus:
        yield Wanted("ngpus", str(gpus.number), "--gpus")
        if gpus.kind and gpus.number:
            name, value = label or ("gpu_type", gpus.kind)  # a guess, which PBS will check
            if not _CHUNK_ITEM.fullmatch(f"{name}={value}"):
                what = f"On PBS, --gpus cannot have the type {gpus.kind}."
                raise bad_input(what, advice="'gpunb gpus' lists the types that there are.")
            yield Wanted(name, value, "--gpus")
    yield from listed_resources(resources.gres, "--gres")
    yield from listed_resources(resources.constraint, "--constraint")
    if seconds := resources.time:
        clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        yield Wanted("walltime", clock, "--time")


def _without_conflicts(wanted: list[Wanted], passed: Sequence[Option]) -> list[Wanted]:
    """Each resource once. Refuses one that has two values, here or among the `passed` options."""
    theirs = named_values(passed)
    groups = [theirs, *chunks_of(theirs.get("select", ""))]
    others = [Wanted(*pair, "--scheduler-arg") for group in groups for pair in group.items()]
    for each in wanted:
        for other in (*wanted, *others):
            if other.key == each.key and other.value.lower() != each.value.lower():
                who = " and ".join(dict.fromkeys([each.flag, other.flag]))
                raise bad_input(
                    f"The request has two values for {each.name}, from {who}.",
                    evidence=f"{each} and {other}",
                    advice="Give only one. If it is from gpunb.toml, your config file or the "
                    f"job that you are renewing, clear it with {each.flag} ''.",
                )
    return list({each.key: each for each in wanted}.values())


def _select(theirs: str, wanted: Sequence[Wanted]) -> str:
    """Their select statement, with the wanted resources in each of its chunks."""
    if len(_split(theirs, "+")) > 1:
        advice = "It has several kinds of chunk, so write the whole request in it."
        raise _cannot_join(wanted[0], f"select={theirs}", advice)
    replaced = {each.key for each in wanted}
    kept = ["".join(part) for part in _parts(theirs) if part[0].lower() not in replaced]
    select = ":".join([*kept, *map(str, wanted)])
    # qsub ends the value at a comma or a space, and takes off one kind of quote.
    quote = "'" if '"' in select else '"' if re.search(r"[,\s']", select) else ""
    return f"select={quote}{select}{quote}"


def _spelt_as(directives: Sequence[Option], item: str) -> str:
    """The item with its name in the script's capitals, or qsub would not replace the directive."""
    name, equals, value = item.partition("=")
    names = (each.value.partition("=")[0].strip() for each in directives if each.name == "-l")
    return next((each for each in names if each.lower() == name.lower()), name) + equals + value


def _refuse_beside_nodes(chunk: Sequence[Wanted], theirs: dict[str, str]) -> None:
    """PBS makes its own select statement of `nodes`, and puts no GPU in that."""
    nodes = f"nodes={theirs['nodes']}"
    advice = "Write it as a select statement, as in select=1:ncpus=4:ngpus=1 for one node."
    if chunk:
        raise _cannot_join(chunk[0], nodes, advice)
    if (count := theirs.get("ngpus", "0")) != "0":
        what = "PBS gives a job no GPU if ngpus stands beside nodes."
        raise bad_input(what, evidence=f"-l {nodes} -l ngpus={count}", advice=advice)


def _cannot_join(wanted: Wanted, theirs: str, advice: str) -> Failure:
    if wanted.flag == "--gpus":
        advice += " gpunb asks for one GPU unless that has ngpus, or you give --gpus 0."
    what = f"{wanted.flag} cannot be joined to this request."
    return bad_input(what, evidence=f"-l {theirs}", advice=advice)


def _names_in(theirs: dict[str, str]) -> set[str]:
    """Every resource that these `-l` options name, also inside select or nodes."""
    chunks = chunks_of(theirs.get("select") or theirs.get("nodes", ""))
    return {*theirs, *(name for chunk in chunks for name in chunk)}


def _parts(chunk: str) -> list[tuple[str, str, str]]:
    return [part.strip().partition("=") for part in _split(chunk, ":")]


def _split(text: str, separator: str) -> list[str]:
    return re.findall(rf"""(?:"[^"]*"|'[^']*'|[^{separator}])+""", text)
