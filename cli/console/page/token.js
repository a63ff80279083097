// Trades the console's token for a cookie that scripts cannot read. The token itself is not kept.
import { get, Refusal } from "./api.js";
import { html } from "./dom.js";
import { here, href } from "./place.js";
import { code } from "./widgets.js";

/**
 * @param {string} token
 * @returns {Promise<string | null>} why it did not serve
 */
async function signIn(token) {
  const wrong = "That is not this console's token.";
  if (!/^[!-~]+$/.test(token)) return wrong; // No header could carry it.
  try {
    await get("api/session", { Authorization: `Bearer ${token}` });
    return null;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return error.status === 401 ? wrong : `Could not check it: ${error.message}.`;
  }
}

/** @returns {Promise<boolean>} whether there was one, and it served */
export async function takeTokenFromUrl() {
  const token = here().get("token");
  if (token === null) return false;
  history.replaceState(null, "", href({ token: null }, here()));
  return await signIn(token) === null;
}

/** @param {() => void} signedIn */
export function tokenForm(signedIn) {
  const input = html("input",
    { type: "password", required: true, autocomplete: "off", "aria-label": "Token" });
  const verdict = html("p", { class: "bad", role: "alert" });
  const form = html("form", "token card",
    html("h1", {}, "This console needs its token"),
    html("p", "muted", code("weir console"), " prints a link that carries it, and so does ",
      code("weir run --console"), ". A cluster keeps it in ", code("keys/console.token"), "."),
    html("div", "row", input, html("button", {}, "Open")), verdict);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const problem = await signIn(input.value.trim());
    verdict.textContent = problem;
    if (!problem) signedIn();
  });
  queueMicrotask(() => input.focus());
  return form;
}
