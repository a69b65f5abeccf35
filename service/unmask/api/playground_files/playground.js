"use strict";

const WARNINGS = {
  unsupported_script: "Much of this is in a script that the model cannot read.",
  unsupported_language: "This seems not to be English, so the verdict may be wrong.",
  partly_revealed: "There were too many odd words to undo every disguise.",
};
const byId = (id) => document.getElementById(id);
let latestRequest = 0;

// Strings become text nodes, so markup in a post is never parsed.
function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

function markedPost(text, disguises) {
  const codePoints = [...text];
  const nodes = [];
  let position = 0;
  for (const { start, end, reading, kind, text: typed } of disguises) {
    const mark = element("mark", element("bdi", typed), element("small", `→ ${reading} (${kind})`));
    nodes.push(codePoints.slice(position, start).join(""), mark);
    position = end;
  }
  return [...nodes, codePoints.slice(position).join("")];
}

function scoreRow([label, score]) {
  const bar = Object.assign(element("progress"), { value: score, ariaLabel: label });
  return element("tr", element("th", label), element("td", bar), element("td", score.toFixed(2)));
}

function curlLine(url, body, hasKey) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const key = hasKey ? ' -H "Authorization: Bearer $UNMASK_API_KEY"' : "";
  return `curl ${quoted(url)}${key} -H 'Content-Type: application/json' -d ${quoted(body)}`;
}

function showVerdict(text, verdict, curl) {
  Object.assign(byId("action"), { textContent: verdict.action, className: verdict.action });
  byId("label").textContent = verdict.label;
  const notes = [`score ${verdict.score.toFixed(2)}`, verdict.algospeak && "algospeak", verdict.reason !== "model" && verdict.reason];
  byId("score").textContent = notes.filter(Boolean).join(" · ");
  byId("warnings").replaceChildren(...verdict.warnings.map((code) => element("li", WARNINGS[code] ?? code)));
  byId("marked").replaceChildren(...markedPost(text, verdict.disguises));
  byId("scores").replaceChildren(...Object.entries(verdict.scores).sort((a, b) => b[1] - a[1]).map(scoreRow));
  byId("curl").textContent = curl;
  byId("copied").textContent = byId("error").textContent = "";
  byId("result").hidden = false;
  byId("result").scrollIntoView({ block: "nearest" });
}

async function classify() {
  const request = ++latestRequest;
  const [text, key, policy] = [byId("post").value, byId("key").value.trim(), byId("policy").value.trim()];
  const url = new URL("classify", location.href).href;
  const body = JSON.stringify(policy ? { text, policy } : { text });
  try {
    const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
    const reply = await fetch(url, { method: "POST", headers, body });
    const answer = await reply.json().catch(() => ({}));
    if (request !== latestRequest) return;
    if (reply.status === 401) {
      byId("settings").open = true;
      byId("key").focus();
    }
    if (!reply.ok) throw new Error(`${answer.detail ?? reply.statusText} (${reply.status})`);
    showVerdict(text, answer.results[0], curlLine(url, body, Boolean(key)));
  } catch (error) {
    if (request !== latestRequest) return;
    byId("result").hidden = true;
    byId("error").textContent = `No verdict: ${error.message}`;
  }
}

byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  classify();
});
byId("post").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("form").requestSubmit();
});
for (const example of byId("examples").children) {
  example.addEventListener("click", () => {
    byId("post").value = example.textContent;
    classify();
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
