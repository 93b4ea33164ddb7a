"""Reads a package that is part of the project: what it depends on, and where its code lies.

Its code is never installed, since jobs must import it as it was last pushed. pip gets a wheel that
has only its metadata. That brings its dependencies and its commands, with no build backend and no
git history on the cluster.
"""

import io
import json
import posixpath
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import tomlkit
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version
from tomlkit.exceptions import TOMLKitError

from ..errors import bad_input
from .project_files import ProjectFiles

PYPROJECT = "pyproject.toml"
USUAL_IMPORT_FOLDERS = (".", "src")
# Where a build backend commonly finds the dependencies that pyproject.toml does not list.
_BACKEND_FILES = ("setup.py", "setup.cfg", "requirements*.txt", "requirements*.in")
_KINDS: dict[type, str] = {dict: "a table", list: "a list", str: "text"}


@dataclass(frozen=True)
class MetadataWheel:
    stem: str  # NAME-VERSION
    metadata: str
    entry_points: str

    @property
    def file_name(self) -> str:
        return f"{self.stem}-py3-none-any.whl"

    def content(self) -> bytes:
        texts = {
            "METADATA": self.metadata,
            "entry_points.txt": self.entry_points,
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        info = f"{self.stem}.dist-info"
        texts["RECORD"] = "".join(f"{info}/{name},,\n" for name in [*texts, "RECORD"])
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, text in texts.items():
                archive.writestr(zipfile.ZipInfo(f"{info}/{name}"), text)
        return packed.getvalue()


@dataclass(frozen=True)
class OwnPackage:
    import_folders: list[str]  # from the project's root
    #: None if only its build backend can tell what it needs.
    wheel: MetadataWheel | None
    #: In that case, the texts from which the backend will tell.
    backend_inputs: list[str]
    warnings: list[str]


def read_own_package(files: ProjectFiles, folder: str) -> OwnPackage:
    name = posixpath.normpath(f"{folder}/{PYPROJECT}")
    try:
        document = tomlkit.parse(files.text(name)).unwrap() if files.has(name) else {}
        return _own_package(files, folder, name, document)
    except (TOMLKitError, ValueError) as error:
        what = f"{name} has a mistake."
        raise bad_input(what, evidence=str(error), advice="Correct it.") from error


def _own_package(
    files: ProjectFiles, folder: str, name: str, document: dict[str, Any]
) -> OwnPackage:
    imports = [posixpath.normpath(f"{folder}/{each}") for each in _import_folders(document)]
    warnings = []
    if _value_at(document, "tool.uv.sources", dict):
        warnings.append(
            f"pip does not read [tool.uv.sources] in {name}, and takes those packages from its own "
            "index. To follow it, set 'requirements' to a file from 'uv export'."
        )
    is_dynamic = {"dependencies", "optional-dependencies"} & set(
        _texts(document, "project.dynamic")
    )
    has_setup = files.has(f"{folder}/setup.py")
    uses_poetry = _value_at(document, "tool.poetry.dependencies", dict) and not _texts(
        document, "project.dependencies"
    )
    needs_backend = is_dynamic or has_setup or uses_poetry
    if _value_at(document, "project", dict) and not needs_backend:
        return OwnPackage(imports, _wheel(document), [], warnings)
    if not (needs_backend or files.has(f"{folder}/setup.cfg")):
        raise bad_input(
            f"{name} has no [project] table, so it lists no dependencies."
            if files.has(name)
            else f"The folder {folder} has no {PYPROJECT} or setup.py, so it is no package.",
            advice="List the packages under 'dependencies' in a [project] table, or in a "
            "requirements.txt.",
        )
    return OwnPackage(imports, None, _backend_inputs(files, folder, document), warnings)


def _backend_inputs(files: ProjectFiles, folder: str, document: dict[str, Any]) -> list[str]:
    tables = ("project", "build-system", "tool.poetry", "tool.setuptools", "tool.hatch.metadata")
    said = json.dumps(
        [_value_at(document, each, dict) for each in tables], sort_keys=True, default=str
    )
    names = [name for pattern in _BACKEND_FILES for name in files.matching(folder, pattern)]
    listed = _value_at(document, "tool.setuptools.dynamic.dependencies", dict).get("file", [])
    for path in listed if isinstance(listed, list) else [listed]:
        names.append(files.name(str(path), PYPROJECT, folder))
    return [said, *map(files.text, names)]


def _import_folders(document: dict[str, Any]) -> Iterator[str]:
    yield from USUAL_IMPORT_FOLDERS
    yield str(_value_at(document, "tool.setuptools.package-dir", dict).get("", "."))
    if isinstance(_value_at(document, "tool.setuptools", dict).get("packages"), dict):
        yield from _texts(document, "tool.setuptools.packages.find.where")
    for package in _texts(document, "tool.hatch.build.targets.wheel.packages"):
        yield posixpath.dirname(package.rstrip("/"))
    for package in _value_at(document, "tool.poetry.packages", list):
        yield _value_at(package, "from", str)


def _wheel(document: dict[str, Any]) -> MetadataWheel:
    if not (given := _value_at(document, "project.name", str)):
        raise ValueError("[project] has no name.")
    name = canonicalize_name(given, validate=True)
    version = Version(_value_at(document, "project.version", str) or "0")
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    if python := SpecifierSet(_value_at(document, "project.requires-python", str)):
        lines.append(f"Requires-Python: {python}")
    needs = [Requirement(each) for each in _texts(document, "project.dependencies")]
    for key, wanted in _value_at(document, "project.optional-dependencies", dict).items():
        extra = canonicalize_name(key, validate=True)
        lines.append(f"Provides-Extra: {extra}")
        for need in map(Requirement, _only_texts(wanted, f"project.optional-dependencies.{key}")):
            also = f"({need.marker}) and " if need.marker else ""
            need.marker = Marker(f'{also}extra == "{extra}"')
            needs.append(need)
    lines += [f"Requires-Dist: {need}" for need in needs]
    stem = f"{name.replace('-', '_')}-{version}"
    return MetadataWheel(stem, "\n".join([*lines, ""]), _entry_points(document))


def _entry_points(document: dict[str, Any]) -> str:
    groups = {
        **_value_at(document, "project.entry-points", dict),
        "console_scripts": _value_at(document, "project.scripts", dict),
    }
    lines = []
    for group, points in groups.items():
        if not isinstance(points, dict):
            raise ValueError(f"project.entry-points.{group} must be a table.")
        lines += [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    return "\n".join([*lines, ""])


def _value_at(table: Any, keys: str, kind: type) -> Any:
    """The value under those dotted keys, or else an empty one."""
    for key in keys.split("."):
        table = table.get(key) if isinstance(table, dict) else None
    if table is not None and not isinstance(table, kind):
        raise ValueError(f"{keys} must be {_KINDS[kind]}.")
    return table or kind()


def _texts(document: dict[str, Any], keys: str) -> list[str]:
    return _only_texts(_value_at(document, keys, list), keys)


def _only_texts(value: Any, keys: str) -> list[str]:
    if not (isinstance(value, list) and all(isinstance(each, str) for each in value)):
        raise ValueError(f"{keys} must be a list of texts.")
    return value
