// Names what is pointed at in a figure, and draws what a search found.

const FIND_COLOUR = "#c2007b";
const [MOST_FINDS, MOST_TAGS, LONGEST_TAG] = [200, 10, 32];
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
    const [i, j] = [indexAt(figure.axes[1], 1 - top), indexAt(figure.axes[0], left)];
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

// Draws over a figure, in the units of its axes.
class Overlay {
  constructor(area, figure) {
    const picture = area.querySelector("svg");
    Object.assign(this, { area, figure, size: picture.viewBox.baseVal, nTags: 0 });
    this.group = picture.appendChild(svgElement("g", { class: "pf-find", stroke: FIND_COLOUR, "stroke-width": 2 }));
  }

  at(x, y) {
    const [left, top] = placeOf(this.figure, x, y);
    return [left * this.size.width, top * this.size.height];
  }

  // With a white edge. A point that is joined to none shows as a dot.
  path(xs, ys, joins, width) {
    const steps = ys.map((y, j) => {
      const place = this.at(xs[j], y).map((each) => each.toFixed(1)).join(" ");
      if (!Number.isFinite(y)) return "";
      return joins[j - 1] && Number.isFinite(ys[j - 1]) ? `L${place}` : `M${place}h.01`;
    });
    const d = steps.join("");
    this.group.append(svgElement("path", { d, stroke: "#fff", "stroke-width": width + 2.5 }));
    this.group.append(svgElement("path", { d, "stroke-width": width }));
  }

  box(left, top, right, bottom, look = {}) {
    const [[x, y], [x2, y2]] = [this.at(left, top), this.at(right, bottom)];
    this.group.append(svgElement("rect", { x, y, width: x2 - x, height: y2 - y, ...look }));
  }

  tag(x, y, name) {
    if (this.nTags++ >= MOST_TAGS) return;
    const text = name.length > LONGEST_TAG ? `${name.slice(0, LONGEST_TAG - 11)}…${name.slice(-10)}` : name;
    const place = placeOf(this.figure, x, y);
    const [left, top] = place.map((share) => Math.min(Math.max(share, 0), 1));
    const tag = element("b", left === place[0] && top === place[1] ? text : `${text} (off the axes)`, "pf-find");
    tag.style = `left:${100 * left}%;top:${100 * top}%;translate:${-100 * left}% ${top < 0.1 ? "6px" : "calc(-100% - 5px)"}`;
    this.area.append(tag);
  }
}

function drawLines(overlay, data, grid) {
  grid.found.forEach((i, nth) => {
    const values = gridLine(data, grid, i);
    overlay.path([...values.keys()], values, grid.joins, 2.2);
    const known = [...values.keys()].filter((j) => Number.isFinite(values[j]));
    const j = known[Math.floor(((nth + 0.5) / Math.min(grid.found.length, MOST_TAGS)) * known.length)];
    if (j !== undefined) overlay.tag(j, values[j], titleOf(data.names.row, grid.rows[i]));
  });
}

// A row that the heatmap left out takes the place of the nearest one that it has.
function drawCells(overlay, data, grid) {
  const [low, high, table] = grid.scale;
  const colours = table.match(/.{6}/g);
  const blank = colours.pop();
  const end = grid.cols.length - 0.5;
  grid.found.forEach((i, nth) => {
    let slot = grid.slots.indexOf(i);
    if (slot < 0) {
      const free = [...grid.slots.keys()].filter((each) => !grid.found.includes(grid.slots[each]));
      slot = free.sort((a, b) => Math.abs(grid.drawn[a] - i) - Math.abs(grid.drawn[b] - i))[0];
      grid.slots[slot] = i;
      gridLine(data, grid, i).forEach((value, j) => {
        const level = Math.round(Math.min(Math.max((value - low) / (high - low), 0), 1) * (colours.length - 1));
        overlay.box(j - 0.5, slot - 0.5, j + 0.5, slot + 0.5, { fill: `#${colours[level] ?? blank}`, stroke: "none" });
      });
    }
    overlay.box(-0.5, slot - 0.5, end, slot + 0.5, { "stroke-width": 1.2 });
    const along = (nth + 0.5) / Math.min(grid.found.length, MOST_TAGS);
    overlay.tag(along * end, slot - 0.5, titleOf(data.names.row, grid.rows[i]));
  });
}

// `finds` has a set of positions for each axis.
function drawFinds(area, data, figure, finds) {
  area.querySelectorAll(".pf-find").forEach((old) => old.remove());
  const among = (positions, axis, most) =>
    finds[axis].size ? [...positions.keys()].filter((i) => finds[axis].has(positions[i])).slice(0, most) : [];
  if (figure.kind === "CellNumbers") {
    const overlay = new Overlay(area, figure);
    figure.found = among(figure.rows, "row", figure.joins ? MOST_FINDS : Math.ceil(figure.drawn.length * 0.6));
    figure.slots = [...figure.drawn];
    (figure.joins ? drawLines : drawCells)(overlay, data, figure);
    const [bottom, top] = figure.axes[1];
    for (const [nth, j] of among(figure.cols, "column", MOST_TAGS).entries()) {
      overlay.box(j - 0.5, top, j + 0.5, bottom, { "stroke-width": 1 });
      overlay.tag(j, top + ((bottom - top) * (nth + 1.2)) / (MOST_TAGS + 1), titleOf(data.names.column, figure.cols[j]));
    }
  } else if (figure.axis) {
    const { x, y, axis, positions } = figure;
    const overlay = new Overlay(area, figure);
    figure.found = among(positions, axis, MOST_FINDS).filter((i) => Number.isFinite(x[i] + y[i]));
    for (const i of figure.found) {
      // A curve's corners follow each other under one position.
      const isCorner = positions[i] === positions[i - 1] || positions[i] === positions[i + 1];
      overlay.path([x[i]], [y[i]], [], isCorner ? 4 : 9);
      if (positions[i] !== positions[i + 1]) overlay.tag(x[i], y[i], titleOf(data.names[axis], positions[i]));
    }
  }
}
