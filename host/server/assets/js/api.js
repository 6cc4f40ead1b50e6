// Requests to the server, with the token.

const TOKEN_KEY = "paddock.token";

/** The server answered with an error status. */
export class HttpError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function token() {
  return sessionStorage.getItem(TOKEN_KEY) ?? "";
}

/** @param {string} value */
export function setToken(value) {
  sessionStorage.setItem(TOKEN_KEY, value);
}

/**
 * Gets `path`, or posts `body` to it.
 * @param {string} path Below `/api`.
 * @param {object} [body]
 */
export async function request(path, body) {
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${token()}`, "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  const answer = await response.json();
  if (!response.ok) throw new HttpError(response.status, answer.error);
  return answer;
}

/** @param {string} path Below `/api`. */
export function openSocket(path) {
  const url = new URL(`api/${path}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const hex = [...token()].map((character) => character.charCodeAt(0).toString(16)).join("");
  return new WebSocket(url, ["paddock", `bearer.${hex}`]);
}

/** @param {unknown} error */
export function explain(error) {
  if (error instanceof TypeError) return "The server does not answer.";
  return error instanceof Error ? error.message : String(error);
}
