"""Keeps what the interpreter looks at for itself from counting as the agent's reading.

Otherwise importing a module would let the agent overwrite a version that it never saw, and listing
a folder to find one would make the program's own reads there pass for a search.
"""

import _io
import io
import linecache
from collections.abc import Callable
from functools import wraps
from importlib import metadata
from importlib.machinery import FileFinder

from embedded import replace
from wit_world.imports import reads

__tracebackhide__ = True

_are_counted = True


def uncounted[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    @wraps(function)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        global _are_counted
        were_counted, _are_counted = _are_counted, False
        reads.set_counted(False)
        try:
            return function(*arguments, **named)
        finally:
            _are_counted = were_counted
            reads.set_counted(were_counted)

    return call


def apply() -> None:
    for owner, name in (
        (FileFinder, "_fill_cache"),
        (vars(metadata)["FastPath"], "children"),
        (_io, "open_code"),
        (io, "open_code"),
        (linecache, "updatecache"),
    ):
        replace(owner, **{name: uncounted(getattr(owner, name))})
