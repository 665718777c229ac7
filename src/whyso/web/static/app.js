import { showRows } from "./browse.js";
import { $, addressWith, api, go, make, say, state } from "./common.js";
import { showForm } from "./form.js";
import { showResult } from "./result.js";

function showPoorReasons() {
  const words = state().getAll("poor");
  $("#poor").hidden = !words.length;
  $("#poor a").href = `api/v1/poor-reasons.txt?${new URLSearchParams(words.map((word) => ["word", word]))}`;
  const chip = (word) => {
    const onclick = () => go({ poor: words.filter((other) => other !== word) }, { replace: true });
    return make("button", { onclick, ariaLabel: `Unmark ${word}` }, `${word} ×`);
  };
  $("#marked").replaceChildren(...words.map(chip));
}

function show(setup) {
  const tabs = ["explain", "attention", ...Object.keys(setup.sources)];
  const tab = tabs.find((name) => name === state().get("tab")) ?? "explain";
  for (const link of document.querySelectorAll("nav a")) {
    link.hidden = !tabs.includes(link.dataset.tab);
    link.href = addressWith({ tab: link.dataset.tab, offset: "", finding: "" });
    link.ariaCurrent = link.dataset.tab === tab ? "page" : null;
  }
  const browsing = tab in setup.sources;
  $("#bench").hidden = browsing;
  $("#browse").hidden = !browsing;
  showPoorReasons();
  if (browsing) say($("#trouble"));
  if (browsing) showRows(tab, setup.sources[tab]);
  else showResult(showForm(setup, tab), setup.models);
}

try {
  const setup = await api("setup");
  for (const event of ["popstate", "moved"]) addEventListener(event, () => show(setup));
  show(setup);
} catch (error) {
  say($("#trouble"), error.message);
}
