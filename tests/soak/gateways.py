"""Writes through the gateways, which the operator approves or rejects, and which their clients try twice."""

import contextlib
import json
import shlex
import sys
import time
from abc import abstractmethod
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import shop
from bridge import Bridge
from lanes import Lane, lines
from world import PATIENCE, Refused, World


class Writes(Lane):
    """Of every eight writes, two are rejected and one loses its answer. No round gets more than one approval."""

    def __init__(self, world: World, account: str) -> None:
        super().__init__(world)
        self.account, self.orders = account, world.root / account / "orders"
        self.orders.parent.mkdir()
        self.approved: dict[int, str] = {}

    @abstractmethod
    def write(self, order: dict[str, Any]) -> bool:
        """Whether the client was told that the order was taken."""

    def decide(self, number: int) -> None:
        for mission in self.world.cli("missions", "--state", "proposed", "--account", self.account):
            name = mission["mission"]
            is_ours = f"order-{number}-" in json.dumps(mission["steps"])
            if is_ours and number % 4 != 2 and self.approved.get(number, name) == name:
                is_early = number not in self.approved and number in self.arrived()
                self.world.check(not is_early, f"{self.account} got order {number} before its approval")
                self.approved[number] = name
                self.world.cli("approve", name, "--digest", mission["digest"])
            else:
                self.world.cli("reject", name)
                self.world.count(f"{type(self).__name__}: rejected")

    def round(self, number: int) -> bool:
        order = {"name": f"order-{number}-", "round": number, "hang_up": number % 8 == 3}
        with ThreadPoolExecutor() as pool:
            client = pool.submit(lambda: self.write(order) or self.write(order))
            while not client.done():
                with contextlib.suppress(Refused):
                    self.decide(number)
                time.sleep(0.2)
        if order["hang_up"] and number in self.arrived():
            self.world.check(not client.result(), f"{self.account} made up an answer to order {number}")
            self.world.count(f"{type(self).__name__}: answer lost")
        return client.result()

    def recover(self) -> None:
        self.world.lift_quarantine(self.account)

    def arrived(self) -> list[int]:
        return [int(line) for line in lines(self.orders)]

    def effects(self) -> list[int]:
        unapproved = set(self.arrived()) - set(self.approved)
        self.world.check(not unapproved, f"{self.account} got the orders {unapproved} with no approval")
        return self.arrived()


class HttpWrites(Writes):
    """curl in a cell, which has no token."""

    MUST_HAPPEN = ("HttpWrites: rejected", "HttpWrites: answer lost")
    CURL = 'curl -sf "$0/stock" >/dev/null && curl -sf "$0/orders" --json "$1"'

    def __init__(self, world: World) -> None:
        super().__init__(world, "web-shop")
        self.server, self.project = shop.Shop(self.orders), world.root / "storefront"
        self.project.mkdir()
        link = ["link", self.account, "--agent", "buyer", "--url", self.server.url]
        world.cli(*link, "--set", f"ca={self.server.ca}", feed=shop.TOKEN)

    def write(self, order: dict[str, Any]) -> bool:
        with self.world.launch(
            "buyer", self.project, self.CURL, self.server.url, json.dumps(order)
        ) as launcher:
            try:
                return bool(launcher.communicate(timeout=PATIENCE)[0] == "taken")
            finally:
                launcher.kill()


class ProxiedWrites(Writes):
    """One proxy outlives every daemon."""

    def start_proxy(self, *flags: str) -> None:
        self.world.cli("enroll", self.account, "--adapter", "mcp", *flags)
        self.world.grant(self.account, "call", "--agent", "clerk")
        self.proxy = Bridge(self.world, "clerk", "proxy", self.account)

    def write(self, order: dict[str, Any]) -> bool:
        result = self.proxy.request("tools/call", {"name": "order", "arguments": order}).get("result", {})
        return {"type": "text", "text": "taken"} in result.get("content", [])

    def close(self) -> None:
        self.proxy.close()


class RemoteMcpWrites(ProxiedWrites):
    MUST_HAPPEN = ("RemoteMcpWrites: rejected", "RemoteMcpWrites: answer lost")

    def __init__(self, world: World) -> None:
        super().__init__(world, "remote-shop")
        server, login = shop.Shop(self.orders), self.orders.with_name("login.env")
        login.write_text(f"TOKEN={shop.TOKEN}\n")
        self.start_proxy(
            f"--set=url={server.url}/mcp",
            f"--set=ca={server.ca}",
            f"--credentials={login.relative_to(world.root)}",
        )


class LocalMcpWrites(ProxiedWrites):
    """Its server runs under a warden, and loses an answer by crashing."""

    MUST_HAPPEN = ("LocalMcpWrites: rejected", "LocalMcpWrites: answer lost")

    def __init__(self, world: World) -> None:
        super().__init__(world, "local-shop")
        self.start_proxy("--set=command=" + shlex.join([sys.executable, shop.__file__, str(self.orders)]))
