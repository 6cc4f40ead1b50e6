"""Makes pytest work with its default options, and leave nothing in the workspace."""

import os
import sys
import zlib
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pytest
from _pytest import capture, config, debugging, main, tmpdir
from embedded import replace

from ..reads import uncounted

__tracebackhide__ = True

# pytest looks for these in every folder above the tests, most of which are outside the grant.
SEARCHED_UPWARDS = {"pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml"}
SEARCHED_UPWARDS |= {"tox.ini", "setup.cfg", "setup.py", "conftest.py", "__init__.py"}


def apply() -> None:
    # These need os.dup2.
    replace(capture, FDCapture=capture.SysCapture, FDCaptureBinary=capture.SysCaptureBinary)
    plugins = tuple(name for name in config.default_plugins if name != "faulthandler")
    replace(config, default_plugins=plugins)
    # It would import pdb, which is slow to load and has no terminal here.
    replace(debugging, pytest_configure=lambda: None)
    for name in plugins:
        import_module(f"_pytest.{name}")

    replace(pytest.Cache, cache_dir_from_config=staticmethod(_cache_folder))
    # The real one needs os.umask.
    replace(pytest.Cache, _ensure_cache_dir_and_supporting_files=lambda cache: None)
    replace(tmpdir, get_user=lambda: "agent", get_user_id=lambda: None)

    # Running tests shows the agent nothing of the files that they and pytest open.
    replace(config, _prepareconfig=uncounted(config._prepareconfig))
    replace(main, wrap_session=uncounted(main.wrap_session))

    is_file = Path.is_file

    def is_listed_file(path: Path, **options: bool) -> bool:
        is_unlisted = path.name in SEARCHED_UPWARDS and not _is_listed(path)
        return not is_unlisted and is_file(path, **options)

    replace(Path, is_file=is_listed_file)

    load = pytest.PytestPluginManager.load_setuptools_entrypoints

    def load_what_works(manager: Any, group: str, name: str | None = None) -> int:
        if name is not None:
            return load(manager, group, name)
        loaded = 0
        for entry in entry_points(group=group):
            try:
                loaded += load(manager, group, entry.name)
            except Exception as error:  # noqa: BLE001 - a plugin may raise anything
                print(f"pytest: the plugin {entry.name} cannot run here: {error}", file=sys.stderr)
        return loaded

    replace(pytest.PytestPluginManager, load_setuptools_entrypoints=load_what_works)


def _cache_folder(settings: pytest.Config, **_: object) -> Path:
    return Path(f"/tmp/pytest-cache/{zlib.crc32(bytes(settings.rootpath)):08x}")


@uncounted
def _is_listed(path: Path) -> bool:
    """A folder above the grant can be listed with no denial, and shows only what is granted."""
    try:
        return path.name in os.listdir(path.parent)
    except OSError:
        return False
