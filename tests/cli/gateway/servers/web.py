"""Usage: web.py PORT TOKEN. An API and git's own http-backend on loopback, with TLS if `server.pem` exists."""

import base64
import json
import os
import ssl
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from mishap import act, note

TOKEN = sys.argv[2]
LOGINS = ("Bearer " + TOKEN, "Basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode())


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status: int, body: bytes, headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in (headers or {"Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def git(self, body: bytes) -> tuple[bytes, dict[str, str]]:
        path, _, query = self.path.partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": os.getcwd(),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "me",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        output = subprocess.check_output(["git", "http-backend"], input=body, env=variables)
        head, _, rest = output.partition(b"\r\n\r\n")
        return rest, dict(line.split(": ", 1) for line in head.decode().split("\r\n"))

    def read(self, body: bytes) -> None:
        if ".git/" in self.path:
            self.answer(200, *self.git(body))
        elif self.path.startswith("/v1/find/"):
            is_there = Path("effects").exists() and self.path.split("/")[-1] in Path("effects").read_text()
            self.answer(200 if is_there else 404, b"{}")
        elif self.path.startswith("/npm/"):
            self.answer(404, b"{}")
        else:
            login = self.headers["Authorization"]
            echo = json.dumps({"data": {"login": login}}).encode()
            self.answer(200, echo, {"Content-Type": "application/json", "X-Login": login})

    def write(self, body: bytes) -> None:
        done = [(json.dumps({"data": {"login": self.headers["Authorization"]}}).encode(), dict[str, str]())]
        what = f"{self.command} {self.path} {self.headers.get('Idempotency-Key', '-')} {body[:200]!r}"
        mishap = act(what, lambda: done.append(self.git(body)) if ".git/" in self.path else None)
        if mishap in ("lose", "drop"):
            self.close_connection = True
        elif mishap == "decline":
            self.answer(402, b"{}")
        elif mishap.isdigit():
            self.answer(int(mishap), b"{}", {"Location": "/v1/elsewhere"})
        else:
            self.answer(200, *done[-1])

    def serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        note("requests", f"{self.command} {self.path}")
        is_query = self.path.endswith("/graphql") and b"mutation" not in body
        if self.headers["Authorization"] not in LOGINS:
            self.answer(401, b"{}")
        elif self.command == "GET" or self.path.endswith("upload-pack") or is_query or body == b"0000":
            self.read(body)
        else:
            self.write(body)

    do_GET = do_POST = do_PUT = do_DELETE = serve


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
if Path("server.pem").exists():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("server.pem", "server.key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, "is open", flush=True)
server.serve_forever()
