// The text, the choices, and the prediction that follows the typing.
import { $, addressWith, api, counted, go, latest, make, offer, say, state } from "./common.js";

const form = $("#ask");
const fields = form.elements;
const EXAMPLE = "The plot is thin and the jokes are stale, but two wonderful performances make it a joy.";
const TYPED = ["text", "pair", "output"];
let models = [];
let view = null;
let shown = null;
let consent = null; // The one question that the user has asked of a hosted model.

const model = () => models[fields.model.value];
const typed = () => Object.fromEntries(TYPED.map((name) => [name, fields[name].value]));
const textsOf = (text, pair) => (pair?.trim() ? [text, pair] : [text]);
const question = () => ({ model: Number(fields.model.value), texts: textsOf(fields.text.value, fields.pair.value) });
const hint = (text, className = "muted") => $("#prediction").replaceChildren(make("div", { className }, text));

function offerLabels() {
  const labels = model().labels.map((label) => [label, label]);
  offer(fields.target, [["", "predicted"], ...labels], state().get("target"));
}

const predict = latest(async (stale) => {
  const own = model();
  if (!own.predicts) return hint("This model's answer comes with its explanation.");
  const unasked = own.remote && consent !== JSON.stringify(question());
  consent = null;
  if (unasked) return hint("A hosted model is asked only when you press Enter.");
  if (!fields.text.value.trim()) return hint("The prediction appears as you type.");
  $("#prediction").ariaBusy = true;
  try {
    const reply = await api("predict", question());
    $("#prediction").innerHTML = reply.html;
    if (!own.labels.length) {
      own.labels = reply.labels;
      offerLabels();
    }
  } catch (error) {
    if (!stale()) hint(error.message, "error");
  }
  $("#prediction").ariaBusy = false;
});

// Counting the calls sends nothing to the model.
const showCost = latest(async (stale) => {
  const order = orderFor(typed());
  if (!order?.models.some((at) => models[at].remote)) return say($("#cost"));
  try {
    const { calls } = await api("cost", order);
    if (stale()) return;
    if (model().remote && model().predicts) calls[model().name] = (calls[model().name] ?? 0) + 1;
    const each = Object.entries(calls).map(([name, count]) => `${counted(count, "call")} to ${name}`);
    say($("#cost"), each.length ? `Enter makes up to ${each.join(" and ")}. Edits of words make more.` : "");
  } catch (error) {
    say($("#cost"), error.message);
  }
});

const isStale = () => Object.entries(typed()).some(([name, text]) => text !== (state().get(name) ?? "").replaceAll("\r\n", "\n"));

function showStaleness() {
  $("#stale").hidden = !(state().get("text") && isStale());
}

function showPair(open) {
  $("#second").hidden = !open;
  $("#paired").textContent = open ? "Remove the second text" : "Add a second text";
}

function commit(changes) {
  go({ ...typed(), edit: "", ...(isStale() && { audited: "" }), ...changes });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!fields.text.value.trim()) fields.text.focus();
  // A shared address keeps its edits while its hosted model waits to be asked.
  commit($("#status").dataset.state === "held" && !isStale() ? { edit: state().getAll("edit") } : {});
  dispatchEvent(new Event("asked"));
  if (!model().remote || !fields.text.value.trim()) return;
  consent = JSON.stringify(question());
  predict();
});
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches("textarea")) return;
  event.preventDefault();
  form.requestSubmit();
});
form.addEventListener("input", (event) => event.target.matches("textarea") && predict());
form.addEventListener("input", showCost);
form.addEventListener("input", showStaleness);
form.addEventListener("change", ({ target }) => {
  if (!target.matches("select")) return;
  const ofTheModel = target.name === "model" ? { target: "", output: "", part: "" } : {};
  commit({ [target.name]: target.value, ...ofTheModel });
});
$("#paired").addEventListener("click", () => {
  showPair($("#second").hidden);
  fields.pair.value = "";
  fields[$("#second").hidden ? "text" : "pair"].focus();
  showStaleness();
  showCost();
  predict();
});
// What is typed goes along to the other view.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", () => {
    if (!$("#bench").hidden && isStale()) link.href = addressWith({ ...typed(), edit: "", audited: "", tab: link.dataset.tab });
  });
}
$("#sample").addEventListener("click", () => commit({ text: model().writes ? "The capital of Italy is" : EXAMPLE }));

// Returns the order for the address, or null where it has no text.
export function showForm(setup, tab) {
  const now = state();
  const named = (name) => [name, name === "auto" ? "automatic" : name];
  [models, view] = [setup.models, tab];
  offer(fields.model, models.map(({ name }, at) => [at, name]), now.get("model"));
  offer(fields.method, setup.methods.map(named), now.get("method"));
  offer(fields.unit, setup.units.map(named), now.get("unit"));
  offer(fields.part, model().parts.map(named), now.get("part"));
  $("#parted").hidden = tab !== "attention" || !model().parts.length;
  offerLabels();
  const others = [
    ...models.map(({ name }, at) => [`model:${at}`, name]).filter((_, at) => at !== Number(fields.model.value)),
    ...setup.methods.slice(1).filter((name) => name !== fields.method.value).map((name) => [`method:${name}`, name]),
  ];
  offer(fields.beside, [["", "nothing"], ...others], now.get("beside"));
  for (const label of form.querySelectorAll(".explaining")) label.hidden = tab === "attention";
  $("#labelled").hidden ||= model().writes || model().labels.length === 1;
  $("#written").hidden = !model().writes || tab === "attention";
  $("#go").textContent = tab === "attention" ? "Show attention" : "Explain";

  const [text, pair, output] = TYPED.map((name) => now.get(name) ?? "");
  // What is being typed stays, unless the address has another text.
  const key = JSON.stringify([text, pair, output, fields.model.value]);
  if (key !== shown) {
    shown = key;
    [fields.text.value, fields.pair.value, fields.output.value] = [text, pair, output];
    showPair(Boolean(pair));
    predict();
    if (!text) fields.text.focus();
  }
  showStaleness();
  const lost = ["model", "method", "unit"].find((name) => now.get(name) && now.get(name) !== fields[name].value);
  const audited = text && now.get("audited");
  const troubles = [
    lost && `This server lacks the ${lost} that the address names, so its first is used.`,
    audited && `The audit is of ${audited}, which this server lacks. This is the answer of ${model().name}, and may differ.`,
  ];
  say($("#trouble"), troubles.filter(Boolean).join(" "));
  showCost();
  return orderFor({ text, pair, output });
}

// The job for these texts with the choices in the form, or null where there is no text.
function orderFor({ text, pair, output }) {
  if (!text.trim()) return null;
  const order = { texts: textsOf(text, pair), models: [Number(fields.model.value)] };
  if (view === "attention") return { ...order, view, part: fields.part.value || "auto" };
  const [kind, other] = fields.beside.value.split(":");
  return {
    ...order,
    models: kind === "model" ? [...order.models, Number(other)] : order.models,
    methods: kind === "method" ? [fields.method.value, other] : [fields.method.value],
    unit: fields.unit.value,
    target: model().writes ? null : state().get("target"),
    output: model().writes ? output || null : null,
    poor_reasons: state().getAll("poor"),
  };
}
