// The Data and Audit tabs: the filters, a page of rows, and an audit's findings.
import { $, api, coalesce, element, markPoorReason, navigate, pluralize, setMessage, setOptions, urlState, urlWith } from "./common.js";
import { rowState } from "./fields.js";

const PAGE_SIZE = 25;
const MAX_CHARACTERS = 300;
const fields = $("#filters").elements;
let source = null; // "data" or "audit".
let pollTimer = null;
let drawnKey = null;

const offset = () => Math.max(Number.parseInt(urlState().get("offset")) || 0, 0);

const shortened = (text) => (text.length > MAX_CHARACTERS ? `${[...text].slice(0, MAX_CHARACTERS).join("")}…` : text);

const fieldItem = (name, text) => element("span", { className: "field" }, element("bdi", { className: "muted" }, name), "\u00a0", element("bdi", {}, shortened(text)), " ");

// Returns a row as a link to its explanation, by the model that decided it if that is served.
function rowItem({ row, texts, fields: values, names, label, decision, wrong }, { model, model_name, target }) {
  const input = values ? { row: rowState(values) } : { text: texts[0], pair: texts[1] };
  const content = values ? names.map((name, index) => fieldItem(name, texts[index])) : [shortened(texts.join(" ⟶ "))];
  const labels = [label && `labelled ${label}`, decision && `predicted ${decision}`].filter(Boolean).join(", ");
  const modelChoice = model === null ? { audited: model_name } : { model: String(model), audited: "" };
  const href = urlWith({ tab: "explain", ...input, edit: "", target, output: "", ...modelChoice });
  const cells = [
    element("span", { className: "number muted" }, row),
    element("span", { className: "text", dir: "auto" }, ...content),
    element("span", { className: wrong ? "labels wrong" : "labels" }, labels),
  ];
  return element("li", {}, element("a", { href }, ...cells));
}

function showRowsModel({ model, model_name, unsent }) {
  const subject = source === "audit" ? `This audit is of ${model_name}.` : `The model for these rows is ${model_name}.`;
  const missing = model === null ? " None of this server's models has that name and the same decisions. Start it with that --model to explain them." : "";
  $("#rows-model").textContent = subject + missing + (unsent ? " It is hosted, and these rows have not been sent to it." : "");
  setMessage($("#send"), unsent ? `Send all ${pluralize(unsent, "row")} (${pluralize(unsent, "call")})` : "");
}

// Fetches and draws the page of rows, and polls while decisions are pending.
const loadRows = coalesce(async (isOutdated) => {
  clearTimeout(pollTimer);
  const query = new URLSearchParams({ source });
  for (const name of ["label", "errors_only", "word", "finding"]) query.set(name, urlState().get(name) ?? "");
  $("#export-rows").href = `api/v1/rows.csv?${query}`;
  try {
    const reply = await api(`rows?${query}&offset=${offset()}`);
    const { total, pending, unsent, problem, rows } = reply;
    if (isOutdated()) return;
    showRowsModel(reply);
    if (offset() && !rows.length) return navigate({ offset: "" }, { replace: true });
    const range = total > PAGE_SIZE && rows.length ? `${offset() + 1}–${offset() + rows.length} of ` : "";
    const waiting = pending + unsent ? ` The model has ${pluralize(pending + unsent, "row")} still to decide.` : "";
    $("#count").textContent = (total ? `${range}${pluralize(total, "row")}.` : "No row fits these filters.") + waiting;
    setMessage($("#rows-error"), problem);
    // Drawing the same rows again would take the focus from one.
    const key = JSON.stringify([rows, location.hash]);
    if (key !== drawnKey) $("#rows").replaceChildren(...rows.map((row) => rowItem(row, reply)));
    drawnKey = key;
    $("#previous").disabled = !offset();
    $("#next").disabled = offset() + PAGE_SIZE >= total;
    if (pending && !$("#browse-view").hidden) pollTimer = setTimeout(loadRows, 700);
  } catch (error) {
    setMessage($("#rows-error"), error.message);
  }
});

function findingItem({ number, statement, reason, rows }) {
  const open = () => navigate({ finding: number, offset: "", label: "", errors_only: "", word: "" });
  const item = element("li", {}, statement);
  if (rows) item.append(element("button", { onclick: open }, `Show ${pluralize(rows, "row")}`));
  if (reason) item.append(element("button", { onclick: () => markPoorReason(reason) }, "Mark as a poor reason"));
  return item;
}

// Draws the tab of one source, as `setup` describes it.
export function showRows(name, { labels, findings, unread }) {
  const state = urlState();
  if (name !== source) {
    $("#findings ol").replaceChildren(...findings.map(findingItem));
    $("#rows").replaceChildren();
    $("#count").textContent = "Loading…";
    $("#rows-model").textContent = "";
    for (const id of ["#send", "#rows-error"]) setMessage($(id));
    drawnKey = null;
  }
  source = name;
  $("#findings").hidden = name !== "audit";
  [...$("#findings ol").children].forEach((item, index) => (item.ariaCurrent = index + 1 === Number(state.get("finding")) || null));
  setMessage($("#clear-finding"), state.get("finding") && `Finding ${state.get("finding")} ×`);
  setMessage($("#unread"), unread ? `${pluralize(unread, "row")} of the data ${unread === 1 ? "is" : "are"} left out, as empty or unreadable.` : "");
  setOptions(fields.label, [["", "any"], ...labels.map((label) => [label, label])], state.get("label"));
  fields.errors_only.checked = state.get("errors_only") === "1";
  if (fields.word.value !== (state.get("word") ?? "")) fields.word.value = state.get("word") ?? "";
  loadRows();
}

$("#filters").addEventListener("submit", (event) => event.preventDefault());
$("#filters").addEventListener("input", ({ target }) => {
  const value = target.type === "checkbox" && !target.checked ? "" : target.value;
  navigate({ [target.name]: value, offset: "" }, { replace: true });
});
$("#send").addEventListener("click", () => api("rows/decisions", {}).then(loadRows, (error) => setMessage($("#rows-error"), error.message)));
$("#clear-finding").addEventListener("click", () => navigate({ finding: "", offset: "" }));
$("#previous").addEventListener("click", () => navigate({ offset: Math.max(offset() - PAGE_SIZE, 0) }));
$("#next").addEventListener("click", () => navigate({ offset: offset() + PAGE_SIZE }));
