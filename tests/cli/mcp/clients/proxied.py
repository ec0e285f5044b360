"""Usage: proxied.py BINARY legacy|auto. Calls two tools of the reference server through the proxy."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters


async def main(command: str, mode: str) -> None:
    proxy = StdioServerParameters(command=command, args=["mcp", "proxy", "all"], env=dict(os.environ))
    async with Client(proxy, mode=mode) as client:
        assert any(tool.name == "echo" for tool in (await client.list_tools()).tools)
        weather = await client.call_tool("get-structured-content", {"location": "Chicago"})
        echo = await client.call_tool("echo", {"message": mode})
        print(sorted(weather.structured_content), echo.content[0].text)


asyncio.run(main(*sys.argv[1:]))
