import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { checkServer, remote, server } from "./suite.js";

const client = new Client({ name: "current", version: "1" }, { versionNegotiation: { mode: "auto" } });
await client.connect(remote ? new StreamableHTTPClientTransport(remote.url, remote) : new StdioClientTransport(server));
assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");

await checkServer({ client, onlyHangsUp: Boolean(remote), call: (name, args, options) => client.callTool({ name, arguments: args }, options) });
