// The packed weights, and the matrix that is shown for a choice of kind, head and unit.

const data = JSON.parse(document.getElementById("data").textContent);
const unpacked = new Map();

function numbers(kind, name, Type) {
  const key = `${kind} ${name}`;
  if (!unpacked.has(key)) {
    const text = atob(data.kinds[kind][name]);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    unpacked.set(key, new Type(bytes.buffer));
  }
  return unpacked.get(key);
}

// Ineffective attention is not stored: it is raw less effective.
const stored = (kind) => data.kinds[kind === "ineffective" ? "effective" : kind];
const isSigned = (kind) => kind.endsWith("effective");

const isSummarised = (kind) => stored(kind).top !== undefined;

const weightOf = (code, scale) => (code * Math.abs(code) * scale) / 32767 ** 2;

// The position of a head's matrix, also in a kind that merges layers or heads.
function indexOf(kind, layer, head) {
  const [layers, heads] = stored(kind).shape;
  return Math.min(layer, layers - 1) * heads + Math.min(head, heads - 1);
}

// Where a kind is summarised, `exact` leaves the blocks' means out.
function matrixOf(kind, layer, head, exact = false) {
  if (kind === "ineffective") {
    const effective = matrixOf("effective", layer, head, exact);
    return matrixOf("raw", layer, head, exact).map((weight, at) => weight - effective[at]);
  }
  const { shape: [, heads, rows, keys], scales, top, side, cells } = data.kinds[kind];
  const index = indexOf(kind, layer, head);
  const weight = (code) => weightOf(code, scales[index]);
  const values = numbers(kind, "values", Int16Array);
  const matrix = new Float32Array(rows * keys);
  if (top === undefined) {
    for (let at = 0; at < matrix.length; at++) matrix[at] = weight(values[index * matrix.length + at]);
    return matrix;
  }
  const places = numbers(cells, "places", Uint16Array);
  const reach = numbers(cells, "reach", Uint16Array);
  const means = numbers(kind, "means", Int16Array);
  const [down, across] = [Math.ceil(rows / side), Math.ceil(keys / side)];
  for (let row = 0; row < rows; row++) {
    const [first, end] = reach.subarray(2 * (Math.floor(index / heads) * rows + row));
    const blocks = (index * down + Math.floor(row / side)) * across;
    for (let block = Math.floor(first / side); !exact && block * side < end; block++) {
      const [from, to] = [Math.max(first, block * side), Math.min(end, (block + 1) * side)];
      matrix.fill(weight(means[blocks + block]), row * keys + from, row * keys + to);
    }
    for (let at = (index * rows + row) * top, left = top; left; at++, left--) {
      matrix[row * keys + places[at]] = weight(values[at]);
    }
  }
  return matrix;
}

// For each cell that a summary left out, the most that its size can be. For the others, zero.
function boundsOf(kind, layer, head) {
  const { shape: [, heads, rows, keys], scales, top, cells } = stored(kind);
  const matrix = new Float32Array(rows * keys);
  if (top === undefined) return matrix;
  const index = indexOf(kind, layer, head);
  const places = numbers(cells, "places", Uint16Array);
  const reach = numbers(cells, "reach", Uint16Array);
  const bounds = numbers(kind, "bounds", Uint16Array);
  for (let row = 0; row < rows; row++) {
    const [first, end] = reach.subarray(2 * (Math.floor(index / heads) * rows + row));
    const line = index * rows + row;
    matrix.fill(weightOf(bounds[line], scales[index]), row * keys + first, row * keys + end);
    for (const place of places.subarray(line * top, (line + 1) * top)) matrix[row * keys + place] = 0;
  }
  return matrix;
}

// What is shown along one side, and for each token its place there, or -1.
function axisOf(side, { unit, specials }) {
  const items = side[unit].map(([gap, text, name, special]) => ({ gap, text, name, special, tokens: [] }));
  let word = -1;
  side.token.forEach((token, at) => {
    if (!at || token[4] !== side.token[at - 1][4]) word++;
    items[unit === "word" ? word : at].tokens.push(at);
  });
  const shown = items.filter((item) => specials || !item.special);
  const place = new Int32Array(side.token.length).fill(-1);
  shown.forEach((item, at) => item.tokens.forEach((token) => (place[token] = at)));
  return { items: shown, place };
}

// A word gets the sum of its tokens' columns and the mean of their rows. Nothing is renormalised.
function pooled(matrix, rows, columns) {
  const [keys, width] = [columns.place.length, columns.items.length];
  if (width === keys && rows.items.length === rows.place.length) return matrix;
  const result = new Float32Array(rows.items.length * width);
  rows.items.forEach(({ tokens }, row) => {
    for (const token of tokens) {
      for (let key = 0; key < keys; key++) {
        const column = columns.place[key];
        if (column >= 0) result[row * width + column] += matrix[token * keys + key] / tokens.length;
      }
    }
  });
  return result;
}

function largest(weights) {
  let most = 0;
  for (let at = 0; at < weights.length; at++) most = Math.max(most, Math.abs(weights[at]));
  return most;
}
