"""Keeps the standard library from what the sandbox lacks: locks and system files."""

import gettext
import mimetypes
import os
import sqlite3
import sys
import tempfile
import time
import zoneinfo
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from embedded import PACKAGES, Intercepted, replace

__tracebackhide__ = True


def apply() -> None:
    # Each of these would look outside the grant, which is reported as a denial.
    zoneinfo.reset_tzpath(to=[])
    replace(mimetypes, knownfiles=[])
    replace(gettext, _default_localedir=PACKAGES)
    tempfile.tempdir = "/tmp"
    # `python3 -m py_compile` is a common way to check syntax, and must leave nothing behind.
    sys.pycache_prefix = "/tmp/pycache"

    # The real ones count from a moment of the build.
    replace(time, process_time=time.perf_counter, process_time_ns=time.perf_counter_ns)

    # The real one would drop the call's output and writes.
    replace(os, _exit=sys.exit)

    connect = Intercepted(sqlite3.connect, _connect)
    replace(sqlite3, connect=connect)
    replace(sqlite3.dbapi2, connect=connect)


def _connect(real: Callable[..., Any], database: Any, *arguments: Any, **named: Any) -> Any:
    name = os.fsdecode(database)
    if name not in ("", ":memory:"):
        if not (named.get("uri") and name.startswith("file:")):
            name = f"file:{quote(os.path.abspath(name))}"
        # SQLite would lock by making a folder, even to read. The call's transaction isolates it.
        name += "&nolock=1" if "?" in name else "?nolock=1"
        named["uri"] = True
    connection = real(name, *arguments, **named)
    # For a large sort it would try folders outside the grant.
    connection.execute("pragma temp_store = memory").close()
    return connection
