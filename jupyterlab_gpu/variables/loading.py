"""Loads saved variables into a new kernel: all of them, or if anything fails, none."""

import contextlib
import importlib
import importlib.util
import math
import operator
import os
import pickle
import platform
import shutil
import sys
from typing import Any, Dict, List, Set

from .. import job, proc
from ..job.usage import Usage, memory_group
from . import folder, imports, libraries, origins, process, rebuild

Manifest = Dict[str, Any]


class CannotLoad(Exception):
    """Its text completes "No variables came back, because"."""


def load(shell: Any, kernel_folder: str) -> List[str]:
    """Loads, reports and removes what this kernel has claimed. Returns the modules it imported."""
    path = kernel_folder + folder.LOADING
    manifest = folder.read_json(os.path.join(path, folder.MANIFEST)) or {}
    namespace, baseline = dict(shell.user_ns), process.Baseline()
    try:
        report = _Loader(shell, path, manifest).load()
    except BaseException as error:
        for name in set(shell.user_ns).difference(namespace):
            del shell.user_ns[name]
        shell.user_ns.update(namespace)
        baseline.restore()
        origins.inherit({})
        report, manifest = {"problem": _explain(error)}, {}
    with contextlib.suppress(OSError):
        folder.write_json(kernel_folder + folder.REPORT, report)
    shutil.rmtree(path, ignore_errors=True)
    return list(manifest.get("imports", []))


class _Loader:
    def __init__(self, shell: Any, path: str, manifest: Manifest) -> None:
        self._shell, self._path, self._manifest = shell, path, manifest
        self._left_out: Dict[str, str] = {}
        self._remarks: List[str] = []

    def load(self) -> Dict[str, Any]:
        manifest = self._manifest
        self._check_files()
        self._left_out.update(manifest["left_out"])
        self._remarks += process.apply_changes(manifest["process"])
        self._import_modules()
        self._unpickle()
        for module, attribute, name in manifest["shared"]:
            if name not in self._left_out and module in sys.modules:
                setattr(sys.modules[module], attribute, self._shell.user_ns[name])
        if manifest["changed_in_modules"]:
            changed = ", ".join(manifest["changed_in_modules"])
            self._remarks.append(f"Modules start afresh, so repeat your changes to {changed}.")
        self._remarks += libraries.set_state(manifest["libraries"])  # last, as the rest may draw
        return {
            "restored": [name for name in manifest["names"] if name not in self._left_out],
            "left_out": self._left_out,
            "variables": manifest["variables"],
            "later_cells": folder.size_of(os.path.join(self._path, folder.CHANGED)) or 0,
            "remarks": self._remarks,
        }

    def _check_files(self) -> None:
        manifest = self._manifest
        if manifest and manifest.get("format") != folder.FORMAT:
            raise CannotLoad("another version of gpunb saved them")
        sizes = manifest.get("files", {folder.MANIFEST: -1}).items()
        if any(folder.size_of(os.path.join(self._path, name)) != size for name, size in sizes):
            raise CannotLoad("the saved files are damaged")
        if manifest["bytecode"] != importlib.util.MAGIC_NUMBER.hex():
            then, now = manifest["python"], platform.python_version()
            raise CannotLoad(f"Python {then} saved them, and this kernel has {now}")

    def _import_modules(self) -> None:
        """Imports in the notebook's own order, which matters to some libraries."""
        manifest = self._manifest
        origins.inherit(manifest["origins"])
        importlib.invalidate_caches()
        places = {name: (module, "") for name, module in manifest["modules"].items()}
        places.update(manifest["taken"])
        for name in filter(places.__contains__, manifest["names"]):
            try:
                self._shell.user_ns[name] = _import(*places[name])
            except Exception as error:
                self._left_out[name] = f"cannot be imported now: {_summary(error)}"
        for module in manifest["imports"]:
            with contextlib.suppress(Exception):  # using it will say why
                importlib.import_module(module.partition(":")[0])
        for module in manifest["needed"]:
            try:
                importlib.import_module(module)
            except Exception as error:
                text = f"they need {module}, which cannot be imported now ({_summary(error)})"
                raise CannotLoad(text) from error
        needed = {module.partition(".")[0] for module in manifest["needed"]}
        for package, then in sorted(manifest["versions"].items()):
            now = imports.version_of(package)
            if then and now and now != then:
                if package in needed:
                    raise CannotLoad(f"{package} was {then} when they were saved, and is now {now}")
                self._remarks.append(f"{package} was {then}, and is now {now}.")

    def _unpickle(self) -> None:
        """Binds each variable as it comes, since the code that loads the next may read it."""
        variables = self._manifest["variables"]
        devices = {device for each in variables.values() for device in each["devices"]}
        missing = _missing_devices(devices)
        pickles, buffers = (os.path.join(self._path, name) for name in self._manifest["files"])
        with open(pickles, "rb") as objects, rebuild.loading(self._shell, buffers, missing):
            unpickler = pickle.Unpickler(objects)
            room = _free_ram()
            for name, facts in variables.items():
                room -= facts["least_ram"]
                if room < 0:  # and so for the rest, which are larger
                    self._left_out[name] = "this job has too little RAM for it"
                    continue
                try:
                    value = unpickler.load()
                except Exception as error:
                    raise CannotLoad(f"{name} failed to load ({_summary(error)})") from error
                lacking = " and ".join(sorted(missing.intersection(facts["devices"])))
                if lacking:
                    self._left_out[name] = f"it was on {lacking}, which this job does not have"
                else:
                    self._shell.user_ns[name] = value


def _import(module: str, dotted_name: str) -> Any:
    found = importlib.import_module(module)
    return operator.attrgetter(dotted_name)(found) if dotted_name else found


def _free_ram() -> float:
    """What the job can still take before a process is killed for it."""
    current = job.find(os.environ)
    group = memory_group(current, proc.read("/proc/self/cgroup")) if current else None
    _, used, limit = group.usage() if group else Usage()
    return limit - (used or 0) if limit else math.inf


def _missing_devices(devices: Set[str]) -> Set[str]:
    missing = set()
    for device in devices:
        kind, _, index = device.partition(":")
        backend: Any = getattr(importlib.import_module("torch"), kind, None)
        is_there = hasattr(backend, "is_available") and backend.is_available()
        if not is_there or int(index or 0) >= getattr(backend, "device_count", lambda: 1)():
            missing.add(device)
    return missing


def _summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error)[:200]}"


def _explain(error: BaseException) -> str:
    if isinstance(error, CannotLoad):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return "loading them was interrupted"
    return f"loading them failed ({_summary(error)})"
