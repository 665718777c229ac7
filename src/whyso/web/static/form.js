// The text, the choices, and the prediction that follows the typing.
import { $, addressWith, api, go, latest, make, offer, say, state } from "./common.js";

const form = $("#ask");
const fields = form.elements;
const EXAMPLE = "The plot is thin and the jokes are stale, but two wonderful performances make it a joy.";
const TYPED = ["text", "pair", "output"];
let models = [];
let shown = null;

const model = () => models[fields.model.value];
const typed = () => Object.fromEntries(TYPED.map((name) => [name, fields[name].value]));
const textsOf = (text, pair) => (pair?.trim() ? [text, pair] : [text]);
const hint = (text, className = "muted") => $("#prediction").replaceChildren(make("div", { className }, text));

function offerLabels() {
  const labels = model().labels.map((label) => [label, label]);
  offer(fields.target, [["", "predicted"], ...labels], state().get("target"));
}

const predict = latest(async (stale) => {
  const own = model();
  if (!own.predicts) return hint("This model's answer comes with its explanation.");
  if (!fields.text.value.trim()) return hint("The prediction appears as you type.");
  $("#prediction").ariaBusy = true;
  try {
    const texts = textsOf(fields.text.value, fields.pair.value);
    const reply = await api("predict", { model: Number(fields.model.value), texts });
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

const isStale = () => Object.entries(typed()).some(([name, text]) => text !== (state().get(name) ?? "").replaceAll("\r\n", "\n"));

function showStaleness() {
  $("#stale").hidden = !(state().get("text") && isStale());
}

function showPair(open) {
  $("#second").hidden = !open;
  $("#paired").textContent = open ? "Remove the second text" : "Add a second text";
}

function submit(changes = {}) {
  go({ ...typed(), edit: "", ...changes });
  dispatchEvent(new Event("asked"));
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!fields.text.value.trim()) fields.text.focus();
  submit();
});
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches("textarea")) return;
  event.preventDefault();
  form.requestSubmit();
});
// A server may charge for each call, so it is not asked at every key.
form.addEventListener("input", (event) => event.target.matches("textarea") && !model().remote && predict());
form.addEventListener("input", showStaleness);
form.addEventListener("change", ({ target }) => {
  if (!target.matches("select")) return;
  const ofTheModel = target.name === "model" ? { target: "", output: "" } : {};
  submit({ [target.name]: target.value, ...ofTheModel });
});
$("#paired").addEventListener("click", () => {
  showPair($("#second").hidden);
  fields.pair.value = "";
  fields[$("#second").hidden ? "text" : "pair"].focus();
  showStaleness();
  predict();
});
// What is typed goes along to the other view.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", () => {
    if (!$("#bench").hidden && isStale()) link.href = addressWith({ ...typed(), edit: "", tab: link.dataset.tab });
  });
}
$("#sample").addEventListener("click", () => submit({ text: model().writes ? "The capital of Italy is" : EXAMPLE }));

// Returns the order for the address, or null where it has no text.
export function showForm(setup, tab) {
  const now = state();
  const named = (name) => [name, name === "auto" ? "automatic" : name];
  models = setup.models;
  offer(fields.model, models.map(({ name }, at) => [at, name]), now.get("model"));
  offer(fields.method, setup.methods.map(named), now.get("method"));
  offer(fields.unit, setup.units.map(named), now.get("unit"));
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
  say($("#trouble"), lost && `This server lacks the ${lost} that the address names, so its first is used.`);
  if (!text.trim()) return null;
  const order = { texts: textsOf(text, pair), models: [Number(fields.model.value)] };
  if (tab === "attention") return { ...order, view: "attention" };
  const [kind, other] = fields.beside.value.split(":");
  return {
    ...order,
    models: kind === "model" ? [...order.models, Number(other)] : order.models,
    methods: kind === "method" ? [fields.method.value, other] : [fields.method.value],
    unit: fields.unit.value,
    target: model().writes ? null : now.get("target"),
    output: model().writes ? output || null : null,
    poor_reasons: now.getAll("poor"),
  };
}
