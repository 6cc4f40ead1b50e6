"""The tools of wit/world.wit. `paddock plugin build` writes their bindings to .build/."""

from pathlib import Path
from urllib.parse import urlsplit, urlunsplit

import wit_world
from componentize_py_types import Err, Ok
from wit_world.imports import outgoing_handler, types


class WitWorld(wit_world.WitWorld):
    def greet(self, name: str) -> str:
        return f"Hello, {name}!"

    def count_words(self, path: str) -> int:
        try:
            return len(Path(path).read_bytes().split())
        except OSError as error:
            # Raising Err returns the error of a `result`.
            raise Err(f"{path}: {error.strerror}") from error

    def http_status(self, url: str) -> int:
        try:
            return get(url).status()
        except Err as error:
            raise Err(f"{url}: {error.value}") from error


def get(url: str) -> types.IncomingResponse:
    """Sends a request through wasi:http. urllib and requests need sockets, which are refused."""
    parts = urlsplit(url)
    request = types.OutgoingRequest(types.Fields())
    request.set_scheme(types.Scheme_Http() if parts.scheme == "http" else types.Scheme_Https())
    request.set_authority(parts.netloc)
    request.set_path_with_query(urlunsplit(("", "", parts.path or "/", parts.query, "")))

    pending = outgoing_handler.handle(request, None)
    with pending.subscribe() as ready:
        ready.block()
    match pending.get():
        case Ok(Ok(response)):
            return response
        case Ok(Err(cause)):
            raise Err(cause)
        case _:
            raise Err("no response")
