// The form of the Explain and Attention tabs: the texts, the choices, and the live prediction.
import { $, api, coalesce, element, navigate, pluralize, setMessage, setOptions, urlState, urlWith } from "./common.js";
import { exampleRow, focusFirstField, hasFields, parseRow, setRow, typedRow } from "./fields.js";

const form = $("#explain-form");
const fields = form.elements;
const EXAMPLE = "The plot is thin and the jokes are stale, but two wonderful performances make it a joy.";
const TEXT_FIELDS = ["text", "pair", "output"];
let models = [];
let view = null;
let shownKey = null;
let approvedRequest = null; // The one prediction that the user has asked of a hosted model.

const model = () => models[fields.model.value];
const typedTexts = () => ({ ...Object.fromEntries(TEXT_FIELDS.map((name) => [name, fields[name].value])), row: typedRow() });
const predictRequest = () => ({ model: Number(fields.model.value), ...inputOf(typedTexts()) });
const isEmpty = () => !inputOf(typedTexts());
const focusInput = () => (hasFields() ? focusFirstField() : fields.text.focus());
const showHint = (text, className = "muted") => $("#prediction").replaceChildren(element("div", { className }, text));

// Returns the part of a request that holds the input, or null where there is none.
function inputOf({ text, pair, row }) {
  if (hasFields()) return parseRow(row) && { fields: parseRow(row) };
  return text.trim() ? { texts: pair?.trim() ? [text, pair] : [text] } : null;
}

function setLabelOptions() {
  const labels = model().labels.map((label) => [label, label]);
  setOptions(fields.target, [["", "predicted"], ...labels], urlState().get("target"));
}

const predict = coalesce(async (isOutdated) => {
  const selected = model();
  if (!selected.predicts) return showHint("This model's answer comes with its explanation.");
  const unapproved = selected.remote && approvedRequest !== JSON.stringify(predictRequest());
  approvedRequest = null;
  if (unapproved) return showHint("A hosted model is asked only when you press Enter.");
  if (isEmpty()) return showHint("The prediction appears as you type.");
  $("#prediction").ariaBusy = true;
  try {
    const reply = await api("predict", predictRequest());
    $("#prediction").innerHTML = reply.html;
    if (!selected.labels.length) {
      selected.labels = reply.labels;
      setLabelOptions();
    }
  } catch (error) {
    if (!isOutdated()) showHint(error.message, "error");
  }
  $("#prediction").ariaBusy = false;
});

// Shows how many calls Enter would make to hosted models. Counting them sends nothing.
const showCost = coalesce(async (isOutdated) => {
  const request = jobRequest(typedTexts());
  if (!request?.models.some((index) => models[index].remote)) return setMessage($("#cost"));
  try {
    const { calls } = await api("cost", request);
    if (isOutdated()) return;
    if (model().remote && model().predicts) calls[model().name] = (calls[model().name] ?? 0) + 1;
    const counts = Object.entries(calls).map(([name, count]) => `${pluralize(count, "call")} to ${name}`);
    setMessage($("#cost"), counts.length ? `Enter makes up to ${counts.join(" and ")}. Edits of words make more.` : "");
  } catch (error) {
    setMessage($("#cost"), error.message);
  }
});

const hasUnsentChanges = () => Object.entries(typedTexts()).some(([name, text]) => text !== (urlState().get(name) ?? "").replaceAll("\r\n", "\n"));

function showUnsentChanges() {
  $("#stale").hidden = !((urlState().get("text") || urlState().get("row")) && hasUnsentChanges());
}

function showPair(open) {
  $("#pair-field").hidden = !open;
  $("#toggle-pair").textContent = open ? "Remove the second text" : "Add a second text";
}

// Writes the typed texts and these changes to the URL, which starts their job.
function saveToUrl(changes) {
  navigate({ ...typedTexts(), edit: "", ...(hasUnsentChanges() && { audited: "" }), ...changes });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (isEmpty()) focusInput();
  // A shared address keeps its edits while its hosted model waits to be asked.
  saveToUrl($("#status").dataset.state === "held" && !hasUnsentChanges() ? { edit: urlState().getAll("edit") } : {});
  dispatchEvent(new Event("runrequest"));
  if (!model().remote || isEmpty()) return;
  approvedRequest = JSON.stringify(predictRequest());
  predict();
});
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches("textarea")) return;
  event.preventDefault();
  form.requestSubmit();
});
form.addEventListener("input", (event) => event.target.matches("textarea, #row-fields input") && predict());
form.addEventListener("input", showCost);
form.addEventListener("input", showUnsentChanges);
form.addEventListener("change", ({ target }) => {
  if (!target.matches("select")) return;
  const reset = target.name === "model" ? { target: "", output: "", part: "" } : {};
  saveToUrl({ [target.name]: target.value, ...reset });
});
$("#toggle-pair").addEventListener("click", () => {
  showPair($("#pair-field").hidden);
  fields.pair.value = "";
  fields[$("#pair-field").hidden ? "text" : "pair"].focus();
  showUnsentChanges();
  showCost();
  predict();
});
// What is typed goes along to the other view.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", () => {
    if (!$("#explain-view").hidden && hasUnsentChanges()) link.href = urlWith({ ...typedTexts(), edit: "", audited: "", tab: link.dataset.tab });
  });
}
$("#sample").addEventListener("click", () => {
  const text = model().writes ? "The capital of Italy is" : EXAMPLE;
  saveToUrl(hasFields() ? { row: exampleRow(text) } : { text });
});

// Fills the form from the URL, and returns the URL's job request, or null where it has no text.
export function showForm(setup, tab) {
  const state = urlState();
  const toOption = (name) => [name, name === "auto" ? "automatic" : name];
  [models, view] = [setup.models, tab];
  setOptions(fields.model, models.map(({ name }, index) => [index, name]), state.get("model"));
  setOptions(fields.method, setup.methods.map(toOption), state.get("method"));
  setOptions(fields.unit, setup.units.map(toOption), state.get("unit"));
  setOptions(fields.part, model().parts.map(toOption), state.get("part"));
  $("#part-field").hidden = tab !== "attention" || !model().parts.length;
  setLabelOptions();
  const others = [
    ...models.map(({ name }, index) => [`model:${index}`, name]).filter((_, index) => index !== Number(fields.model.value)),
    ...setup.methods.slice(1).filter((name) => name !== fields.method.value).map((name) => [`method:${name}`, name]),
  ];
  setOptions(fields.beside, [["", "nothing"], ...others], state.get("beside"));
  for (const label of form.querySelectorAll(".explaining")) label.hidden = tab === "attention";
  $("#target-field").hidden ||= model().writes || model().labels.length === 1;
  $("#output-field").hidden = !model().writes || tab === "attention";
  $("#go").textContent = tab === "attention" ? "Show attention" : "Explain";
  $("#text-field").hidden = $("#toggle-pair").hidden = hasFields();

  const [text, pair, output, row] = [...TEXT_FIELDS, "row"].map((name) => state.get(name) ?? "");
  // What is being typed stays, unless the address has another text.
  const key = JSON.stringify([text, pair, output, row, fields.model.value]);
  if (key !== shownKey) {
    shownKey = key;
    [fields.text.value, fields.pair.value, fields.output.value] = [text, pair, output];
    setRow(row);
    showPair(Boolean(pair));
    predict();
    if (isEmpty()) focusInput();
  }
  showUnsentChanges();
  const missing = ["model", "method", "unit"].find((name) => state.get(name) && state.get(name) !== fields[name].value);
  const audited = (text || row) && state.get("audited");
  const warnings = [
    missing && `This server lacks the ${missing} that the address names, so its first is used.`,
    audited && `The audit is of ${audited}, which this server lacks. This is the answer of ${model().name}, and may differ.`,
  ];
  setMessage($("#page-error"), warnings.filter(Boolean).join(" "));
  showCost();
  return jobRequest({ text, pair, output, row });
}

// Returns the job request for these texts with the choices in the form, or null where there is no text.
function jobRequest({ output, ...typed }) {
  if (!inputOf(typed)) return null;
  const request = { ...inputOf(typed), models: [Number(fields.model.value)] };
  if (view === "attention") return { ...request, view, part: fields.part.value || "auto" };
  const [kind, other] = fields.beside.value.split(/:(.*)/); // A plug-in's name may hold a colon.
  return {
    ...request,
    models: kind === "model" ? [...request.models, Number(other)] : request.models,
    methods: kind === "method" ? [fields.method.value, other] : [fields.method.value],
    unit: fields.unit.value,
    target: model().writes ? null : urlState().get("target"),
    output: model().writes ? output || null : null,
    poor_reasons: urlState().getAll("poor"),
  };
}
