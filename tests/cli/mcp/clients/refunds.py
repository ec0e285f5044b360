"""Usage: refunds.py URL CERTIFICATE. An agent on another machine, which makes a small refund and a large one."""

import asyncio
import os
import ssl
import sys
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def call(client: Client, name: str, arguments: dict[str, Any]) -> Any:
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result
    return result.structured_content


async def refund(client: Client, cents: int) -> None:
    arguments = {"argv": ["sh", "-c", "echo $CENTS >> counter"], "env": {"CENTS": str(cents)}}
    steps = [{"action": "exec", "arguments": arguments}]
    proposal = {"key": f"refund-{cents}", "title": f"Refund {cents}", "account": "site", "steps": steps}
    mission = await call(client, "propose", proposal)
    while mission["decision"] == "pending":
        print(cents, "pending", flush=True)
        mission = await call(client, "status", {"id": mission["mission"], "wait": True})
    # The second start is a retry, and must send nothing.
    for _ in range(2):
        ended = await call(client, "start", {"mission": mission["mission"]})
    print(cents, mission["decision"], ended["state"], flush=True)


async def main(url: str, certificate: str) -> None:
    headers = {"Authorization": f"Bearer {os.environ['CHECKREIN_TOKEN']}"}
    trust = ssl.create_default_context(cafile=certificate)
    async with httpx2.AsyncClient(headers=headers, verify=trust, timeout=70) as http:
        # One refund for each of the protocol's two openings.
        for mode, cents in [("legacy", 500), ("auto", 50_000)]:
            async with Client(streamable_http_client(url, http_client=http), mode=mode) as client:
                await refund(client, cents)


asyncio.run(main(*sys.argv[1:]))
