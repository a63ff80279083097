// Asks the server, once or again and again.

const PATIENCE_MS = 5000;
/** Once an answer has begun. Rows may be several megabytes, and the line slow. */
const BODY_PATIENCE_MS = 120000;

export class Refusal extends Error {
  /**
   * @param {number} status of the answer, or 0 if none came
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} route relative, so that the page works under a proxy's prefix
 * @param {HeadersInit} headers
 * @returns {Promise<unknown>} its JSON; or a Refusal is thrown
 */
export async function get(route, headers = {}) {
  const asking = new AbortController(), giveUp = () => asking.abort();
  let timer = setTimeout(giveUp, PATIENCE_MS), response, body;
  try {
    response = await fetch(route, { headers, signal: asking.signal, cache: "no-store" });
    clearTimeout(timer);
    timer = setTimeout(giveUp, BODY_PATIENCE_MS);
    if (response.ok) return await response.json();
    body = await response.json().catch(() => null);
  } catch {
    throw new Refusal(0, "the server does not answer");
  } finally {
    clearTimeout(timer);
  }
  const { error, hint } = body ?? {};
  const cause = error ?? `the server answers with status ${response.status}`;
  throw new Refusal(response.status, hint ? `${cause}; ${hint}` : cause);
}

/** Asks one question at a time, so that a slow server is not buried, and only while in sight. */
export class Poller {
  #timer = 0;
  #asking = false;
  #stopped = false;
  #wake = () => this.askNow();
  #options;

  /**
   * @param {object} options
   * @param {() => string} options.route
   * @param {(answer: any) => void} options.answered
   * @param {(refusal: Refusal) => void} options.refused
   * @param {() => number} options.pauseMs asked after each of those
   */
  constructor(options) {
    this.#options = options;
    document.addEventListener("visibilitychange", this.#wake);
    this.#timer = setTimeout(() => this.#ask());
  }

  askNow() {
    if (!document.hidden) this.#ask();
  }

  stop() {
    this.#stopped = true;
    clearTimeout(this.#timer);
    document.removeEventListener("visibilitychange", this.#wake);
  }

  async #ask() {
    if (this.#asking || this.#stopped) return;
    const { route, answered, refused, pauseMs } = this.#options;
    clearTimeout(this.#timer);
    this.#asking = true;
    const answer = await get(route()).catch((/** @type {Refusal} */ refusal) => refusal);
    this.#asking = false;
    if (this.#stopped) return;
    try {
      if (answer instanceof Refusal) refused(answer);
      else answered(answer);
    } finally {
      this.#timer = setTimeout(this.#wake, pauseMs());
    }
  }
}
