// What the page shows when the server refuses its token, or does not answer.

import { HttpError, setToken, token } from "./api.js";
import { byId, typed } from "./dom.js";

const form = typed("sign-in", HTMLFormElement);
const input = typed("token", HTMLInputElement);

/**
 * Does `work`. If the server refuses the token, asks for another and then calls `signedIn`.
 * @param {() => void} signedIn
 * @param {() => Promise<void>} work
 */
export async function withSignIn(signedIn, work) {
  const failure = await work().catch((/** @type {unknown} */ error) => error);
  const isRefused = failure instanceof HttpError && failure.status === 401;
  form.hidden = !isRefused;
  byId("app").hidden = isRefused;
  byId("offline").hidden = !failure;
  if (!isRefused) return;
  byId("sign-in-problem").textContent =
    token() && "The server refused that token. It may have been restarted.";
  input.focus();
  form.onsubmit = (event) => {
    event.preventDefault();
    setToken(input.value);
    form.reset();
    signedIn();
  };
}
