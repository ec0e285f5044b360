"""A guestbook that is just large enough to have a database to migrate and a server to test."""

import socketserver
import sqlite3
import sys
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

DATABASE = "guestbook.db"
SOCKET = Path("guestbook.sock")


class Page(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        try:
            with closing(sqlite3.connect(DATABASE)) as database:
                (count,) = database.execute("select count(*) from entries").fetchone()
        except sqlite3.Error as error:
            # No body follows, since `curl --fail` hangs up at the status, and the trace of that
            # broken write would bury the cause in the server's output.
            self.log_error("%s", error)
            self.send_response(500)
            self.end_headers()
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{count} entries\n".encode())

    def address_string(self) -> str:
        return str(SOCKET)


def migrate() -> None:
    with closing(sqlite3.connect(DATABASE)) as database:
        database.executescript(sys.stdin.read())


def serve() -> None:
    with suppress(FileNotFoundError):
        SOCKET.unlink()
    with socketserver.UnixStreamServer(str(SOCKET), Page) as server:
        print(f"listening on {SOCKET}", flush=True)
        server.serve_forever()


match sys.argv[1:]:
    case ["migrate"]:
        migrate()
    case ["serve"]:
        serve()
    case _:
        sys.exit("usage: guestbook migrate|serve")
