// Usage: node proxied.cjs BINARY legacy|auto. Calls two tools of the reference server through the proxy.
const assert = require("node:assert");
const { log } = require("node:console");
const process = require("node:process");
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

async function main(command, mode) {
  const client = new Client({ name: "proxied", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(new StdioClientTransport({ command, args: ["mcp", "proxy", "all"], env: process.env }));
  assert((await client.listTools()).tools.some((tool) => tool.name === "echo"));
  const weather = await client.callTool({ name: "get-structured-content", arguments: { location: "Chicago" } });
  const echo = await client.callTool({ name: "echo", arguments: { message: mode } });
  log(Object.keys(weather.structuredContent).sort(), echo.content[0].text);
  await client.close();
}

main(...process.argv.slice(2));
