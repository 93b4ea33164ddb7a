"""Finds out, before anything is written, which variables can be saved and how large each is."""

import re
import sys
import time
import warnings
from types import FunctionType
from typing import Any, Dict, List, Optional, Set, Tuple

from . import imports, trial
from .clock import OutOfTime, time_limit
from .cloud import cloudpickle
from .memory import CPU, Blocks
from .pickler import ByName, Needs, Pickler
from .refusals import Refused, package_of

TOO_LARGE = "over the limit that keep_variables sets"
NO_TIME = "there was no time left to save it"
_IPYTHONS_OWN = re.compile(r"_{1,3}|_i{1,3}|_i?\d+|_[iod]h|_exit_code|__\w+__")
_FIRST_TRY_SECONDS = 0.5
# Smaller ones stay in the order of their making, as loading one may need those before it.
_SMALL_BYTES = 16_000
#: Objects that hold a library's own state. A copy would be cut off from it.
_LIBRARIES_OWN = [("sys", "stdout"), ("sys", "stderr"), ("torch", "default_generator")]


class TooLarge(Exception):
    pass


class _ByteCounter:
    """A file that only counts, and raises TooLarge after `most` bytes."""

    def __init__(self, most: int) -> None:
        self.size = 0
        self._most = most

    def write(self, data: Any) -> None:
        self.size += memoryview(data).nbytes
        if self.size > self._most:
            raise TooLarge


class Variable:
    def __init__(self, name: str, value: Any, pickled_size: int, needs: Needs) -> None:
        self.name, self.value, self.needs = name, value, needs
        self.devices = sorted({span.device for span in needs.spans} - {CPU})
        self.parts = {id(value): pickled_size}  # sizes by identity, as others may share them

    @property
    def size(self) -> int:
        return sum(self.parts.values())


class Survey:
    """Measures a kernel's variables.

    `variables` has those that can be saved, the smallest first. `left_out` says why each of the
    rest cannot.
    """

    def __init__(self, shell: Any, inherited_imports: List[str], most: int, until: float) -> None:
        self.shell = shell
        self.variables: List[Variable] = []
        self.left_out: Dict[str, str] = {}
        values = _users_variables(shell)
        self.names = list(values)
        modules = {name: imports.importable_name(value) for name, value in values.items()}
        self.modules = {name: module for name, module in modules.items() if module}
        places = {name: _place_in_a_module(value) for name, value in values.items()}
        #: Imported functions and classes. One that has since gone then costs only itself.
        self.from_imports = {name: place for name, place in places.items() if place}
        imported = {*self.modules, *self.from_imports}
        values = {name: value for name, value in values.items() if name not in imported}
        cells = shell.history_manager.input_hist_raw
        self.imports = sorted(imports.named_in(cells, shell.user_ns).union(inherited_imports))
        self.by_name: Dict[int, Tuple[str, str]] = {}
        self.shared = self._separate_shared(values)
        put_back = {(module, attribute) for module, attribute, _ in self.shared}
        self.changed_in_modules = sorted(
            f"{name}.{attribute}"
            for name, attribute in imports.changed_in(cells, self.modules)
            if (self.modules[name], attribute) not in put_back
        )

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self._measure_all(values, most, (time.time() + until) / 2)
            self._try_loading(time.time() + (until - time.time()) / 2)
        self.blocks = Blocks([span for each in self.variables for span in each.needs.spans])
        for each in self.variables:
            for span in each.needs.spans:
                part = self.blocks.find(span) or span
                each.parts[id(part)] = part.end - part.start
        order = {name: at for at, name in enumerate(values)}
        self.variables.sort(key=lambda each: (max(_SMALL_BYTES, each.size), order[each.name]))

    @property
    def out_of_time(self) -> Set[str]:
        """The variables that are left out for lack of time."""
        return {name for name, why in self.left_out.items() if why in (NO_TIME, trial.UNTRIED)}

    def added_sizes(self) -> List[int]:
        """The bytes that each variable adds to those before it, with which it may share some."""
        seen: Set[int] = set()
        sizes = []
        for each in self.variables:
            sizes.append(sum(size for part, size in each.parts.items() if part not in seen) + 16)
            seen.update(each.parts)
        return sizes

    def _separate_shared(self, values: Dict[str, Any]) -> List[List[str]]:
        """Deals with the variables that a module holds too.

        A library's objects are to be imported again, so they go in `by_name`, and a ByName takes
        their place in `values`. Data, and the user's own objects, are to be put back in their
        module: it returns each as [module, attribute, variable].
        """
        for module, name in _LIBRARIES_OWN:
            held = getattr(sys.modules.get(module), name, None)
            if package_of(type(held)) in ("ipykernel", "torch"):  # and not the notebook's stand-in
                self.by_name[id(held)] = (module, name)
        to_put_back = []
        modules = sorted({*self.imports, *self.modules.values()})
        for module, attribute, name in imports.shared_with_modules(modules, values):
            holder, value = sys.modules[module], values[name]
            is_standard, is_packaged = imports.is_standard(holder), imports.is_in_a_package(holder)
            taken = {f"{module}:{attribute}", f"{module}:*" if attribute == name else ""}
            if (is_standard or is_packaged) and taken.isdisjoint(self.imports):
                continue  # it was put there, as by `sys.argv = arguments`
            if is_standard or (is_packaged and not imports.holds_data(value)):
                self.by_name[id(value)] = (module, attribute)
            else:
                to_put_back.append([module, attribute, name])
        for name, value in values.items():
            if id(value) in self.by_name:  # a pickler is not asked about lists and dicts
                values[name] = ByName(*self.by_name[id(value)])
        return to_put_back

    def _measure_all(self, values: Dict[str, Any], most: int, until: float) -> None:
        """Measures the quick ones first, so that one which takes for ever costs only itself."""
        slow = []
        for name, value in values.items():
            seconds = min(_FIRST_TRY_SECONDS, (until - time.time()) / 4)
            if not self._measure(name, value, most, seconds):
                slow.append(name)
        for done, name in enumerate(slow):
            seconds = (until - time.time()) / (len(slow) - done)
            if not self._measure(name, values[name], most, seconds):
                self.left_out[name] = NO_TIME

    def _measure(self, name: str, value: Any, most: int, seconds: float) -> bool:
        """Adds the variable to `variables` or to `left_out`. Returns False if time ran out."""
        counter = _ByteCounter(most)
        pickler = Pickler(counter, self.shell, self.by_name)
        try:
            with time_limit(seconds):
                pickler.dump(value)
            self.variables.append(Variable(name, value, counter.size, pickler.needs))
        except OutOfTime:
            return False
        except Exception as error:
            self.left_out[name] = explain(error, value)
        finally:
            pickler.close()
            for span in pickler.needs.spans:
                span.hold_weakly()
        return True

    def _try_loading(self, until: float) -> None:
        trials = {each.name: each.needs.trials for each in self.variables if each.needs.trials}
        self.left_out.update(trial.failures(trials, until))
        for made in trials.values():
            made.clear()
        self.variables = [each for each in self.variables if each.name not in self.left_out]


def explain(error: BaseException, value: Optional[object] = None) -> str:
    """Why a variable with this value is left out."""
    if isinstance(error, TooLarge):
        return TOO_LARGE
    if isinstance(error, Refused):
        return str(error) if error.culprit_id == id(value) else f"holds {error}"
    first_line = str(error).partition("\n")[0]
    return f"cannot be pickled: {type(error).__name__}: {first_line[:150]}"


def _place_in_a_module(value: Any) -> Optional[Tuple[str, str]]:
    """The module and the name by which a function or a class can be imported, if it can."""
    if not issubclass(type(value), (type, FunctionType)):
        return None
    try:
        module, name = cloudpickle._lookup_module_and_qualname(value)
    except Exception:  # it has none, or pickling it will say what is wrong
        return None
    return (module.__name__, name) if imports.importable_name(module) else None


def _users_variables(shell: Any) -> Dict[str, Any]:
    hidden = shell.user_ns_hidden
    return {
        name: value
        for name, value in list(shell.user_ns.items())
        if isinstance(name, str) and not _IPYTHONS_OWN.fullmatch(name)
        if name not in hidden or hidden[name] is not value
    }
