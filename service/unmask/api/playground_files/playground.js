// The form, and its requests.

import { byId, element, showVerdict } from "./verdict.js";

const TIMEOUT_SECONDS = 35;
const REFUSALS = {
  missing_key: "This service needs an access key. Ask whoever runs it for one.",
  invalid_key: "That access key was not accepted.",
  overloaded: "The service is busy. Try again in a moment.",
  starting: "The service is still starting. Try again in a moment.",
  unknown_policy: "Those rules no longer exist. Reload the page.",
  text_too_long: "The post is too long for this service. Try a part of it.",
};
let latestRequest = 0;

// Throws errors whose message is for the person at the page.
async function call(path, body) {
  const key = byId("key").value.trim();
  if (/[^\x20-\x7e]/.test(key)) throw new Error("The access key has a curly quote or another odd character. Copy it again.");
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), TIMEOUT_SECONDS * 1000);
  let reply, answer;
  try {
    reply = await fetch(path, { method: body ? "POST" : "GET", headers, body, signal: abort.signal });
    answer = await reply.json().catch(() => null);
  } catch {
    const cause = abort.signal.aborted ? `gave no answer in ${TIMEOUT_SECONDS} seconds` : "cannot be reached";
    throw new Error(`The service ${cause}. Check that it is running, and try again.`);
  } finally {
    clearTimeout(timer);
  }
  if (reply.ok && answer) return answer;
  if (reply.status === 401) byId("key-field").hidden = false;
  const message = REFUSALS[answer?.code] ?? `The post could not be checked: ${answer?.detail ?? `error ${reply.status}`}.`;
  throw Object.assign(new Error(message), { status: reply.status });
}

async function listPolicies() {
  // A failure here shows itself when a post is checked.
  const model = await call("model").catch(() => null);
  const [names, chosen] = [Object.keys(model?.policies ?? {}), byId("policy").value];
  const options = names.map((name) => Object.assign(element("option", "", name), { value: name, selected: name === chosen }));
  if (names.length) byId("policy").replaceChildren(...options);
}

function curlLine(body) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const key = byId("key").value.trim() ? ' -H "Authorization: Bearer $UNMASK_API_KEY"' : "";
  return `curl ${quoted(new URL("classify", location.href).href)}${key} -H 'Content-Type: application/json' -d ${quoted(body)}`;
}

function setBusy(busy) {
  byId("form").ariaBusy = busy;
  byId("check").textContent = busy ? "Checking…" : "Check this post";
}

async function check() {
  const request = ++latestRequest;
  const text = byId("post").value;
  const body = JSON.stringify({ text, policy: byId("policy").value, format: byId("format").value, explain: true });
  byId("result").hidden = true;
  byId("error").textContent = byId("copied").textContent = "";
  setBusy(true);
  try {
    if (!text.trim()) throw new Error("Type a post first.");
    const answer = await call("classify", body);
    if (request !== latestRequest) return;
    byId("curl").textContent = curlLine(body);
    showVerdict(text, answer.results[0]);
  } catch (error) {
    if (request !== latestRequest) return;
    byId("error").textContent = error.message;
    if (error.status === 401) byId("key").focus();
    byId("error").scrollIntoView({ block: "nearest" });
  }
  setBusy(false);
}

byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  check();
});
byId("post").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) check();
});
byId("key").addEventListener("change", listPolicies);
for (const example of byId("examples").children) {
  example.addEventListener("click", () => {
    byId("post").value = example.textContent;
    byId("format").value = example.dataset.format ?? "plain";
    check();
  });
}
byId("copy").addEventListener("click", async () => {
  try {
    await navigator.clipboard.writeText(byId("curl").textContent);
    byId("copied").textContent = "Copied";
  } catch {
    // Browsers give the clipboard only to HTTPS and localhost.
    getSelection().selectAllChildren(byId("curl"));
    byId("copied").textContent = "Selected: press Ctrl+C";
  }
});
listPolicies();
