import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { eventually, remote, server } from "./suite.js";

/** Starts a server of its own, unless one runs. Under `full` a command's process id is the host's. */
async function connect() {
  const tasks = new TasksClientExtension();
  const client = new Client({ name: "tasks", version: "1" }, { versionNegotiation: { mode: "auto" }, extensions: [tasks] });
  const full = { ...server, args: [...server.args, "--profile", "full"] };
  await client.connect(remote ? new StreamableHTTPClientTransport(remote.url, remote) : new StdioClientTransport(full));
  after(() => client.close());
  // Listing makes the client validate a task's result against the output schema.
  await client.listTools();
  return tasks;
}

const [tasks, elsewhere] = [await connect(), await connect()];

/** @param {string} script */
async function start(script) {
  const outcome = await tasks.callTool({ name: "run_command", arguments: { argv: [process.execPath, "-e", script], timeout_seconds: 90 } });
  return outcome.kind === "task" ? outcome.task.taskId : assert.fail(JSON.stringify(outcome));
}

test("follows a task to its result, through either server", async () => {
  const id = await start("setInterval(() => fs.existsSync('go') && (console.log('x'), process.exit(4)), 20)");
  assert.equal((await elsewhere.get(id)).status, "working");
  await tasks.update(id, {});
  writeFileSync("go", "");
  for (const follower of [tasks, elsewhere]) {
    assert.partialDeepStrictEqual(await follower.waitFor(id), {
      status: "completed",
      result: { structuredContent: { job_id: id, stdout: "x\n", exit_code: 4 } },
    });
  }
});

test("cancels a task, and its process is gone", async () => {
  const id = await start("fs.writeFileSync('pid', String(process.pid)); setTimeout(() => {}, 90_000)");
  await eventually("the process id", async () => existsSync("pid") && readFileSync("pid", "utf8") !== "");
  const probe = () => process.kill(Number(readFileSync("pid", "utf8")), 0);
  assert.ok(probe());
  await elsewhere.cancel(id);
  assert.equal((await tasks.waitFor(id)).status, "cancelled");
  assert.throws(probe, { code: "ESRCH" });
});

test("an unknown task is an invalid parameter", async () => {
  await assert.rejects(tasks.get("job_aaaaaaaaaaaaaaaa"), { code: -32602 });
});
