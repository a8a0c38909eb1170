// Names what is pointed at in a figure, and draws what a search found.

// Dark enough for text. A figure uses those that are unlike every colour of its legend.
const FIND_COLOURS = ["#c2007b", "#00801c", "#6a1fd0", "#7a4a00", "#e00000", "#008b8b", "#0000c8", "#6b7500", "#ff00e1", "#5c0030", "#004d33", "#8a63ff"];
const UNLIKE = 70; // The least distance between two colours, in red, green and blue.
const INK = "#1f2933";
const [MOST_LINES, MOST_TAGS, LONGEST_TAG] = [200, 10, 32];
const DOT_GRID = 6; // Units of the view box: about three pixels.
const REACH = 14; // Pixels within which the pointer means a line or dot.
const FIND_REACH = 3; // And within which it means a find, which lies on top.

// How far along an axis a value lies, from 0 to 1.
function shareOf([start, stop, log], value) {
  const at = log ? Math.log : Number;
  return (at(value) - at(start)) / (at(stop) - at(start));
}

// From the left and the top, from 0 to 1.
const placeOf = ({ axes }, x, y) => [shareOf(axes[0], x), 1 - shareOf(axes[1], y)];
const indexAt = ([start, stop], share) => Math.round(start + share * (stop - start));

function shortNumber(value) {
  if (typeof value === "string") return value;
  if (!Number.isFinite(value)) return "missing";
  return String(Math.abs(value) >= 1000 ? Math.round(value * 10) / 10 : Number(value.toPrecision(3))).replace("-", "−");
}

// The item at the least distance, if that is within reach.
function nearest(items, distance, reach = REACH) {
  let [best, least] = [undefined, reach];
  for (const item of items) {
    const own = distance(item);
    if (own <= least) [best, least] = [item, own];
  }
  return best;
}

// For each kind of figure: the lines of text on what lies at `left` and `top`, which go from 0 to 1.
const DESCRIBE = {
  Summary(data, figure, left, top) {
    const [i, x] = [indexAt(figure.axes[1], 1 - top), indexAt(figure.axes[0], left)];
    const j = figure.drawn ? figure.drawn[x] : x;
    if (!(i in figure.names && j in figure.col_names)) return null;
    const value = figure.values[i * figure.col_names.length + j];
    return [`${figure.heading} ${figure.names[i]}`, `${figure.col_names[j]}: ${isNaN(value) ? "–" : shortNumber(value)}`];
  },
  CellNumbers(data, grid, left, top, { height }) {
    const j = indexAt(grid.axes[0], left);
    if (!(j in grid.cols)) return null;
    const line = (i) => [titleOf(data.names.row, grid.rows[i]), gridLine(data, grid, i)];
    const pixelsTo = (y) => Math.abs(placeOf(grid, j, y)[1] - top) * height;
    const found = grid.found ?? [];
    let pointed;
    if (grid.joins) {
      const [start, stop] = grid.axes[0];
      const away = start + left * (stop - start) - j;
      const next = grid.joins[away < 0 ? j - 1 : j] ? j + Math.sign(away) : j;
      const distance = ([, values]) => pixelsTo(values[j] + (Math.abs(away) * (values[next] - values[j]) || 0));
      const others = [...Object.entries(grid.extra ?? {}), ...Array.from(grid.drawn, line)];
      pointed = nearest(found.map(line), distance, FIND_REACH) ?? nearest(others, distance);
    } else {
      const slots = grid.slots ?? grid.drawn;
      const i = nearest(found, (each) => pixelsTo(slots.indexOf(each)), FIND_REACH) ?? slots[indexAt(grid.axes[1], 1 - top)];
      pointed = i === undefined ? i : line(i);
    }
    return pointed && [pointed[0], `${titleOf(data.names.column, grid.cols[j])}: ${shortNumber(pointed[1][j])}`];
  },
  Records(data, records, left, top, { width, height }) {
    const i = nearest([...(records.drawn ?? records.x.keys()), ...(records.found ?? [])], (each) => {
      const [x, y] = placeOf(records, records.x[each], records.y[each]);
      return Math.hypot((x - left) * width, (y - top) * height);
    });
    if (i === undefined) return null;
    const lines = Object.entries(records.columns).map(([name, cells]) => `${name}: ${shortNumber(cells[i])}`);
    return records.axis ? [titleOf(data.names[records.axis], records.positions[i]), ...lines] : lines;
  },
};

function addPointing(area, data, figure, tip) {
  const show = ({ clientX, clientY }) => {
    const box = area.getBoundingClientRect();
    const lines = DESCRIBE[figure.kind](data, figure, (clientX - box.x) / box.width, (clientY - box.y) / box.height, box);
    tip.hidden = !lines;
    if (!lines) return;
    tip.textContent = lines.join("\n");
    const left = Math.min(clientX + 12, document.documentElement.clientWidth - tip.offsetWidth - 4);
    tip.style.translate = `${Math.max(left, 0)}px ${Math.max(clientY - tip.offsetHeight - 10, 0)}px`;
  };
  area.addEventListener("pointermove", show);
  area.addEventListener("pointerdown", show);
  area.addEventListener("pointerleave", (event) => (tip.hidden ||= event.pointerType !== "touch"));
}

function coloursUnlikeLegend(shown) {
  const swatches = [...shown.querySelectorAll(".pf-legend i:not(.pf-scale)")];
  const taken = swatches.map((swatch) => swatch.style.backgroundColor.match(/\d+/g));
  const distance = (hex, rgb) => Math.hypot(...hex.match(/\w\w/g).map((pair, k) => parseInt(pair, 16) - rgb[k]));
  return FIND_COLOURS.filter((colour) => taken.every((rgb) => distance(colour, rgb) > UNLIKE)).slice(0, MOST_TAGS);
}

// Draws over a figure, in the units of its axes.
class Overlay {
  constructor(shown, figure) {
    const [area, picture] = [".pf-area", "svg"].map((css) => shown.querySelector(css));
    const { width, height } = picture.viewBox.baseVal;
    Object.assign(this, { shown, area, figure, size: { width, height }, nTags: 0, colours: coloursUnlikeLegend(shown) });
    this.group = picture.appendChild(svgElement("g", { class: "pf-find", stroke: INK, "stroke-width": 2 }));
  }

  at(x, y) {
    const [left, top] = placeOf(this.figure, x, y);
    return [left * this.size.width, top * this.size.height];
  }

  // With a white edge. A point that is joined to none shows as a dot.
  path(xs, ys, joins, width, stroke) {
    const steps = ys.map((y, j) => {
      const place = this.at(xs[j], y).map((each) => each.toFixed(1)).join(" ");
      if (!Number.isFinite(y)) return "";
      return joins[j - 1] && Number.isFinite(ys[j - 1]) ? `L${place}` : `M${place}h.01`;
    });
    const d = steps.join("");
    this.group.append(svgElement("path", { d, stroke: "#fff", "stroke-width": width + 2.5 }));
    this.group.append(svgElement("path", { d, stroke, "stroke-width": width }));
  }

  // Dots that would lie on one another are drawn once, since a label may have 100,000.
  dots(places, stroke) {
    const steps = places.map(([x, y]) => `M${this.at(x, y).map((each) => DOT_GRID * Math.round(each / DOT_GRID)).join(" ")}h.01`);
    this.group.append(svgElement("path", { d: [...new Set(steps)].join(""), stroke, "stroke-width": 3.5 }));
  }

  box(left, top, right, bottom, look = {}) {
    const [[x, y], [x2, y2]] = [this.at(left, top), this.at(right, bottom)];
    this.group.append(svgElement("rect", { x, y, width: x2 - x, height: y2 - y, ...look }));
  }

  tag(x, y, name, colour = INK) {
    if (this.nTags++ >= MOST_TAGS) return;
    const text = name.length > LONGEST_TAG ? `${name.slice(0, LONGEST_TAG - 11)}…${name.slice(-10)}` : name;
    const place = placeOf(this.figure, x, y);
    const [left, top] = place.map((share) => Math.min(Math.max(share, 0), 1));
    const tag = element("b", left === place[0] && top === place[1] ? text : `${text} (off the axes)`, "pf-find");
    tag.style = `color:${colour};left:${100 * left}%;top:${100 * top}%;translate:${-100 * left}% ${top < 0.1 ? "6px" : "calc(-100% - 5px)"}`;
    this.area.append(tag);
  }
}

// A line that the legend names keeps its colour.
function drawLines(overlay, data, grid, nameOf) {
  grid.found.forEach((i, nth) => {
    const values = gridLine(data, grid, i);
    const colour = grid.colours[i] ?? overlay.colours[nth % overlay.colours.length] ?? INK;
    overlay.path([...values.keys()], values, grid.joins, grid.colours[i] ? 3.5 : 2.2, colour);
    const known = [...values.keys()].filter((j) => Number.isFinite(values[j]));
    const j = known[Math.floor(((nth + 0.5) / Math.min(grid.found.length, MOST_TAGS)) * known.length)];
    if (j !== undefined) overlay.tag(j, values[j], nameOf(grid.rows[i]), colour);
  });
}

// A row that the heatmap left out takes the place of the nearest member that it has, and of its name.
function drawCells(overlay, data, grid, nameOf) {
  const [low, high, table] = grid.scale;
  const colours = table.match(/.{6}/g);
  const blank = colours.pop();
  const end = grid.cols.length - 0.5;
  const labels = new Map([...overlay.shown.querySelectorAll(".pf-y span")].map((label) => {
    return [indexAt(grid.axes[1], 1 - parseFloat(label.style.getPropertyValue("--at")) / 100), label];
  }));
  grid.found.forEach((i, nth) => {
    let slot = grid.slots.indexOf(i);
    if (slot < 0) {
      const free = [...grid.slots.keys()].filter((each) => grid.slots[each] < grid.n_members && !grid.found.includes(grid.slots[each]));
      slot = free.sort((a, b) => Math.abs(grid.drawn[a] - i) - Math.abs(grid.drawn[b] - i))[0];
      grid.slots[slot] = i;
      gridLine(data, grid, i).forEach((value, j) => {
        const level = Math.round(Math.min(Math.max((value - low) / (high - low), 0), 1) * (colours.length - 1));
        overlay.box(j - 0.5, slot - 0.5, j + 0.5, slot + 0.5, { fill: `#${colours[level] ?? blank}`, stroke: "none" });
      });
    }
    overlay.box(-0.5, slot - 0.5, end, slot + 0.5, { "stroke-width": 1.5 });
    const [label, name] = [labels.get(slot), nameOf(grid.rows[i])];
    if (!label) return overlay.tag(((nth + 0.5) / Math.min(grid.found.length, MOST_TAGS)) * end, slot - 0.5, name);
    const own = element("span", grid.drawn[slot] === i ? label.textContent : name, "pf-find pf-found-row");
    label.after(Object.assign(own, { style: label.style.cssText, title: name }));
    label.hidden = true;
  });
}

// A few are named, each in a colour of its own. Many are one kind of thing, and share one.
function drawDots(overlay, records, nameOf) {
  const { x, y, positions } = records;
  const finds = Map.groupBy(records.found, (i) => positions[i]); // A curve has many corners.
  if (finds.size > MOST_TAGS) return overlay.dots(records.found.map((i) => [x[i], y[i]]), overlay.colours[0] ?? INK);
  [...finds].forEach(([position, own], nth) => {
    const colour = overlay.colours[nth] ?? INK;
    overlay.path(own.map((i) => x[i]), own.map((i) => y[i]), [], own.length > 1 ? 3 : 9, colour);
    overlay.tag(x[own.at(-1)], y[own.at(-1)], nameOf(position), colour);
  });
}

// `finds` has a set of positions for each axis, and the rows that are `inverted`.
function drawFinds(shown, data, figure, finds) {
  shown.querySelectorAll(".pf-find").forEach((old) => old.remove());
  shown.querySelectorAll(".pf-y [hidden]").forEach((label) => (label.hidden = false));
  [figure.found, figure.slots] = [[], figure.kind === "CellNumbers" ? [...figure.drawn] : null];
  const axes = (figure.kind === "CellNumbers" ? ["row", "column"] : [figure.axis]).filter((axis) => finds[axis]?.size);
  if (!axes.length) return;
  const overlay = new Overlay(shown, figure);
  for (const axis of axes) {
    const among = (positions) => [...positions.keys()].filter((i) => finds[axis].has(positions[i]));
    const nameOf = (position) => titleOf(data.names[axis], position) + (axis === "row" && finds.inverted?.has(position) ? ", inverted" : "");
    let nMarked;
    if (figure.axis) {
      figure.found = among(figure.positions).filter((i) => Number.isFinite(figure.x[i] + figure.y[i]));
      drawDots(overlay, figure, nameOf);
      nMarked = new Set(figure.found.map((i) => figure.positions[i])).size;
    } else if (axis === "row") {
      const room = figure.joins ? MOST_LINES : figure.drawn.filter((i) => i < figure.n_members).length;
      figure.found = among(figure.rows).slice(0, room);
      (figure.joins ? drawLines : drawCells)(overlay, data, figure, nameOf);
      nMarked = figure.found.length;
    } else {
      if (finds.column.size > MOST_TAGS) continue; // Frames on so many would hide the picture.
      const [[bottom, top], cols] = [figure.axes[1], among(figure.cols)];
      for (const [nth, j] of cols.entries()) {
        overlay.box(j - 0.5, top, j + 0.5, bottom, { "stroke-width": 1 });
        overlay.tag(j, top + ((bottom - top) * (nth + 1.2)) / (MOST_TAGS + 1), nameOf(figure.cols[j]));
      }
      nMarked = cols.length;
    }
    if (nMarked < finds[axis].size || nMarked > MOST_TAGS) {
      const words = ` Marked: ${nMarked < finds[axis].size ? `${nMarked.toLocaleString("en")} of the` : "all"} ${counted(finds[axis].size, axis)} found.`;
      shown.querySelector("figcaption").appendChild(element("b", words, "pf-find")).style.color = figure.axis ? overlay.colours[0] : INK;
    }
  }
}
