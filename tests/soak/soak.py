"""soak.py BINARY [MINUTES] [SEED]: see scripts/soak.

Two homes get the same work. In both, Chromium and actors are killed at random. In one the daemon is too. In the other
it lives throughout, since a leak shows only in a process that lasts.
"""

import contextlib
import json
import random
import shutil
import statistics
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import processes
from cells import Confined
from gateways import HttpWrites, LocalMcpWrites, RemoteMcpWrites
from lanes import Bulk, Commands, Compute, Delegation, Game, Lane, McpAgent
from world import Refused, World

LANES: list[Callable[[World], Lane]] = [
    Commands,
    Bulk,
    Game,
    Compute,
    McpAgent,
    Delegation,
    Confined,
    HttpWrites,
    RemoteMcpWrites,
    LocalMcpWrites,
]
PAUSE = 1.0
KILL_WITHIN = 12.0
# The last quarter's memory may be this many times the second's.
MEMORY_GROWTH = 1.1
# Pools keep a few spares. A leak of one for each kill or round is far above it.
SPARES = 8
# The store keeps this many of its sealed files open.
VOLUMES_MAX = 32


def work(lane: Lane, over: threading.Event) -> None:
    name, world = type(lane).__name__, lane.world
    number, last_success = 0, time.monotonic()
    while not over.wait(PAUSE):
        number += 1
        try:
            if lane.round(number):
                lane.succeeded.append(number)
                last_success = time.monotonic()
                continue
            world.count(f"{name}: did not succeed")
        except Refused as refusal:
            world.count(f"{name}: {refusal.code}")
        with contextlib.suppress(Refused):
            lane.recover()
        if time.monotonic() - last_success > 120:
            return world.check(False, f"{name} got nothing done for two minutes")


def kill_daemon(world: World, dice: random.Random) -> bool:
    daemon = world.daemon()
    return daemon is not None and processes.kill(daemon, world.root)


def kill_chromium(world: World, dice: random.Random) -> bool:
    profile = f"--user-data-dir={world.home}"
    found = [pid for pid in processes.of(world.root) if profile in processes.command_line(pid)]
    return bool(found) and processes.kill(dice.choice([min(found), dice.choice(found)]), world.root)


def kill_actor(world: World, dice: random.Random) -> bool:
    actors = [it["actor"] for it in world.cli("tree") if it["parent"]]
    return bool(world.cli("restart", dice.choice(actors), "--force"))


def harm(world: World, kills: list[Callable[..., bool]], seed: int, over: threading.Event) -> None:
    dice = random.Random(seed)
    while not over.wait(dice.uniform(0, KILL_WITHIN)):
        kill = dice.choice(kills)
        with contextlib.suppress(Refused):
            if kill(world, dice):
                world.count(kill.__name__)


def guarded(world: World, job: Callable[..., None], *arguments: Any) -> threading.Thread:
    def run() -> None:
        try:
            job(*arguments)
        except Exception:  # noqa: BLE001 (it is reported as a flaw, and the home is still wound up)
            world.check(False, traceback.format_exc())

    thread = threading.Thread(target=run)
    thread.start()
    return thread


def holdings_at_rest(world: World, lanes: list[Lane]) -> dict[str, int]:
    """With every account loaded and logged in, and nothing running."""
    for lane in lanes:
        with contextlib.suppress(Refused):
            lane.recover()
    time.sleep(3)
    return processes.holdings(world.cli("up")["pid"])


def check_effects(lane: Lane) -> dict[str, int]:
    name, effects, seen = type(lane).__name__, lane.effects(), {"succeeded": len(lane.succeeded)}
    lane.world.check(bool(lane.succeeded), f"{name} never succeeded")
    for what in lane.MUST_HAPPEN:
        lane.world.check(lane.world.tally[what] > 0, f"this never happened: {what}")
    if effects is None:
        return seen
    repeated = [number for number, times in Counter(effects).items() if times > 1]
    missing = set(lane.succeeded) - set(effects)
    lane.world.check(not repeated, f"{name} repeated the effects of rounds {repeated}")
    lane.world.check(not missing, f"{name} succeeded with no effect in rounds {missing}")
    return seen | {"effects": len(effects), "repeated": len(repeated)}


def check_leaks(world: World, before: dict[str, int], after: dict[str, int], memory: list[int]) -> Any:
    for what, count in after.items():
        most = VOLUMES_MAX if what == "volumes" else before[what] + SPARES
        world.check(count <= most, f"its {what} went from {before[what]} to {count}")
    size = len(memory) // 4
    quarters = [round(statistics.median(memory[size * n :][:size]) / 1024) for n in range(4)]
    world.check(quarters[3] <= quarters[1] * MEMORY_GROWTH, f"its memory still grows: {quarters} MiB")
    return {"at_first": before, "at_last": after, "median_mib_by_quarter": quarters}


def wind_up(world: World, lanes: list[Lane]) -> list[str]:
    """Gives the command lines of the processes that were left."""
    for lane in lanes:
        lane.close()
    with contextlib.suppress(Refused):
        world.cli("down")
    time.sleep(3)
    left = {pid: processes.command_line(pid) for pid in processes.of(world.root)}
    for pid in left:
        processes.kill(pid, world.root)
    return list(left.values())


def soak(world: World, kills: list[Callable[..., bool]], seconds: int, seed: int) -> dict[str, Any]:
    lanes: list[Lane] = []
    try:
        lanes.extend(kind(world) for kind in LANES)
        before, daemon, over = holdings_at_rest(world, lanes), world.cli("up")["pid"], threading.Event()
        threads = [guarded(world, work, lane, over) for lane in lanes]
        threads.append(guarded(world, harm, world, kills, seed, over))
        memory = []
        for _ in range(seconds):
            time.sleep(1)
            memory.append(processes.resident_kib(daemon))
        over.set()
        for thread in threads:
            thread.join()

        after, audit = holdings_at_rest(world, lanes), world.cli("audit", "--recompute")
        world.check(audit["ok"], f"the audit found {audit['violations'][:5]}")
        world.check(audit["recomputed"]["matched"] > 0, "no calculation was recomputed")
        seen = {type(lane).__name__: check_effects(lane) for lane in lanes} | {"events": audit["events"]}
        if kill_daemon not in kills:
            world.check(world.daemon() == daemon, "its daemon ended")
            seen["daemon"] = check_leaks(world, before, after, memory)
    finally:
        left = wind_up(world, lanes)
    world.check(not left, f"these outlived `down`: {left}")
    world.check("panicked" not in (world.home / "daemon.log").read_text(), "its daemon panicked")
    for kill in kills:
        world.check(world.tally[kill.__name__] > 0, f"{kill.__name__} never happened")
    return seen | {"tally": dict(sorted(world.tally.items())), "flaws": world.flaws}


def main(binary: str, minutes: str = "30", seed: str = "1") -> int:
    root = Path(tempfile.mkdtemp(prefix="checkrein-soak-"))
    # A build in the meantime must not replace it.
    program = Path(shutil.copy(binary, root))
    plans = {"killed": [kill_daemon, kill_chromium, kill_actor], "lasting": [kill_chromium, kill_actor]}
    seconds = round(float(minutes) * 60)
    with ThreadPoolExecutor() as pool:
        runs = {
            name: pool.submit(soak, World(program, root / name), kills, seconds, int(seed))
            for name, kills in plans.items()
        }
    seen = {name: run.result() for name, run in runs.items()}
    print(json.dumps({"minutes": float(minutes), "seed": int(seed)} | seen, indent=2))
    if any(it["flaws"] for it in seen.values()):
        print(f"The homes are kept in {root}.", file=sys.stderr)
        return 1
    shutil.rmtree(root)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
