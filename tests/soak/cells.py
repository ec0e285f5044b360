"""Sessions in a cell, which end, are stopped or lose their launcher, and whose changes are then undone."""

import shutil
import subprocess
from pathlib import Path

import processes
from lanes import Lane
from world import PATIENCE, World, eventually

AT_FIRST = {"kept": "kept\n", "edited": "old\n", "gone": "gone\n"}
CHANGES = {"added/new": "added", "edited": "modified", "gone": "deleted"}
# All that it starts has the mark in its environment. The launcher has only the first half, in its arguments.
EDIT = """export MARK="$0/in-cell"
mkdir added; echo "$1" > added/new; echo "$1" >> edited; rm gone
trap '' TERM; (setsid sleep 600 >/dev/null &)
echo "$CHECKREIN_SESSION"
"""


class Confined(Lane):
    MUST_HAPPEN = ("sessions ended", "sessions stopped", "sessions lost", "sessions undone")

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.project = world.root / "workshop"
        self.project.mkdir()
        self.recover()

    def files(self) -> dict[str, str]:
        found = (path for path in self.project.rglob("*") if path.is_file())
        return {str(path.relative_to(self.project)): path.read_text() for path in found}

    def stop(self, session: str, mark: Path) -> None:
        """A stop that names no unknown says that nothing is left, and that must be so as it answers."""
        answer = self.world.cli("stop", session)
        if answer["recorded"] and all(it["cessation"] != "unknown" for it in answer["sessions"]):
            self.world.check(not processes.of(mark), f"{session} outlived its stop: {answer}")
            self.world.count("sessions stopped")

    def run_session(self, number: int) -> str:
        """Gives the session's id, or nothing if its command never got that far."""
        ending, half = ["ended", "stopped", "lost"][number % 3], self.world.root / f"round-{number}"
        mark, script = half / "in-cell", EDIT + ("" if ending == "ended" else "sleep 600")
        launcher = self.world.launch("builder", self.project, script, str(half), str(number))
        assert launcher.stdout
        try:
            session = str(launcher.stdout.readline().strip())
            # A kill of the daemon may end it first.
            eventually(lambda: launcher.poll() is not None or len(processes.of(mark)) >= 2)
            if session and ending == "stopped":
                self.stop(session, mark)
            elif session and ending == "lost" and launcher.poll() is None:
                launcher.kill()
                self.world.count("sessions lost")
            if launcher.wait(PATIENCE) == 0:
                self.world.check(not processes.of(mark), f"{session} outlived its launcher")
                self.world.count("sessions ended")
            return session
        except subprocess.TimeoutExpired:
            self.world.check(False, f"the launcher of round {number} hung")
            return ""
        finally:
            launcher.kill()
            self.world.check(eventually(lambda: not processes.of(half)), f"round {number} left a process")
            launcher.communicate()

    def round(self, number: int) -> bool:
        if not (session := self.run_session(number)):
            return False
        # Nobody need sign for a cell: the daemon sees for itself that it is gone.
        self.world.cli("stop", session)
        unknown = self.world.cli("stop", session)["sessions"]
        self.world.check(not unknown, f"the end of {session} stays unknown: {unknown}")

        changes = {it["path"]: it["change"] for it in self.world.cli("changes", session)}
        self.world.check(changes == CHANGES, f"{session} is said to have changed {changes}")
        if self.world.cli("undo", session, "--yes")["state"] != "succeeded":
            return False
        self.world.check(self.files() == AT_FIRST, f"the undo of {session} left {self.files()}")
        self.world.count("sessions undone")
        return True

    def recover(self) -> None:
        shutil.rmtree(self.project / "added", ignore_errors=True)
        for name, text in AT_FIRST.items():
            (self.project / name).write_text(text)
        for account in self.world.cli("accounts"):
            if account["adapter"] == "snapshots":
                self.world.lift_quarantine(account["account"])
