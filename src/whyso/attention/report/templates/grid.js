// All heads as small pictures, or as the effect of switching each one off.

class Grid {
  constructor(root, note, change) {
    Object.assign(this, { root, note, change, cells: [], run: 0 });
    onArrows(root, (down, across) => {
      this.choose(this.layer + down, this.head + across);
      this.cells[this.layer][this.head].focus();
    });
  }

  // An axis that this kind merges keeps its place, for when another kind is chosen.
  choose(layer, head) {
    const [layers, heads] = [this.cells.length, this.cells[0].length];
    this.change({
      ...(layers > 1 && { layer: within(layer, layers) }),
      ...(heads > 1 && { head: within(head, heads) }),
    });
  }

  build(state) {
    const [layers, heads] = state.ablation ? [data.layers.length, data.heads.length] : stored(state.kind).shape;
    const label = (numbers, count, at) => (count < numbers.length ? "all" : numbers[at]);
    const header = (role, textContent) => element("span", { textContent }, { role });
    const row = (...cells) => {
      const made = element("div", {}, { role: "row" });
      made.append(...cells);
      return made;
    };
    this.cells = Array.from({ length: layers }, (_, layer) =>
      Array.from({ length: heads }, (_, head) => {
        const title = `layer ${label(data.layers, layers, layer)}, head ${label(data.heads, heads, head)}`;
        const onclick = () => this.choose(layer, head);
        return element("canvas", { title, onclick, width: 1, height: 1 }, { role: "gridcell" });
      }),
    );
    this.root.style.gridTemplateColumns = `16px repeat(${heads}, minmax(0, ${layers > 4 ? 44 : 72}px))`;
    this.root.replaceChildren(
      row(header("columnheader", ""), ...this.cells[0].map((_, at) => header("columnheader", label(data.heads, heads, at)))),
      ...this.cells.map((cells, at) => row(header("rowheader", label(data.layers, layers, at)), ...cells)),
    );
    this.run++;
    this.root.ariaBusy = !state.ablation;
    if (state.ablation) this.showEffects();
    else this.showPatterns(state, this.run);
  }

  showEffects() {
    const { title, drops } = data.ablation;
    const most = largest(drops.flat());
    this.note.textContent = `${title}: blue where it falls, orange and barred where it rises, by up to ${written(most)}.`;
    this.cells.forEach((cells, layer) =>
      cells.forEach((canvas, head) => {
        const drop = drops[layer][head];
        canvas.title += `: ${written(drop)}`;
        canvas.width = canvas.height = 9;
        const context = canvas.getContext("2d");
        context.fillStyle = css(drop < 0 ? ORANGE : BLUE, depth(drop, most));
        context.fillRect(0, 0, 9, 9);
        if (drop < 0) context.clearRect(2, 4, 5, 1);
      }),
    );
  }

  // A few at a time, so that the page answers while a long text's heads are drawn.
  async showPatterns({ kind, rows, columns }, run) {
    this.note.textContent = "A row per layer and a column per head, each on its own scale.";
    let started = -Infinity;
    for (const [layer, cells] of this.cells.entries()) {
      for (const [head, canvas] of cells.entries()) {
        if (performance.now() - started > 25) {
          await new Promise((resume) => setTimeout(resume));
          if (run !== this.run) return;
          started = performance.now();
        }
        const matrix = pooled(matrixOf(kind, layer, head), rows, columns);
        paint(canvas, matrix, rows.items.length, columns.items.length, 40);
      }
    }
    this.root.ariaBusy = false;
  }

  select(state) {
    this.layer = within(state.layer, this.cells.length);
    this.head = within(state.head, this.cells[0].length);
    const chosen = this.cells[this.layer][this.head];
    for (const cell of this.cells.flat()) {
      cell.ariaSelected = cell === chosen;
      cell.tabIndex = cell === chosen ? 0 : -1;
    }
  }
}
