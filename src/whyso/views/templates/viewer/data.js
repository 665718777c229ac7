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

// Where a kind is summarised, `exact` leaves the blocks' means out.
function matrixOf(kind, layer, head, exact = false) {
  if (kind === "ineffective") {
    const effective = matrixOf("effective", layer, head);
    return matrixOf("raw", layer, head).map((weight, at) => weight - effective[at]);
  }
  const { shape, scales, top, side } = data.kinds[kind];
  const [layers, heads, rows, keys] = shape;
  layer = Math.min(layer, layers - 1);
  const index = layer * heads + Math.min(head, heads - 1);
  const unit = scales[index] / 32767 ** 2;
  const weight = (code) => code * Math.abs(code) * unit;
  const values = numbers(kind, "values", Int16Array);
  const matrix = new Float32Array(rows * keys);
  if (top === undefined) {
    for (let at = 0; at < matrix.length; at++) matrix[at] = weight(values[index * matrix.length + at]);
    return matrix;
  }
  const places = numbers(kind, "places", Uint16Array);
  const means = numbers(kind, "means", Int16Array);
  const reach = numbers(kind, "reach", Uint16Array);
  const [down, across] = [Math.ceil(rows / side), Math.ceil(keys / side)];
  for (let row = 0; row < rows; row++) {
    const [first, end] = reach.subarray(2 * (layer * rows + row));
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
