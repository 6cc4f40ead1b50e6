"""Says why a module is missing, and what would work instead."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from .reads import uncounted

__tracebackhide__ = True

NATIVE = "needs native code, which cannot run in this sandbox."
TABLES = "Use csv, sqlite3, statistics or openpyxl."
CHARTS = (
    "Write SVG, or use leather: chart = leather.Chart('Title'); "
    "chart.add_columns([('a', 1), ('b', 2)]); chart.to_svg('chart.svg'). "
    "It also has add_bars, add_line and add_dots."
)
NETWORK = "Use curl in the shell, or a tool that fetches, if you have one."
ALTERNATIVES = {
    **dict.fromkeys(["pandas", "polars", "pyarrow", "duckdb"], TABLES),
    **dict.fromkeys(["numpy", "scipy", "sklearn"], "Use math, statistics, fractions or array."),
    **dict.fromkeys(["matplotlib", "seaborn"], CHARTS),
    **dict.fromkeys(["fitz", "pymupdf", "pdfplumber"], "Use pypdf."),
    **dict.fromkeys(["_bz2", "_lzma", "_zstd"], "Only gzip, zlib and zip are built in."),
    **dict.fromkeys(["ssl", "aiohttp"], NETWORK),
    **dict.fromkeys(["PIL", "cv2", "torch", "cryptography", "pydantic_core", "ctypes"], ""),
    "_multiprocessing": "Use a plain loop.",
    "lxml": "Use xml.etree.ElementTree or html.parser.",
}
NO_PIP = (
    "Nothing can be installed here. There are the standard library, pytest, openpyxl, pypdf, "
    "yaml and leather, the workspace's own modules, and the pure Python packages of its .venv."
)


class Explainer:
    """The last finder: it fails the import as Python would, but with a note."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # `importlib.util.find_spec` asks finders too, and must get None.
        if sys._getframe(2).f_code.co_name != "_find_and_load_unlocked":
            return None
        for later in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if spec := later.find_spec(name, path, target):
                return spec
        if _is_compiled(name.rpartition(".")[2], sys.path if path is None else path):
            # `from . import NAME` would swallow a ModuleNotFoundError.
            error, note = ImportError(f"cannot load {name!r}", name=name), _native(name)
        elif note := hint(name):
            error = ModuleNotFoundError(f"No module named {name!r}", name=name)
        else:
            return None
        error.add_note(note)
        raise error


def repeat_hint(error: BaseException) -> None:
    """A package whose native part is missing often raises an error of its own, with wrong advice."""
    cause = error.__cause__ or error.__context__
    if isinstance(error, ImportError) and isinstance(cause, ImportError):
        for note in getattr(cause, "__notes__", []):
            if NATIVE in note:
                error.add_note(note)


def hint(name: str) -> str:
    """Why there is no module `name`. Empty if there is nothing to add."""
    package = name.partition(".")[0]
    if package in ALTERNATIVES:
        return _native(name)
    if name in sys.stdlib_module_names:
        return "This part of the standard library does not exist in this sandbox."
    if name in ("requests", "httpx"):
        return f"Python has no sockets in this sandbox. {NETWORK}"
    return NO_PIP if name == package else ""


def _native(name: str) -> str:
    package = name.partition(".")[0]
    return f"{package} {NATIVE} {ALTERNATIVES.get(package, '')}".rstrip()


@uncounted
def _is_compiled(module: str, folders: Sequence[str]) -> bool:
    # The import has just listed these folders, so its finders know which of them can be read.
    readable = (folder for folder in folders if sys.path_importer_cache.get(folder))
    names = (name for folder in readable if os.path.isdir(folder) for name in os.listdir(folder))
    return any(name.startswith(f"{module}.") and name.endswith((".so", ".pyd")) for name in names)
