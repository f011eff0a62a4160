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
 * @property {number} stdout_offset
 * @property {number} stderr_offset
 * @property {Step[]} [steps]
 * @property {Step[]} [finally_steps]
 * @property {{message: string, retryable: boolean}} [error]
 * @typedef {{structuredContent?: Job}} ToolResult
 * @typedef {{theme?: string}} HostContext
 * @typedef {ToolResult & HostContext & {hostContext?: HostContext, arguments?: {machine?: string}}} Payload
 * @typedef {{jsonrpc?: string, id?: number, method?: string, params?: Payload, result?: Payload, error?: {message: string}}} Message
 */

const unfinished = ["staged", "queued", "running", "cleaning"];
const keptCharacters = 100_000;
const pauseMs = 1000;
const mostFailures = 5;

/** @type {Map<number, (reply: Message) => void>} */
const awaited = new Map();
let lastId = 0;
let closed = false;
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
 * Returns the job, or shows why there is none.
 * @param {string} name
 * @param {object} [more]
 */
async function call(name, more) {
  const reply = await ask("tools/call", { name, arguments: { ...target, ...more } });
  const job = reply.result?.structuredContent;
  element("problem").textContent = (reply.error ?? job?.error)?.message ?? "";
  return job?.job_id ? job : undefined;
}

/** @param {Job} job */
function show(job) {
  element("status").textContent = job.status.replace("_", " ");
  element("status").dataset.status = job.status;
  const exit = job.exit_code ? `, exit code ${job.exit_code}` : "";
  element("facts").textContent = `${job.job_id}, ${Math.round(job.duration_ms / 1000)} s${exit}`;
  element("cancel").hidden = !unfinished.includes(job.status);
  element("steps").replaceChildren(
    ...[...(job.steps ?? []), ...(job.finally_steps ?? [])].map((step) =>
      Object.assign(document.createElement("li"), { textContent: `${step.name ?? "Step"}: ${step.status}` }),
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
  for (let failures = 0; !closed && failures < mostFailures && (behind || unfinished.includes(job.status)); ) {
    await new Promise((resolve) => setTimeout(resolve, pauseMs * 2 ** failures));
    // Once a page was full, the head and tail replace it: paging through a flood would never catch up.
    /** @type {Job | undefined} */
    const next = await call("read_job", { wait_ms: 0, ...(!behind && { stdout_offset: job.stdout_offset, stderr_offset: job.stderr_offset }) });
    failures = next ? 0 : failures + 1;
    if (!next) continue;
    if (behind) element("output").textContent = "";
    behind = !behind && next.truncated;
    show((job = next));
  }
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
      if (!target.job_id) element("status").textContent = "not started";
      return;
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

element("cancel").addEventListener("click", () => void call("cancel_job"));

const opened = await ask("ui/initialize", { protocolVersion: "2026-01-26", appInfo: { name: "Gangway job monitor", version: "1" }, appCapabilities: {} });
adopt(opened.result?.hostContext);
send({ method: "ui/notifications/initialized", params: {} });
new ResizeObserver(() => send({ method: "ui/notifications/size-changed", params: { height: document.body.scrollHeight } })).observe(document.body);

export {};
