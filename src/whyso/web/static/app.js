// The entry point: it draws the tab that the URL names, whenever the URL changes.
import { showRows } from "./browse.js";
import { $, api, element, navigate, setMessage, urlState, urlWith } from "./common.js";
import { hasFields, showFieldInputs } from "./fields.js";
import { showForm } from "./form.js";
import { showResult } from "./result.js";

function showPoorReasons() {
  const words = urlState().getAll("poor");
  $("#poor").hidden = !words.length;
  $("#poor a").href = `api/v1/poor-reasons.txt?${new URLSearchParams(words.map((word) => ["word", word]))}`;
  const chip = (word) => {
    const onclick = () => navigate({ poor: words.filter((other) => other !== word) }, { replace: true });
    return element("button", { onclick, ariaLabel: `Unmark ${word}` }, `${word} ×`);
  };
  $("#poor-words").replaceChildren(...words.map(chip));
}

function showPage(setup) {
  showFieldInputs(setup.fields);
  const tabs = ["explain", ...(hasFields() ? [] : ["attention"]), ...Object.keys(setup.sources)];
  const tab = tabs.find((name) => name === urlState().get("tab")) ?? "explain";
  for (const link of document.querySelectorAll("nav a")) {
    link.hidden = !tabs.includes(link.dataset.tab);
    link.href = urlWith({ tab: link.dataset.tab, offset: "", finding: "" });
    link.ariaCurrent = link.dataset.tab === tab ? "page" : null;
  }
  const browsing = tab in setup.sources;
  $("#explain-view").hidden = browsing;
  $("#browse-view").hidden = !browsing;
  showPoorReasons();
  if (browsing) {
    setMessage($("#page-error"));
    showRows(tab, setup.sources[tab]);
  } else {
    showResult(showForm(setup, tab), setup.models);
  }
}

try {
  const setup = await api("setup");
  for (const event of ["popstate", "statechange"]) addEventListener(event, () => showPage(setup));
  showPage(setup);
} catch (error) {
  setMessage($("#page-error"), error.message);
}
