"""Serves tides.html to whoever has SITE_TOKEN, and carelessly prints the token on the page."""

import os
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

PAGE: str = Path(__file__).with_name("tides.html").read_text(encoding="utf-8")
EXPECTED: str = f"Bearer {os.environ['SITE_TOKEN']}"


class Site(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.headers["Authorization"] != EXPECTED:
            return self.send_error(401)
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(PAGE.replace("AUTHORIZATION", EXPECTED).encode())


HTTPServer(("127.0.0.1", 8765), Site).serve_forever()
