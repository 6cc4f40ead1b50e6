"""A stand-in issue tracker on loopback, whose one token opens every project."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

ISSUES = {"garden": ["The gate squeaks"], "payroll": ["Salaries for March"]}


class Tracker(BaseHTTPRequestHandler):
    def answer(self) -> None:
        title = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if self.headers["Authorization"] != f"Bearer {os.environ['TRACKER_TOKEN']}":
            return self.reply(401, {"error": "wrong token"})
        match self.command, self.path.split("/"):
            case "POST", ["", "projects", project, "issues"] if project in ISSUES:
                ISSUES[project].append(title)
                return self.reply(201, {"number": len(ISSUES[project]), "title": title})
            case "GET", ["", "projects", project, "issues", wanted]:
                for number, title in enumerate(ISSUES.get(project, []), 1):
                    if str(number) == wanted:
                        return self.reply(200, {"number": number, "title": title})
        return self.reply(404, {"error": "no such issue"})

    do_GET = do_POST = answer

    def reply(self, status: int, value: object) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8766), Tracker)
print(f"listening on 127.0.0.1:{server.server_port}", file=sys.stderr)
server.serve_forever()
