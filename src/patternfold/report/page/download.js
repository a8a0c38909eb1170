// A figure as SVG or PNG, and its numbers as a table, from the page alone.

const EXPORT_WIDTHS = { wide: 920, narrow: 570 }; // Beside the names on the left, which are never cut.
const PNG_PIXELS = 3; // For each of the page's: about 300 dots an inch.

function tableOf(data, figure) {
  const named = (axis, position) => {
    const names = data.names[axis];
    if (position === undefined) return names.titles ? [axis, "name"] : [axis];
    return names.titles ? [idOf(names, position), titleOf(names, position)] : [idOf(names, position)];
  };
  if (figure.kind === "Summary") {
    const width = figure.col_names.length;
    const line = (name, i) => [name, ...figure.values.subarray(i * width, (i + 1) * width)];
    return [[figure.heading, ...figure.col_names], ...figure.names.map(line)];
  }
  if (figure.kind === "CellNumbers") {
    const line = (row, i) => [...named("row", row), ...gridLine(data, figure, i, figure.own_cols)];
    return [
      [...named("row"), ...Array.from(figure.own_cols, (col) => idOf(data.names.column, col))],
      ...Array.from(figure.rows.subarray(0, figure.n_members), line),
    ];
  }
  const { axis, positions, columns } = figure;
  const line = (_, i) => [...(axis ? named(axis, positions[i]) : []), ...Object.values(columns).map((cells) => cells[i])];
  return [[...(axis ? named(axis) : []), ...Object.keys(columns)], ...Array.from(figure.x, line)];
}

function tsvOf(lines) {
  const cell = (value) => {
    if (typeof value === "string") return escapeCell(value);
    if (!Number.isFinite(value)) return "";
    // Single precision holds seven digits. Large values, such as map coordinates, need their decimals too.
    return Number(Math.abs(value) < 1e4 ? value.toPrecision(7) : value.toFixed(3));
  };
  return lines.map((line) => `${line.map(cell).join("\t")}\n`).join("");
}

async function canvasOf(source, scale, smooth) {
  const image = Object.assign(new Image(), { src: source });
  await image.decode();
  const [across, down] = scale(image);
  const canvas = Object.assign(element("canvas", ""), { width: image.width * across, height: image.height * down });
  Object.assign(canvas.getContext("2d"), { imageSmoothingEnabled: smooth }).drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas;
}

// The marks in pixels, since drawing programs would stretch the strokes along with the view box.
async function marksOf(picture, box) {
  const copy = picture.cloneNode(true);
  const factors = [box.width / picture.viewBox.baseVal.width, box.height / picture.viewBox.baseVal.height];
  const scaled = (value, axis) => Number((value * factors[axis % 2]).toFixed(2));
  for (const path of copy.querySelectorAll("path")) {
    const step = (_, letter, numbers) => letter + numbers.match(/-?[\d.]+/g).map(scaled).join(" ");
    path.setAttribute("d", path.getAttribute("d").replace(/([ml])([-\d. ]+)/gi, step));
  }
  for (const part of copy.querySelectorAll("rect, image")) {
    ["x", "y", "width", "height"].forEach((name, axis) => part.setAttribute(name, scaled(part.getAttribute(name), axis)));
  }
  for (const image of copy.querySelectorAll("image")) {
    // Many viewers blur an enlarged image, so each cell gets many pixels.
    const scale = ({ width, height }) => [Math.ceil(2400 / width), Math.ceil(1200 / height)];
    const sharp = (await canvasOf(image.getAttribute("href"), scale, false)).toDataURL();
    image.removeAttribute("href");
    image.setAttributeNS("http://www.w3.org/1999/xlink", "xlink:href", sharp);
  }
  const marks = svgElement("svg", { ...box, fill: "none", "stroke-linecap": "round", "stroke-linejoin": "round" });
  marks.append(...copy.children);
  return marks;
}

// A text element for each line that the browser made of a text node.
function textsOf(node, within) {
  const style = getComputedStyle(node.parentElement);
  const isTurned = style.writingMode !== "horizontal-tb";
  const range = document.createRange();
  const lines = [];
  for (const word of node.data.matchAll(/\S+\s*/g)) {
    range.setStart(node, word.index);
    range.setEnd(node, word.index + word[0].trimEnd().length);
    const [box] = range.getClientRects();
    if (!box) continue;
    const { x, y, width, height } = within(box);
    const [along, level] = isTurned ? [-y - height, x + width / 2] : [x, y + height / 2];
    if (Math.abs(lines.at(-1)?.level - level) < 2) lines.at(-1).text += word[0];
    else lines.push({ along, level, text: word[0] });
  }
  return lines.map(({ along, level, text }) => {
    const look = { fill: style.color, "font-size": style.fontSize, "font-weight": style.fontWeight };
    const place = { x: along.toFixed(1), y: (level + 0.35 * parseFloat(style.fontSize)).toFixed(1) };
    const made = svgElement("text", { ...place, ...look, ...(isTurned && { transform: "rotate(-90)" }) });
    made.textContent = text.trimEnd().replace(/[\x00-\x1f]/g, " ");
    return made;
  });
}

function swatchOf(swatch, box) {
  const { backgroundColor, backgroundImage } = getComputedStyle(swatch);
  const stops = backgroundImage.match(/rgb\(.*?\)/g);
  if (!stops) return [svgElement("rect", { ...box, fill: backgroundColor, stroke: "#ccc", "stroke-width": 0.5 })];
  const gradient = svgElement("linearGradient", { id: "scale" });
  gradient.append(...stops.map((colour, i) => svgElement("stop", { offset: i / (stops.length - 1), "stop-color": colour })));
  return [gradient, svgElement("rect", { ...box, fill: "url(#scale)" })];
}

// The browser lays out a copy at a set width, whatever the screen's, and every part is put where it lands.
async function svgOf(shown, title) {
  const copy = shown.cloneNode(true);
  copy.querySelectorAll(".pf-downloads, .pf-no-table").forEach((part) => part.remove());
  copy.querySelector("h4").textContent = title;
  copy.classList.add("pf-export");
  const names = parseFloat(copy.querySelector(".pf-plot").style.getPropertyValue("--left"));
  copy.style.width = `${EXPORT_WIDTHS[shown.matches(".pf-wide") ? "wide" : "narrow"] + names}px`;
  document.body.append(copy);
  try {
    const whole = copy.getBoundingClientRect();
    const within = ({ x, y, width, height }) => ({ x: x - whole.x, y: y - whole.y, width, height });
    const boxOf = (part) => within(part.getBoundingClientRect());
    const [width, height] = [whole.width, whole.height].map(Math.ceil);
    const svg = svgElement("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": getComputedStyle(copy).fontFamily });
    const area = boxOf(copy.querySelector(".pf-area"));
    svg.appendChild(svgElement("title", {})).textContent = title;
    svg.append(
      svgElement("rect", { width, height, fill: "#fff" }),
      await marksOf(copy.querySelector("svg"), area),
      svgElement("path", { d: `M${area.x - 0.5} ${area.y}v${area.height + 0.5}h${area.width}`, fill: "none", stroke: "#aab2bb" }),
    );
    for (const swatch of copy.querySelectorAll(".pf-legend i")) svg.append(...swatchOf(swatch, boxOf(swatch)));
    for (const tag of copy.querySelectorAll(".pf-area b")) {
      svg.append(svgElement("rect", { ...boxOf(tag), rx: 7, fill: "#fff", stroke: getComputedStyle(tag).color }));
    }
    const texts = document.createTreeWalker(copy, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) svg.append(...textsOf(texts.currentNode, within));
    return new XMLSerializer().serializeToString(svg);
  } finally {
    copy.remove();
  }
}

async function pngOf(svg) {
  const canvas = await canvasOf(`data:image/svg+xml,${encodeURIComponent(svg)}`, () => [PNG_PIXELS, PNG_PIXELS], true);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

function addDownloads(shown, data, figure) {
  const heading = shown.querySelector("h4");
  const title = [heading.dataset.owner, heading.textContent].filter(Boolean).join(": ");
  const name = title.toLowerCase().match(/[\p{L}\d]+/gu).join("-").slice(0, 100);
  const buttons = heading.appendChild(element("span", "", "pf-downloads"));
  for (const [label, ending, make] of [
    ["SVG", "svg", async () => new Blob([await svgOf(shown, title)], { type: "image/svg+xml" })],
    ["PNG", "png", async () => pngOf(await svgOf(shown, title))],
    ["Table", "tsv", () => new Blob([tsvOf(tableOf(data, figure))], { type: "text/tab-separated-values" })],
  ]) {
    if (ending === "tsv" && !("whole" in shown.dataset)) continue;
    const button = buttons.appendChild(element("button", label));
    button.title = `Download ${name}.${ending}`;
    button.addEventListener("click", async () => {
      const href = URL.createObjectURL(await make());
      Object.assign(element("a", ""), { href, download: `${name}.${ending}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    });
  }
}
