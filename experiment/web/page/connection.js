// The connection to the server, which comes back by itself and never drops a report on the way.

const RETRY_MS = 1000;
const REPLY_MS = 10_000; // a connection can die without closing
const JOIN_MS = 60_000; // after a restart, everybody's session is opened in turn

export function secret() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** The link and this browser's ticket, which together say who the participant is. */
export function getIdentity() {
  const identity = { query: location.search, ticket: secret() };
  try {
    identity.ticket = localStorage.getItem("hazardlab-ticket") ?? identity.ticket;
    localStorage.setItem("hazardlab-ticket", identity.ticket);
  } catch {
    // Storage is blocked, which findDeviceProblem reports after the handshake.
  }
  return identity;
}

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

function connect() {
  const address = new URL("session", location.href);
  address.protocol = location.protocol === "https:" ? "wss:" : "ws:";
  return new WebSocket(address);
}

/** The server's one reply to a request, or null if there is none. */
export function sendRequest(request) {
  const socket = connect();
  socket.onopen = () => socket.send(JSON.stringify(request));
  return new Promise((resolve) => {
    socket.onmessage = ({ data }) => resolve(JSON.parse(data));
    socket.onclose = () => resolve(null);
    setTimeout(resolve, JOIN_MS, null);
  }).finally(() => socket.close());
}

export class Connection {
  #handlers;
  #socket = null;
  #watchdog = null;
  #latest = null; // the last batch that came
  #unacknowledged = null; // the report on it, until the next message says that it is on the disk
  isUp = false;

  /** `makeJoin()` returns the join request. The others are told of each new batch, a lost connection, and the end. */
  constructor({ makeJoin, onBatch, onDown, onEnd }) {
    this.#handlers = { makeJoin, onBatch, onDown, onEnd };
    this.#open();
  }

  get isWaiting() {
    return !this.isUp || this.#unacknowledged !== null;
  }

  report(report) {
    this.#unacknowledged = report;
    if (this.isUp) this.#send(report, REPLY_MS);
  }

  close() {
    clearTimeout(this.#watchdog);
    this.isUp = false;
    Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
  }

  #open() {
    this.#socket = connect();
    this.#expectReply(REPLY_MS);
    this.#socket.onopen = () => this.#send(this.#handlers.makeJoin(), JOIN_MS);
    this.#socket.onmessage = ({ data }) => this.#take(JSON.parse(data));
    this.#socket.onclose = () => this.#reopen();
  }

  #reopen() {
    this.close();
    this.#handlers.onDown();
    // At different times, so that a restarted server is not met by everybody at once.
    this.#watchdog = setTimeout(() => this.#open(), RETRY_MS * (0.5 + Math.random()));
  }

  #send(message, timeoutMs) {
    this.#socket.send(JSON.stringify(message));
    this.#expectReply(timeoutMs);
  }

  #expectReply(timeoutMs) {
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => this.#reopen(), timeoutMs);
  }

  #take(message) {
    clearTimeout(this.#watchdog);
    if (message.reason === "busy") {
      this.#reopen();
    } else if (message.type !== "batch") {
      this.close();
      this.#handlers.onEnd(message);
    } else if (message.run !== this.#latest?.run || message.batch !== this.#latest.batch) {
      [this.isUp, this.#latest, this.#unacknowledged] = [true, message, null];
      this.#handlers.onBatch(message);
    } else {
      // The same batch, on a new connection: the server has not had our report.
      const wasUp = this.isUp;
      this.isUp = true;
      if (this.#unacknowledged && !wasUp) this.report(this.#unacknowledged);
      else if (this.#unacknowledged) this.#expectReply(REPLY_MS);
    }
  }
}
