// Unpacks the weights of packing.py into the matrix for a choice of kind, layer, head and unit.

const data = JSON.parse(document.getElementById("data").textContent);
const unpacked = new Map();

// Returns one of a kind's base-64 arrays as a typed array, which is decoded only once.
function unpackArray(kind, name, Type) {
  const key = `${kind} ${name}`;
  if (!unpacked.has(key)) {
    const text = atob(data.kinds[kind][name]);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    unpacked.set(key, new Type(bytes.buffer));
  }
  return unpacked.get(key);
}

// Ineffective attention is not stored: it is raw minus effective.
const packedKind = (kind) => data.kinds[kind === "ineffective" ? "effective" : kind];
const isSigned = (kind) => kind.endsWith("effective");

const isSummarised = (kind) => packedKind(kind).top !== undefined;

const dequantise = (code, scale) => (code * Math.abs(code) * scale) / 32767 ** 2;

// Returns the index of a head's matrix, also in a kind that merges layers or heads.
function matrixIndex(kind, layer, head) {
  const [layers, heads] = packedKind(kind).shape;
  return Math.min(layer, layers - 1) * heads + Math.min(head, heads - 1);
}

// Returns one head's weights, row by row. In a summary, a cell that was left out has its block's
// mean, or zero with `exact`.
function weightMatrix(kind, layer, head, exact = false) {
  if (kind === "ineffective") {
    const effective = weightMatrix("effective", layer, head, exact);
    return weightMatrix("raw", layer, head, exact).map((weight, at) => weight - effective[at]);
  }
  const { shape: [, heads, rows, keys], scales, top, blockSize, positionsIn } = data.kinds[kind];
  const index = matrixIndex(kind, layer, head);
  const weight = (code) => dequantise(code, scales[index]);
  const values = unpackArray(kind, "values", Int16Array);
  const matrix = new Float32Array(rows * keys);
  if (top === undefined) {
    for (let at = 0; at < matrix.length; at++) matrix[at] = weight(values[index * matrix.length + at]);
    return matrix;
  }
  const keptKeys = unpackArray(positionsIn, "keptKeys", Uint16Array);
  const keyRanges = unpackArray(positionsIn, "keyRanges", Uint16Array);
  const means = unpackArray(kind, "means", Int16Array);
  const [blockRows, blockColumns] = [Math.ceil(rows / blockSize), Math.ceil(keys / blockSize)];
  for (let row = 0; row < rows; row++) {
    const [first, end] = keyRanges.subarray(2 * (Math.floor(index / heads) * rows + row));
    const firstBlock = (index * blockRows + Math.floor(row / blockSize)) * blockColumns;
    for (let block = Math.floor(first / blockSize); !exact && block * blockSize < end; block++) {
      const [from, to] = [Math.max(first, block * blockSize), Math.min(end, (block + 1) * blockSize)];
      matrix.fill(weight(means[firstBlock + block]), row * keys + from, row * keys + to);
    }
    for (let at = (index * rows + row) * top, left = top; left; at++, left--) {
      matrix[row * keys + keptKeys[at]] = weight(values[at]);
    }
  }
  return matrix;
}

// Returns an upper bound on the size of each cell that a summary left out, and zero for the others.
function boundMatrix(kind, layer, head) {
  const { shape: [, heads, rows, keys], scales, top, positionsIn } = packedKind(kind);
  const matrix = new Float32Array(rows * keys);
  if (top === undefined) return matrix;
  const index = matrixIndex(kind, layer, head);
  const keptKeys = unpackArray(positionsIn, "keptKeys", Uint16Array);
  const keyRanges = unpackArray(positionsIn, "keyRanges", Uint16Array);
  const bounds = unpackArray(kind, "bounds", Uint16Array);
  for (let row = 0; row < rows; row++) {
    const [first, end] = keyRanges.subarray(2 * (Math.floor(index / heads) * rows + row));
    const line = index * rows + row;
    matrix.fill(dequantise(bounds[line], scales[index]), row * keys + first, row * keys + end);
    for (const key of keptKeys.subarray(line * top, (line + 1) * top)) matrix[row * keys + key] = 0;
  }
  return matrix;
}

// Returns the tokens or words along one axis, and for each token the index of its item, or -1.
function buildAxis(byUnit, { unit, specials }) {
  const items = byUnit[unit].map(([gap, text, name, special]) => ({ gap, text, name, special, tokens: [] }));
  let word = -1; // The last field of a token is the number of its word.
  byUnit.token.forEach((token, at) => {
    if (!at || token[4] !== byUnit.token[at - 1][4]) word++;
    items[unit === "word" ? word : at].tokens.push(at);
  });
  const shown = items.filter((item) => specials || !item.special);
  const itemOfToken = new Int32Array(byUnit.token.length).fill(-1);
  shown.forEach((item, at) => item.tokens.forEach((token) => (itemOfToken[token] = at)));
  return { items: shown, itemOfToken };
}

// A word gets the sum of its tokens' columns and the mean of their rows. Nothing is renormalised.
function poolMatrix(matrix, rows, columns) {
  const [keys, width] = [columns.itemOfToken.length, columns.items.length];
  if (width === keys && rows.items.length === rows.itemOfToken.length) return matrix;
  const result = new Float32Array(rows.items.length * width);
  rows.items.forEach(({ tokens }, row) => {
    for (const token of tokens) {
      for (let key = 0; key < keys; key++) {
        const column = columns.itemOfToken[key];
        if (column >= 0) result[row * width + column] += matrix[token * keys + key] / tokens.length;
      }
    }
  });
  return result;
}

function maxAbs(weights) {
  let maximum = 0;
  for (let at = 0; at < weights.length; at++) maximum = Math.max(maximum, Math.abs(weights[at]));
  return maximum;
}
