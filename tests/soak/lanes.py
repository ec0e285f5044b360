"""Each kind of work, with a count of its effects that is kept outside Checkrein."""

import contextlib
import itertools
import json
import shlex
import time
from abc import ABC, abstractmethod
from collections import Counter
from pathlib import Path
from typing import Any

from bridge import Bridge
from tap import Tap
from world import PATIENCE, Refused, World


class Lane(ABC):
    """A round takes one piece of work as far as it will go. Rounds are numbered, and so are their effects."""

    # What must be in the tally by the end, or some of the lane's checks were never made.
    MUST_HAPPEN: tuple[str, ...] = ()

    def __init__(self, world: World) -> None:
        self.world = world
        self.succeeded: list[int] = []

    @abstractmethod
    def round(self, number: int) -> bool:
        """Whether the work succeeded."""

    def recover(self) -> None:
        """What an operator does after a round that did not."""

    def effects(self) -> list[int] | None:
        """The round of each effect, for work that has any."""
        return None

    def close(self) -> None:
        """Ends what the lane started."""


def lines(path: Path) -> list[str]:
    return path.read_text().splitlines() if path.exists() else []


def counted(number: int, then: str) -> list[str]:
    return ["sh", "-c", f"echo {number} >> counter; {then}"]


class Commands(Lane):
    STUBBORN = "trap '' TERM; (setsid sleep 600 &); sleep 600"

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.folder = world.enroll_folder("site", "process")
        world.grant("site", "exec")

    def round(self, number: int) -> bool:
        run = ["run", "--yes", "--account", "site", "--key", f"command-{number}"]
        if number % 20 == 0:
            self.world.cli(*run, "--deadline", "1s", "--", *counted(number, self.STUBBORN))
            return False
        run += ["--", *counted(number, "sleep 0.3")]
        with contextlib.suppress(Refused):
            self.world.cli(*run)
        # A script that did not hear the answer asks again under the same key.
        return bool(self.world.cli(*run)["state"] == "succeeded")

    def recover(self) -> None:
        self.world.lift_quarantine("site")

    def effects(self) -> list[int]:
        return [int(line) for line in lines(self.folder / "counter")]


class Bulk(Lane):
    """Enough events to fill the caches and seal many volumes."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        world.enroll("void", "noop")
        world.grant("void", "echo")

    def round(self, number: int) -> bool:
        steps = [{"action": "echo", "payload": "x" * 200}] * 100
        return bool(self.world.run("void", steps)["state"] == "succeeded")

    def recover(self) -> None:
        self.world.lift_quarantine("void")


class Game(Lane):
    ORDERS = ("gather wood", "gather stone", "build farm", "scout rival", "harvest food", "repair wall")
    # Each round has a command of its own, for as long as these last.
    COMMANDS = tuple(" and ".join(orders) for orders in itertools.product(ORDERS, repeat=6))

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.server = world.spawn("game", "serve", "--listen", "127.0.0.1:0", "--json")
        assert self.server.stdout
        self.tap = Tap(json.loads(self.server.stdout.readline())["url"])
        world.enroll("valley", "iocalc-browser", f"url={self.tap.url}")
        world.grant("valley", "play_season")

    def round(self, number: int) -> bool:
        step = {"action": "play_season", "command": self.COMMANDS[number]}
        return bool(self.world.run("valley", [step])["state"] == "succeeded")

    def recover(self) -> None:
        self.world.lift_quarantine("valley")
        self.world.cli("connect", "valley", "--previous-controller-stopped")

    def effects(self) -> list[int]:
        rounds = {command: number for number, command in enumerate(self.COMMANDS)}
        return [rounds[command] for command in self.tap.commands]

    def close(self) -> None:
        self.server.terminate()
        self.server.communicate()


class Compute(Lane):
    CODE = """const prices = JSON.parse((await research("prices/all.json")).data);
    return input * prices.reduce((sum, price) => sum + price);"""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        (world.enroll_folder("prices", "folder") / "all.json").write_text(json.dumps([1] * 1000))
        world.grant("prices", "research")

    def round(self, number: int) -> bool:
        result = self.world.cli("compute", "-", "--input", str(number), feed=self.CODE)
        succeeded = bool(result["outcome"] == "succeeded")
        self.world.check(not succeeded or result["value"] == number * 1000, f"a wrong sum: {result}")
        return succeeded


class McpAgent(Lane):
    """One bridge outlives every daemon."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.folder = world.enroll_folder("project", "process")
        world.grant("project", "exec", "--agent", "coder")
        self.bridge = Bridge(world, "coder", "serve")

    def tool(self, name: str, **arguments: Any) -> Any:
        result = self.bridge.request("tools/call", {"name": name, "arguments": arguments})["result"]
        if result["isError"]:
            raise Refused(result["structuredContent"]["error"])
        return result["structuredContent"]

    def round(self, number: int) -> bool:
        steps = [{"action": "exec", "arguments": {"argv": counted(number, "sleep 0.2")}}]
        plan = self.tool("propose", key=f"plan-{number}", title="Count", account="project", steps=steps)
        self.world.cli("approve", plan["mission"], "--digest", plan["digest"])
        start = {"mission": plan["mission"], "key": f"start-{number}", "wait": True}
        with contextlib.suppress(Refused):
            self.tool("start", **start)
        # Hosts repeat calls.
        return bool(self.tool("start", **start)["state"] == "succeeded")

    def recover(self) -> None:
        self.world.lift_quarantine("project")

    def effects(self) -> list[int]:
        return [int(line) for line in lines(self.folder / "counter")]

    def close(self) -> None:
        self.bridge.close()


class Delegation(Lane):
    """A task's effect is the prompt that brings its request to the scripted worker."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.heard, self.task = world.root / "heard", ""
        worker = shlex.join(
            ["sh", "-c", 'tee -a "$0" | "$1" demo-worker', str(self.heard), str(world.binary)]
        )
        world.enroll("reviewer", "acp", f"command={worker}", f"dir={world.root}")
        for agent in ["planner", "reviewer"]:
            key = world.cli("operator", "key", CHECKREIN_HOME=str(world.root / agent))["key"]
            world.cli("task", "bind", agent, key)
        world.grant("reviewer", "delegate", "--agent", "planner")
        world.grant("planner", "delegate", "--agent", "reviewer")

    def owner(self, agent: str, *words: str, feed: str = "") -> Any:
        home = str(self.world.root / agent)
        return self.world.cli(
            "task", *words, feed=feed, CHECKREIN_HOME=home, CHECKREIN_SOCKET=self.world.socket
        )

    def approve(self, *agents: str) -> Any:
        """Waits for the next held message, and gives it once these owners have signed."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            task = self.owner(agents[0], "show", self.task)
            for message in task["messages"]:
                if message["state"] == "held":
                    for agent in agents:
                        self.owner(agent, "approve", self.task, "--digest", message["digest"])
                    return message
            if task["status"] != "working" or task["uncertain"]:
                raise Refused({"code": "task_without_reply", "message": task["next"]})
            time.sleep(0.1)
        raise TimeoutError(f"{self.task} stayed working")

    def round(self, number: int) -> bool:
        self.task = f"task-{number}"
        terms = {"id": self.task, "from": "planner", "to": "reviewer", "criteria": "Short."}
        given = {
            "requirement": f"Round {number} ends here.",
            "excerpts": [{"id": "changes", "text": "None."}],
        }
        self.owner("planner", "create", "-", feed=json.dumps(terms | given))
        self.approve("planner", "reviewer")
        question = self.approve("reviewer")["event_id"]
        self.owner("planner", "answer", self.task, f"For {number} users.", "--question", question)
        self.approve("planner", "reviewer")
        digest = self.approve("reviewer")["digest"]
        return bool(self.owner("planner", "accept", self.task, "--digest", digest)["status"] == "accepted")

    def recover(self) -> None:
        for task in self.world.cli("task", "list", "--pending"):
            self.owner("planner", "cancel", task["task"])
        self.world.lift_quarantine("reviewer")

    def effects(self) -> list[int]:
        prompts = [json.loads(line) for line in lines(self.heard) if '"session/prompt"' in line]
        texts = Counter(prompt["params"]["prompt"][0]["text"] for prompt in prompts)
        self.world.check(max(texts.values(), default=1) == 1, "the worker heard a prompt twice")
        requests = (text for text in texts.elements() if '"kind":"answer"' not in text)
        return [int(text.split("Round ")[1].split()[0]) for text in requests]
