import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { checkServer, remote, server } from "./suite.js";

const Remote = remote?.url.pathname === "/sse" ? SSEClientTransport : StreamableHTTPClientTransport;

// This client tells only its transport which revision it agreed on.
let revision = "";
const transport = Object.assign(remote ? new Remote(remote.url, remote) : new StdioClientTransport(server), {
  setProtocolVersion(/** @type {string} */ agreed) {
    revision = agreed;
  },
});
const client = new Client({ name: "legacy", version: "1" });
await client.connect(transport);
assert.equal(revision, "2025-11-25");

await checkServer({
  client,
  call: async (name, args, options) =>
    /** @type {import("./suite.js").Result} */ (await client.callTool({ name, arguments: args }, undefined, options)),
});
