// Removing or replacing words, with the model's real answer.
import { $, api, go, latest, make, mark, state } from "./common.js";

const editor = $("#editor");
const input = editor.querySelector("input");
let shown = null; // The job, its revision and its features.
let chosen = null;
let closed = false;
let answered = null; // The edits whose outcome is shown. A hosted model is not asked for them twice.

const words = () => [...document.querySelectorAll("#result [data-feature]")];
const wordOf = (feature) => $(`#result [data-feature="${Number(feature)}"]`);

// An edit is [position, the feature's text, what replaces it]. It lapses if the feature differs.
function edits() {
  const read = (text) => {
    try {
      return [JSON.parse(text)].filter(([at, word]) => shown?.features[at] === word);
    } catch {
      return [];
    }
  };
  return state().getAll("edit").flatMap(read);
}

const ask = latest(async () => {
  const own = edits();
  const key = JSON.stringify([shown?.id, shown?.revision, own]);
  if (key === answered) return;
  answered = key;
  if (!own.length) return $("#outcome").replaceChildren(make("p", { className: "muted" }, "The model's real answer will appear here, beside what the explanation expected."));
  const asked = { revision: shown.revision, edits: Object.fromEntries(own.map(([at, , word]) => [at, word])) };
  $("#outcome").ariaBusy = true;
  try {
    const { html } = await api(`jobs/${shown.id}/what-if`, asked);
    $("#outcome").innerHTML = html;
  } catch (error) {
    $("#outcome").replaceChildren(make("p", { className: "error" }, error.message));
  }
  $("#outcome").ariaBusy = false;
  uncover();
});

// The editor floats over the foot of the window, so the chosen word is kept above it.
function uncover() {
  const word = chosen !== null && wordOf(chosen);
  if (!word) return;
  word.style.scrollMarginBottom = `${editor.offsetHeight + 90}px`;
  word.scrollIntoView({ block: "nearest" });
}

export function showEdits() {
  const changed = edits().map(([at]) => at);
  if (!closed) chosen ??= changed.at(-1) ?? null;
  editor.hidden = !shown || chosen === null;
  if (!shown) return;
  for (const word of words()) {
    word.classList.toggle("changed", changed.includes(Number(word.dataset.feature)));
    word.ariaExpanded = Number(word.dataset.feature) === chosen;
  }
  $("#word").textContent = shown.features[chosen]?.slice(0, 60) ?? "";
  $("#remove").textContent = changed.includes(chosen) ? "put back" : "removed";
  $("#mark").disabled = shown.features[chosen]?.length > 200;
  $("#undo").disabled = !changed.length;
  ask();
}

function reach(word) {
  for (const each of words()) each.tabIndex = each === word ? 0 : -1;
}

export function attach(id, revision, features, focused) {
  if (chosen !== null && shown?.features[chosen] !== features[chosen]) chosen = null;
  shown = { id, revision, features };
  for (const word of words()) word.role = "button";
  reach((focused && wordOf(focused)) || words()[0]);
  if (focused) wordOf(focused)?.focus({ preventScroll: true });
  showEdits();
}

export function detach() {
  shown = chosen = null;
  closed = false;
  editor.hidden = true;
}

function change(replacement) {
  const others = edits().filter(([at]) => at !== chosen);
  const own = replacement === null ? [] : [[chosen, shown.features[chosen], replacement]];
  go({ edit: [...others, ...own].map((each) => JSON.stringify(each)) }, { replace: true });
}

const toggle = () => change(edits().some(([at]) => at === chosen) ? null : "");

function choose(word) {
  chosen = Number(word.dataset.feature);
  input.value = "";
  reach(word);
  showEdits();
  uncover();
}

function close() {
  const word = wordOf(chosen);
  [chosen, closed] = [null, true];
  showEdits();
  word?.focus();
}

$("#result").addEventListener("click", ({ target }) => {
  if (!shown || !target.matches("[data-feature]")) return;
  choose(target);
  $("#remove").focus({ preventScroll: true });
});
$("#result").addEventListener("keydown", (event) => {
  if (!shown || !event.target.matches("[data-feature]")) return;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step) {
    const next = words()[words().indexOf(event.target) + step] ?? event.target;
    reach(next);
    next.focus();
  } else if (["Enter", " "].includes(event.key)) {
    event.target.click();
  } else if (["Delete", "Backspace"].includes(event.key)) {
    choose(event.target);
    toggle();
  } else {
    return;
  }
  event.preventDefault();
});
editor.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  event.preventDefault();
  wordOf(chosen)?.focus();
});
editor.addEventListener("submit", (event) => {
  event.preventDefault();
  if (input.value.trim()) change(input.value.trim());
  else input.focus();
});
$("#remove").addEventListener("click", toggle);
$("#mark").addEventListener("click", () => mark(shown.features[chosen]));
$("#undo").addEventListener("click", () => go({ edit: "" }, { replace: true }));
$("#close").addEventListener("click", close);
