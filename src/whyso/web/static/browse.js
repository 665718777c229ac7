// The rows of a data set or of an audit.
import { $, addressWith, api, counted, go, latest, make, mark, offer, say, state } from "./common.js";

const PAGE = 25;
const SHOWN = 300;
const fields = $("#filters").elements;
let source = null;
let timer = null;
let drawn = null;

const offset = () => Math.max(Number.parseInt(state().get("offset")) || 0, 0);

// A row opens with the model that decided it. Where that is not served, the next page says so.
function line({ row, texts, label, decision, wrong }, { model, model_name, target }) {
  const text = texts.join(" ⟶ ");
  const fate = [label && `labelled ${label}`, decision && `predicted ${decision}`].filter(Boolean).join(", ");
  const decider = model === null ? { audited: model_name } : { model: String(model), audited: "" };
  const href = addressWith({ tab: "explain", text: texts[0], pair: texts[1], edit: "", target, output: "", ...decider });
  const cells = [
    make("span", { className: "number muted" }, row),
    make("span", { className: "text", dir: "auto" }, text.length > SHOWN ? `${[...text].slice(0, SHOWN).join("")}…` : text),
    make("span", { className: wrong ? "fate wrong" : "fate" }, fate),
  ];
  return make("li", {}, make("a", { href }, ...cells));
}

function showDecider({ model, model_name, unsent }) {
  const told = source === "audit" ? `This audit is of ${model_name}.` : `The model for these rows is ${model_name}.`;
  const missing = model === null ? " None of this server's models has that name and the same decisions. Start it with that --model to explain them." : "";
  $("#decider").textContent = told + missing + (unsent ? " It is hosted, and these rows have not been sent to it." : "");
  say($("#send"), unsent ? `Send all ${counted(unsent, "row")} (${counted(unsent, "call")})` : "");
}

const load = latest(async (stale) => {
  clearTimeout(timer);
  const query = new URLSearchParams({ source });
  for (const name of ["label", "errors_only", "word", "finding"]) query.set(name, state().get(name) ?? "");
  $("#table").href = `api/v1/rows.csv?${query}`;
  try {
    const reply = await api(`rows?${query}&offset=${offset()}`);
    const { total, pending, unsent, problem, rows } = reply;
    if (stale()) return;
    showDecider(reply);
    if (offset() && !rows.length) return go({ offset: "" }, { replace: true });
    const range = total > PAGE && rows.length ? `${offset() + 1}–${offset() + rows.length} of ` : "";
    const waiting = pending + unsent ? ` The model has ${counted(pending + unsent, "row")} still to decide.` : "";
    $("#count").textContent = (total ? `${range}${counted(total, "row")}.` : "No row fits these filters.") + waiting;
    say($("#problem"), problem);
    // Drawing the same rows again would take the focus from one.
    const key = JSON.stringify([rows, location.hash]);
    if (key !== drawn) $("#rows").replaceChildren(...rows.map((row) => line(row, reply)));
    drawn = key;
    $("#previous").disabled = !offset();
    $("#next").disabled = offset() + PAGE >= total;
    if (pending && !$("#browse").hidden) timer = setTimeout(load, 700);
  } catch (error) {
    say($("#problem"), error.message);
  }
});

function finding({ number, statement, reason, rows }) {
  const open = () => go({ finding: number, offset: "", label: "", errors_only: "", word: "" });
  const item = make("li", {}, statement);
  if (rows) item.append(make("button", { onclick: open }, `Show ${counted(rows, "row")}`));
  if (reason) item.append(make("button", { onclick: () => mark(reason) }, "Mark as a poor reason"));
  return item;
}

export function showRows(name, { labels, findings, unread }) {
  const now = state();
  if (name !== source) {
    $("#findings ol").replaceChildren(...findings.map(finding));
    $("#rows").replaceChildren();
    $("#count").textContent = "Loading…";
    $("#decider").textContent = "";
    for (const id of ["#send", "#problem"]) say($(id));
    drawn = null;
  }
  source = name;
  $("#findings").hidden = name !== "audit";
  [...$("#findings ol").children].forEach((item, at) => (item.ariaCurrent = at + 1 === Number(now.get("finding")) || null));
  say($("#unfind"), now.get("finding") && `Finding ${now.get("finding")} ×`);
  say($("#unread"), unread ? `${counted(unread, "row")} of the data ${unread === 1 ? "is" : "are"} left out, as empty or unreadable.` : "");
  offer(fields.label, [["", "any"], ...labels.map((label) => [label, label])], now.get("label"));
  fields.errors_only.checked = now.get("errors_only") === "1";
  if (fields.word.value !== (now.get("word") ?? "")) fields.word.value = now.get("word") ?? "";
  load();
}

$("#filters").addEventListener("submit", (event) => event.preventDefault());
$("#filters").addEventListener("input", ({ target }) => {
  const value = target.type === "checkbox" && !target.checked ? "" : target.value;
  go({ [target.name]: value, offset: "" }, { replace: true });
});
$("#send").addEventListener("click", () => api("rows/decisions", {}).then(load, (error) => say($("#problem"), error.message)));
$("#unfind").addEventListener("click", () => go({ finding: "", offset: "" }));
$("#previous").addEventListener("click", () => go({ offset: Math.max(offset() - PAGE, 0) }));
$("#next").addEventListener("click", () => go({ offset: offset() + PAGE }));
