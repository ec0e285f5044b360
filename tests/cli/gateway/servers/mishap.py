"""What befalls a server's next write, as a test has put it in the file `next`. Each effect is a line in `effects`."""

import os
import time
from collections.abc import Callable
from pathlib import Path


def note(name: str, line: str) -> None:
    with Path(name).open("a") as file:
        file.write(line + "\n")


def wait_for_release() -> None:
    note("held", str(os.getpid()))
    while not Path("go").exists():
        time.sleep(0.01)
    Path("held").unlink(missing_ok=True)


def act(what: str, effect: Callable[[], None] = lambda: None) -> str:
    """Has the effect, unless the mishap comes first, and gives the mishap's name."""
    mishap = Path("next").read_text() if Path("next").exists() else ""
    Path("next").unlink(missing_ok=True)
    if mishap == "linger":
        wait_for_release()
    if mishap not in ("lose", "decline"):
        effect()
        note("effects", what)
    if mishap == "hold":
        wait_for_release()
    if mishap == "die":
        os._exit(1)
    return mishap
