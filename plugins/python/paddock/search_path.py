"""Where a program's imports are looked for."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import SupportsIndex

import embedded

from .reads import uncounted

__tracebackhide__ = True

# The built-in pytest is already imported, and adapted to the sandbox.
PYTEST = {"pytest", "_pytest", "pluggy", "iniconfig"}

# The modules that were imported at build time only to be ready, by their top-level names.
preloaded: dict[str, list[str]] = {}


class SearchPath(list[str]):
    """A `sys.path` whose first folders hide preloaded modules, as they would hide any other."""

    def insert(self, index: SupportsIndex, folder: str, /) -> None:
        super().insert(index, folder)
        if embedded.LIBRARY in self and int(index) in range(self.index(embedded.LIBRARY)):
            _forget_preloaded(folder, _names_in(folder))


def set_up(
    first: str | None,
    *,
    use_environment: bool = True,
    use_project: bool = True,
    is_in_workspace_root: bool = False,
) -> None:
    """Searches `first`, PYTHONPATH, the standard library, the project's virtual environment, the
    built-in packages, and the project's `src`."""
    listed = os.environ.get("PYTHONPATH", "") if use_environment else ""
    folders = [] if first is None else [first]
    folders += [os.path.abspath(folder) for folder in listed.split(":") if listed]
    sys.path = SearchPath([*folders, embedded.LIBRARY, embedded.PACKAGES])
    # Each listing is a tenth of an empty call.
    here = _names_in("")
    for folder in folders:
        _forget_preloaded(folder, _names_in(folder) if folder else here)
    if not use_project:
        return
    environment = os.environ.get("VIRTUAL_ENV") or _environment_in("", here)
    if not environment and not is_in_workspace_root:
        above = (_environment_in(str(it), _names_in(str(it))) for it in Path.cwd().parents)
        environment = next(filter(None, above), None)
    if environment:
        _add_environment(os.path.abspath(environment))
    # A project cannot be installed here, which is how its `src` is usually found.
    if "src" in here:
        sys.path.append(os.path.abspath("src"))


def _environment_in(folder: str, names: list[str]) -> str | None:
    for name in ".venv", "venv":
        if name in names:
            return os.path.join(folder, name)
    return None


def _add_environment(environment: str) -> None:
    library = os.path.join(environment, "lib")
    versions = [name for name in _names_in(library) if name.startswith("python3")]
    if not versions:
        return
    packages = os.path.join(library, max(versions), "site-packages")
    sys.path.insert(sys.path.index(embedded.PACKAGES), packages)
    names = _names_in(packages)
    _forget_preloaded(packages, names, PYTEST | sys.stdlib_module_names)
    for name in sorted(name for name in names if name.endswith(".pth")):
        # A broken one must not stop a program that has no need of it.
        with suppress(Exception):
            _read_path_file(packages, name)


def _read_path_file(packages: str, name: str) -> None:
    """Follows editable installs. The code in other `.pth` files sets up tools that cannot run here."""
    for line in Path(packages, name).read_text("utf-8-sig").splitlines():
        if line.startswith("import"):
            if name.startswith("__editable__"):
                exec(line, {})  # noqa: S102
        elif line.strip() and not line.startswith("#"):
            sys.path.append(os.path.normpath(os.path.join(packages, line.rstrip())))


def _forget_preloaded(folder: str, names: list[str], kept: Collection[str] = ()) -> None:
    for name in names:
        module = name.removesuffix(".py")
        if module not in preloaded or module in kept:
            continue
        if name != module or "__init__.py" in _names_in(os.path.join(folder, name)):
            for loaded in preloaded.pop(module):
                sys.modules.pop(loaded, None)


@uncounted
def _names_in(folder: str) -> list[str]:
    """Folders are listed rather than probed: asking for a path outside the grant is a denial."""
    try:
        return os.listdir(folder or ".")
    except (OSError, TypeError):
        return []
