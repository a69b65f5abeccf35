// Shows a verdict in a moderator's words.

const ACTIONS = { allow: "Allow", review: "Send to review", block: "Block" };
const PERSONAL_DATA = { email: "e-mail address", phone: "phone number", card: "card number", iban: "bank account", ip: "IP address" };
const RULES = {
  spam: "It looks like spam, which this community does not allow.",
  quote: "The harmful words are in a quote, so a person should see whether the writer agrees with them.",
  personal_data: "It contains personal data of a kind that this community does not allow.",
  blocked_term: "It contains a term that this community blocks.",
  unreadable: "Unmask cannot read it reliably, and this community's rules do not let such posts pass.",
};
const WARNINGS = {
  unsupported_script: "Much of this is in an alphabet that Unmask cannot read.",
  unsupported_language: "This seems to be in a language that Unmask does not cover, so the result may be wrong.",
  partly_revealed: "There were too many odd words or emoji to undo every disguise.",
};

const LANGUAGES = new Intl.DisplayNames("en", { type: "language" });

export const byId = (id) => document.getElementById(id);
const inWords = (name) => name.replace("self_harm", "self\u2011harm").replaceAll("_", " ");
const percent = (share) => `${Math.round(share * 100)}%`;

// Strings become text nodes, so markup in a post is never parsed.
export function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), className ? { className } : {});
  node.append(...children);
  return node;
}

function why({ reason, action, label, score, threshold }) {
  if (reason !== "model") return RULES[reason] ?? `A rule of this community applies: ${inWords(reason)}.`;
  if (label === "self_harm" && action === "review") return "The writer may be at risk. A person should see this soon.";
  const line = threshold === null ? "" : ` Posts ${action === "block" ? "are blocked" : "go to review"} from ${percent(threshold)}.`;
  return `The chance that it is harmful is ${percent(score)}.${line}`;
}

// Marks may overlap, so the post is cut at every edge, and each piece gets the classes of the marks over it.
function markedPost(text, marks, passage) {
  const codePoints = [...text];
  const edges = [...new Set([0, codePoints.length, ...[...marks, ...passage].flatMap(({ start, end }) => [start, end])])];
  edges.sort((a, b) => a - b);
  return edges.slice(1).map((end, index) => {
    const start = edges[index];
    const covers = (span) => span.start <= start && end <= span.end;
    const typed = codePoints.slice(start, end).join("");
    const over = marks.filter(covers);
    const notes = over.filter((mark) => mark.note && mark.end === end).map((mark) => element("small", "", mark.note));
    const classes = over.map((mark) => mark.className).join(" ");
    const piece = over.length ? element("mark", classes, element("bdi", "", typed), ...notes) : typed;
    return passage.some(covers) ? element("span", "passage", piece) : piece;
  });
}

function scoreRow([label, score]) {
  const bar = Object.assign(element("progress"), { value: score, ariaLabel: label });
  return element("tr", "", element("th", "", inWords(label)), element("td", "", bar), element("td", "", percent(score)));
}

export function showVerdict(text, verdict) {
  const marks = [
    ...verdict.evidence.map((each) => ({ ...each, className: "evidence" })),
    ...verdict.disguises.map((each) => ({ ...each, className: "disguise", note: `reads as “${each.reading}”` })),
    ...verdict.personal_data.map((each) => ({ ...each, className: "personal", note: PERSONAL_DATA[each.kind] ?? each.kind })),
  ];
  const isPart = verdict.flagged && verdict.passage.end - verdict.passage.start < [...text].length;
  Object.assign(byId("action"), { textContent: ACTIONS[verdict.action], className: verdict.action });
  byId("label").textContent = verdict.flagged && verdict.label in verdict.categories ? inWords(verdict.label) : "";
  byId("why").textContent = why(verdict);
  byId("language").textContent = verdict.language === "und" ? "" : `Language: ${LANGUAGES.of(verdict.language)}`;
  byId("warnings").replaceChildren(...verdict.warnings.map((code) => element("li", "", WARNINGS[code] ?? inWords(code))));
  byId("marked").replaceChildren(...markedPost(text, marks, isPart ? [verdict.passage] : []));
  const legend = [
    isPart && element("span", "passage", "the part that decided"),
    verdict.evidence.length && element("span", "evidence", "why it was flagged"),
    verdict.disguises.length && element("span", "disguise", "disguised"),
    verdict.personal_data.length && element("span", "personal", "personal data"),
  ];
  byId("legend").replaceChildren(...legend.filter(Boolean));
  byId("masked").textContent = verdict.masked;
  byId("masked-part").hidden = verdict.masked === text;
  byId("scores").replaceChildren(...Object.entries(verdict.categories).sort((a, b) => b[1] - a[1]).map(scoreRow));
  byId("result").hidden = false;
  byId("result").scrollIntoView({ block: "nearest" });
  byId("marked").scrollTop = (byId("marked").querySelector(".passage")?.offsetTop ?? 0) - 40;
}
