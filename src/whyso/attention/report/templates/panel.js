// One kind at one head: a row over the text, and the whole matrix.

const LABELLED = 48; // With more tokens than this, the matrix has no room for their names.

class Panel {
  constructor(parent, change) {
    this.root = document.getElementById("panel").content.firstElementChild.cloneNode(true);
    parent.append(this.root);
    for (const name of ["about", "queries", "keys", "scale", "ramp", "top", "matrix", "reading"]) {
      this[name] = this.root.querySelector(`.${name}`);
    }
    this.queries.hidden = !data.cross;
    this.picker = data.cross ? this.queries : this.keys;
    if (data.cross) this.keys.role = "group";
    this.picture = element("canvas");
    this.choose = (row, column = this.state.column) => {
      const { rows, columns } = this.state;
      change({ query: rows.items[within(row, rows.items.length)].tokens[0], column: within(column, columns.items.length) });
    };
    onArrows(this.picker, (down, across) => {
      const backward = Number.isFinite(across) && getComputedStyle(this.picker).direction === "rtl";
      this.choose(this.state.row + down + (backward ? -across : across));
      this.picker.children[this.state.row].focus();
    });
    onArrows(this.matrix, (down, across) => this.choose(this.state.row + down, this.state.column + across));
    this.matrix.onclick = (event) => this.choose(...this.cellAt(event));
    this.matrix.onmousemove = (event) => this.read(...this.cellAt(event));
    this.matrix.onmouseleave = () => this.read(this.state.row, this.state.column);
  }

  build({ rows, columns }) {
    for (const [box, { items }] of data.cross ? [[this.queries, rows], [this.keys, columns]] : [[this.keys, columns]]) {
      box.classList.toggle("long", items.length > 60);
      box.replaceChildren(
        ...items.flatMap((item, at) => {
          const span = element("span", { textContent: item.text, className: item.special ? "special" : "" });
          span.classList.toggle("joined", at > 0 && !item.gap);
          if (item.special) span.dir = "ltr";
          if (box === this.picker) Object.assign(span, { role: "option", onclick: () => this.choose(at) });
          return [at ? item.gap : "", span];
        }),
      );
    }
  }

  show(kind, state) {
    Object.assign(this, { kind, state });
    const { layer, head, rows, columns } = state;
    this.whole = matrixOf(kind, layer, head);
    this.weights = pooled(this.whole, rows, columns);
    this.exact = isSummarised(kind) ? pooled(matrixOf(kind, layer, head, true), rows, columns) : this.weights;
    this.bounds = pooled(boundsOf(kind, layer, head), rows, columns);
    paint(this.picture, this.weights, rows.items.length, columns.items.length, 256 * devicePixelRatio);
    this.most = largest(this.weights);
    this.describe();
    this.showRow();
    this.showMatrix();
    this.read(state.row, state.column);
  }

  describe() {
    const { kind, state } = this;
    const { shape, null: sizes } = stored(kind);
    const [, title, meaning] = data.about.find(([name]) => name === kind);
    const some = (noun, count, numbers, at) => (count < numbers.length ? `${numbers.length} ${noun}s` : `${noun} ${numbers[at]}`);
    const where = [some("layer", shape[0], data.layers, state.layer), some("head", shape[1], data.heads, state.head)];
    this.root.querySelector("h2").textContent = `${title} · ${where.join(", ")}`;
    const notes = [meaning];
    if (state.unit === "word") notes.push(data.pooling);
    if (sizes) {
      const [least, most] = sizes.map((each) => each[state.layer * shape[1] + within(state.head, shape[1])]);
      const among = data.unit === "token" ? ` of ${shape[3]}` : "";
      notes.push(most ? `Null space: ${least < most ? "up to " : ""}${most}${among} dimensions.` : "Null space: empty, so effective equals raw.");
    }
    if (data.ablation && shape[0] === data.layers.length && shape[1] === data.heads.length) {
      notes.push(`Ablation: ${written(data.ablation.drops[state.layer][state.head])}.`);
    }
    this.about.textContent = notes.join(" ");
  }

  showRow() {
    const { rows, columns, row, specials } = this.state;
    const width = columns.items.length;
    const weights = this.exact.subarray(row * width, (row + 1) * width);
    const most = largest(weights);
    [...this.keys.children].forEach((span, at) => {
      span.style.backgroundColor = css(hue(weights[at]), 0.72 * depth(weights[at], most));
      span.classList.toggle("negative", weights[at] < -most / 100);
      span.title = this.figure(row * width + at);
    });
    [...this.picker.children].forEach((span, at) => {
      span.ariaSelected = at === row;
      span.tabIndex = at === row ? 0 : -1;
    });
    const signed = isSigned(this.kind);
    const stops = (signed ? [-1, -0.5, -0.15, 0, 0, 0.15, 0.5, 1] : [0, 0.05, 0.2, 0.5, 1]).map(
      (share) => `${css(hue(share), 0.72 * depth(share, 1))} ${signed ? 50 + 50 * share : 100 * share}%`,
    );
    this.ramp.style.background = `linear-gradient(to right, ${stops})`;
    this.scale.firstElementChild.textContent = written(signed ? -most : 0);
    this.scale.lastElementChild.textContent = written(most);

    // The list ends where a cell that was left out could be the next largest.
    const bounds = this.bounds.subarray(row * width, (row + 1) * width);
    const reach = (at) => Math.abs(weights[at]) + bounds[at];
    const least = (at) => Math.abs(weights[at]) - (signed ? bounds[at] : 0);
    const order = [...weights.keys()].filter(reach).sort((a, b) => reach(b) - reach(a));
    const unsure = order.findIndex((at, rank) => least(at) <= 0 || (rank + 1 < order.length && least(at) < reach(order[rank + 1])));
    const rest = order.length ? "no weight is known to be the largest" : "nothing";
    if (unsure >= 0) order.length = unsure;
    const repeats = ({ name }) => columns.items.filter((item) => item.name === name).length > 1;
    const place = (item) => (repeats(item) ? ` (${data.unit}\u00a0${item.tokens[0]})` : "");
    const listed = order.slice(0, 5).map((at) => `${quoted(columns.items[at])}\u00a0${this.figure(row * width + at)}${place(columns.items[at])}`);
    let text = `${data.from} ${quoted(rows.items[row])}: ${listed.join(", ") || rest}.`;
    if (!specials && !isSummarised(this.kind)) {
      const everything = axisOf(data.keys, { unit: this.state.unit, specials: true });
      const count = everything.items.length;
      const full = pooled(this.whole, rows, everything).subarray(row * count, (row + 1) * count);
      const sum = (values) => values.reduce((total, weight) => total + Math.abs(weight), 0);
      const hidden = sum(full.filter((_, at) => everything.items[at].special));
      text += ` Hidden special tokens take ${writtenShare(hidden / (sum(full) || 1))} of this row.`;
    }
    this.top.textContent = text;
  }

  showMatrix() {
    const { rows, columns, row, column } = this.state;
    const [height, width] = [rows.items.length, columns.items.length];
    const size = this.matrix.clientWidth || 300;
    const margin = Math.max(height, width) <= LABELLED ? 76 : 2;
    const across = (size - margin - 2) / width;
    const down = Math.min(Math.max(across, margin > 2 ? 9 : 120 / height), (size - margin - 2) / height);
    this.layout = { margin, across, down };
    this.matrix.width = size * devicePixelRatio;
    this.matrix.height = (margin + down * height + 2) * devicePixelRatio;
    const context = this.matrix.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.fillStyle = "rgba(139,148,158,0.1)";
    context.fillRect(margin, margin, across * width, down * height);
    context.imageSmoothingEnabled = false;
    context.drawImage(this.picture, margin, margin, across * width, down * height);
    context.fillStyle = context.strokeStyle = getComputedStyle(this.root).color;
    context.strokeRect(margin, margin + row * down, across * width, down);
    context.strokeRect(margin + column * across, margin + row * down, across, down);
    if (margin === 2) return;
    context.font = `${Math.min(12, across + 1, down + 1)}px system-ui, sans-serif`;
    context.textBaseline = "middle";
    const short = ({ name }) => ([...name].length > 11 ? `${[...name].slice(0, 10).join("")}…` : name);
    context.textAlign = "right";
    rows.items.forEach((item, at) => context.fillText(short(item), margin - 5, margin + (at + 0.5) * down, margin - 6));
    context.rotate(-Math.PI / 2);
    context.textAlign = "left";
    columns.items.forEach((item, at) => context.fillText(short(item), 5 - margin, margin + (at + 0.5) * across, margin - 6));
  }

  cellAt({ offsetX, offsetY }) {
    const [{ margin, across, down }, { rows, columns }] = [this.layout, this.state];
    return [
      within(Math.floor((offsetY - margin) / down), rows.items.length),
      within(Math.floor((offsetX - margin) / across), columns.items.length),
    ];
  }

  read(row, column) {
    const { rows, columns } = this.state;
    const weight = this.figure(row * columns.items.length + column);
    this.reading.textContent = `${data.from} ${quoted(rows.items[row])} to ${quoted(columns.items[column])}: ${weight}. The deepest colour stands for ${isSigned(this.kind) ? "±" : ""}${written(this.most)}.`;
  }

  figure(cell) {
    const [known, bound] = [this.exact[cell], this.bounds[cell]];
    return bound ? writtenRange(isSigned(this.kind) ? known - bound : known, known + bound) : written(known);
  }
}
