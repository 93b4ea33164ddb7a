"""What %gpumem finds below variables: real torch and JAX objects on the CPU, in a real kernel."""

import contextlib
import os
import re

import pytest

from tests.magics.kernel import Kernel

PRELUDE = """
import collections, functools, gc, sys, threading, types, warnings, weakref
import jax, jax.numpy as jnp, torch
from jupyterlab_gpu.magics.gpumem import survey

def kib(count, **options):
    return torch.ones(count * 256, **options)

def held(**options):
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        found = survey.take(get_ipython(), **options).holdings
    assert not warned, warned[0]
    assert found.keys() <= {"cpu"}
    return {each.root.name: each.size / 1024 for each in found.get("cpu", ())}
"""


@pytest.fixture(scope="module")
def shared_kernel(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    environ = {"PATH": os.defpath, "HOME": str(home), "JAX_NUM_CPU_DEVICES": "4"}
    with contextlib.closing(Kernel(home, {**environ, "CUDA_VISIBLE_DEVICES": ""})) as kernel:
        kernel.run("%load_ext jupyterlab_gpu")
        yield kernel


@pytest.fixture
def kernel(shared_kernel):
    shared_kernel.run("%reset -f")
    shared_kernel.run(f"{PRELUDE}\nsurvey.leftovers.forget_last_error(get_ipython())")
    return shared_kernel


def held(kernel, code=""):
    """KiB by holder."""
    kernel.run(code)
    return kernel.evaluate("held()")


def notes(kernel):
    rows = (re.split(r"\s{2,}", line) for line in kernel.shown("%gpumem").splitlines())
    return {row[0]: row[-1] for row in rows}


def test_with_no_gpu_it_lists_the_largest_first_and_says_that_they_are_on_the_cpu(kernel):
    assert "no variable holds a tensor" in kernel.shown("%gpumem")
    kernel.run("small = kib(256)\nlarge = torch.ones(768, 512, dtype=torch.bfloat16)")

    assert kernel.shown("%gpumem").splitlines() == [
        "This kernel holds no GPU memory. These 1 MiB are on the CPU, not on a GPU:",
        "Held by     Size  Share",
        "large    768 KiB   75% ########  bfloat16 tensor [768, 512]",
        "small    256 KiB   25% ##        float32 tensor [65536]",
    ]


def test_many_variables_are_summed_up_and_names_stay_text(kernel):
    kernel.run("globals().update({f'v{n}': kib(n) for n in range(1, 31)})")
    kernel.run("globals()['<b>'] = type('<i>', (list,), {})([kib(99)])")
    (display,) = kernel.run("%gpumem").displays

    assert len(display["text/plain"].splitlines()) == 2 + 12 + 1
    assert re.search(r"19 more variables +190 KiB .* v19, v18, v17 and 16", display["text/plain"])
    assert not re.search("<[bi]>", display["text/html"])


def test_shared_storage_counts_once_and_a_view_holds_all_of_it(kernel):
    code = """
whole = kib(64); corner = whole[:1]; lent = torch.from_dlpack(whole[512:1024])
sliver = kib(32)[:1]
storage = kib(16).untyped_storage()
pair = [kib(8), kib(4)]; first = pair[0]
"""
    assert held(kernel, code) == {"whole": 64, "sliver": 32, "storage": 16, "pair": 12}
    assert notes(kernel)["whole"].endswith("; shared with corner and lent")
    assert notes(kernel)["pair"] == "list; partly shared with first"


def test_a_model_has_its_gradients_and_buffers_and_an_optimizer_only_its_state(kernel):
    code = """
optimizer = None
model = torch.nn.Linear(256, 64, bias=False)
model.register_buffer("mean", kib(3))
optimizer = torch.optim.Adam(model.parameters())
scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1)
model(kib(1)).sum().backward(); optimizer.step()
"""
    assert held(kernel, code) == {"model": 64 + 64 + 3, "optimizer": 128 + 4 / 1024}
    assert notes(kernel)["model"] == (
        "Linear; gradients 64 KiB; partly shared with optimizer and scheduler"
    )


def test_a_loss_holds_its_autograd_graph_until_the_backward_pass(kernel):
    code = """
class Keeps(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(kib(5)); context.extra = kib(2)
        return x * 1
    @staticmethod
    def backward(context, gradient):
        del context.extra
        return gradient

weight = kib(16).view(16, 256).requires_grad_()
loss = Keeps.apply(weight.exp().tanh()).sum()[None]
"""
    assert held(kernel, code) == {"weight": 16, "loss": 16 + 16 + 5 + 2 + 4 / 1024}
    assert "autograd graph 39 KiB" in notes(kernel)["loss"]
    assert held(kernel, "loss.backward()") == {"weight": 32, "loss": 4 / 1024}


def test_a_graph_is_left_alone_while_another_thread_is_in_a_backward_pass(kernel):
    code = """
inside, done = threading.Event(), threading.Event()
weight = kib(1, requires_grad=True)
weight.register_hook(lambda _: (inside.set(), done.wait(), None)[-1])
other = kib(8, requires_grad=True).exp().sum()
thread = threading.Thread(target=lambda: weight.sum().backward()); thread.start(); inside.wait();
"""
    assert held(kernel, code)["other"] < 1
    assert held(kernel, "done.set(); thread.join()")["other"] > 16


def test_it_looks_inside_whatever_python_can_keep_a_tensor_in(kernel):
    code = """
class Slotted:
    __slots__ = ("tensor", "unset")
    def method(self): pass
def slotted(tensor):
    made = Slotted(); made.tensor = tensor
    return made
def suspended(tensor):
    yield

slots, method = slotted(kib(1)), slotted(kib(2)).method
attributes = types.SimpleNamespace(inner={"key": (collections.deque([{kib(3)}]),)})
closure = (lambda tensor: lambda: tensor)(kib(4))
default = lambda tensor=kib(5): None
partial, generator, key = functools.partial(print, kib(6)), suspended(kib(7)), {kib(8): None}
cached = functools.lru_cache(kib); cached(9)
weak = weakref.proxy(slots.tensor)
gc.collect();
"""
    names = ["slots", "method", "attributes", "closure", "default", "partial", "generator", "key"]
    assert held(kernel, code) == {name: n for n, name in enumerate([*names, "cached"], 1)}


def test_it_does_not_wander_into_modules_classes_or_the_shell(kernel):
    code = """
library = sys.modules["library"] = types.ModuleType("library")
library.table = kib(1); exec("def function(): pass", vars(library))
class Class:
    table = kib(2)
function, instance, shell, hook = library.function, Class(), get_ipython(), sys.displayhook
everything = [globals(), Out, lambda: mine, sys.stdout]
mine = kib(4)
kib(8)
"""
    found = held(kernel, code)

    assert found.pop("mine") == 4
    assert [(name[:4], size) for name, size in found.items()] == [("Out[", 8)]
    assert "shared" not in kernel.shown("%gpumem")


def test_tensors_of_other_layouts_count_for_what_they_really_store(kernel):
    code = """
coo = torch.sparse_coo_tensor(torch.arange(256)[None], kib(1), (10**9,), requires_grad=True)
csr = torch.sparse_csr_tensor(torch.arange(128), torch.zeros(127).long(), torch.ones(127))
jagged = torch.nested.nested_tensor([kib(1), kib(2)], layout=torch.jagged)
nested = torch.nested.nested_tensor([kib(1), kib(4)])
expanded = kib(1).expand(1000, 256)
nothing = [kib(9, device="meta"), kib(0), torch.nn.LazyLinear(4), kib(1).to_mkldnn()]
with torch._subclasses.FakeTensorMode():
    fake = kib(9)
"""
    found = held(kernel, code)

    assert 3 < found.pop("jagged") < 3.1  # with its offsets
    assert found == {"coo": 3, "csr": 1 + 127 * 12 / 1024, "nested": 5, "expanded": 1}


def test_jax_arrays_count_by_shard_and_not_once_deleted_or_donated(kernel):
    code = """
from jax.sharding import Mesh, NamedSharding, PartitionSpec
mesh = Mesh(jax.devices(), ("x",))
def ones(count): return jnp.ones(count * 256)
tree = {"dense": {"kernel": ones(8), "bias": ones(1)}}; leaf = tree["dense"]["bias"]
split = jax.device_put(ones(16), NamedSharding(mesh, PartitionSpec("x")))
copied = jax.device_put(ones(5), NamedSharding(mesh, PartitionSpec()))
deleted = ones(2); deleted.delete()
key = jax.random.key(0)
gc.collect();
"""
    rest = {"tree": 9, "copied": 4 * 5, "key": 8 / 1024}
    assert held(kernel, code) == {"split": 16, **rest}
    assert notes(kernel)["split"] == "float32 JAX array [4096]"
    donate = "updated = jax.jit(lambda x: x + 1, donate_argnums=0)(split)"
    assert held(kernel, donate) == {"updated": 16, **rest}


def test_memory_that_one_framework_lends_another_counts_once(kernel):
    assert held(kernel, "array = jnp.ones(1024); tensor = torch.from_dlpack(array)") == {"array": 4}


def test_cycles_deep_nesting_and_a_million_items_are_walked_to_the_end(kernel):
    code = """
ring = [kib(1)]; ring.append({"back": ring}); ring[0].owner = ring
deep = functools.reduce(lambda inner, _: [inner], range(20_000), kib(2))
long = [*range(500_000), kib(3), *((n, [n]) for n in range(500_000))]
"""
    assert held(kernel, code) == {"ring": 1, "deep": 2, "long": 3}
    assert not kernel.evaluate("survey.take(get_ipython(), seconds=0).is_complete")


def test_another_thread_may_change_things_meanwhile(kernel):
    code = """
busy, done = {"steady": kib(4)}, threading.Event()
def churn():
    while not done.is_set():
        for n in range(500): busy[n] = globals()[f"g{n}"] = [{n}]
        for n in range(500): del busy[n], globals()[f"g{n}"]
thread = threading.Thread(target=churn); thread.start(); sys.setswitchinterval(1e-5)
try:
    seen = [held() for _ in range(10)]
finally:
    done.set(); thread.join(); sys.setswitchinterval(0.005)
"""
    kernel.run(code)

    assert kernel.evaluate("seen") == [{"busy": 4}] * 10


TRAPS = """
ran, armed = [], []
def trap(name, original):
    def trapped(*arguments, **options):
        if armed: ran.append(name)
        return original(*arguments, **options)
    return trapped

def trapped(base, metaclass=type, **members):
    names = "getattribute len iter eq hash repr str bool sizeof getitem contains call dir".split()
    hooks = {f"__{n}__" for n in names} | {"keys", "values", "items", "untyped_storage", "data_ptr"}
    hooks |= {"__instancecheck__", "__subclasscheck__", "parameters", "nbytes"}
    found = {n: vars(c)[n] for c in base.__mro__[::-1] for n in hooks & vars(c).keys()}
    members.update({n: trap(n, hook) for n, hook in found.items() if callable(hook)})
    def missing(self, name): raise AttributeError(name)
    members.setdefault("__getattr__", trap("__getattr__", getattr(base, "__getattr__", missing)))
    members["__class__"] = property(trap("__class__", type))
    members["costly"] = property(trap("property", id))
    return metaclass("Trapped", (base,), members)

Meta = trapped(type)
plain = trapped(object, Meta)(); plain.tensor = kib(1)
sequence, mapping = trapped(list, Meta)([kib(2)]), trapped(dict, Meta)(key=kib(3))
model = trapped(torch.nn.Linear, Meta)(256, 4, bias=False)
function = classmethod(trap("__torch_function__", torch.Tensor.__torch_function__.__func__))
grad = property(trap("grad", lambda self: None))
subclass = kib(5).as_subclass(trapped(torch.Tensor, __torch_function__=function, grad=grad))
lazy = sys.modules["lazy"] = trapped(types.ModuleType)("lazy")

class Wrapper(torch.Tensor):
    __torch_dispatch__ = classmethod(trap("__torch_dispatch__", lambda *_, **__: NotImplemented))
wrapper = torch.Tensor._make_wrapper_subclass(
    Wrapper, (10**6,), dispatch_device=True, dispatch_layout=True,
    dispatch_sizes_strides_policy="sizes",
)
wrapper.inner = kib(6)
sparse = kib(1).to_sparse()
with torch.autograd.graph.saved_tensors_hooks(lambda x: [x * 1], trap("unpack", lambda x: x[0])):
    loss = kib(7, requires_grad=True).sin()

def passing(self, function, types, arguments=(), options=None):
    return function(*arguments, **options or {})
class Functions(torch.overrides.TorchFunctionMode):
    __torch_function__ = trap("function mode", passing)
class Dispatches(torch.utils._python_dispatch.TorchDispatchMode):
    __torch_dispatch__ = trap("dispatch mode", passing)
"""


def test_it_runs_no_code_of_the_users_objects(kernel):
    kernel.run(TRAPS)
    code = """
with Functions(), Dispatches():
    armed.append(True)
    try:
        found = survey.take(get_ipython()).holdings["cpu"]
        get_ipython().run_line_magic("gpumem", "")
        during = ran[:]
        len(sequence), plain.costly, torch.ones(1)
    finally:
        armed.clear(); del sys.modules["lazy"]
"""
    kernel.run(code)

    assert kernel.evaluate("during") == []
    assert {"__len__", "property", "function mode", "dispatch mode"} <= set(kernel.evaluate("ran"))
    assert kernel.evaluate("{each.root.name: each.size // 1024 for each in found}") == {
        "plain": 1,
        "sequence": 2,
        "mapping": 3,
        "model": 4,
        "subclass": 5,
        "wrapper": 6,
        "sparse": 3,
        "loss": 3 * 7,
    }


def test_it_keeps_nothing_alive_even_until_the_next_collection(kernel):
    code = """
gc.disable()
tensor, array = kib(1, requires_grad=True), jnp.ones(8)
things = {"loss": tensor.exp().sum(), "array": array}
watched = [weakref.ref(each) for each in (tensor, tensor.untyped_storage(), array)]
%gpumem
del tensor, array, things
alive, was_enabled = [each() is not None for each in watched], gc.isenabled()
gc.enable()
"""
    kernel.run(code)

    assert kernel.evaluate("(alive, was_enabled)") == ([False] * 3, False)
    assert held(kernel) == {}
    assert kernel.evaluate("gc.isenabled()")


def test_it_keeps_nothing_alive_after_an_interrupt(kernel):
    code = """
from unittest import mock
def interrupt(*_): raise KeyboardInterrupt
tensor = kib(1); watched = weakref.ref(tensor)
with mock.patch.object(survey, "_assign_blocks", interrupt):
    %gpumem
"""
    assert "KeyboardInterrupt" in kernel.attempt(code).error
    kernel.run("del tensor")

    assert kernel.evaluate("(watched(), gc.isenabled())") == (None, True)


def test_free_lets_real_tensors_go_from_results_and_the_traceback(kernel):
    kernel.run("watched = weakref.WeakSet()\ndef watch(t): watched.add(t); return t")
    kernel.run("def fail():\n    local = watch(kib(32))\n    1 / 0")
    kernel.run("mine = watch(kib(1)); mine")
    kernel.run("watch(kib(8))")
    assert not kernel.attempt("fail()").ok

    assert "gives back up to 40 KiB, from earlier results and the last traceback" in kernel.shown(
        "%gpumem"
    )
    assert "which held 40 KiB on the CPU beyond" in kernel.shown("%gpumem --free")
    assert kernel.evaluate("[each is mine for each in watched]") == [True]


@pytest.mark.parametrize(
    "code", ["torch.ones(2**46)", "jnp.ones(2**46).block_until_ready()", "bytearray(2**46)"]
)
def test_running_out_of_the_hosts_memory_gets_no_line(kernel, code):
    output = kernel.attempt(f"kept = kib(1)\n{code}")

    assert (output.ok, output.text) == (False, "")
