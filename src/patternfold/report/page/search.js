// Reads a query as names, and answers for each: in these cards, in the data but in none, or unknown.

// A name that more than so many bear, such as a class of points or a cell type, is answered in one line.
const MOST_BEARERS = { row: 10, column: 1 };
const MOST_ALIKE = 2000;
// What joins the parts of ENSG...|TP53, ENSG..._TP53, "A /// B" and "A;B", as in core/ids.py.
const JOINT = /[|;,]|\/\/+|(?<=[A-Z]\d{11})(?:\.\d+)?[_:]/;
const QUOTED = /(?<![\p{L}\d])(["'`“‘])(.+?)["'`”’](?![\p{L}\d])/gu;
// What R and Python print around the items of a vector, list, array or index.
const WRAPPING = /\b(dtype|name|length)=("[^"]*"|'[^']*'|\w+)|^\s*\[\d+\] |^Levels:.*|\b(c|list|set|array|Index|np\.\w+)\(/g;

// Catalogues write "Sixth Sense, The (1999)".
const CATALOGUED = /^(.+?), (the|an?|l[ae]s?|el|il|der|die|das)( \(.*)?$/i;

const keyOf = (text) => text.trim().toLowerCase();

// Each name's bearers: {axis, position} for a row or column, and {term, cards, down} for a set or the like.
function indexNames(data) {
  const index = new Map();
  const add = (text, bearer) => {
    const key = keyOf(text);
    const bearers = index.get(key);
    if (!bearers) index.set(key, [bearer]);
    else if (bearers.at(-1) !== bearer) bearers.push(bearer);
  };
  for (const [axis, names] of Object.entries(data.names)) {
    const columns = [names.ids, names.titles, ...names.annotations].filter(Boolean);
    for (let position = 0; columns.length && position < names.count; position++) {
      const bearer = { axis, position };
      for (const column of columns) {
        add(column[position], bearer);
        if (CATALOGUED.test(column[position])) {
          for (const form of ["$2 $1", "$2 $1$3"]) add(column[position].replace(CATALOGUED, form), bearer);
        }
        // The phrases of a title, and numbers in a list, are not ids.
        const parts = column[position].split(JOINT).map(keyOf);
        if (parts.length < 2 || parts.some((part) => part.includes(" "))) continue;
        for (const part of parts) if (column === names.ids || isNaN(part)) add(part, bearer);
      }
    }
  }
  const terms = new Map();
  data.cards.forEach(({ title }, place) => title && add(title, { term: title, cards: new Map([[place, ""]]), isCard: true }));
  const tests = data.cards.flatMap((card, place) => card.terms.map(([names, remark, rank, isDown]) => ({ place, names, remark, rank, isDown })));
  for (const { place, names, remark, isDown } of tests.sort((a, b) => a.rank - b.rank)) {
    const term = names.join(" ");
    if (!terms.has(term)) {
      terms.set(term, { term, cards: new Map(), down: new Map() });
      for (const name of names) add(name, terms.get(term));
    }
    const remarks = terms.get(term)[isDown ? "down" : "cards"];
    if (!remarks.has(place)) remarks.set(place, isDown ? "" : remark);
  }
  index.delete("");
  return index;
}

function bearersOf(data, name) {
  data.index ??= indexNames(data);
  const numbered = Object.entries(data.names)
    .filter(([, names]) => !names.ids && /^(0|[1-9]\d*)$/.test(name) && Number(name) < names.count)
    .map(([axis]) => ({ axis, position: Number(name) }));
  return [...numbered, ...(data.index.get(keyOf(name)) ?? [])];
}

function bearersContaining(data, text) {
  const key = keyOf(text);
  const found = new Set();
  for (const [name, bearers] of data.index) if (name.includes(key)) bearers.forEach((each) => found.add(each));
  return [...found];
}

// The names in a pasted text. A piece is cut further only while it is not itself a name.
function namesIn(text, isKnown, isPhrase) {
  let lines = text.split(/\r?\n/);
  if (/\bdtype: /.test(lines.findLast((line) => line.trim()))) {
    // A printed pandas Series has its index before each value.
    lines = lines.filter((line) => !/\bdtype: /.test(line)).map((line) => line.replace(/^\d+\s+/, ""));
  }
  const unwrap = (piece) => {
    const bare = piece.replace(WRAPPING, " ").replace(/^[\s[({]+(?=["'])/, "");
    const quoted = [...bare.matchAll(QUOTED)].map((match) => match[2]);
    return quoted.length ? [...quoted, ...cut(bare.replace(QUOTED, ","), 2)] : cut(bare, 2);
  };
  const separators = [/\t/, null, /[,;]/, /\s+/];
  const cut = (piece, level) => {
    // The apostrophe is the one that keeps an id as text in a spreadsheet.
    const known = [piece.trim(), piece.trim().replace(/^'/, "")].find(isKnown);
    if (known !== undefined) return [known];
    if (level === 1) return unwrap(piece);
    if (level < separators.length) return piece.split(separators[level]).flatMap((part) => cut(part, level + 1));
    const bare = piece.replace(/^[[({]+/, "");
    return [[bare, bare.replace(/[\])}]$/, "")].find(isKnown) ?? bare.replace(/[\])}]+$/, "")];
  };
  const names = lines.flatMap((line) => cut(line, 0)).filter(Boolean);
  // Words that are not all names may be part of a title, or of a set's description.
  if (!names.every(isKnown) && isPhrase(text)) return [text.trim()];
  return [...new Map(names.map((name) => [keyOf(name), name])).values()];
}

// A bearer with its `holders`: the cards that hold it, each with a remark.
function hitOf(data, bearer) {
  const { axis, position, cards } = bearer;
  if (cards) return { ...bearer, holders: cards };
  const remark = (card) => (axis === "row" && card.inverted.has(position) ? "inverted" : "");
  const holders = data.cards.flatMap((card, place) => (card.sets[axis].has(position) ? [[place, remark(card)]] : []));
  return { axis, positions: [position], holders: new Map(holders) };
}

// Many rows or columns under one name. Nearly every cluster has a few of a sample group's columns, so it
// takes half of them to count, and where the group was tested, the test is the answer.
function groupOf(data, name, axis, positions, isTested) {
  const counts = data.cards.map((card) => positions.filter((position) => card.sets[axis].has(position)).length);
  const least = axis === "row" ? 1 : isTested ? Infinity : positions.length / 2;
  const holders = [...counts.entries()].filter(([, count]) => count >= least).sort((a, b) => b[1] - a[1]);
  return { axis, positions, group: name, holders: new Map(holders.map(([place, count]) => [place, count.toLocaleString("en")])) };
}

function hitsOf(data, name) {
  const { term = [], ...byAxis } = Object.groupBy(bearersOf(data, name), (bearer) => bearer.axis ?? "term");
  const others = Object.entries(byAxis).flatMap(([axis, bearers]) => {
    const isId = ({ position }) => keyOf(idOf(data.names[axis], position)) === keyOf(name);
    if (bearers.length <= MOST_BEARERS[axis] || bearers.some(isId)) return bearers.map((bearer) => hitOf(data, bearer));
    return [groupOf(data, name, axis, bearers.map((bearer) => bearer.position), term.length > 0)];
  });
  return [...term.map((bearer) => hitOf(data, bearer)), ...others];
}

// A list of {name, hits}. A lone name that nothing bears gets `alike`: what has it as a part.
function search(data, text) {
  const isKnown = (name) => bearersOf(data, name).length > 0;
  const names = namesIn(text, isKnown, (phrase) => bearersContaining(data, phrase).length > 0);
  return names.map((name) => {
    const hits = hitsOf(data, name);
    const alike = hits.length || names.length > 1 ? [] : bearersContaining(data, name);
    alike.sort((a, b) => Boolean(b.term) - Boolean(a.term));
    const first = alike.slice(0, MOST_ALIKE).map((bearer) => hitOf(data, bearer));
    first.sort((a, b) => Boolean(b.holders.size) - Boolean(a.holders.size));
    return { name, hits, alike: first, nAlike: alike.length };
  });
}

const labelOf = (data, hit) => hit.term ?? hit.group ?? titleOf(data.names[hit.axis], hit.positions[0]);

function answerLine(data, entries, noun, hit, typed) {
  const line = element("li", "");
  const link = (place) => entries[place].link.cloneNode(true);
  const list = (holders, lead) =>
    [...holders].forEach(([place, remark], nth) => line.append(nth ? ", " : lead, link(place), remark && ` (${remark})`));
  if (hit.isCard) {
    list(hit.holders, "");
    return line;
  }
  const label = labelOf(data, hit);
  const isNamed = !typed || keyOf(label).includes(keyOf(typed));
  const kind = hit.axis && !hit.group && (hit.axis === "column" || !isNaN(label)) ? `${hit.axis} ` : "";
  line.append(isNamed ? kind : `${typed}, ${kind}`, element("b", label), ": ");
  if (hit.group) line.append(counted(hit.positions.length, hit.axis), hit.holders.size ? ", " : "");
  if (hit.axis && hit.holders.size > 3 && hit.holders.size === entries.length && !(hit.group && hit.axis === "row")) {
    line.append(`in every ${noun} here`);
  } else if (hit.holders.size) list(hit.holders, "in ");
  else if (hit.term) line.append(`up in no ${noun} here`);
  else if (!hit.group) line.append(`measured, but in no ${noun} here`);
  if (hit.down?.size) list(hit.down, ". Down in ");
  return line;
}

function showAnswers(output, data, entries, answers) {
  const noun = output.dataset.noun;
  const placed = answers.filter(({ hits }) => hits.some((hit) => hit.holders.size)).length;
  const unknown = answers.filter(({ hits }) => !hits.length).map(({ name }) => name);
  const list = element("ul", "");
  for (const { name, hits, alike, nAlike } of answers) {
    if (!hits.length) {
      const cut = alike.length < nAlike ? `, of which ${alike.length.toLocaleString("en")} are listed and marked` : "";
      const parts = nAlike ? `, but part of ${counted(nAlike, "other name")}${cut}:` : "";
      list.appendChild(element("li", `: unknown as a name here${parts}`)).prepend(element("b", name));
    }
    for (const hit of hits) list.append(answerLine(data, entries, noun, hit, name));
    for (const hit of alike) list.append(answerLine(data, entries, noun, hit));
  }
  const tally = `${placed} found, ${answers.length - placed - unknown.length} measured but in no ${noun} here, ${unknown.length} unknown`;
  const summary = element("p", `${answers.length} names: ${tally}${unknown.length ? `: ${unknown.join(", ")}` : ""}`);
  output.replaceChildren(...(answers.length > 1 ? [summary] : []), list);
}
