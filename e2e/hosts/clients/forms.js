// Both official clients show Gangway's forms. Its arguments are the binary, and a goal that asks an approval and a question.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Client as CurrentClient } from "@modelcontextprotocol/client";
import { StdioClientTransport as CurrentTransport } from "@modelcontextprotocol/client/stdio";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { server } from "./suite.js";

const capabilities = { elicitation: { form: {} } };

/** Answers an approval, then a question, and keeps what it was shown. */
function person() {
  /** @type {Record<string, string | boolean>[]} */
  const answers = [{ decision: "approve_once" }, { q1_2: true }];
  /** @type {string[]} */
  const shown = [];
  /** @param {{params: {message: string}}} request */
  const fill = async (request) => ({ action: /** @type {const} */ ("accept"), content: answers[shown.push(request.params.message) - 1] });
  return { shown, fill };
}

/**
 * @param {CurrentClient | LegacyClient} client
 * @param {string[]} shown
 */
async function delegate(client, shown) {
  after(() => client.close());
  // Listing makes the client validate results against the output schemas.
  await client.listTools();
  /** @type {(name: string, args: Record<string, unknown>) => Promise<{task_id: string, status: string}>} */
  const call = async (name, args) => {
    const result = /** @type {import("./suite.js").Result} */ (await client.callTool({ name, arguments: args }));
    assert.ok(!result.isError, JSON.stringify(result));
    return /** @type {{task: {task_id: string, status: string}}} */ (result.structuredContent).task;
  };
  const { task_id } = await call("create_task", { goal: process.argv[3], worker_profile: "talker", start: true });
  assert.equal((await call("get_task", { task_id, wait_ms: 50_000 })).status, "completed");
  assert.match(shown.join("\n"), /make install[^]*Which stores/);
}

test("an older client is asked in the middle of the call", async () => {
  const [client, { shown, fill }] = [new LegacyClient({ name: "forms", version: "1" }, { capabilities }), person()];
  client.setRequestHandler(ElicitRequestSchema, fill);
  await client.connect(new LegacyTransport(server));
  await delegate(client, shown);
});

test("a current client calls again with the answer", async () => {
  const [client, { shown, fill }] = [new CurrentClient({ name: "forms", version: "1" }, { capabilities, versionNegotiation: { mode: "auto" } }), person()];
  client.setRequestHandler("elicitation/create", fill);
  await client.connect(new CurrentTransport(server));
  assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");
  await delegate(client, shown);
});
