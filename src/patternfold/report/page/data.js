// A section's names and numbers, as report/data.py packs them.

const ARRAYS = { int32: Int32Array, float32: Float32Array, float64: Float64Array };

async function unpack(text) {
  const letters = atob(text);
  const packed = new Uint8Array(letters.length);
  for (let i = 0; i < packed.length; i++) packed[i] = letters.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const block = await new Response(stream).arrayBuffer();
  const end = 4 + new DataView(block).getUint32(0, true);
  return JSON.parse(new TextDecoder().decode(block.slice(4, end)), (_, value) => {
    if (typeof value?.array !== "string") return value;
    const array = new ARRAYS[value.array](block.slice(end + value.start, end + value.start + value.size));
    if (value.array === "int32") for (let i = 1; i < array.length; i++) array[i] += array[i - 1];
    return array;
  });
}

const idOf = (names, position) => names.ids?.[position] ?? String(position);
const titleOf = (names, position) => names.titles?.[position] ?? idOf(names, position);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Where a value is in a sorted array, or -1.
function indexIn(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return sorted[low] === value ? low : -1;
}

// The numbers of a grid's ith row, as they are drawn.
function gridLine(data, grid, i, cols = grid.cols) {
  const block = data.blocks[grid.block];
  const start = indexIn(block.rows, grid.rows[i]) * block.cols.length;
  return Array.from(cols, (col) => {
    const cell = block.values[start + indexIn(block.cols, col)];
    const value = grid.log ? Math.log2(Math.abs(cell) || NaN) : cell;
    return (value - (grid.offsets?.[i] ?? 0)) / (grid.factors?.[i] ?? 1);
  });
}

// Text as a cell that a spreadsheet keeps as text, by the rule of results/tsv.py.
function escapeCell(text) {
  const spelled = { "\t": "\\t", "\n": "\\n", "\r": "\\r" };
  const plain = text.replace(/[\x00-\x1f\x7f\x85\u2028\u2029]/g, (letter) => {
    const code = letter.charCodeAt(0).toString(16);
    return spelled[letter] ?? (code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`);
  });
  return /^(?![-+]?\d+(\.\d+)?$)\s*[-+=@"]/.test(plain) ? `'${plain}` : plain;
}

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}
