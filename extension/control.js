// One connection's control of the browser. chrome.debugger reaches only tabs, so this plays the
// browser's own DevTools session, and passes the rest on to the tab that a session id stands for.

import { Downloads } from "./downloads.js";
import { Targets } from "./targets.js";

const serverError = -32000;
const sessionNotFound = -32001;
const methodNotFound = -32601;
/** In UTF-16 units, each at most three of the bytes that Gangway accepts. */
const longestMessage = 64 << 20;

/** @typedef {{targetId: string, sessionId: string, guid: string, discover: boolean, url?: string}} Params */
/** @typedef {{id: number, method: string, params?: Params, sessionId?: string}} Command */
/** @typedef {{sessionId: string, targetId: string, frames: Set<string>}} Attachment */

class ProtocolError extends Error {
  /**
   * @param {number} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * chrome.debugger gives the protocol's errors as JSON, and its own as text.
 * @param {unknown} error
 * @returns {{code: number, message: string}}
 */
function describe(error) {
  const message = error instanceof Error ? error.message : String(error);
  if (error instanceof ProtocolError) return { code: error.code, message };
  if (message.startsWith('{"code"')) return JSON.parse(message);
  return { code: /^(Detached while|Debugger is not attached)/.test(message) ? sessionNotFound : serverError, message };
}

export class Control {
  /** By tab id. @type {Map<number, Attachment>} */
  #attached = new Map();
  #sessionCount = 0;
  /** Attaching and detaching take turns. @type {Promise<unknown>} */
  #turn = Promise.resolve();
  #ended = false;
  #channel;

  /** @param {import("./channel.js").Channel} channel */
  constructor(channel) {
    this.#channel = channel;
    this.targets = new Targets(this.#emit.bind(this));
    this.downloads = new Downloads(this.#emit.bind(this));
  }

  /** Serves commands until the channel ends, and then lets go of every tab. */
  async serve() {
    for (;;) {
      const command = await this.#channel.receive().catch(() => undefined);
      if (!command || this.#ended) break;
      void this.#answer(/** @type {Command} */ (command));
    }
    await this.end();
  }

  async end() {
    this.#ended = true;
    await this.#channel.close();
    await this.#inTurn(() => Promise.all([...this.#attached.keys()].map((tabId) => this.#detach(tabId))));
  }

  /** @param {Command} command */
  async #answer({ id, method, params = /** @type {Params} */ ({}), sessionId }) {
    try {
      const result = await (sessionId ? chrome.debugger.sendCommand(this.#debuggee(sessionId), method, params) : this.#asBrowser(method, params));
      const reply = JSON.stringify({ id, sessionId, result: result ?? {} });
      if (reply.length > longestMessage) throw new Error("The reply is too large for the extension to carry.");
      this.#channel.send(reply);
    } catch (error) {
      const refusal = describe(error);
      this.#channel.send(JSON.stringify({ id, sessionId, error: refusal }));
      // The page has become restricted. A session that has missed commands is no use once that passes.
      if (sessionId && refusal.message.startsWith("Cannot access ")) this.#release(sessionId).catch(() => {});
    }
  }

  /**
   * @param {string} method
   * @param {object | undefined} params
   * @param {string} [sessionId]
   */
  #emit(method, params, sessionId) {
    const event = JSON.stringify({ method, params, sessionId });
    if (!this.#ended && event.length <= longestMessage) this.#channel.send(event);
  }

  /**
   * @param {string} sessionId
   * @returns {{tabId: number, sessionId?: string}}
   */
  #debuggee(sessionId) {
    for (const [tabId, tab] of this.#attached) {
      if (tab.sessionId === sessionId) return { tabId };
      if (tab.frames.has(sessionId)) return { tabId, sessionId };
    }
    throw new ProtocolError(sessionNotFound, "Session with given id not found.");
  }

  /**
   * @param {string} method
   * @param {Params} params
   * @returns {Promise<object | void>}
   */
  async #asBrowser(method, params) {
    switch (method) {
      case "Browser.getVersion":
        return { protocolVersion: "1.3", product: product(), userAgent: navigator.userAgent };
      case "Browser.setDownloadBehavior":
        // Files go where the person's settings say, and the last event names the place.
        return;
      case "Browser.cancelDownload":
        return this.downloads.cancel(params.guid);
      case "Target.setDiscoverTargets":
        return this.targets.discover(params.discover);
      case "Target.getTargets":
        return { targetInfos: await this.targets.list() };
      case "Target.getTargetInfo":
        return { targetInfo: (await this.targets.find(params.targetId)).info };
      case "Target.createTarget":
        return { targetId: await this.targets.create(params) };
      case "Target.activateTarget":
        return this.targets.activate(params.targetId);
      case "Target.closeTarget":
        return this.#close(params.targetId);
      case "Target.attachToTarget":
        return this.#inTurn(() => this.#attach(params.targetId));
      case "Target.detachFromTarget":
        return this.#release(params.sessionId);
      default:
        throw new ProtocolError(methodNotFound, `'${method}' is not available through the extension.`);
    }
  }

  /**
   * @template T
   * @param {() => Promise<T>} work
   */
  #inTurn(work) {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  /** @param {string} targetId */
  async #attach(targetId) {
    const { tabId } = await this.targets.find(targetId);
    // An extension has one debugger for each tab, so a new session takes the place of the old.
    await this.#detach(tabId);
    // A tab that was put to sleep to save memory has no page to answer.
    if ((await chrome.tabs.get(tabId)).discarded) await chrome.tabs.reload(tabId);
    await chrome.debugger.attach({ tabId }, "1.3");
    const sessionId = `tab-${++this.#sessionCount}`;
    this.#attached.set(tabId, { sessionId, targetId, frames: new Set() });
    return { sessionId };
  }

  /** @param {string} sessionId */
  #release(sessionId) {
    return this.#inTurn(async () => this.#detach(this.#debuggee(sessionId).tabId));
  }

  /** @param {number} tabId */
  async #detach(tabId) {
    if (!this.#attached.has(tabId)) return;
    this.detached(tabId);
    await chrome.debugger.detach({ tabId }).catch(() => {}); // The tab has just closed.
  }

  /** @param {string} targetId */
  async #close(targetId) {
    const { tabId } = await this.targets.find(targetId);
    // A controlled tab closes as in any driven browser. Another may first ask the person about unsaved work.
    if (!this.#attached.has(tabId)) return chrome.tabs.remove(tabId);
    await chrome.debugger.sendCommand({ tabId }, "Target.closeTarget", { targetId }).catch((error) => {
      if (describe(error).code !== sessionNotFound) throw error;
    });
  }

  /** @param {number} tabId */
  detached(tabId) {
    const tab = this.#attached.get(tabId);
    this.#attached.delete(tabId);
    if (tab) this.#emit("Target.detachedFromTarget", { sessionId: tab.sessionId, targetId: tab.targetId });
  }

  /**
   * @param {chrome.debugger.DebuggerSession} source
   * @param {string} method
   * @param {object} [params]
   */
  heard({ tabId = 0, sessionId }, method, params) {
    const tab = this.#attached.get(tabId);
    if (!tab) return;
    if (method === "Target.attachedToTarget") tab.frames.add(/** @type {Params} */ (params).sessionId);
    if (method === "Target.detachedFromTarget") tab.frames.delete(/** @type {Params} */ (params).sessionId);
    if (method === "Page.downloadWillBegin") this.downloads.began(/** @type {import("./downloads.js").Begun} */ (params));
    if (method === "Page.downloadProgress") this.downloads.progressed(/** @type {{guid: string, state: string}} */ (params));
    this.#emit(method, params, sessionId ?? tab.sessionId);
  }

  /** @param {{tabId: number, sourceTabId: number, url: string}} opening */
  tabOpened({ tabId, sourceTabId, url }) {
    this.targets.opened(tabId, sourceTabId);
    const opener = this.#attached.get(sourceTabId);
    if (opener) this.downloads.tabOpened(url, opener.targetId);
    void this.targets.list();
  }
}

/** The browser's name and version, such as "Chrome/156.0.0.0". */
export function product() {
  return (/Edg\/\S+/.exec(navigator.userAgent) ?? /\w*Chrome\/\S+/.exec(navigator.userAgent))?.[0] ?? "unknown";
}
