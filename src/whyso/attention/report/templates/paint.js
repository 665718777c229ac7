// Colours, numbers, and drawing a matrix.

const VIOLET = [137, 87, 229];
const TEAL = [16, 163, 140];
const BLUE = [47, 129, 247];
const ORANGE = [232, 113, 10];

// By the square root, or one large weight would leave all the others blank.
const depth = (weight, most) => (most ? Math.sqrt(Math.min(1, Math.abs(weight) / most)) : 0);
const hue = (weight) => (weight < 0 ? TEAL : VIOLET);
const css = (colour, alpha) => `rgba(${colour},${alpha.toFixed(3)})`;
const written = (weight) => (weight ? Number(weight.toPrecision(3)).toString().replace("-", "−") : "0");
// Rounded outward, so that the range holds the weight.
function writtenRange(low, high) {
  const step = 10 ** (Math.floor(Math.log10(Math.max(-low, high))) - 2);
  return `${written(Math.floor(low / step) * step)} to ${written(Math.ceil(high / step) * step)}`;
}

function writtenShare(share) {
  if (share > 0 && share < 0.005) return "under 1%";
  return share >= 0.995 && share < 1 ? "over 99%" : `${Math.round(100 * share)}%`;
}

const quoted = (item) => `“\u2068${item.name}\u2069”`;

function element(name, properties = {}, attributes = {}) {
  const made = Object.assign(document.createElement(name), properties);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return made;
}

// A pixel per cell; or where there are too many, per block, with the block's largest weight.
function paint(canvas, matrix, rows, columns, pixels) {
  const [height, width] = [Math.min(rows, pixels), Math.min(columns, pixels)];
  const cells = new Float32Array(height * width);
  const across = Int32Array.from({ length: columns }, (_, at) => (at * width) / columns);
  for (let row = 0; row < rows; row++) {
    const line = Math.floor((row * height) / rows) * width;
    for (let column = 0; column < columns; column++) {
      const weight = matrix[row * columns + column];
      if (Math.abs(weight) > Math.abs(cells[line + across[column]])) cells[line + across[column]] = weight;
    }
  }
  Object.assign(canvas, { width, height });
  if (!cells.length) return;
  const [image, most] = [new ImageData(width, height), largest(cells)];
  cells.forEach((weight, at) => {
    image.data.set(hue(weight), 4 * at);
    image.data[4 * at + 3] = 255 * depth(weight, most);
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
}

// Calls `move` with the steps down and across that a key asks for.
function onArrows(target, move) {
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

const within = (position, count) => Math.max(0, Math.min(count - 1, position));
