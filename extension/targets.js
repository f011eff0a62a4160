// The browser's tabs, as the Target domain would tell of them.

/** @typedef {(method: string, params: object) => void} Emit */
/** @typedef {{targetId: string, type: string, title: string, url: string, attached: boolean, canAccessOpener: boolean, openerId?: string}} TargetInfo */

export class Targets {
  /** @type {Map<string, {tabId: number, info: TargetInfo}>} */
  #known = new Map();
  /** By tab id. A tab's own openerTabId is no use: it may name whichever tab was in front. @type {Map<number, number>} */
  #openers = new Map();
  #discovering = false;
  #emit;

  /** @param {Emit} emit */
  constructor(emit) {
    this.#emit = emit;
  }

  /** @param {boolean} on */
  async discover(on) {
    const all = await this.list();
    if (on && !this.#discovering) for (const targetInfo of all) this.#emit("Target.targetCreated", { targetInfo });
    this.#discovering = on;
  }

  /** Looks at the tabs afresh, and announces what has changed. */
  async list() {
    const [tabs, targets] = await Promise.all([chrome.tabs.query({}), chrome.debugger.getTargets()]);
    const before = this.#known;
    const pagesOf = Map.groupBy(targets, (target) => target.tabId);
    // Our own pages hold the switches that belong to the person.
    const shown = tabs.filter((tab) => !tab.url?.startsWith(location.origin)).sort((a, b) => (a.id ?? 0) - (b.id ?? 0));
    const pages = shown.flatMap((tab) => {
      // A tab may also hold pages that it has loaded ahead.
      const own = pagesOf.get(tab.id) ?? [];
      return own.find(({ id }) => before.has(id)) ?? own.find(({ url }) => url === tab.url) ?? own.slice(0, 1);
    });
    const idOfTab = new Map(pages.map((page) => [page.tabId, page.id]));
    this.#known = new Map();
    for (const { id, tabId = 0, title, url } of pages) {
      const openerId = idOfTab.get(this.#openers.get(tabId));
      const targetInfo = { targetId: id, type: "page", title, url, attached: false, canAccessOpener: false, openerId };
      this.#known.set(id, { tabId, info: targetInfo });
      const old = before.get(id)?.info;
      if (JSON.stringify(old) !== JSON.stringify(targetInfo)) this.#announce(old ? "targetInfoChanged" : "targetCreated", { targetInfo });
      before.delete(id);
    }
    for (const [targetId, { tabId }] of before) {
      this.#openers.delete(tabId);
      this.#announce("targetDestroyed", { targetId });
    }
    return [...this.#known.values()].map(({ info }) => info);
  }

  /**
   * @param {string} event
   * @param {object} params
   */
  #announce(event, params) {
    if (this.#discovering) this.#emit(`Target.${event}`, params);
  }

  /**
   * @param {number} tabId
   * @param {number} openerTabId
   */
  opened(tabId, openerTabId) {
    this.#openers.set(tabId, openerTabId);
  }

  /** @param {string} targetId */
  async find(targetId) {
    await this.list();
    const found = this.#known.get(targetId);
    if (!found) throw new Error("No target with given id found");
    return found;
  }

  /** @param {{url?: string, background?: boolean, newWindow?: boolean}} request */
  async create({ url, background, newWindow }) {
    url ||= "about:blank";
    // A browser may run with no window, as it does on macOS.
    const needsWindow = newWindow || (await chrome.windows.getAll({ windowTypes: ["normal"] })).length === 0;
    const tab = needsWindow ? (await chrome.windows.create({ url, focused: !background }))?.tabs?.[0] : await chrome.tabs.create({ url, active: !background });
    await this.list();
    for (const [targetId, { tabId }] of this.#known) if (tabId === tab?.id) return targetId;
    throw new Error("The new tab has gone.");
  }

  /** @param {string} targetId */
  async activate(targetId) {
    const tab = await chrome.tabs.update((await this.find(targetId)).tabId, { active: true });
    if (tab) await chrome.windows.update(tab.windowId, { focused: true });
  }
}
