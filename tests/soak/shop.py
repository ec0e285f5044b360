"""The far side of the gateways, which writes each order that reaches it to a file.

As a program, `shop.py FILE` is an MCP server on standard input and output.
"""

import json
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

TOKEN = "soak-0123456789-token"
CERTIFICATES = """key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
openssl req -x509 $key -keyout ca.key -out ca.pem -subj /CN=Soak
openssl req -x509 $key -keyout server.key -out server.pem -subj /CN=localhost -CA ca.pem -CAkey ca.key \\
  -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE"""


class HangUp(Exception):
    """The order is taken, and its answer is lost."""


def take(orders: Path, order: dict[str, Any]) -> str:
    with orders.open("a") as file:
        print(order["round"], file=file)
    if order["hang_up"]:
        raise HangUp
    return "taken"


def answer_mcp(orders: Path, request: dict[str, Any]) -> str:
    """A notification has no answer."""
    if "id" not in request:
        return ""
    result: dict[str, Any] = {}
    if request["method"] == "initialize":
        server = {"name": "shop", "version": "1"}
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}
    elif request["method"] == "tools/list":
        result = {"tools": [{"name": "order", "inputSchema": {"type": "object"}}]}
    elif request["method"] == "tools/call":
        result = {"content": [{"type": "text", "text": take(orders, request["params"]["arguments"])}]}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result})


class Shop(ThreadingHTTPServer):
    """It takes orders over TLS on loopback, at `/orders` and as an MCP server at `/mcp`."""

    def __init__(self, orders: Path) -> None:
        super().__init__(("127.0.0.1", 0), Counter)
        self.orders, folder = orders, orders.parent
        self.url, self.ca = f"https://localhost:{self.server_port}", folder / "ca.pem"
        subprocess.run(["sh", "-ec", CERTIFICATES], cwd=folder, check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(folder / "server.pem", folder / "server.key")
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request: object, client_address: object) -> None:
        """Either side may hang up."""


class Counter(BaseHTTPRequestHandler):
    server: Shop

    def reply(self, status: int, body: str) -> None:
        self.send_response_only(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """The file of orders is its only record."""

    def do_GET(self) -> None:
        self.reply(200 if self.path == "/stock" else 405, "[]")

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.headers["authorization"] != f"Bearer {TOKEN}":
            self.reply(401, "")
        elif self.path == "/mcp":
            answer = answer_mcp(self.server.orders, body)
            self.reply(200 if answer else 202, answer)
        else:
            self.reply(200, take(self.server.orders, body))


if __name__ == "__main__":
    for line in sys.stdin:
        if answer := answer_mcp(Path(sys.argv[1]), json.loads(line)):
            print(answer, flush=True)
