"""An ACP agent with the fault that its argument names. It adds a line to `counter` for each prompt."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

FAULT = sys.argv[1]
HISTORY = Path("history")
COPIES = {"forgets": 0, "repeats": 2}


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind: str, /, **fields: Any) -> None:
    params = {"sessionId": "s", "update": {"sessionUpdate": kind, **fields}}
    send(method="session/update", params=params)


def say(text: str, who: str = "agent") -> None:
    update(f"{who}_message_chunk", content={"type": "text", "text": text})


def note(name: str, line: object) -> None:
    with open(name, "a") as file:
        print(line, file=file)


def initialize() -> dict[str, Any]:
    if FAULT == "stillborn":
        sys.exit("no licence")
    if FAULT == "babbles":
        print("Welcome to Agent!", flush=True)
    return {
        "protocolVersion": 7 if FAULT == "newer" else 1,
        "agentCapabilities": {"loadSession": FAULT != "amnesiac"},
    }


def new() -> dict[str, Any]:
    choices = [{"value": name, "name": name} for name in ("tiny", "huge")]
    models = {"id": "m", "name": "Model", "category": "model", "type": "select"}
    return {"sessionId": "s", "configOptions": [{**models, "currentValue": "tiny", "options": choices}]}


def load() -> dict[str, Any]:
    for _ in range(COPIES.get(FAULT, 1)):
        for block in json.loads(HISTORY.read_text()):
            say(block["text"], "user")
        say("An old answer.")
    return {}


def ask(command: str) -> dict[str, Any]:
    call = {"toolCallId": "1", "title": "rm", "kind": "execute", "rawInput": {"command": command}}
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
    params = {"sessionId": "s", "toolCall": call, "options": options}
    send(id="ask", method="session/request_permission", params=params)
    return call


def until_cancelled() -> dict[str, Any]:
    note("heard", json.loads(input())["method"])
    return {"stopReason": "cancelled"}


def prompt(blocks: object) -> dict[str, Any]:
    note("counter", "prompt")
    HISTORY.write_text(json.dumps(blocks))
    say("Hello.")
    if Path("reply").exists():
        say(Path("reply").read_text())
    if FAULT in ("crashes", "forgets", "repeats", "amnesiac"):
        sys.exit("out of memory")
    if FAULT == "garbles":
        print('{"not": "json-rpc"}', flush=True)
    while FAULT == "endless":
        say("la" * 32_000)
    if FAULT == "spends":
        update("usage_update", used=900, size=1_000)
        return until_cancelled()
    if FAULT == "asks":
        ask("rm")
        return until_cancelled()
    if FAULT == "leaks":
        key = os.environ["API_KEY"]
        ask(f"login {key}")
        note("heard", json.loads(input())["result"]["outcome"]["optionId"])
        sys.exit(f"{key} {'.' * 980} bye")
    if FAULT == "disobeys":
        call = ask("rm")
        note("heard", json.loads(input())["result"]["outcome"]["optionId"])
        update("tool_call", status="completed", **call)
        return until_cancelled()
    if FAULT == "litters":
        subprocess.Popen(["sleep", "300"], start_new_session=True)
    if FAULT == "lingers":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        note("pids", subprocess.Popen(["sleep", "300"], start_new_session=True).pid)
        return until_cancelled()
    return {"stopReason": "end_turn"}


for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "session/prompt":
        result = prompt(request["params"]["prompt"])
    else:
        result = {"initialize": initialize, "session/new": new, "session/load": load}[request["method"]]()
    send(id=request["id"], result=result)
