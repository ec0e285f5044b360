"""One scratch home with its accounts, and the command line that reaches it."""

import json
import os
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

ENGINE = Path(__file__).resolve().parents[2] / "target/tools/quickjs/node_modules/quickjs-wasi/quickjs.wasm"
# Only a hang takes this long.
PATIENCE = 120


class Refused(Exception):
    """An error with a code, as every command and tool gives one."""

    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(error["message"])
        self.code: str = error["code"]


def eventually(holds: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


class World:
    def __init__(self, binary: Path, root: Path) -> None:
        self.binary, self.root, self.home = binary, root, root / "home"
        self.home.mkdir(parents=True, mode=0o700)
        limits = "unfinished = 100\nretained = 10000\nrecords = 100000"
        (self.home / "config.toml").write_text(f'js_engine = "{ENGINE}"\n[tasks]\n{limits}\n')
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(root), "CHECKREIN_HOME": str(self.home)}
        self.socket = str(self.home / "run/agent.sock")
        self.tally: Counter[str] = Counter()
        self.flaws: list[str] = []
        self._counting = threading.Lock()

    def count(self, what: str) -> None:
        with self._counting:
            self.tally[what] += 1

    def check(self, holds: bool, flaw: str) -> None:
        if not holds:
            self.flaws.append(flaw)

    def spawn(self, *words: str, **variables: str) -> "subprocess.Popen[str]":
        return self._spawn(self.root, words, variables)

    def launch(self, agent: str, project: Path, script: str, *arguments: str) -> "subprocess.Popen[str]":
        """Runs a shell script in a cell."""
        words = ("launch", "--agent", agent, "--preset", "confined", "--", "sh", "-c", script, *arguments)
        return self._spawn(project, words, {})

    def _spawn(
        self, folder: Path, words: tuple[str, ...], variables: dict[str, str]
    ) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [self.binary, *words],
            cwd=folder,
            env=self.environment | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )

    def cli(self, *words: str, feed: str = "", **variables: str) -> Any:
        with self.spawn("--json", *words, **variables) as command:
            try:
                answer = json.loads(command.communicate(feed, PATIENCE)[0])
            finally:
                command.kill()
        if isinstance(answer, dict) and answer.get("error"):
            raise Refused(answer["error"])
        return answer

    def enroll(self, account: str, adapter: str, *settings: str) -> None:
        self.cli("enroll", account, "--adapter", adapter, *(f"--set={it}" for it in settings))

    def enroll_folder(self, account: str, adapter: str) -> Path:
        folder = self.root / account
        folder.mkdir()
        self.enroll(account, adapter, f"dir={folder}")
        return folder

    def grant(self, account: str, capability: str, *flags: str) -> None:
        self.cli("grant", account, "--allow", capability, "--for", "7d", *flags)

    def run(self, account: str, steps: list[dict[str, Any]]) -> Any:
        return self.cli("run", "--yes", "-", feed=json.dumps({"account": account, "steps": steps}))

    def lift_quarantine(self, account: str) -> None:
        if self.cli("quarantine", "--account", account):
            self.cli("reconcile", account, "--outcome", "applied", "--note", "The counter is checked later")
            self.count("reconciled")

    def daemon(self) -> int | None:
        try:
            return int(self.cli("status")["pid"])
        except Refused:
            return None
