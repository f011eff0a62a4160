// Downloads, as the Browser domain would tell of them. A tab's debugger knows that one began but not
// where it went, and chrome.downloads knows that but not the tab, so the two are matched by address.
// A download that matches nothing is the person's own, and Gangway never hears of it.

/** How long a new tab may take to turn out to be a download. */
const openedMs = 60_000;

/** @typedef {{guid: string, url: string, frameId: string, suggestedFilename: string}} Begun */

/**
 * The browser shortens long data: addresses.
 * @param {chrome.downloads.DownloadItem} item
 * @param {string} url
 */
const isFrom = (item, url) => [item.url, item.finalUrl].some((own) => own.slice(0, 1000) === url.slice(0, 1000));

export class Downloads {
  /** Begun in a controlled tab, and not matched yet. @type {Set<Begun>} */
  #begun = new Set();
  /** Tabs that a controlled tab has just opened. @type {Set<{url: string, frameId: string}>} */
  #opened = new Set();
  /** By the browser's download id. @type {Map<number, string>} */
  #guids = new Map();
  #emit;

  /** @param {import("./targets.js").Emit} emit */
  constructor(emit) {
    this.#emit = emit;
  }

  /** @param {Begun} download */
  began(download) {
    this.#begun.add(download);
    this.#emit("Browser.downloadWillBegin", download);
  }

  /** @param {{guid: string, state: string}} progress */
  progressed(progress) {
    // One that is refused before it has a file never reaches chrome.downloads.
    const unmatched = [...this.#begun].find(({ guid }) => guid === progress.guid);
    if (unmatched && progress.state === "canceled") this.#begun.delete(unmatched);
    if (progress.state === "inProgress" || (unmatched && progress.state === "canceled")) this.#emit("Browser.downloadProgress", progress);
  }

  /**
   * @param {string} url
   * @param {string} frameId the opener's
   */
  tabOpened(url, frameId) {
    const tab = { url, frameId };
    this.#opened.add(tab);
    setTimeout(() => this.#opened.delete(tab), openedMs);
  }

  /** @param {chrome.downloads.DownloadDelta} change */
  async changed({ id, state }) {
    const [item] = await chrome.downloads.search({ id });
    const guid = item && (this.#guids.get(id) ?? this.#match(item));
    if (!guid || !state || state.current === "in_progress") return;
    this.#guids.delete(id);
    const outcome = state.current === "complete" ? { state: "completed", filePath: item.filename } : { state: "canceled" };
    this.#emit("Browser.downloadProgress", { guid, receivedBytes: item.bytesReceived, totalBytes: item.totalBytes, ...outcome });
  }

  /** @param {chrome.downloads.DownloadItem} item */
  #match(item) {
    const tab = [...this.#opened].find(({ url }) => isFrom(item, url));
    let download = [...this.#begun].find(({ url }) => isFrom(item, url));
    if (!download && tab && item.filename) {
      download = { ...tab, guid: crypto.randomUUID(), suggestedFilename: item.filename.split(/[/\\]/).pop() ?? "" };
      this.began(download);
    }
    if (!download) return undefined;
    if (tab) this.#opened.delete(tab);
    this.#begun.delete(download);
    this.#guids.set(item.id, download.guid);
    return download.guid;
  }

  /** @param {string} guid */
  async cancel(guid) {
    for (const [id, known] of this.#guids) if (known === guid) await chrome.downloads.cancel(id);
  }
}
