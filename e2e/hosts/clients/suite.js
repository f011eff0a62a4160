// What both official TypeScript clients must be able to do with Gangway.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";

/**
 * @typedef {import("@modelcontextprotocol/client").CallToolResult} Result
 * @typedef {{signal?: AbortSignal, onprogress?: (notice: {progress: number}) => void}} CallOptions
 * @typedef {object} Session The two clients differ only in how they call a tool.
 * @property {import("@modelcontextprotocol/client").Client | import("@modelcontextprotocol/sdk/client/index.js").Client} client
 * @property {(name: string, args: Record<string, unknown>, options?: CallOptions) => Promise<Result>} call
 * @property {boolean} [onlyHangsUp] The client cancels by closing its stream, which ends only the wait.
 */

/** How to start the binary named on the command line, in the scratch environment. */
export const server = {
  command: process.argv[2],
  args: ["stdio"],
  env: /** @type {Record<string, string>} */ (process.env),
};

/** Where a running server is, if the test started one. */
export const remote = process.env.GANGWAY_URL
  ? { url: new URL(process.env.GANGWAY_URL), requestInit: { headers: { Authorization: `Bearer ${process.env.GANGWAY_TOKEN}` } } }
  : undefined;

/** @param {Result} result */
function texts(result) {
  return result.content.map((block) => (block.type === "text" ? block.text : assert.fail(`a block of type ${block.type}`)));
}

/** @param {Result} result */
function structured(result) {
  const repeated = JSON.parse(texts(result)[0]);
  assert.deepEqual(result.structuredContent, repeated);
  return repeated;
}

/** @param {Session} session */
export async function checkServer({ client, call, onlyHangsUp }) {
  /** @type {Error[]} */
  const complaints = [];
  client.onerror = (/** @type {Error} */ error) => complaints.push(error);
  after(() => client.close());
  // Listing also makes the client validate later results against the output schemas.
  const { tools } = await client.listTools();

  test("lists tools and instructions", () => {
    const hints = Object.fromEntries(tools.map((tool) => [tool.name, tool.annotations?.readOnlyHint ?? false]));
    assert.deepEqual([hints.read_file, hints.edit_file, hints.run_command], [true, false, false]);
    assert.match(client.getInstructions() ?? "", /five calls/);
  });

  test("a reading tool gives the payload, then its facts", async () => {
    const result = await call("read_file", { path: "notes/café.txt" });
    const [payload, facts] = texts(result);
    assert.equal(payload, "one\r\ntwo\r\n");
    assert.equal(JSON.parse(facts).size, 10);
    assert.equal(result.structuredContent, undefined);
  });

  test("other tools give a structured result", async () => {
    const written = structured(await call("write_file", { path: "new.txt", content: "abc" }));
    assert.equal(written.sha256, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    const job = structured(await call("run_command", { argv: [process.execPath, "-e", "console.log('x'); process.exitCode = 4"] }));
    assert.deepEqual([job.stdout, job.exit_code], ["x\n", 4]);
  });

  test("every tool's error passes its output schema", async () => {
    for (const { name, outputSchema } of tools) {
      const result = await call(name, { no_such_argument: true });
      assert.equal(result.isError, true, name);
      assert.equal(structured(result).error.code, "invalid_request", name);
      if (outputSchema) {
        const validate = new AjvJsonSchemaValidator().getValidator(/** @type {object} */ (outputSchema));
        assert.equal(validate(result.structuredContent).errorMessage, undefined, name);
        assert.equal(validate({ error: 1 }).valid, false, name);
      }
    }
  });

  test("files are resources", async () => {
    const { resources } = await client.listResources();
    const folder = resources.find(({ name }) => name === "work/notes/") ?? assert.fail(JSON.stringify(resources));
    const { contents } = await client.readResource({ uri: folder.uri + encodeURIComponent("café.txt") });
    assert.partialDeepStrictEqual(contents, [{ text: "one\r\ntwo\r\n" }]);
    assert.equal((await client.listResourceTemplates()).resourceTemplates.length, 1);
    await assert.rejects(client.readResource({ uri: folder.uri + "absent.txt" }), /does not exist/);
  });

  test("a long call reports progress, and cancelling it stops the command", async () => {
    const argv = [process.execPath, "-e", "setTimeout(() => {}, 90_000)"];
    const jobs = async () => /** @type {{status: string}[]} */ (structured(await call("list_jobs", {})).jobs).map((job) => job.status);
    const abort = new AbortController();
    /** @type {number[]} */
    const notices = [];
    const calling = call("run_command", { argv, wait_ms: 50_000 }, { signal: abort.signal, onprogress: ({ progress }) => notices.push(progress) });
    await eventually("two notices and a running job", async () => notices.length >= 2 && (await jobs()).includes("running"));
    assert.ok(notices[1] > notices[0]);
    abort.abort(new Error("no longer wanted"));
    await assert.rejects(calling, /no longer wanted/);
    if (onlyHangsUp) {
      await sleep(3000);
      const [job] = structured(await call("list_jobs", { active: true })).jobs;
      assert.equal(job.status, "running");
      await call("cancel_job", { job_id: job.job_id });
    }
    await eventually("a cancelled job", async () => (await jobs()).includes("cancelled"));
  });

  test("the client met nothing that it could not place", () => {
    // A notice may cross the cancellation on the wire.
    assert.deepEqual(complaints.filter(({ message }) => !message.includes("progress notification for an unknown token")), []);
  });
}

/**
 * @param {string} what
 * @param {() => Promise<boolean>} happened
 */
export async function eventually(what, happened) {
  for (const deadline = Date.now() + 45_000; !(await happened()); await sleep(100)) {
    assert.ok(Date.now() < deadline, `gave up waiting for ${what}`);
  }
}
