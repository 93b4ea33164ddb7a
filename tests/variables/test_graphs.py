"""Random graphs of objects come back with the same values, and share just what they shared."""

import collections
import itertools
import random

import numpy as np
import pytest
import torch

from jupyterlab_gpu.server.variables.shares import divide
from tests.variables.in_process import Shell, carry

DEFINITIONS = """
class Box:
    pass
def hold(part):
    return lambda: part
"""


def as_array(value):
    return value.detach().numpy() if isinstance(value, torch.Tensor) else value


def view_of(whole, chance):
    if isinstance(whole, torch.Tensor):
        views = [whole.detach().numpy(), whole.detach().t(), whole.detach()[1:], whole.detach()]
        return chance.choice(views)
    views = [whole[::-1], whole.T, whole[1:], whole[:, ::2], whole[:2], whole.view(np.recarray)]
    if whole.dtype.kind in "fi" and min(whole.strides) >= 0 and whole.flags.writeable:
        views += [torch.from_numpy(np.asarray(whole))] * 2
    return chance.choice([*views, np.broadcast_to(whole, whole.shape)])


def grow(chance, namespace, unsaveable):
    """Some objects, each made of earlier ones, and then joined in cycles."""
    made, arrays = [1, "text", b"bytes", 2.5, None, unsaveable], []
    for _ in range(40):
        kind = chance.choice(["array", "tensor", "view", "view", "container", "container"])
        shape = (chance.randint(1, 6), chance.randint(1, 6))
        numbers = np.array([chance.randrange(100) for _ in range(shape[0] * shape[1])])
        if kind == "array":
            dtype = chance.choice(["f4", "f8", "i2", "M8[s]", "U3", "O"])
            new = numbers.reshape(shape).astype(dtype, order=chance.choice("CF"))
        elif kind == "tensor":
            new = torch.tensor(numbers.reshape(shape), dtype=torch.float32)
            if chance.random() < 0.5:
                new = torch.nn.Parameter(new)
                new.grad = new.detach() * 2
        elif kind == "view" and arrays:
            new = view_of(chance.choice(arrays), chance)
        else:
            parts, box = chance.choices(made, k=2), namespace["Box"]()
            vars(box).update(zip("ab", parts, strict=True))
            others = [box, namespace["hold"](parts[0]), collections.OrderedDict(enumerate(parts))]
            new = chance.choice([parts, tuple(parts), dict(enumerate(parts)), *others])
        made.append(new)
        arrays += [new] * isinstance(new, np.ndarray | torch.Tensor)
    for each in made:
        if type(each) is list and chance.random() < 0.3:
            each.append(chance.choice(made))
    return made


def parts_of(value):
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, torch.Tensor):
        return [value.grad]
    if callable(value):
        return [value()]
    return list(vars(value).values()) if type(value).__name__ == "Box" else []


def reaches(value, wanted):
    seen = {}
    for each in (pending := [value]):
        if id(each) not in seen:
            seen[id(each)] = each
            pending += parts_of(each)
    return id(wanted) in seen


def pair_up(old_values, new_values):
    """Checks that the two graphs have one shape. Returns the pairs of arrays and of tensors."""
    twins, arrays = {}, []
    for old, new in (pending := list(zip(old_values, new_values, strict=True))):
        assert type(old).__name__ == type(new).__name__
        if isinstance(old, int | float | str | bytes | None):
            assert old == new
        elif id(old) in twins:
            assert twins[id(old)] is new
        else:
            assert old is not new
            twins[id(old)] = new
            pending += zip(parts_of(old), parts_of(new), strict=True)
            if isinstance(old, np.ndarray | torch.Tensor):
                arrays.append((old, new))
    assert len(set(map(id, twins.values()))) == len(twins)
    return arrays


@pytest.mark.parametrize("first_seed", [0, pytest.param(1000, marks=pytest.mark.thorough)])
def test_a_random_graph_keeps_its_values_and_its_sharing(first_seed, tmp_path):
    for seed in range(first_seed, first_seed + (1000 if first_seed else 60)):
        chance, shell, generator = random.Random(seed), Shell(DEFINITIONS), (n for n in ())
        chosen = chance.choices(grow(chance, shell.user_ns, generator), k=15)
        old = {f"v{n}": value for n, value in enumerate(chosen)}
        shell.user_ns.update(old)

        new, report = carry(shell, tmp_path)

        lost = {name for name, value in old.items() if reaches(value, generator)}
        assert set(report["left_out"]) == lost == old.keys() - new.keys(), seed
        names = sorted(old.keys() - lost)
        pairs = pair_up([old[name] for name in names], [new[name] for name in names])
        for was, now in pairs:
            assert (was.dtype, as_array(was).tolist()) == (now.dtype, as_array(now).tolist()), seed
            if as_array(was).size:
                assert as_array(was).flags.writeable == as_array(now).flags.writeable, seed
            assert getattr(was, "requires_grad", None) == getattr(now, "requires_grad", None), seed
        for one, other in itertools.combinations(pairs, 2):
            was, now = (np.shares_memory(as_array(one[n]), as_array(other[n])) for n in (0, 1))
            assert was == now, seed


def test_notebooks_share_the_bound_and_the_largest_variable_of_all_goes_first():
    assert divide(100, {"a": [10, 70], "b": [10, 60]}) == {"a": 20, "b": 80}
    assert divide(100, {"a": [10, 70, 1], "b": [60]}) == {"a": 25, "b": 75}
    assert divide(100, {"a": [10, 500]}) == {"a": 100}
    assert divide(-5, {"a": [10], "b": []}) == {"a": 0, "b": 0}


DELICATE = """
class Options(dict):
    __getattr__ = dict.__getitem__
class Wrapper:
    def __init__(self, inner):
        self.inner = inner
    def __getattr__(self, name):
        return getattr(self.inner, name)
class Ordered(dict):
    def __init__(self):
        self.order = []
    def __setitem__(self, key, value):
        self.order.append(key)
        super().__setitem__(key, value)
class Node:
    def __init__(self, name):
        self.name, self.peers = name, set()
    def __hash__(self):
        return hash(self.name)
options, wrapper, ordered, alone, looped = Options(a=1), Wrapper([2]), Ordered(), Node(3), Node(4)
ordered["key"] = 5
looped.peers.add(looped)
"""


def test_an_object_that_pickle_could_not_load_costs_only_itself(tmp_path):
    new, report = carry(Shell(DELICATE), tmp_path)

    assert list(report["left_out"]) == ["ordered", "looped"]
    assert (new["options"].a, new["wrapper"].index(2), hash(new["alone"])) == (1, 0, 3)
