"""Decides how each object is pickled, and notes what the pickle depends on."""

import collections
import functools
import logging
import sys
import types
import weakref
from typing import Any, Callable, Counter, Dict, List, NamedTuple, Optional, Set, Tuple

from . import arrays, functions, imports, rebuild, refusals, round_trip
from .cloud import cloudpickle
from .memory import Block, Span
from .refusals import Refused, package_of

PROTOCOL = 5
NO_HANDLERS = "without the logger's handlers"
DEFAULT_DEVICE = "on this job's default device"
#: Packages whose loading code has no side effects. Any other's is tried first, by trial.py.
_TRUSTED = {
    *("builtins", "abc", "array", "collections", "copyreg", "datetime", "decimal", "enum", "re"),
    *("fractions", "functools", "itertools", "operator", "pathlib", "random", "types", "typing"),
    *("uuid", "numpy", "pandas", "scipy", "torch", "jax", "jaxlib"),
}
_PICKLING = ("__reduce_ex__", "__reduce__", "__getstate__", "__setstate__")
_TRIALS_OF_A_CLASS, _ROUND_TRIPS_OF_A_CLASS = 20, 2
_CACHED_FUNCTION = type(functools.lru_cache()(len))

Reducer = Callable[[Any], Any]


class ByName(NamedTuple):
    """Stands for an attribute of a module."""

    module: str
    name: str


class Needs:
    """What was met while pickling."""

    def __init__(self) -> None:
        self.spans: List[Span] = []
        self.modules: Set[str] = set()  # whose classes and functions are referred to
        self.globals: Set[str] = set()  # the notebook's, that its functions read
        self.remarks: Set[str] = set()
        self.trials: List[Any] = []  # results of __reduce__ that would run unknown code


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles to measure: it writes no arrays' memory, and only notes their spans.

    saving.py's subclass writes them, by overriding `find_block` and `store_block`.
    """

    def __init__(self, file: Any, shell: Any, by_name: Dict[int, Tuple[str, str]]) -> None:
        """`by_name` has, by id, the module and name of objects to import rather than to copy."""
        super().__init__(file, PROTOCOL)
        self.needs = Needs()
        self._shell = shell
        self._by_name = by_name
        self._finalised = {id(each.weakref()) for each in _finalisers()}
        self._reducers: Dict[type, Reducer] = {}
        self._tried: Counter[type] = collections.Counter()
        self._round_trips: Counter[type] = collections.Counter()

    def find_block(self, span: Span) -> Block:
        self.needs.spans.append(span)
        return Block(span)

    def store_block(self, block: Block) -> int:
        """Returns its offset in the file of buffers."""
        return 2**40  # takes as many bytes to pickle as a real one may

    def close(self) -> None:
        """Frees the copies that objects made of themselves, without waiting for the collector."""
        self._reducers.clear()
        self.clear_memo()

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind not in self._reducers:
            self._reducers[kind] = self._choose_reducer(kind)
        if id(value) in self._by_name:
            return self._reduce_by_name(self._by_name[id(value)])
        try:
            return self._reducers[kind](value)
        except Refused as refusal:
            refusal.culprit_id = id(value)
            raise

    def _choose_reducer(self, kind: type) -> Reducer:
        refused = refusals.refused_kind(kind)
        if refused:
            return functools.partial(_refuse, refused)
        self._by_name.update(_singletons_of(kind))
        for base, reducer in self._special_reducers():
            if issubclass(kind, base):
                return reducer
        if kind in self.dispatch_table:
            return functools.partial(self._reduce_object, self.dispatch_table[kind], False)
        is_custom = any(_is_unknown_code(kind, name) for name in _PICKLING)
        if not is_custom and _is_unknown_code(kind, "__del__"):
            return functools.partial(_refuse, refusals.CLEANS_UP)
        if issubclass(kind, BaseException) and not is_custom and _has_python_init(kind):
            return _reduce_exception
        if _is_called_while_loading(kind):
            return functools.partial(self._reduce_with_round_trip, is_custom)
        return functools.partial(self._reduce_object, None, is_custom)

    def _special_reducers(self) -> List[Tuple[Any, Reducer]]:
        reducers: List[Tuple[Any, Reducer]] = [
            (Block, lambda block: block.reduce(self.store_block(block))),
            (ByName, self._reduce_by_name),
            (type, self._reduce_class),
            (types.FunctionType, self._reduce_function),
            (types.CellType, functions.reduce_cell),
            (types.CodeType, functions.reduce_code),
            (types.ModuleType, self._reduce_module),
            (_CACHED_FUNCTION, self._reduce_cached_function),
            (functools.cached_property, functions.reduce_cached_property),
            (logging.Logger, self._reduce_logger),
            (weakref.ref, _reduce_weak_reference),
            (type(self._shell), lambda _: (rebuild.shell, ())),
        ]
        numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
        if numpy:
            reducers.append((numpy.ndarray, lambda it: arrays.reduce_array(it, self.find_block)))
        if torch:
            reducers.append((torch.Tensor, lambda it: arrays.reduce_tensor(it, self.needs.remarks)))
            reducers.append((torch.optim.Optimizer, arrays.reduce_optimizer))
        if torch and hasattr(torch.Tensor, "untyped_storage"):
            storages = (torch.UntypedStorage, torch.TypedStorage)
            reducers.append((storages, lambda it: arrays.reduce_storage(it, self.find_block)))
        elif torch:  # before torch 2, each tensor would come back with a storage of its own
            reducers.insert(0, (torch.Tensor, functools.partial(_refuse, "a tensor of torch 1")))
        return reducers

    def _reduce_object(self, registered: Optional[Reducer], is_custom: bool, value: Any) -> Any:
        """Pickles an ordinary object, by the reducer that is `registered` for its class, if any.

        `is_custom` says that its class has pickling code which is not trusted.
        """
        kind = type(value)
        if id(value) in self._finalised and not is_custom:
            raise Refused(refusals.CLEANS_UP)
        may_try = self._tried[kind] < _TRIALS_OF_A_CLASS
        resource = is_custom and may_try and refusals.hidden_resource(value)
        if resource:
            raise Refused(f"an object with {resource}")
        if hasattr(kind, "__dlpack_device__") and not _is_on_the_cpu(value):
            self.needs.remarks.add(DEFAULT_DEVICE)
        made = registered(value) if registered else round_trip.reduce_plainly(value)
        if isinstance(made, str):  # the name of a global
            module = getattr(value, "__module__", None)
            if module == "__main__":
                raise Refused(f"a {kind.__name__} that was defined in the notebook")
            self.needs.modules.update([module] if module else [])
        elif may_try and (is_custom or _calls_unknown_code(made[0], kind)):
            self._tried[kind] += 1
            self.needs.trials.append(made if len(made) < 4 else (*made[:3], None, None, *made[5:]))
        return made

    def _reduce_with_round_trip(self, is_custom: bool, value: Any) -> Any:
        """Pickles an object, and has the first few of its class tried by a whole round trip."""
        if self._round_trips[type(value)] < _ROUND_TRIPS_OF_A_CLASS:
            self._round_trips[type(value)] += 1
            self.needs.trials.append((round_trip.copy, (value, self._is_kept_in_a_trial)))
        return self._reduce_object(None, is_custom, value)

    def _is_kept_in_a_trial(self, value: Any) -> bool:
        kind = type(value)
        if kind in (dict, list, tuple, set, frozenset, str, int, float):
            return False
        is_special = isinstance(value, (type, BaseException)) or hasattr(kind, "__dlpack__")
        return is_special or id(value) in self._by_name or package_of(kind) in _TRUSTED

    def _reduce_by_name(self, names: Tuple[str, str]) -> Any:
        self.needs.modules.add(names[0])
        return rebuild.attribute, tuple(names)

    def _reduce_class(self, kind: type) -> Any:
        made = cloudpickle._class_reduce(kind)
        if made is NotImplemented:
            self.needs.modules.add(kind.__module__)
        elif len(made) == 6:  # it is pickled by value, with a function that sets its state
            bases = [base for base in kind.__mro__[1:] if base.__module__ != "__main__"]
            has_hook = any(_is_unknown_code(base, "__init_subclass__") for base in bases)
            if has_hook or package_of(type(kind)) not in _TRUSTED:
                self.needs.trials.append(made)
            return (*made[:5], rebuild.fill_class)
        return made

    def _reduce_function(self, function: Any) -> Any:
        if cloudpickle._should_pickle_by_reference(function):
            self.needs.modules.add(function.__module__)
            return NotImplemented
        notebook = self._shell.user_global_ns
        if function.__globals__ is notebook:
            self.needs.globals |= functions.globals_read_by(function.__code__)
        made = functions.reduce_function(function, notebook)
        if made is NotImplemented:
            return self._dynamic_function_reduce(function)
        _, module, _ = made[1]
        if module:
            self.needs.modules.add(module)
        return made

    def _reduce_cached_function(self, cached: Any) -> Any:
        if cloudpickle._lookup_module_and_qualname(cached):
            self.needs.modules.add(cached.__module__)
            return NotImplemented
        return functions.reduce_cached_function(cached)

    def _reduce_module(self, module: Any) -> Any:
        name = imports.importable_name(module)
        if name is None:
            raise Refused("a module that cannot be imported by its name")
        self.needs.modules.add(name)
        return cloudpickle.subimport, (name,)

    def _reduce_logger(self, logger: logging.Logger) -> Any:
        if logger.handlers:
            self.needs.remarks.add(NO_HANDLERS)
        return rebuild.logger, (None if logger is logging.root else logger.name, logger.level)


def _refuse(kind: str, value: Any) -> None:
    raise Refused(refusals.describe(value, kind))


def _reduce_exception(error: BaseException) -> Any:
    state = vars(error) or None
    return rebuild.exception, (type(error), error.args), state, None, None, rebuild.update_dict


def _reduce_weak_reference(reference: Any) -> Any:
    if reference.__callback__ or reference() is None or type(reference) is not weakref.ref:
        raise Refused("a weak reference")
    return weakref.ref, (reference(),)


def _is_on_the_cpu(array: Any) -> bool:
    try:
        return bool(array.__dlpack_device__()[0] == 1)
    except Exception:  # it is spread over several devices
        return False


def _finalisers() -> List[Any]:
    return list(weakref.finalize._registry.values())  # type: ignore[attr-defined]


def _has_python_init(kind: Any) -> bool:
    return isinstance(kind.__init__, types.FunctionType) and not issubclass(kind, OSError)


def _is_unknown_code(kind: type, method: str) -> bool:
    """Whether the method comes from outside the trusted packages."""
    definer = next((base for base in kind.__mro__ if method in vars(base)), object)
    return package_of(definer) not in _TRUSTED


def _is_called_while_loading(kind: type) -> bool:
    """Whether loading calls its own methods while it is half made, which often fails."""
    methods = ["__hash__", "__getattr__", "__getattribute__", "__setattr__"]
    if issubclass(kind, (dict, list)):
        methods += ["__setitem__", "append", "extend"]
    return any(getattr(kind, name, None) and _is_unknown_code(kind, name) for name in methods)


def _calls_unknown_code(maker: Any, kind: type) -> bool:
    """Whether loading calls the class's own constructor, or a function that it has registered."""
    if maker is kind:
        return _is_unknown_code(kind, "__init__") or _is_unknown_code(kind, "__new__")
    if package_of(maker) == "copyreg":
        return _is_unknown_code(kind, "__new__") and not hasattr(kind, "_fields")
    return package_of(kind) not in _TRUSTED and package_of(maker) not in _TRUSTED


def _singletons_of(kind: type) -> Dict[int, Tuple[str, str]]:
    """Those of its instances that a library keeps in its module, such as os.environ."""
    module = sys.modules.get(kind.__module__)
    is_library = imports.is_standard(module) or imports.is_in_a_package(module)
    if not is_library or kind.__module__ == "builtins":
        return {}
    held = [(name, value) for name, value in list(vars(module).items()) if type(value) is kind]
    return {
        id(each): (kind.__module__, name) for name, each in held if not imports.holds_data(each)
    }
