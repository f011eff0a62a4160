// The WebSocket to Gangway. Every message is sealed with keys that only the two holders of the secret
// can derive, so whoever else holds the port can neither read nor command. The far end is bridge/channel.go.

const protocol = "gangway.1";
const saltBytes = 32;
const handshakeMs = 10_000;

/** @typedef {{port: number, secret: string}} Pairing */

/** One direction. Its count of messages is the nonce, so none can be replayed, dropped or reordered. */
class Direction {
  #count = 0n;

  /** @param {CryptoKey} key */
  constructor(key) {
    this.key = key;
  }

  next() {
    const iv = new Uint8Array(12);
    new DataView(iv.buffer).setBigUint64(4, this.#count++);
    return { name: "AES-GCM", iv };
  }

  /**
   * @param {string} secret
   * @param {BufferSource} salt
   * @param {string} sender
   */
  static async derive(secret, salt, sender) {
    const text = new TextEncoder();
    const material = await crypto.subtle.importKey("raw", text.encode(secret), "HKDF", false, ["deriveKey"]);
    const hkdf = { name: "HKDF", hash: "SHA-256", salt, info: text.encode(`${protocol} ${sender}`) };
    return new Direction(await crypto.subtle.deriveKey(hkdf, material, { name: "AES-GCM", length: 256 }, false, ["encrypt", "decrypt"]));
  }
}

export class Channel {
  #socket;
  #frames;
  #outgoing;
  #incoming;
  #sent = Promise.resolve();

  /**
   * @param {WebSocket} socket
   * @param {ReadableStreamDefaultReader<ArrayBuffer>} frames
   * @param {Direction} outgoing
   * @param {Direction} incoming
   */
  constructor(socket, frames, outgoing, incoming) {
    this.#socket = socket;
    this.#frames = frames;
    this.#outgoing = outgoing;
    this.#incoming = incoming;
  }

  /**
   * Sends after all that was sent before.
   * @param {string} json
   */
  send(json) {
    const sealed = crypto.subtle.encrypt(this.#outgoing.next(), this.#outgoing.key, new TextEncoder().encode(json));
    this.#sent = this.#sent.then(async () => {
      const frame = await sealed;
      if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(frame);
    });
  }

  /**
   * Throws when the channel has ended, or a message is not Gangway's.
   * @returns {Promise<unknown>}
   */
  async receive() {
    const frame = await nextFrame(this.#frames);
    return JSON.parse(new TextDecoder().decode(await crypto.subtle.decrypt(this.#incoming.next(), this.#incoming.key, frame)));
  }

  async close() {
    await this.#sent;
    this.#socket.close();
  }
}

/** @param {ReadableStreamDefaultReader<ArrayBuffer>} frames */
async function nextFrame(frames) {
  const { value } = await frames.read();
  if (!value) throw new Error("The connection has ended.");
  return value;
}

/**
 * A failed WebSocket is logged as an error and slows the next one down. A failed fetch does neither.
 * @param {number} port
 */
export function isListening(port) {
  const request = fetch(`http://127.0.0.1:${port}/`, { method: "HEAD", credentials: "omit", redirect: "manual", signal: AbortSignal.timeout(handshakeMs) });
  return request.then(() => true, () => false);
}

/**
 * Connects, and returns once the far end has proved that it knows the secret.
 * @param {Pairing} pairing
 * @returns {Promise<{channel: Channel, welcome: {build: string, secret?: string}}>}
 */
export async function dial({ port, secret }) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/`, protocol);
  socket.binaryType = "arraybuffer";
  const ours = crypto.getRandomValues(new Uint8Array(saltBytes));
  socket.onopen = () => socket.send(ours);
  /** @type {ReadableStream<ArrayBuffer>} */
  const stream = new ReadableStream({
    start(queue) {
      socket.onmessage = (event) => queue.enqueue(event.data);
      socket.onclose = () => queue.close();
    },
  });
  const frames = stream.getReader();
  const patience = setTimeout(() => socket.close(), handshakeMs);
  try {
    const salt = new Uint8Array([...ours, ...new Uint8Array(await nextFrame(frames), 0, saltBytes)]);
    const channel = new Channel(socket, frames, await Direction.derive(secret, salt, "extension"), await Direction.derive(secret, salt, "gangway"));
    channel.send("{}");
    return { channel, welcome: /** @type {{build: string, secret?: string}} */ (await channel.receive()) };
  } catch (error) {
    socket.close();
    throw error;
  } finally {
    clearTimeout(patience);
  }
}
