// A WebSocket to the server, which notices when the server is gone or hangs.

const QUIET_MS = 2000; // after which the server is asked whether it still runs
const PATIENCE_MS = 6000; // for its answer to that

/** An error whose message tells the user how to go on. */
export class Problem extends Error {}

export class Connection {
  #socket;
  #messages = [];
  #problem = null;
  #wake = () => {};
  #heardAt = performance.now();
  #asking = false;
  #watch = setInterval(() => this.#askIfQuiet(), 500);

  constructor(path) {
    const address = new URL(path, location.href);
    address.protocol = location.protocol === "https:" ? "wss:" : "ws:";
    this.#socket = new WebSocket(address);
    this.#socket.onmessage = (event) => {
      this.#heardAt = performance.now();
      this.#messages.push(JSON.parse(event.data));
      this.#wake();
    };
    this.#socket.onclose = (event) => {
      if (event.code === 1009) {
        this.#fail("a picture was too large. Start the server with a higher --max-message-bytes.");
      } else {
        this.#fail("there is no connection to the server. Start `slt serve`, then try again.");
      }
    };
  }

  /** The server's next message. Throws a Problem if that is an error, or if none can come. */
  async receive() {
    while (!this.#messages.length) {
      if (this.#problem) throw this.#problem;
      await new Promise((resolve) => (this.#wake = resolve));
    }
    const message = this.#messages.shift();
    if (message.type === "error") {
      throw new Problem(`${message.message} ${message.advice ?? ""}`.trim());
    }
    return message;
  }

  send(data) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(data);
  }

  sendJson(message) {
    this.send(JSON.stringify(message));
  }

  close() {
    this.#fail("the connection was closed.");
  }

  #fail(text) {
    this.#problem ??= new Problem(text);
    clearInterval(this.#watch);
    this.#socket.close();
    this.#wake();
  }

  /** A slow server still answers a request for the page. One that hangs does not. */
  async #askIfQuiet() {
    if (this.#asking || performance.now() - this.#heardAt < QUIET_MS) return;
    this.#asking = true;
    const heardAt = this.#heardAt;
    try {
      await fetch(location.href, { cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS) });
      this.#heardAt = performance.now();
    } catch {
      if (this.#heardAt === heardAt) {
        this.#fail("the server does not answer. Restart `slt serve`, then try again.");
      }
    }
    this.#asking = false;
  }
}
