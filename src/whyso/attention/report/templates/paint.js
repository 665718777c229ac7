// Shared helpers: colours, number formats, elements, drawing a matrix, and the arrow keys.

const VIOLET = [137, 87, 229];
const TEAL = [16, 163, 140];
const BLUE = [47, 129, 247];
const ORANGE = [232, 113, 10];

// From 0 to 1, by the square root, since one large weight would leave all the others blank.
const intensity = (weight, maximum) => (maximum ? Math.sqrt(Math.min(1, Math.abs(weight) / maximum)) : 0);
const signColour = (weight) => (weight < 0 ? TEAL : VIOLET);
const rgba = (colour, alpha) => `rgba(${colour},${alpha.toFixed(3)})`;
const formatWeight = (weight) => (weight ? Number(weight.toPrecision(3)).toString().replace("-", "−") : "0");
// Rounded outward, so that the range holds the weight.
function formatRange(low, high) {
  const step = 10 ** (Math.floor(Math.log10(Math.max(-low, high))) - 2);
  return `${formatWeight(Math.floor(low / step) * step)} to ${formatWeight(Math.ceil(high / step) * step)}`;
}

function formatShare(share) {
  if (share > 0 && share < 0.005) return "under 1%";
  return share >= 0.995 && share < 1 ? "over 99%" : `${Math.round(100 * share)}%`;
}

const quoted = (item) => `“\u2068${item.name}\u2069”`;

function element(name, properties = {}, attributes = {}) {
  const node = Object.assign(document.createElement(name), properties);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  return node;
}

// Draws a pixel per cell. Past `maxPixels` a side, a pixel has the largest weight of its cells.
function paintMatrix(canvas, matrix, rows, columns, maxPixels) {
  const [height, width] = [Math.min(rows, maxPixels), Math.min(columns, maxPixels)];
  const cells = new Float32Array(height * width);
  const pixelOfColumn = Int32Array.from({ length: columns }, (_, at) => (at * width) / columns);
  for (let row = 0; row < rows; row++) {
    const line = Math.floor((row * height) / rows) * width;
    for (let column = 0; column < columns; column++) {
      const weight = matrix[row * columns + column];
      if (Math.abs(weight) > Math.abs(cells[line + pixelOfColumn[column]])) cells[line + pixelOfColumn[column]] = weight;
    }
  }
  Object.assign(canvas, { width, height });
  if (!cells.length) return;
  const [image, maximum] = [new ImageData(width, height), maxAbs(cells)];
  cells.forEach((weight, at) => {
    image.data.set(signColour(weight), 4 * at);
    image.data[4 * at + 3] = 255 * intensity(weight, maximum);
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
}

// Calls `move` with the steps down and across that a key asks for.
function onArrowKeys(target, move) {
  const steps = {
    ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1],
    PageUp: [-10, 0], PageDown: [10, 0], Home: [0, -Infinity], End: [0, Infinity],
  };
  target.addEventListener("keydown", (event) => {
    if (!steps[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    move(...steps[event.key]);
  });
}

const clampIndex = (position, count) => Math.max(0, Math.min(count - 1, position));
