/**
 * @typedef {{name?: string, status: string}} Step
 * @typedef {object} Job
 * @property {string} job_id
 * @property {string} status
 * @property {number | null} exit_code
 * @property {number} duration_ms
 * @property {string} stdout
 * @property {string} stderr
 * @property {boolean} truncated
 * @property {string} [note]
 * @property {number} stdout_offset
 * @property {number} stderr_offset
 * @property {Step[]} [steps]
 * @property {Step[]} [finally_steps]
 * @property {{message: string, retryable: boolean, side_effects_started?: boolean}} [error]
 * @typedef {{structuredContent?: Job}} ToolResult
 * @typedef {{theme?: string}} HostContext
 * @typedef {ToolResult & HostContext & {hostContext?: HostContext, arguments?: {machine?: string}}} Payload
 * @typedef {{jsonrpc?: string, id?: number, method?: string, params?: Payload, result?: Payload, error?: {message: string}}} Message
 */

const unfinished = ["staged", "queued", "running", "cleaning"];
const keptCharacters = 100_000;
const pauseMs = 1000;
const longestPauseMs = 15_000;

/** @type {Map<number, (reply: Message) => void>} */
const awaited = new Map();
let lastId = 0;
let closed = false;
/** @type {(value?: unknown) => void} */
let wake = () => {};
/** @type {{job_id?: string, machine?: string}} */
const target = {};

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {object} message */
const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

/**
 * @param {string} method
 * @param {object} params
 * @returns {Promise<Message>}
 */
function ask(method, params) {
  return new Promise((resolve) => {
    awaited.set(++lastId, resolve);
    send({ id: lastId, method, params });
  });
}

/**
 * @param {string} name
 * @param {object} [more]
 * @returns {Promise<{job?: Job, problem: string, retryable?: boolean}>}
 */
async function call(name, more) {
  const reply = await ask("tools/call", { name, arguments: { ...target, ...more } });
  const job = reply.result?.structuredContent;
  if (job?.job_id) return { job, problem: "" };
  // What the host itself reports, such as a lost connection, may pass.
  return { problem: (reply.error ?? job?.error)?.message ?? "The host gave no result.", retryable: job?.error?.retryable ?? true };
}

/** @param {string} status */
function showStatus(status) {
  element("status").textContent = status.replace("_", " ");
  element("status").dataset.status = status;
}

/** @param {Job} job */
function show(job) {
  showStatus(job.status);
  element("note").textContent = job.note ?? "";
  const exit = job.exit_code ? `, exit code ${job.exit_code}` : "";
  element("facts").textContent = `${job.job_id}, ${Math.round(job.duration_ms / 1000)} s${exit}`;
  element("cancel").hidden = !unfinished.includes(job.status);
  element("steps").replaceChildren(
    ...[...(job.steps ?? []), ...(job.finally_steps ?? [])].map((step) =>
      Object.assign(document.createElement("li"), { textContent: `${step.name ?? "Step"}: ${step.status.replace("_", " ")}` }),
    ),
  );
  const output = element("output");
  const atEnd = output.scrollTop + output.clientHeight >= output.scrollHeight - 2;
  if (job.stdout || job.stderr) output.textContent = (output.textContent + job.stdout + job.stderr).slice(-keptCharacters);
  if (atEnd) output.scrollTop = output.scrollHeight;
}

/** @param {Job} job */
async function follow(job) {
  target.job_id = job.job_id;
  show(job);
  let behind = false;
  // Each read is a call in the ledger, so a quiet job is read less and less often.
  for (let quiet = 0; behind || unfinished.includes(job.status); quiet++) {
    await new Promise((resolve) => {
      wake = resolve;
      setTimeout(resolve, Math.min(pauseMs * 1.5 ** quiet, longestPauseMs));
    });
    if (closed) return;
    // Once a page was full, the head and tail replace it: paging through a flood would never catch up.
    /** @type {Awaited<ReturnType<typeof call>>} */
    const read = await call("read_job", { wait_ms: 0, ...(!behind && { stdout_offset: job.stdout_offset, stderr_offset: job.stderr_offset }) });
    element("problem").textContent = read.problem;
    if (!read.job) {
      showStatus("unknown");
      if (read.retryable) continue;
      element("cancel").hidden = true;
      return;
    }
    if (read.job.stdout || read.job.stderr || read.job.status !== job.status) quiet = -1;
    if (behind) element("output").textContent = "";
    behind = !behind && read.job.truncated;
    show((job = read.job));
  }
}

async function cancel() {
  element("refusal").textContent = (await call("cancel_job")).problem;
  wake();
}

/** @param {HostContext | undefined} context */
function adopt(context) {
  if (context?.theme) document.documentElement.style.colorScheme = context.theme;
}

addEventListener("message", (/** @type {MessageEvent<Message>} */ { source, data }) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  const job = data.params?.structuredContent;
  switch (data.method) {
    case undefined:
      awaited.get(data.id ?? 0)?.(data);
      awaited.delete(data.id ?? 0);
      return;
    case "ui/notifications/tool-input":
      if (data.params?.arguments?.machine) target.machine = data.params.arguments.machine;
      return;
    case "ui/notifications/tool-result":
      if (job?.job_id && !target.job_id) void follow(job);
      if (job?.error) element("problem").textContent = job.error.message;
      if (!target.job_id) showStatus(job?.error?.side_effects_started === false ? "not started" : "unknown");
      return;
    case "ui/notifications/tool-cancelled":
      if (target.job_id) return;
      element("problem").textContent = "The call was cancelled. The job may have started all the same.";
      return showStatus("unknown");
    case "ui/notifications/host-context-changed":
      return adopt(data.params);
    case "ui/resource-teardown":
      closed = true;
      return send({ id: data.id, result: {} });
    case "ping":
      return send({ id: data.id, result: {} });
    default:
      if (data.id !== undefined) send({ id: data.id, error: { code: -32601, message: "Method not found" } });
  }
});

element("cancel").addEventListener("click", () => void cancel());

const opened = await ask("ui/initialize", { protocolVersion: "2026-01-26", appInfo: { name: "Gangway job monitor", version: "1" }, appCapabilities: {} });
adopt(opened.result?.hostContext);
send({ method: "ui/notifications/initialized", params: {} });
new ResizeObserver(() => send({ method: "ui/notifications/size-changed", params: { height: document.body.scrollHeight } })).observe(document.body);

export {};
