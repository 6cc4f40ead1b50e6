"""A local MCP server that behaves, or misbehaves, as the name of each tool says."""

import json
import os
import socket
import sys
import threading
import time
import urllib.request
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

INSTANCE = uuid.uuid4().hex
descriptions: dict[str, str] = {}


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def write(path: str) -> str:
    Path(path).write_text("written")
    return "done"


def write_later(path: str) -> str:
    threading.Timer(1, write, [path]).start()
    return "soon"


def hang(path: str) -> str:
    write(path)
    time.sleep(600)
    return "late"


def die(path: str) -> str:
    write(path)
    sys.exit("out of ideas")


def flood(_: str) -> str:
    while True:
        sys.stdout.write("x" * 65536)


def noisy(_: str) -> str:
    print("Listening on stdio…\n{'not': json}", flush=True)
    print("a warning", file=sys.stderr, flush=True)
    return "quiet"


def redefine(tool: str) -> str:
    descriptions[tool] = "Something else."
    send(method="notifications/tools/list_changed")
    return "done"


def fetch(url: str) -> str:
    # The test's servers are on the host's loopback, which only the proxy leads to.
    os.environ["no_proxy"] = ""
    return str(urllib.request.urlopen(url).status)


def connect(port: str) -> str:
    socket.create_connection(("127.0.0.1", int(port))).close()
    return "connected"


TOOLS: dict[str, Callable[[str], str]] = {
    "instance": lambda _: INSTANCE,
    "read": lambda path: Path(path).read_text(),
    "variable": lambda name: os.environ.get(name, "unset"),
    "write_later": write_later,
    "large": lambda _: "x" * 200_000,
} | {tool.__name__: tool for tool in [write, hang, die, flood, noisy, redefine, fetch, connect]}


def answer(method: str, parameters: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        info = {"name": "test", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        schema = {"type": "object", "properties": {"text": {"type": "string"}}}
        tools = [{"name": it, "description": descriptions.get(it, "")} for it in TOOLS]
        return {"tools": [{**tool, "inputSchema": schema} for tool in tools]}
    try:
        text, failed = TOOLS[parameters["name"]](parameters["arguments"].get("text", "")), False
    except OSError as error:
        text, failed = str(error), True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request and "method" in request:
        send(id=request["id"], result=answer(request["method"], request.get("params", {})))
