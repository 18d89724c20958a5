// The one dialog through which anything is changed. It is outside the panel, so that a refresh
// never disturbs what is being typed.

import { get, Refusal, send } from "../api.js";
import { h, show } from "../dom.js";
import { capital, number } from "../words.js";

const LONGEST_NOTE = 2000; // `maxlength` would cut a pasted log short without a word

const dialog = document.querySelector("dialog");

export const field = (label, control, hint) =>
  h("label", {}, h("span", {}, label, hint && h("small", {}, hint)), control);

export const noteBox = (attributes) => h("textarea", { rows: 4, ...attributes });

export const nameField = () =>
  field(
    "Your name",
    h("input", { name: "by", maxlength: 100, value: localStorage.getItem("faultd-name") }),
  );

/**
 * Resolves when the dialog closes. `request` turns the form's values into the `method`, `url` and
 * `body` to send. The token is kept only while this tab is open.
 */
export async function change({ title, subject, about, fields = [], verb, request }) {
  const { changes } = await get("operator").catch(() => ({ changes: "token" }));
  const problem = h("p.problem", { role: "alert" });
  const known = sessionStorage.getItem("faultd-token");
  const token = h("input", { type: "password", name: "token", autocomplete: "off", value: known });
  const tokenField = field("Operator's token", token, "from --operator-token-file");
  token.required = changes === "token";
  tokenField.hidden = !token.required || !!known;
  const cancel = h("button", { type: "button" }, changes === "off" ? "Close" : "Cancel");
  const submit = h("button.primary", {}, verb);
  const form = h(
    "form",
    {},
    h("h2", { id: "dialog-title" }, title),
    subject && h("p.subject", {}, subject),
    about && h("p.note", {}, about),
    changes === "off" ? readOnly() : [fields, tokenField, problem],
    h("div.buttons", {}, cancel, changes !== "off" && submit),
  );
  cancel.onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await deliver(new FormData(form), request);
      dialog.close();
    } catch (refusal) {
      if (refusal.status === 403) tokenField.hidden = false;
      show(problem, inPlainWords(refusal));
    }
    submit.disabled = false;
  };
  dialog.replaceChildren(form);
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
}

async function deliver(values, request) {
  const [{ method, url, body }, token] = [request(values), values.get("token").trim()];
  for (const { value } of dialog.querySelectorAll("textarea")) {
    const length = [...value].length;
    if (length > LONGEST_NOTE) {
      const most = number(LONGEST_NOTE);
      throw new Refusal(`The note has ${number(length)} characters, and ${most} is the most`);
    }
  }
  // A header cannot carry anything else, and `fetch` would fail as if the daemon were away.
  if (!/^[ -~]*$/.test(token)) throw new Refusal("", 403);
  await send(method, url, body, token);
  sessionStorage.setItem("faultd-token", token);
  if (values.has("by")) localStorage.setItem("faultd-name", values.get("by"));
}

/** The API names a key and then what is wrong with it. A person knows the field by its label. */
function inPlainWords(refusal) {
  if (!(refusal instanceof Refusal)) return "faultd did not answer. It is safe to try again.";
  if (refusal.status === 403) return "That is not the operator's token.";
  if (refusal.status === 404) return "faultd no longer has this. Close this, and look again.";
  const [, key, cause] = /^(?:(\w+): )?(.*?)\.?$/s.exec(refusal.message);
  const words = cause.startsWith("faultd") ? cause : capital(cause);
  const label = dialog.querySelector(`[name="${key}"]`)?.labels[0]?.firstChild.firstChild.data;
  return `${label ? `${label}: ${cause}` : words}${cause.endsWith("?") ? "" : "."}`;
}

const readOnly = () =>
  h(
    "p",
    {},
    "This faultd is read-only. To allow changes, start it with ",
    h("code", {}, "--operator-token-file FILE"),
    ".",
  );
