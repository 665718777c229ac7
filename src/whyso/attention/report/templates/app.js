// The controls, and the one state that every part is drawn from.

const byId = (id) => document.getElementById(id);
const offered = data.about.filter(([kind]) => stored(kind));
const state = {
  kind: data.kind, compare: "", unit: data.unit, specials: true, ablation: false,
  layer: 0, head: 0, query: data.query, column: 0,
};
const grid = new Grid(byId("grid"), byId("grid-note"), change);
const panels = [0, 1].map(() => new Panel(byId("panels"), change));

function change(changes) {
  Object.assign(state, changes);
  const touched = (...names) => names.some((name) => name in changes);
  if (touched("unit", "specials")) {
    state.rows = axisOf(data.queries, state);
    state.columns = axisOf(data.keys, state);
    if (!state.rows.items.length) state.rows = axisOf(data.queries, { ...state, specials: true });
    state.column = 0;
    panels.forEach((panel) => panel.build(state));
  }
  state.row = Math.max(0, state.rows.place[state.query]);
  if (touched("unit", "specials", "kind", "ablation")) grid.build(state);
  grid.select(state);
  panels[1].root.hidden = !state.compare;
  panels[0].show(state.kind, state);
  if (state.compare) panels[1].show(state.compare, state);
  saySummary();
}

function saySummary() {
  const shown = [state.kind, state.compare];
  for (const note of document.querySelectorAll("[data-code=equals-raw]")) note.hidden = !shown.some(isSigned);
  const cut = offered.filter(([kind]) => shown.includes(kind) && isSummarised(kind));
  byId("summarised").hidden = !cut.length;
  if (!cut.length) return;
  const held = cut.map(([kind, title]) => `${Math.floor(100 * data.kinds[kind].held)}% of ${title.toLowerCase()}`);
  const { top, side } = data.kinds[cut[0][0]];
  const several = offered.filter(([kind]) => isSummarised(kind)).length > 1;
  const kept = several ? `${top} cells, chosen from the largest of each kind` : `its ${top} largest weights`;
  byId("summarised").textContent =
    `Summarised to keep this page small. Each row keeps ${kept}. On average they hold ${held.join(" and ")} attention. ` +
    `Any other cell has a range in place of a figure, is not tinted in the text, and in the matrix has the mean of such cells in its block of ${side} × ${side}. ` +
    "To see every weight, give a shorter text, or read fewer layers, heads or kinds.";
}

function choice(id, name, options) {
  for (const [value, title, meaning = ""] of options) {
    const onchange = () => change({ [name]: value });
    const label = element("label", { title: meaning });
    label.append(element("input", { type: "radio", name, value, checked: state[name] === value, onchange }), title);
    byId(id).append(label);
  }
}

// In a notebook: take its theme, fit the frame, and hide the still row that stands in for this.
function joinNotebook(frame) {
  const host = frame.ownerDocument;
  const follow = () => {
    const [red, green, blue] = getComputedStyle(frame).color.match(/[\d.]+/g).map(Number);
    document.documentElement.dataset.theme = red + green + blue > 400 ? "dark" : "light";
    change({});
  };
  document.documentElement.classList.add("framed");
  frame.previousElementSibling.style.display = "none";
  new ResizeObserver(() => (frame.style.height = `${document.body.offsetHeight + 2}px`)).observe(document.body);
  frame.style.height = `${document.body.offsetHeight + 2}px`;
  for (const each of [host.documentElement, host.body]) new MutationObserver(follow).observe(each, { attributes: true });
  follow();
}

choice("kinds", "kind", offered);
choice("units", "unit", [["token", "Tokens"], ["word", "Words"]]);
byId("units").hidden = data.unit === "word";
byId("compare").append(new Option("nothing", ""), ...offered.map(([kind, title]) => new Option(title, kind)));
if (offered.length === 1) byId("compare").parentElement.replaceChildren('Read with kind="all" to switch and compare.');
else byId("compare").onchange = ({ target }) => change({ compare: target.value });
byId("specials").onchange = ({ target }) => change({ specials: target.checked });
byId("ablation").onchange = ({ target }) => change({ ablation: target.checked });
byId("ablation").parentElement.hidden = !data.ablation;
document.querySelector("main").hidden = false;
change({ unit: state.unit });
addEventListener("resize", () => change({}));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => change({}));
if (frameElement) joinNotebook(frameElement);
