// Choosing a span of an output lights up what in the input it rests on.
for (const root of document.querySelectorAll(".whyso-output:not([data-live])")) {
  const values = JSON.parse(root.dataset.values);
  if (!values.length) continue;
  root.dataset.live = "";
  const [supports, opposes] = root.dataset.colours.split(" ");
  const words = [...root.querySelectorAll("[data-word]")];
  const hint = root.querySelector(".whyso-hint");
  const parts = [...root.closest(".whyso-panel").querySelectorAll("[data-feature]")].map((element) => ({
    element,
    feature: Number(element.dataset.feature),
    style: element.style.cssText,
    title: element.title,
  }));
  let anchor = null;
  let reach = null;

  const tint = (colour, opacity) => colour + Math.round(255 * opacity).toString(16).padStart(2, "0");

  const draw = () => {
    const chosen = (at) => anchor !== null && (at - anchor) * (at - reach) <= 0;
    const sums = values[0].map((_, f) => values.reduce((s, row, at) => s + chosen(at) * row[f], 0));
    const largest = Math.max(...sums.map(Math.abs)) || 1;
    words.forEach((word, at) => {
      word.style.backgroundColor = chosen(at) ? "rgba(137,87,229,0.35)" : "";
      word.setAttribute("aria-pressed", chosen(at));
    });
    for (const { element, feature, style, title } of parts) {
      const strength = Math.abs(sums[feature]) / largest;
      const [colour, line] = sums[feature] > 0 ? [supports, "solid"] : [opposes, "dotted"];
      const lit = `background-color:${tint(colour, 0.07 + 0.53 * strength)};padding:2px 1px;
        border-bottom:2px ${line} ${tint(colour, 0.25 + 0.75 * strength)};border-radius:4px 4px 0 0`;
      element.style.cssText = anchor === null ? style : strength < 0.04 ? "" : lit;
      element.title = anchor === null ? title : sums[feature].toPrecision(3);
    }
    hint.textContent =
      anchor === null
        ? " · click or drag over its words to see what they rest on"
        : " · the colours are now for these words alone, and the rest of the page for all";
  };

  const choose = (at, extend) => {
    const again = anchor === at && reach === at;
    [anchor, reach] = extend && anchor !== null ? [anchor, at] : again ? [null, null] : [at, at];
    draw();
  };

  words.forEach((word, at) => {
    word.tabIndex = 0;
    word.setAttribute("role", "button");
    word.style.cursor = "pointer";
    word.addEventListener("mousedown", (event) => {
      event.preventDefault();
      word.focus({ focusVisible: false });
      choose(at, event.shiftKey);
    });
    word.addEventListener("mouseenter", (event) => event.buttons === 1 && choose(at, true));
    word.addEventListener("keydown", (event) => {
      const next = at + ({ ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? NaN);
      if (words[next]) {
        words[next].focus();
        choose(next, event.shiftKey);
      } else if (event.key === "Enter" || event.key === " ") {
        choose(at, event.shiftKey);
      } else if (event.key === "Escape") {
        anchor = reach = null;
        draw();
      } else {
        return;
      }
      event.preventDefault();
    });
  });
  draw();
}
