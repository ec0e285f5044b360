"""A client of one of the commands that serve MCP on standard input and output."""

import itertools
import json
import subprocess
import threading
from typing import Any

from world import PATIENCE, World


class Bridge:
    def __init__(self, world: World, agent: str, *words: str) -> None:
        self.world, self.ids = world, itertools.count()
        self.process = world.spawn("mcp", *words, CHECKREIN_AGENT=agent, CHECKREIN_SOCKET=world.socket)
        client = {"name": "soak", "version": "1"}
        self.request(
            "initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        )
        self.send({"method": "notifications/initialized"})

    def send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0"} | message), file=self.process.stdin, flush=True)

    def request(self, method: str, params: dict[str, Any]) -> Any:
        """Gives the whole answer, which has a result or an error."""
        self.send({"id": next(self.ids), "method": method, "params": params})
        assert self.process.stdout
        watchdog = threading.Timer(PATIENCE, self.process.kill)
        watchdog.start()
        try:
            while "id" not in (message := json.loads(self.process.stdout.readline())):
                pass
        finally:
            watchdog.cancel()
        return message

    def close(self) -> None:
        try:
            self.process.communicate(timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            self.world.check(False, f"{self.process.args!r} outlived its input")
            self.process.kill()
